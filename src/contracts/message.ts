export type JsonSchema = Record<string, unknown>;

export const STOP_REASONS = ["end", "tool-calls", "length", "refusal"] as const;

export type StopReason = (typeof STOP_REASONS)[number];

export const REASONING_EFFORTS = ["none", "minimal", "low", "medium", "high", "xhigh"] as const;

export type ReasoningEffort = (typeof REASONING_EFFORTS)[number];

/** `replay` is plain data that a service wants back unchanged. Only the wire format that wrote it reads it. */
export type ReplyPart =
  { type: "text"; text: string; replay?: unknown } | { type: "thinking"; text: string; replay?: unknown } | ToolCall;

export interface ToolCall {
  type: "tool-call";
  id: string;
  name: string;
  /** JSON text as the model wrote it, which may not parse. */
  args: string;
  /** Set by a codec on a malformed call: it is not run, and the model gets this correction. */
  problem?: string;
  replay?: unknown;
}

export interface TextPart {
  type: "text";
  text: string;
}

/** An image or a PDF as a conversation holds it: plain data, which can cross a thread or be written as JSON. */
export interface EncodedFile {
  type: "file";
  mediaType: string;
  base64: string;
  /** The SHA-256 of its bytes. */
  hash: string;
  /** About what a model counts for it. */
  tokens: number;
}

export type EncodedPart = TextPart | EncodedFile;

/** What a user or a tool says. */
export interface MessageBody {
  /** The text, with a short note in place of each file. */
  content: string;
  /** Present only where there is a file. The model is then sent these, and not `content`. */
  parts?: readonly EncodedPart[];
}

export interface ToolResult extends MessageBody {
  callId: string;
  name: string;
  isError: boolean;
}

export interface AssistantMessage {
  role: "assistant";
  parts: readonly ReplyPart[];
  stopReason: StopReason;
  /** Why it was refused, in the service's words, and what to do about it. */
  refusal?: string;
  /** The service could not read the call that the model wrote. This is no answer, and the model is told so. */
  correction?: string;
}

/** A `tool` message answers every call of the reply before it, in the model's order. */
export type Message =
  ({ role: "user" } & MessageBody) | AssistantMessage | { role: "tool"; results: readonly ToolResult[] };

export interface ToolSpec {
  name: string;
  description: string;
  parameters: JsonSchema;
}

/** All that is frozen when a conversation starts. Forks share it, so they share the service's cache. */
export interface Frame {
  model: string;
  system: string;
  tools: readonly ToolSpec[];
  reasoningEffort: ReasoningEffort;
  /** After a hand-off, the id of the agent that has the conversation. */
  speaker?: string;
  temperature: number;
  /** The agent was given its temperature, so even 0 is sent. */
  setsTemperature?: boolean;
  cacheKey: string;
}

export function textOf(message: AssistantMessage): string {
  let text = "";
  for (const part of message.parts) if (part.type === "text") text += part.text;
  return text;
}

/** What the user or the tools say in a message. */
export function bodiesOf(message: Message): readonly MessageBody[] {
  if (message.role === "assistant") return [];
  return message.role === "user" ? [message] : message.results;
}

export function callsOf(message: Message | undefined): ToolCall[] {
  return message?.role === "assistant" ? message.parts.filter((part) => part.type === "tool-call") : [];
}

/** Thinking is bound to the history that it followed, so it cannot move to a new one. */
export function withoutThinking(message: Message): Message {
  if (message.role !== "assistant") return message;
  return { ...message, parts: message.parts.filter((part) => part.type !== "thinking") };
}
