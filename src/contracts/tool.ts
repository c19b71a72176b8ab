import { z } from "zod";
import { $ZodType } from "zod/v4/core";
import { TroupeError } from "./errors.js";
import type { JsonSchema, ToolSpec } from "./message.js";
import type { Budget, Usage } from "./usage.js";

export interface ExecOptions {
  /** Defaults to the working directory. */
  cwd?: string;
  env?: Record<string, string>;
  input?: string;
  timeoutMs?: number;
  /** Kept of each of stdout and stderr. */
  maxOutputBytes?: number;
}

export interface ExecResult {
  /** `null` if a signal ended it. */
  code: number | null;
  signal: string | null;
  stdout: string;
  stderr: string;
  timedOut: boolean;
  /** Output was past the limit, and its middle was dropped. */
  truncated: boolean;
}

export interface ChildRequest {
  prompt: string;
  /** Branch from the caller's warm conversation instead of starting a fresh one. */
  fork?: boolean;
  /** For a fresh child. */
  system?: string;
  /** Names among the caller's tools. Defaults to all of them. */
  tools?: readonly string[];
  /** Refuse the child, and its children, every call that is not read-only. */
  readOnly?: boolean;
  budget?: Budget;
  label?: string;
}

export interface ChildResult {
  agentId: string;
  text: string;
  usage: Usage;
}

/** Put to `onAsk`. An approval is answered with a boolean and a question with text. */
export type AskRequest = { agentId: string; label?: string } & (
  | { type: "approval"; toolName: string; args: unknown; reason?: string }
  | { type: "question"; question: string; options?: readonly string[] }
);

export type AskHandler = (
  request: AskRequest,
  options: { signal: AbortSignal },
) => boolean | string | Promise<boolean | string>;

/** The files that an agent's tools work on. */
export interface Workspace {
  /** A real path, with no symlink in it. */
  workdir: string;
  /** Folders outside `workdir` that may be read: spilled results and skills. */
  readable: readonly string[];
  /** File tools hide `.env` files and private keys. */
  hideSecrets: boolean;
  /** A longer result is cut, so a tool that can give its answer in pages keeps within this. */
  maxResultBytes: number;
}

/** All that a tool can reach. It works the same on the caller's thread and on a worker. */
export interface ToolContext extends Workspace {
  agentId: string;
  callId: string;
  /** Aborts when the run is cancelled or the call's time is up. */
  signal: AbortSignal;
  /** Aborts when the agent is stopped. Absent on a worker. */
  readonly lifetime?: AbortSignal;
  /** By path, the version of each file as this agent last read or wrote it. Absent on a worker. */
  readonly seenVersions?: Map<string, string>;
  progress(text: string): void;
  /** Runs a program without a shell or Troupe's credentials, in the sandbox where that is on. It ends with the call. */
  exec(command: string, args: readonly string[], options?: ExecOptions): Promise<ExecResult>;
  /** Runs `work` while no other agent holds this path. */
  lock<T>(path: string, work: () => Promise<T>): Promise<T>;
  /** In a session, keeps the file as it is now so that it can be restored. */
  snapshot(path: string): Promise<void>;
  /** Those of the absolute paths that the permission rules let this agent see. */
  visible(paths: readonly string[]): Promise<string[]>;
  /**
   * Rejects unless the rules let this call go to `url`. Ask before each request, redirects included. Where the host
   * resolves to an address that is not public, give it: a rule must then name the host or that address.
   */
  checkUrl(url: string, privateAddress?: string): Promise<void>;
  /** Adds an entry to the audit trail, and rejects if it could not be kept. */
  audit(action: string, details: Record<string, unknown>): Promise<void>;
  /** Runs a child to its answer. It stops with this call, spends this agent's budget and has no more rights. */
  spawn(request: ChildRequest): Promise<ChildResult>;
  /** Writes to `"parent"` or to a child's id. A busy agent reads it before its next turn; an idle child answers it. */
  send(to: string, text: string): Promise<string | undefined>;
  /** Rejects at once if there is nobody to ask. */
  ask(question: string, options?: readonly string[]): Promise<string>;
  /** Ends the run with this answer once the turn's calls are done, with no further request. */
  finish(answer: string): void;
}

export interface ToolSecurity {
  network: "none" | "loopback" | "private" | "unrestricted";
  filesystem: "none" | "workspace" | "unrestricted";
  sideEffects: "none" | "workspace" | "external";
}

export interface ToolOptions<Args> {
  /** Safe to repeat and to run beside other calls. It grants nothing. */
  readOnly?: boolean | ((args: Args) => boolean);
  /** The call runs only once a person has said yes. */
  needsApproval?: boolean | ((args: Args) => boolean);
  /** What the tool touches. Strict mode demands it. */
  security?: ToolSecurity;
  /** Replaces `tool_timeout_sec`; `Infinity` is no deadline. */
  timeoutMs?: number;
}

export interface Tool extends ToolSpec, Omit<ToolOptions<unknown>, "readOnly"> {
  /** Throws a message that the model can act on. */
  parse(args: unknown): unknown;
  isReadOnly(args: unknown): boolean;
  /** Text, parts and bytes go to the model as they are, anything else as JSON. A throw becomes an error result. */
  execute(args: unknown, context: ToolContext): unknown;
}

export function jsonSchemaOf(schema: z.ZodType): JsonSchema {
  if (!(schema instanceof $ZodType))
    throw new TroupeError("config", "A schema must be made with zod 4, as in z.object({ name: z.string() }).");
  const { $schema: _dialect, ...body } = z.toJSONSchema(schema, { io: "input", unrepresentable: "any" });
  return body;
}

export function tool<Schema extends z.ZodType>(
  name: string,
  description: string,
  schema: Schema,
  execute: (args: z.output<Schema>, context: ToolContext) => unknown,
  options: ToolOptions<z.output<Schema>> = {},
): Tool {
  if (!/^[\w-]{1,64}$/.test(name)) {
    throw new TroupeError("config", `The tool name "${name}" must be 1 to 64 letters, digits, "_" or "-".`);
  }
  const parameters = jsonSchemaOf(schema);
  if (parameters.type !== "object") throw new TroupeError("config", `The schema of "${name}" must be an object.`);
  const { readOnly = false, security, timeoutMs } = options;
  return {
    name,
    description,
    parameters,
    security,
    timeoutMs,
    needsApproval: options.needsApproval as Tool["needsApproval"],
    parse(args: unknown): unknown {
      const parsed = schema.safeParse(args);
      if (!parsed.success) throw new Error(z.prettifyError(parsed.error));
      return parsed.data;
    },
    isReadOnly: (args) => (typeof readOnly === "function" ? readOnly(args as z.output<Schema>) : readOnly),
    execute: (args, context) => execute(args as z.output<Schema>, context),
  };
}

export function needsApproval({ needsApproval: needs }: Tool, args: unknown): boolean {
  return Boolean(typeof needs === "function" ? needs(args) : needs);
}

export function isTool(value: unknown): value is Tool {
  return typeof value === "object" && value !== null && "parse" in value && "execute" in value;
}
