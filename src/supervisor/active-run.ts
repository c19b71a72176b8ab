import type { AgentEventBody, EventSource } from "../bus/events.js";
import type { MessageBody } from "../contracts/message.js";
import type { AgentRunProgress, Conversation } from "../conversation/conversation.js";
import type { AnswerChecker } from "../engine/answer-checker.js";
import type { AgentRef, AgentRunOptions, AgentSetup, RunTrace } from "./scope.js";

/** What a run gives the work that it does. */
export interface RunControl extends EventSource {
  readonly agent: AgentRef;
  readonly signal: AbortSignal;
  readonly trace: RunTrace | undefined;
  /** Set once the work has begun to spend, so that a failure can say what was used. */
  progress: AgentRunProgress | undefined;
  emit(event: AgentEventBody): void;
  /** Ends the run with this error. */
  abort(reason: Error): void;
}

/** A run that has its conversation: all that its requests, tool calls and compactions share. */
export interface ActiveRun extends RunControl {
  readonly setup: AgentSetup;
  readonly conversation: Conversation;
  readonly progress: AgentRunProgress;
  readonly options: AgentRunOptions;
  /** `request` as it was sent, before a schema was added. */
  readonly prompt?: MessageBody;
  /** The message that the run answers. Absent where it only compacts. */
  readonly request?: MessageBody;
  /** Present where the answer has a schema. */
  readonly checker?: AnswerChecker;
}
