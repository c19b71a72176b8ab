import type { ErrorData } from "../contracts/errors.js";
import type { Frame, Message, MessageBody } from "../contracts/message.js";
import type { DriverSpec, Reply } from "../contracts/provider.js";
import type { Workspace } from "../contracts/tool.js";
import type { Segment } from "../conversation/encoded.js";
import type { AdmitResult, LoopResult, LoopStart, ToolsResult } from "../engine/loop.js";
import type { PortableTool } from "../tools/portable.js";

export const HEARTBEAT_MS = 250;

/** "Carry this conversation on." The conversation itself comes with the first request's admission. */
export interface Activation extends LoopStart {
  /** Absent where the supervisor makes the requests itself. */
  driver?: DriverSpec;
}

/** What an actor has not yet been sent of its conversation. */
export interface NewSteps {
  /** Present at first, and after a compaction: the messages follow this, and not what was sent before. */
  start?: { frame: Frame; prefix: readonly Segment[] };
  messages: Message[];
}

export type AdmitAnswer = AdmitResult & { steps?: NewSteps };

export interface ToolsAnswer {
  result: ToolsResult;
  admitted?: AdmitAnswer;
}

export interface ToolRequest extends Workspace {
  tool: PortableTool;
  input: unknown;
  agentId: string;
  callId: string;
}

/** The parts of a `ToolContext` that a tool on a worker reaches through the supervisor. */
export type ContextMethod =
  "progress" | "exec" | "snapshot" | "visible" | "checkUrl" | "audit" | "spawn" | "send" | "ask" | "finish";

export type DeltaType = "text-delta" | "thinking-delta";

/** What the supervisor asks of a thread. An id names one activation or one tool call. */
export interface WorkerSide {
  activate(id: number, activation: Activation): Promise<LoopResult>;
  execute(id: number, request: ToolRequest): Promise<MessageBody>;
  cancel(id: number): void;
  /** Ends the thread's piscina task, which gives the thread back to the pool. */
  retire(): void;
}

/** What an actor asks of the supervisor: its `LoopHost`'s calls, and the progress of a reply. */
export interface ActivationCalls {
  admit(checkWindow: boolean): Promise<AdmitAnswer>;
  /** Makes the admitted attempt on the supervisor's side. */
  relay(): Promise<Reply>;
  begin(): void;
  delta(type: DeltaType, text: string): void;
  commit(reply: Reply, turn: number): void;
  backOff(error: ErrorData): Promise<boolean>;
  runTools(anotherTurn: boolean): Promise<ToolsAnswer>;
  checkAnswer(lastChance: boolean): Promise<string | undefined>;
  askForRepair(problem: string, repair: number): void;
  learnWindow(): Promise<boolean>;
  compact(): Promise<boolean>;
}

/** The same methods, each with the id of an activation first. */
type ById<Calls> = {
  [Name in keyof Calls]: Calls[Name] extends (...args: infer Args) => infer Result
    ? (id: number, ...args: Args) => Result
    : never;
};

/** What a thread asks of the supervisor. */
export interface SupervisorSide extends ById<ActivationCalls> {
  context(id: number, method: ContextMethod, args: unknown[]): unknown;
  /** Resolves once the tool call holds the path. It holds it until `unlock`, or until the call ends. */
  lock(id: number, path: string): Promise<void>;
  unlock(id: number, path: string): void;
  heartbeat(): void;
}
