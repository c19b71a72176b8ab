// The part of a run that changes code: its trees, its checks, and the merging of its tasks' patches.
import { ignore } from "../../contracts/async.js";
import { asTroupeError } from "../../contracts/errors.js";
import { counted } from "../../contracts/format.js";
import { oneLine } from "../../contracts/text.js";
import { addUsage } from "../../contracts/usage.js";
import { type Contribution, Merger, type MergeVerdict } from "../../edits/merge.js";
import type { Trees } from "../../edits/trees.js";
import type { CheckedPatch, RunEdits, TaskEdit } from "../../edits/types.js";
import { type Ending, hasPatch, succeeded, type Task } from "../../swarm/board.js";
import { checkCommand } from "../../swarm/checks.js";
import type { Corpus, Executor } from "../../swarm/inputs.js";
import type { Plan } from "../../swarm/plan.js";
import type { Swarm, SwarmOptions } from "../../swarm/run.js";
import type { Job } from "../job.js";
import { openTrees } from "./job-trees.js";
import { hasChecks, PlanChecks } from "./plan-checks.js";
import { TaskTrees } from "./task-trees.js";

const NOTE_WIDTH = 400;

/** A patch that has passed its check. */
export interface PatchOnTrial {
  swarm: Swarm;
  trees: Trees;
  task: Task;
  /** The files without the patch, and with it. */
  base: string;
  state: string;
  /** It was made again after a conflict, so no later phase has seen it. */
  redone: boolean;
}

/** A further test of each patch, before it is merged. */
export interface PatchJudge {
  /** Why the patch is only a proposal, if it is. */
  objectionTo(trial: PatchOnTrial): Promise<string | undefined>;
  describe(task: Task): Pick<TaskEdit, "finding">;
}

export interface EditingOptions {
  job: Job;
  plan: Plan;
  corpus: Corpus;
  signal: AbortSignal;
  /** The paths of the run's own report and baseline. */
  ownFiles?: readonly string[];
  judge?: PatchJudge;
}

export class Editing {
  /** There once the patches are merged. */
  edits: RunEdits | undefined;
  readonly #checks: PlanChecks;
  readonly #tasks: TaskTrees;
  /** Why the judge turned down a task's patch. */
  readonly #objections = new Map<Task, string>();

  private constructor(
    private readonly trees: Trees,
    private readonly options: EditingOptions,
  ) {
    const { scope } = options.job;
    this.#checks = new PlanChecks(trees, options.signal, scope.session?.store);
    this.#tasks = new TaskTrees(trees, this.#checks, scope);
  }

  /** Rejects, before any model is called, if there is no repository or sandbox or if a check fails already. */
  static async open(options: EditingOptions): Promise<Editing> {
    const editing = new Editing(await openTrees(options.job, options.ownFiles), options);
    try {
      if (hasChecks(options.plan)) editing.#announce("Trying the check on the untouched files.");
      await editing.#checks.assertSound(options.plan, options.corpus);
      return editing;
    } catch (error) {
      await editing.close();
      throw error;
    }
  }

