import { createWriteStream } from "node:fs";
import { join } from "node:path";
import { finished } from "node:stream/promises";
import { MAX_NOTES_BYTES, type Preparation, preparationFrom } from "../../analysis/autopilot/preparation.js";
import { distinctFindings } from "../../analysis/identity/merge.js";
import type { RunOutcome } from "../../analysis/outcome.js";
import type { RunRequest, RunRequestInput } from "../../analysis/request.js";
import type { FileReport, Forecast, Pricing, RunReport } from "../../analysis/result.js";
import type { TroupeEvent } from "../../bus/events.js";
import { ignore } from "../../contracts/async.js";
import { valueAt } from "../../contracts/data.js";
import { TroupeError } from "../../contracts/errors.js";
import { isReadable } from "../../source/index.js";
import type { Session } from "../../store/session.js";
import type { Account } from "../../supervisor/account.js";
import { totalUsd } from "../../swarm/forecast.js";
import { ChildRuns, childRequest, type RunStarter } from "../runs/child-runs.js";
import { STOPPED, soloPhase } from "./solo-phase.js";
import { lookAtFor } from "./static-work.js";
import type { RunContext, Work, WorkContext } from "./work.js";

const AUDIT_STREAM_FILE = "audit-stream.jsonl";
const PHASE = "preparation";

/** `partial` if one of the analysis's questions is still unanswered. */
type Prepared = Preparation & { partial?: boolean };

/** `--audit`: the analysis first, and then the work, with its notes. */
export function preparedWork(work: Work, request: RunRequest, starter: RunStarter): Work {
  const { name, plan, models, budget, job, runsCommands, inputs } = work;
  return {
    name,
    plan,
    models,
    budget,
    job,
    runsCommands,
    inputs,
    check: async (shared) => work.check?.(shared),
    estimate: (context) => estimateBoth(work, request, starter, context),
    perform: (context) => new PreparedRun(work, request, starter, context).perform(),
  };
}

function analysisFor(request: RunRequest): RunRequestInput {
  return childRequest(request, { kind: "analyze", include: request.include, failOn: request.failOn });
}

class PreparedRun {
  /** The analysis's report, unless it had finished before a resume. */
  #report: RunReport | undefined;
  /** There is one as soon as the analysis has given enough to go on with. */
  #preparation: Prepared | undefined;

  constructor(
    private readonly work: Work,
    private readonly request: RunRequest,
    private readonly starter: RunStarter,
    private readonly context: RunContext,
  ) {}

