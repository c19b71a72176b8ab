// A patch that passes its check is a fix only if the static lead is gone and a fresh verifier agrees.
import { z } from "zod";
import { isGone, leadsOfTarget, type QuotedLead, quoteLeads } from "../../analysis/fix/leads.js";
import type { FixTarget } from "../../analysis/fix/target.js";
import { lookAt } from "../../analysis/repository.js";
import type { RunRequest } from "../../analysis/request.js";
import type { Trees } from "../../edits/trees.js";
import type { TaskEdit } from "../../edits/types.js";
import type { Survey } from "../../source/index.js";
import { patchItem, type Task } from "../../swarm/board.js";
import type { RunContext } from "../work/work.js";
import type { PatchJudge, PatchOnTrial } from "./editing.js";

/** The phase of `plans/fix.yaml`, and its answer. */
const VERIFY_PHASE = "verify";
const verdictSchema = z.object({ fixed: z.boolean(), reason: z.string() });

export class FixJudge implements PatchJudge {
  /** What the static pass found in each state of the files. */
  readonly #leads = new Map<string, QuotedLead[]>();

  constructor(
    private readonly request: RunRequest,
    private readonly survey: Survey,
    private readonly context: RunContext,
  ) {}

  describe(task: Task): Pick<TaskEdit, "finding"> {
    const { id, fingerprint } = targetOf(task);
    return { finding: { id, fingerprint } };
  }

  async objectionTo(trial: PatchOnTrial): Promise<string | undefined> {
    return (await this.#leadThatStays(trial)) ?? (await doubtOfVerifier(trial));
  }

  async #leadThatStays({ trees, task, base, state }: PatchOnTrial): Promise<string | undefined> {
    const own = leadsOfTarget(this.survey, targetOf(task));
    if (own.length === 0) return undefined;
    const before = await this.#leadsIn(trees, base);
    const after = await this.#leadsIn(trees, state);
    const lead = own.find((candidate) => !isGone(candidate, before, after));
    return lead && `The static pass still finds the flaw that it found at ${lead.file}:${lead.line}.`;
  }

  async #leadsIn(trees: Trees, state: string): Promise<QuotedLead[]> {
    const { job, signal } = this.context;
    const { workers, flowRules } = job.scope.shared.settings;
    const leads =
      this.#leads.get(state) ??
      (await trees.use(state, signal, async ({ workdir: dir }) => {
        const { survey } = await lookAt({ ...this.request, dir }, { workers, flowRules, signal });
        return quoteLeads(dir, survey.leads);
      }));
    this.#leads.set(state, leads);
    return leads;
  }
}

function targetOf({ item }: Task): FixTarget {
  return item.brief as FixTarget;
}

async function doubtOfVerifier({ swarm, task, state, redone }: PatchOnTrial): Promise<string | undefined> {
  const { board } = swarm;
  const verifier = board.tasksOf(VERIFY_PHASE).find(({ item }) => item.place === task.item.place) as Task;
  if (redone) {
    const again = { ...verifier, item: patchItem(task) };
    board.revise(verifier, await swarm.runOf(VERIFY_PHASE).redo(again, { state, note: "", basis: "" }));
  }
  const verdict = verdictSchema.safeParse(verifier.ending?.output).data;
  if (!verdict) return `No verifier answered. ${verifier.ending?.error?.message ?? ""}`.trim();
  return verdict.fixed ? undefined : `The verifier does not agree: ${verdict.reason}`;
}