  /** What a swarm needs in order to edit. */
  equip(executor: Executor): Pick<SwarmOptions, "executor" | "confirmPatch" | "afterPhases"> {
    const afterPhases = (swarm: Swarm): Promise<void> =>
      this.#merge(swarm).catch((cause: unknown) => {
        const { kind, message } = asTroupeError(cause, this.options.signal.aborted ? "cancelled" : "storage");
        swarm.halt ??= { kind, message: `The patches were not merged. ${message}` };
      });
    return { executor: this.#tasks.around(executor), confirmPatch: this.#tasks.confirm, afterPhases };
  }

  close(): Promise<void> {
    return this.trees.close().catch(ignore);
  }

  async #merge(swarm: Swarm): Promise<void> {
    const { plan, signal } = this.options;
    signal.throwIfAborted();
    const tasks = plan.phases.filter(({ written }) => written.edits).flatMap(({ id }) => swarm.board.tasksOf(id));
    const contributions = new Map<Task, Contribution>();
    for (const task of tasks.filter(hasPatch)) {
      if (await this.#objectionTo(swarm, task, false)) continue;
      contributions.set(task, { patch: patchOf(task), redo: (state) => this.#redo(swarm, task, state) });
    }
    const whole = plan.check && { command: checkCommand(plan.check), failsFirst: plan.check.failsFirst };
    const patches = counted(contributions.size, "patch", "patches");
    if (contributions.size > 1) this.#announce(`Merging ${patches}${whole ? ", and checking them together" : ""}.`);
    const merger = new Merger(this.trees, this.#checks.run);
    const { patch, check, verdicts } = await merger.merge([...contributions.values()], whole);
    const edits = tasks.map((task) => {
      const contribution = contributions.get(task);
      const verdict = contribution && verdicts.get(contribution);
      if (verdict && "leftOut" in verdict) this.#leaveOut(swarm, task, verdict.leftOut);
      return this.#editOf(task, verdict);
    });
    this.edits = { patch: patch.diff, files: patch.files, check, tasks: edits };
  }

  /** Asks the judge, if there is one, and remembers an objection for the report. */
  async #objectionTo(swarm: Swarm, task: Task, redone: boolean): Promise<string | undefined> {
    const { trees, options } = this;
    if (!options.judge) return undefined;
    const { checkedOn, diff } = patchOf(task);
    const state = (await trees.shadow.merge(checkedOn, diff)) as string;
    const objection = await options.judge.objectionTo({ swarm, trees, task, base: checkedOn, state, redone });
    if (objection) this.#objections.set(task, objection);
    return objection;
  }

  /** Has a task make its change again on the merged files. Gives the reason if that fails. */
  async #redo(swarm: Swarm, task: Task, state: string): Promise<CheckedPatch | string> {
    const { signal } = this.options;
    signal.throwIfAborted();
    this.#announce(`The patch for ${oneLine(task.item.label)} conflicts with an earlier one, and is made again.`);
    const first = task.ending as Ending;
    const paths = patchOf(task).files.map(({ path }) => path);
    // A later run may reuse the new patch if the files that conflicted are as they are now.
    const basis = JSON.stringify([paths, await this.trees.shadow.idsIn(state, paths)]);
    const again = await swarm.runOf(task.phase.id).redo(task, { state, basis, note: conflictNote(patchOf(task)) });
    signal.throwIfAborted();
    const usage = addUsage(first.usage, again.usage);
    if (again.error) {
      const message = `Its patch conflicts with an earlier one, and was not made again: ${again.error.message}`;
      swarm.board.revise(task, { ...first, state: again.state, usage, error: { ...again.error, message } });
      return message;
    }
    // The task counts as reused only if both of its answers were.
    const ended = again.state === "done" ? "done" : first.state;
    const startedAt = first.startedAt ?? again.startedAt;
    swarm.board.revise(task, { ...first, ...again, state: ended, usage, startedAt });
    const objection = hasPatch(task) ? await this.#objectionTo(swarm, task, true) : undefined;
    return objection ?? patchOf(task);
  }

  /** Tells the user of a long step between tasks, so that the run does not look stuck. The report leaves it out. */
  #announce(message: string): void {
    this.options.job.scope.bus.emit({ type: "notice", message });
  }

  #leaveOut({ board }: Swarm, task: Task, message: string): void {
    if (!succeeded(task) || this.#objections.has(task)) return;
    board.revise(task, { ...(task.ending as Ending), state: "failed", error: { kind: "invalid-output", message } });
  }

  #editOf(task: Task, verdict: MergeVerdict | undefined): TaskEdit {
    const about = { id: task.id, phase: task.phase.id, label: task.item.label, ...this.options.judge?.describe(task) };
    const own = task.ending?.patch ?? this.#tasks.rejected.get(task.id);
    const shown = verdict && "step" in verdict ? verdict.step : own;
    const check = verdict?.check ?? own?.check;
    const note = task.ending?.text && oneLine(task.ending.text, NOTE_WIDTH);
    const content = { note, patch: shown?.diff ?? "", files: shown?.files.map(({ path }) => path) ?? [], check };
    const reason = this.#objections.get(task) ?? task.ending?.error?.message;
    if (reason !== undefined) return { ...about, state: "failed", reason, ...content };
    return { ...about, state: content.patch ? "changed" : "unchanged", ...content };
  }
}

function patchOf({ ending }: Task): CheckedPatch {
  return ending?.patch as CheckedPatch;
}

function conflictNote({ files, diff }: CheckedPatch): string {
  const names = oneLine(files.map(({ path }) => path).join(", "));
  return `

You have done this once already, as the patch below shows, but others have since changed the same lines. The files \
now hold their work and none of yours. Read ${names} again, and make your change so that theirs is kept.

<patch>
${diff}</patch>`;
}