  async perform(): Promise<RunOutcome> {
    const { context } = this;
    const { store } = context.job.scope.session as Session;
    const { survey } = await lookAtFor(this.request, context);
    context.begin({ files: survey.files.length, phases: [{ id: PHASE, tasks: 1 }] });
    if (!survey.files.some(isReadable)) return this.work.perform({ ...context, begin: ignore });
    this.#preparation = await store.get<Prepared>(PHASE, PHASE);
    const { stop, phases, timeline } = await soloPhase(context, PHASE, (account) => this.#prepare(account));
    const preparation = this.#preparation;
    if (!preparation) return { ...this.#unprepared(), stop, phases, timeline };
    store.put(PHASE, PHASE, preparation);

    for (const finding of preparation.findings) context.found(finding);
    const outcome = await this.work.perform({ ...context, preparation, begin: ignore });
    const findings = [...preparation.findings, ...(outcome.findings ?? [])];
    return {
      ...outcome,
      stop: outcome.stop ?? stop,
      rest: stop ? undefined : outcome.rest,
      findings: distinctFindings(findings),
      phases: [...phases, ...(outcome.phases ?? [])],
      timeline: [...timeline, ...(outcome.timeline ?? [])],
    };
  }

  /** Throws unless the analysis is complete. One that only lost a branch is still worth going on with. */
  async #prepare(account: Account): Promise<void> {
    const earlier = this.#preparation;
    if (earlier && !earlier.partial) return;
    const report = await this.#analyse(account);
    const { incomplete, outputs } = report;
    this.#report = report;
    if (Object.values(outputs).some((output) => valueAt(output, ["dropped"])))
      this.context.notice(
        `The preparation left out claims that were wrong. "troupe report ${report.session}" names them.`,
      );
    if (!incomplete || (!STOPPED.has(incomplete.kind) && outputs.explore !== undefined)) {
      const { notes, findings } = preparationFrom(report, this.context.job.scope.workspace.workdir);
      // Conversations have begun with the earlier notes, and would be paid for again with others.
      this.#preparation = { notes: earlier?.notes ?? notes, findings, partial: !report.complete };
    }
    if (incomplete)
      throw new TroupeError(
        incomplete.kind,
        `The preparation (${report.session}) is incomplete. ${incomplete.message}`,
      );
  }

  #analyse(account: Account): Promise<RunReport> {
    const { job, signal, notice } = this.context;
    const { session } = job.scope;
    const log = createWriteStream(join((session as Session).dir, AUDIT_STREAM_FILE), { flags: "a" });
    log.on("error", ({ message }) => notice(`${AUDIT_STREAM_FILE} is not complete: ${message}.`));
    const onEvent = (event: TroupeEvent): void => {
      if (log.writable && !event.type.endsWith("-delta")) log.write(`${JSON.stringify(event)}\n`);
    };
    return new ChildRuns(this.starter, this.context, PHASE, account)
      .run(analysisFor(this.request), { signal, share: 1, onEvent })
      .finally(() => finished(log.end()).catch(ignore));
  }

  #unprepared(): RunOutcome {
    const { files = [], routes, source, findings } = this.#report ?? {};
    const unread = (file: FileReport): FileReport =>
      file.state === "done" ? { ...file, state: "pending", reason: "the preparation did not finish" } : file;
    return { files: files.map(unread), routes, source, findings };
  }
}

async function estimateBoth(
  work: Work,
  request: RunRequest,
  starter: RunStarter,
  context: WorkContext,
): Promise<Pricing> {
  const { job, model, signal } = context;
  const preparation = await job.scope.session?.store.get<Prepared>(PHASE, PHASE);
  if (preparation && !preparation.partial) return work.estimate({ ...context, preparation });
  const first = await starter.estimate(analysisFor(request), { signal, skills: job.skills.sources });
  const second = await work.estimate({
    ...context,
    preparation: preparation ?? { notes: " ".repeat(MAX_NOTES_BYTES), findings: [] },
  });
  const both = (a: Forecast, b: Forecast): Forecast => ({
    tasks: a.tasks + b.tasks,
    tokens: a.tokens + b.tokens,
    usd: totalUsd([a.usd, b.usd]),
    minutes: a.minutes + b.minutes,
  });
  const { expected, ceiling, reusedTasks, reuseSavedUsd, cacheSavedUsd } = first;
  return {
    ...second,
    likely: { low: both(first.likely.low, second.likely.low), high: both(first.likely.high, second.likely.high) },
    enough: {
      usd: totalUsd([first.enough.usd, second.enough.usd]),
      tokens: first.enough.tokens + second.enough.tokens,
    },
    expected: both(expected, second.expected),
    batching: second.batching && {
      liveUsd: second.batching.liveUsd + (expected.usd ?? 0),
      batchUsd: second.batching.batchUsd + (expected.usd ?? 0),
    },
    ceiling: both(ceiling, second.ceiling),
    reusedTasks: reusedTasks + second.reusedTasks,
    reuseSavedUsd: totalUsd([reuseSavedUsd, second.reuseSavedUsd]),
    cacheSavedUsd: totalUsd([cacheSavedUsd, second.cacheSavedUsd]),
    phases: [{ id: PHASE, model, expected, ceiling, reusedTasks, reuseSavedUsd, cacheSavedUsd }, ...second.phases],
    assumptions: [...new Set([...first.assumptions, ...second.assumptions])],
  };
}
