import type { AnswerOrigin, PhaseProgress, TaskState } from "../bus/events.js";
import type { ErrorKind } from "../contracts/errors.js";
import type { Role } from "../contracts/role.js";
import type { Budget, Usage } from "../contracts/usage.js";

/** `failed` and `pending` make a run incomplete. */
export type FileState = "done" | "reused" | "skipped" | "failed" | "pending";

export interface FileReport {
  path: string;
  state: FileState;
  /** Always there for `skipped`, `failed` and `pending`. */
  reason?: string;
  /** What the file is for, and the evidence. A report that an earlier release wrote has neither, and no size. */
  role?: Role;
  roleReason?: string;
  bytes?: number;
}

export interface TaskError {
  kind: ErrorKind;
  message: string;
  /** A resume would stop for the same cause. The message says what to start again with. */
  needsNewRun?: true;
}

/** One entry in a fan-out's output. A file or shard is named there, without its text. */
export type ItemOutcome = { item: unknown } & (
  | { ok: true; output: unknown; patch?: string }
  | { ok: false; error: TaskError }
);

/** One bar of a run's timeline. */
export interface TaskReport {
  /** Also the id of its agent. */
  id: string;
  phase: string;
  label: string;
  state: TaskState;
  /** Epoch milliseconds. A task that never began has neither. */
  startedAt?: number;
  endedAt?: number;
  usage: Usage;
  error?: TaskError;
  /** There if its answer is reused, unless an earlier release stored that. */
  reusedFrom?: AnswerOrigin;
}

export interface PhaseReport extends PhaseProgress {
  id: string;
  /** The phase whose conversation it branches from. */
  fork?: string;
  /** Its name under the setting `services`. Absent for the default service. */
  service?: string;
  model: string;
  /** Over all of the session's resumes. */
  usage: Usage;
}

export interface Forecast {
  tasks: number;
  /** Input, cached or not, and output. */
  tokens: number;
  /** `null` where the price is unknown. */
  usd: number | null;
  minutes: number;
}

export interface Outlook {
  expected: Forecast;
  /** With every guess at its most pessimistic. It is no bound, and far above any likely run. */
  ceiling: Forecast;
  /** Tasks that the reuse store already answers. They are not among `tasks`. */
  reusedTasks: number;
  reuseSavedUsd: number | null;
  cacheSavedUsd: number | null;
}

/** Where a run should end up. The top is at most four times the bottom. */
export interface LikelyRange {
  low: Forecast;
  high: Forecast;
}

/** What the work on some files takes. */
export interface CostShare {
  /** A role, or a folder. `src/*` is the files that lie in `src` itself. */
  name: string;
  files: number;
  tokens: number;
  usd: number | null;
}

/** What a run would take. Making one calls no model. */
export interface Estimate extends Outlook {
  version: 1;
  plan: string;
  model: string;
  /** The name of the folder that would be examined. */
  project?: string;
  /** When the estimate was made, in ISO 8601. */
  date?: string;
  /** How many files a model may be given. In a review, the changed ones. */
  files?: number;
  /** The caps that the run would have. It stops at them, whatever it needs. */
  budget: Budget;
  likely: LikelyRange;
  /** The caps under which even a run at the top of that range finishes. They include what has been `spent`. */
  enough: Pick<Forecast, "usd" | "tokens">;
  /** There if a run is being resumed. All else is then about the rest of it. */
  spent?: Pick<Forecast, "usd" | "tokens">;
  /** The expected cost without batches and with them. There if the price is known and some phase could go in them. */
  batching?: { liveUsd: number; batchUsd: number };
  /** There if the plan hands files to its tasks. The dearest first. */
  byFolder?: CostShare[];
  byRole?: CostShare[];
  phases: (Outlook & { id: string; service?: string; model: string })[];
  /** Sentences that name what had to be assumed. */
  assumptions: string[];
  notices: string[];
}

/** The part of an estimate that depends on the kind of work. Its `enough` is for the work that is left. */
export type Pricing = Outlook &
  Pick<Estimate, "likely" | "enough" | "batching" | "files" | "byFolder" | "byRole" | "phases" | "assumptions">;
