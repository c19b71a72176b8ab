import type { z } from "zod";
import type { Bus } from "../bus/bus.js";
import type { AgentEventBody, RunResult, TroupeEvent } from "../bus/events.js";
import type { ModelChoice } from "../config/services.js";
import type { Settings } from "../config/settings.js";
import type { Clock } from "../contracts/clock.js";
import type { Prompt } from "../contracts/content.js";
import type { Frame, Message, ReasoningEffort, ToolCall } from "../contracts/message.js";
import type { ModelInfo } from "../contracts/provider.js";
import type { AskHandler, Tool, Workspace } from "../contracts/tool.js";
import type { Budget } from "../contracts/usage.js";
import type { Conversation } from "../conversation/conversation.js";
import type { Step } from "../conversation/step.js";
import type { ValidCall } from "../engine/dispatch.js";
import type { Guard } from "../guard/guard.js";
import type { Session } from "../store/session.js";
import type { Snapshots } from "../store/snapshots.js";
import type { PortableTool } from "../tools/portable.js";
import type { Account } from "./account.js";
import type { JobBatches } from "./batches/job-batches.js";
import type { Journal } from "./journal.js";
import type { Lane } from "./lane.js";
import type { Locks } from "./locks.js";
import type { ThreadPool } from "./thread-pool.js";

/** What all the agents of one runtime share. */
export interface SharedResources {
  settings: Settings;
  defaultLane: Lane;
  threads: ThreadPool;
  clock: Clock;
  locks: Locks;
  lane(service?: string): Promise<Lane>;
  describe(choice?: ModelChoice): Promise<ModelInfo>;
}

/** What the agents of one job share: a folder, rules, a budget and perhaps a session. */
export interface Scope {
  shared: SharedResources;
  workspace: Workspace;
  guard: Guard;
  account: Account;
  bus: Bus;
  session?: Session;
  journal?: Journal;
  /** Present with a session, since a batch must outlast the process. */
  batches?: JobBatches;
  onAsk?: AskHandler;
  snapshots?: Snapshots;
  /** Present where an OpenTelemetry SDK is registered. */
  tracer?: Tracer;
  /** There if the workspace is a tree of the agent's own, which a resume builds again from what this has kept. */
  keepChanges?(call: ValidCall, failure: unknown): Promise<void>;
}

export interface Tracer {
  /** Called as a message is sent, while the sender's span is the active one. */
  follow(agent: AgentRef): RunTrace;
}

/** What makes the spans of one message. */
export interface RunTrace {
  record(event: AgentEventBody): void;
  /** The model calls that follow are made with this setup. */
  use(setup: AgentSetup): void;
  /** Runs `work` with the call's span as the active one. */
  inToolCall<T>(callId: string, work: () => T): T;
}

/** Gives tools that run on the caller's thread, once an agent that has them wakes. */
export type ToolLoader = () => Promise<readonly Tool[]>;

/** A tool that runs on the caller's thread, one that runs on the agent's worker, or some that are yet to load. */
export type ToolSource = Tool | PortableTool | ToolLoader;

/** What an agent may do. Children and forks only ever narrow it. */
export interface Rights {
  /** The names that may run. Absent: all that the agent has. */
  only?: ReadonlySet<string>;
  readOnly?: boolean;
}

/** A fork that chooses another service or model than its parent's is cold: see `forkOrigin`. */
export interface BranchOptions extends ModelChoice {
  /** Names the agent, and in a session reattaches to it. */
  id?: string;
  /** Shown to people in place of the id. */
  label?: string;
  budget?: Budget;
  /** Charge this account, which must descend from the scope's, instead of the parent's. */
  account?: Account;
  only?: readonly string[];
  readOnly?: boolean;
  /** The job's scope with another workspace, for this agent and its children. */
  scope?: Scope;
  /** Wraps each of the agent's runs, which may have a `key`. */
  aroundRun?(run: { signal: AbortSignal; key?: string }, work: () => Promise<RunResult>): Promise<RunResult>;
  /** In place of the versions of files that its parent has seen. */
  seenVersions?: Map<string, string>;
  maxTurns?: number;
  maxTokens?: number;
  /** Whether the request of this turn, from 1, is likely to be read again. Only then is it written to the service's cache. */
  expectsAnotherTurn?(turn: number): boolean;
}

