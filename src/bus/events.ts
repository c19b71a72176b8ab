import type { ErrorData } from "../contracts/errors.js";
import type { StopReason } from "../contracts/message.js";
import type { Budget, LostAttempts, Usage } from "../contracts/usage.js";

export interface RunResult<Output = unknown> {
  text: string;
  /** The validated answer, where a schema was given. */
  output: Output;
  usage: Usage;
  /** From an agent with `handoffs`: the id of the agent that gave the answer. */
  answeredBy?: string;
  /** From an isolated agent: all that it has changed, as a git diff. Empty if that is nothing. */
  patch?: string;
}

interface ToolFields {
  callId: string;
  toolName: string;
  args: unknown;
}

/** For the user to read. It belongs to the run that met it, if one did. */
export type WarningBody =
  { type: "notice"; message: string } | { type: "permission_reload_failed"; file: string; message: string };

/** What an agent's run reports, as plain data. */
export type AgentEventBody =
  | WarningBody
  | {
      type: "run-start";
      prompt: string;
      /** Its name under the setting `services`. Absent, in every event, for the default service. */
      service?: string;
      model: string;
      parentId?: string;
      forked: boolean;
      /** It began from what another service or model wrote, without that one's tool results or cache. */
      cold?: boolean;
      label?: string;
    }
  /** The gate has admitted a request, `waitedMs` after it asked. */
  | { type: "turn-start"; turn: number; waitedMs: number }
  | { type: "text-delta"; delta: string }
  | { type: "thinking-delta"; delta: string }
  /** Discard the turn's partial text. */
  | { type: "turn-retry"; reason: string }
  | { type: "turn-done"; usage: Usage; stopReason: StopReason; cacheSavedUsd: number | null; contextTokens: number }
  | ({ type: "tool-call-start" } & ToolFields)
  | ({ type: "tool-exec-start" } & ToolFields)
  | ({ type: "tool-exec-progress"; progress: string } & ToolFields)
  | ({ type: "tool-exec-end"; result: string; isError: boolean } & ToolFields)
  | {
      type: "permission_decision";
      toolName: string;
      args: unknown;
      decision: "allow" | "deny";
      reason: string;
      ruleId?: string;
    }
  | { type: "agent-restart"; reason: string; alone: boolean }
  | { type: "handoff"; from: string; to: string }
  | { type: "agent-message"; to: string; text: string }
  | { type: "compaction"; beforeTokens: number; afterTokens: number }
  | ({ type: "run-done" } & RunResult)
  | { type: "error"; error: ErrorData; kind: ErrorData["kind"]; message: string };

/** `in-doubt`: its submission got no answer, and it is being looked for at the vendor. */
export type BatchState = "submitting" | "in-doubt" | "waiting" | "ended";

/** Where one batch stands. */
export interface BatchProgress {
  /** Troupe's name for it. */
  batch: string;
  /** The vendor's id for it, once that is known. */
  handle?: string;
  service?: string;
  state: BatchState;
  requests: number;
  /** By the vendor's count. No result can be read until the batch has ended. */
  done: number;
  /** In epoch milliseconds. */
  submittedAt: number;
}

/** What belongs to no one run. Its `agentId` and `runId` are empty unless it says otherwise. */
export type RuntimeEventBody =
  | WarningBody
  | { type: "gate-limit"; service?: string; limit: number; pausedMs: number }
  | ({ type: "batch" } & BatchProgress)
  | { type: "audit"; action: string; toolName: string; details: Record<string, unknown> };

/** `pending` never got its answer, because the run was stopped, ran out or lacked its input. */
export type TaskState = "done" | "reused" | "failed" | "pending";

/** A phase's tasks by state. `tasks` grows while the phase's input is still arriving. */
export interface PhaseProgress extends Record<TaskState, number> {
  tasks: number;
}

/** A phase as a run begins. It has no `tasks` or `files` where an earlier phase decides them. */
export interface PhaseOutline {
  id: string;
  fork?: string;
  service?: string;
  tasks?: number;
  /** The paths that its tasks read, once for each task. */
  files?: string[];
}

/** The run and the task that first paid for an answer. */
export interface AnswerOrigin {
  session: string;
  task: string;
}

/** The whole session's spend, resumes included. `usd` and `tokens` are what counts against the budget. */
export interface Spend {
  usage: Usage;
  usd: number;
  tokens: number;
  lost?: LostAttempts;
}

/** What a plan's run reports, in this order. `session` names the run, and `at` is in epoch milliseconds. */
export type SwarmEventBody = { session: string; at: number } & (
  | {
      type: "swarm-start";
      kind: string;
      plan: string;
      model: string;
      files: number;
      /** There if the plan goes over inputs. */
      rows?: number;
      phases: PhaseOutline[];
      budget: Budget;
      spend: Spend;
    }
  | { type: "phase-start"; phase: string; progress: PhaseProgress }
  /** `task` is also the `agentId` of the task's own events. */
  | { type: "task-start"; phase: string; task: string; label: string; progress: PhaseProgress }
  | {
      type: "task-done";
      phase: string;
      task: string;
      label: string;
      state: TaskState;
      usage: Usage;
      error?: Pick<ErrorData, "kind" | "message">;
      /** The paths that it was to read. */
      files?: readonly string[];
      reusedFrom?: AnswerOrigin;
      progress: PhaseProgress;
      spend: Spend;
    }
  /** Comes again, with the same fingerprint, when its status changes. */
  | {
      type: "finding";
      finding: { fingerprint: string; title: string; severity: string; file: string; line: number; status: string };
    }
  /** `output` is there for a phase of one task that succeeded. */
  | { type: "phase-done"; phase: string; progress: PhaseProgress; output?: unknown }
  | { type: "swarm-done"; state: "done" | "incomplete" | "cancelled"; findings: number; spend: Spend }
);

export type EventBody = AgentEventBody | RuntimeEventBody | SwarmEventBody;

export interface EventSource {
  agentId: string;
  runId: string;
}

/** `seq` rises over the whole runtime, and `at` is in epoch milliseconds. */
export type TroupeEvent = EventBody & EventSource & { seq: number; at: number };

export function isTerminal(event: EventBody): boolean {
  return event.type === "run-done" || event.type === "error";
}
