import type { AgentEventBody, EventSource } from "../bus/events.js";
import type { Tool } from "../contracts/tool.js";
import type { Command } from "../process/start.js";

export interface GuardedCall extends EventSource {
  tool: Tool;
  /** All those of the calling agent, where an agent chose the tool. */
  tools?: ReadonlyMap<string, Tool>;
  /** Already validated. */
  args: unknown;
  /** Where its relative paths start, if not in the job's folder. */
  cwd?: string;
  emit(event: AgentEventBody): void;
  /** Puts the call, or the same call with other arguments, to the user. Gives `undefined` if there is nobody to ask. */
  approve(reason?: string, args?: unknown): Promise<boolean | undefined>;
}

/** What stands between an agent and its tools. The supervisor asks it; it knows no agent or thread. */
export interface Guard {
  /** Set where commands run in one. */
  readonly sandbox?: { id: string };
  /** How long a command may run where its caller names no time. Set where the sandbox is on. */
  readonly commandTimeoutMs?: number;
  /** Resolves if the call may run, and otherwise throws what the model should be told. */
  authorize(call: GuardedCall): Promise<void> | void;
  /** Throws unless an authorized call may go on to this URL, whose host has the private address if one is given. */
  checkUrl(call: GuardedCall, url: string, privateAddress?: string): Promise<void> | void;
  /** Those of the absolute paths that a file tool may show, in a call with these arguments. */
  visible(paths: readonly string[], toolName: string, args?: unknown): Promise<string[]> | string[];
  /** The command as it must be started, which is inside the sandbox where that is on. */
  confine(command: Command): Promise<Command> | Command;
  /** Adds to the audit trail, and rejects if the entry could not be kept. */
  audit(call: GuardedCall, action: string, details: Record<string, unknown>): Promise<void> | void;
  close(): Promise<void> | void;
}