export interface AgentOptions extends BranchOptions {
  /** `history` is what another service or model wrote. */
  cold?: boolean;
  system?: string;
  tools?: readonly ToolSource[];
  history?: readonly Message[];
  /** What a service reported for the frame and `history`, which makes reservations tighter. */
  historyTokens?: number;
  /** Keeps the service's cache routing of an earlier conversation. By default it follows from the frame. */
  cacheKey?: string;
  /** What the model is shown, in place of what `system` and `tools` would make. It must name the same model and tools. */
  frame?: Frame;
  /** Send `maxTokens` as it is, even if it is over a quarter of the window. */
  exactMaxTokens?: boolean;
  temperature?: number;
  reasoningEffort?: ReasoningEffort;
  /** Those that its model may pass the conversation to. A function, so that two agents can name each other. */
  handoffs?(): readonly AgentRef[];
  /** Tells the models that may pass a conversation to this agent what it is for. */
  description?: string;
}

export interface SendOptions<Output = unknown> {
  schema?: z.ZodType<Output>;
  signal?: AbortSignal;
  /** In a session, gives this key's stored result or continues its run. */
  key?: string;
  /** Gets this run's events, the last of which is `run-done` or `error`. */
  onEvent?(event: TroupeEvent): void;
  /** Refuse a key that was used with another schema. Without this, a stored answer is taken if it fits today's schema. */
  exactSchema?: boolean;
}

/** What the runtime's own callers may add to a message. */
export interface AgentRunOptions extends SendOptions {
  /** False for the runs that write a compaction's summary. */
  compacts?: boolean;
  /** No message will follow this one, and nothing will fork its answer. */
  final?: boolean;
  /** Its requests go in batches. The job must have a session, and the service a batch API. */
  batch?: boolean;
  /** Takes all that `schema` takes, and more. An answer that only fits this one is accepted once repairs have run out. */
  lastResort?: z.ZodType;
  /** Sees the whole of what each of the run's tool calls gave, before it is cut to size. */
  onToolResult?(call: ToolCall, text: string): void;
}

/** The service, model and tools of a family of forks. */
export interface AgentSetup {
  lane: Lane;
  /** It began as a fork of a conversation with another service or model. */
  cold?: boolean;
  model: ModelInfo;
  tools: ReadonlyMap<string, Tool>;
  sources: ReadonlyMap<string, Tool | PortableTool>;
  exactMaxTokens: boolean;
  /** What a conversation with this setup begins with. */
  frame: Frame;
  /** Each has a tool in `tools` that is not in `sources`, since a child cannot pass on its parent's conversation. */
  handoffs?: readonly AgentRef[];
  /** After a hand-off, the agent whose setup this is. */
  speaker?: AgentRef;
}

/** What an agent has once its tools and its stored conversation are loaded. */
export interface AwakeAgent {
  setup: AgentSetup;
  conversation: Conversation;
}

/** An agent as its own runs see it. */
export interface AgentRef {
  readonly id: string;
  readonly label: string | undefined;
  readonly scope: Scope;
  readonly parent: AgentRef | undefined;
  readonly account: Account;
  readonly rights: Rights;
  readonly maxTurns: number;
  readonly maxTokens: number;
  readonly expectsAnotherTurn: BranchOptions["expectsAnotherTurn"];
  /** How many tool calls deep it was started. */
  readonly depth: number;
  readonly busy: boolean;
  readonly lifetime: AbortSignal;
  /** By path, the version of each file as it last read or wrote it. */
  readonly seenVersions: Map<string, string>;
  /** Messages from relatives that it has not read yet. */
  notes?: string[];
  /** The children that its tools started most lately. */
  children?: Map<string, AgentRef>;
  /** The agent that was spawned, where this one is a fork of it, and otherwise this one. */
  readonly original: AgentRef;
  readonly handoffs: readonly AgentRef[];
  readonly description: string | undefined;
  wake(): Promise<AwakeAgent>;
  /** From now on it has that agent's rights, limits and folder, or with none its own. */
  actAs(speaker: AgentRef | undefined): void;
  /** A child for a tool call, or for the runtime's own use: a fork from `step`, or a fresh agent. */
  child(options: AgentOptions, step?: Step): AgentRef;
  send(prompt: Prompt, options?: AgentRunOptions): Promise<RunResult>;
}
