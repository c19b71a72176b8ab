import type { RunOutcome } from "../../analysis/outcome.js";
import type { TaskError } from "../../analysis/result.js";
import type { TaskState } from "../../bus/events.js";
import { asTroupeError, type ErrorKind } from "../../contracts/errors.js";
import { Account } from "../../supervisor/account.js";
import { spendOf } from "../../swarm/run.js";
import type { RunContext } from "./work.js";

/** The work was stopped, and did not itself go wrong. */
export const STOPPED: ReadonlySet<ErrorKind> = new Set(["budget", "cancelled", "quota", "auth", "max-turns"]);

export type SoloPhaseResult<T> = Required<Pick<RunOutcome, "phases" | "timeline">> & { value?: T; stop?: TaskError };

function stateAfter(stop: TaskError | undefined): TaskState {
  if (!stop) return "done";
  return STOPPED.has(stop.kind) ? "pending" : "failed";
}

/** Does work that is no plan as a phase of one task, so that progress, the live page and the report show it like any. */
export async function soloPhase<T>(
  { id: session, job, model, signal }: RunContext,
  phase: string,
  work: (account: Account) => Promise<T>,
): Promise<SoloPhaseResult<T>> {
  const { bus } = job.scope;
  const account = new Account(`solo:${phase}`, {}, job.scope.account);
  const progress = { tasks: 1, done: 0, reused: 0, failed: 0, pending: 0 };
  const startedAt = Date.now();
  const task = { task: phase, label: phase };
  bus.emit({ type: "phase-start", session, at: startedAt, phase, progress });
  bus.emit({ type: "task-start", session, at: startedAt, phase, progress, ...task });

  const {
    value,
    stop,
  }: Pick<SoloPhaseResult<T>, "value" | "stop"> = await work(account).then(
    (result) => ({ value: result }),
    (error: unknown) => {
      const { kind, message } = asTroupeError(error, signal.aborted ? "cancelled" : "crashed");
      return { stop: { kind, message } };
    },
  );

  const state = stateAfter(stop);
  const ending = { state, usage: account.spent.usage, error: stop };
  const ended = { session, at: Date.now(), phase, progress: { ...progress, [state]: 1 } };
  bus.emit({ type: "task-done", ...ended, ...task, ...ending, spend: spendOf(job.scope.account) });
  bus.emit({ type: "phase-done", ...ended });
  return {
    value,
    stop,
    phases: [{ id: phase, model, ...ended.progress, usage: ending.usage }],
    timeline: [{ id: phase, phase, label: phase, startedAt, endedAt: ended.at, ...ending }],
  };
}
