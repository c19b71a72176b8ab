import type { IncomingHttpHeaders } from "node:http";
import type { Rates } from "../contracts/price.js";
import type { Tokens } from "../contracts/usage.js";

export type WireFormat = "anthropic" | "chat" | "responses" | "codex";

export type LocalRuntime = "ollama" | "vllm" | "lm-studio" | "llama.cpp";

export type SimulatedProvider = "openrouter" | "gemini" | "azure-openai" | "bedrock" | "vertex";

/** Ways in which servers depart from their format. The last five apply to every format, the rest to Chat Completions. */
export type Quirk =
  | "calls-without-index"
  | "calls-without-id"
  | "stop-with-calls"
  | "thought-signature"
  | "both-reasoning-fields"
  | "think-tags"
  | "think-without-opener"
  | "usage-in-choice"
  | "comments"
  | "no-done"
  | "refuses-extras"
  | "empty-arguments-first"
  | "no-finish-reason"
  | "wants-reasoning-content"
  | "refuses-reasoning-content"
  | "own-charge"
  | "no-input-count"
  | "no-output-count"
  | "ignores-cap"
  | "overflow-in-words";

export interface SimulatorOptions {
  /** Answers by content: requests arrive in any order. `signal` aborts if the client hangs up. */
  respond(
    request: SimulatedRequest,
    options: { signal: AbortSignal },
  ): string | ScriptedReply | Promise<string | ScriptedReply>;
  /** A list is used up one request at a time; a function decides for each request. */
  faults?: readonly (SimulatedFault | undefined)[] | ((request: SimulatedRequest) => SimulatedFault | undefined);
  limits?: {
    /** Further requests get 429. */
    concurrent?: number;
    contextWindow?: number;
    cacheTtlMs?: number;
    /** How long the first Codex token lasts. */
    loginTtlMs?: number;
  };
  /** The format that `options` points at. The server speaks them all. */
  format?: WireFormat;
  /** Behave as this local server, and point `options` at its preset. */
  runtime?: LocalRuntime;
  /** Behave as this gateway or cloud, and point `options` at it. */
  provider?: SimulatedProvider;
  batches?: {
    /** A batch runs once this has resolved. */
    wait?(batch: SimulatedBatch): unknown;
    /** Called with a count from 0. The connection drops with no batch made (`lost`), or after it is (`unanswered`). */
    onSubmit?(count: number): BatchMishap | undefined | Promise<BatchMishap | undefined>;
  };
  quirks?: readonly Quirk[];
  model?: string;
  /** What it bills, in dollars a million tokens. `options` passes it on. */
  price?: Rates;
  /** False leaves `requests` empty, for long runs. */
  record?: boolean;
}

export type BatchMishap = "lost" | "unanswered" | RefusingFault;

export interface SimulatedBatch {
  id: string;
  format: WireFormat;
  customIds: string[];
  state: "running" | "ended" | "cancelled";
}

export interface SimulatedMessage {
  role: "user" | "assistant" | "tool";
  text: string;
  /** Present where it holds images or PDFs. */
  files?: { mediaType: string; data: Uint8Array }[];
  /** On an assistant message. */
  toolCalls?: { id: string; name: string; args: unknown }[];
  /** On a tool message. */
  callId?: string;
  isError?: boolean;
}

/** A request as a script sees it, the same in every wire format. */
export interface SimulatedRequest {
  format: WireFormat;
  model: string;
  system: string;
  /** The tools' names. */
  tools: string[];
  messages: SimulatedMessage[];
  /** The text of the last user message. */
  prompt: string;
  /** The results that follow the last assistant message. */
  toolResults: SimulatedMessage[];
  /** 1, plus the assistant messages since the last user message. */
  turn: number;
  maxTokens: number | undefined;
  cacheKey: string | undefined;
  /** Present where it is served for half the price. */
  tier?: "batch" | "flex";
  /** With its query. A request in a batch has none. */
  path?: string;
  headers: IncomingHttpHeaders;
  body: Record<string, unknown>;
  /** Set once the request has been answered. */
  status?: number;
  usage?: Tokens;
  costUsd?: number;
}

/** The service's own error, which is not billed. */
export type RefusingFault =
  /** `inWords` gives the wait in the message, and in no header. */
  | { type: "rate-limit"; retryAfterMs?: number; inWords?: boolean }
  | { type: "overloaded" | "server-error" | "quota" | "auth" | "overflow" }
  | { type: "no-credit" | "moderation" | "cyber-policy" | "tool-use-failed" };

export type StreamError = "overloaded" | "rate-limit" | "cyber-policy";

export type SimulatedFault =
  | RefusingFault
  /** A 200 that, after this many events, closes the socket, ends early, reports an error, or falls silent. */
  | { type: "cut" | "early-end" | "stream-error" | "stall"; afterEvents?: number; error?: StreamError }
  /** A proxy's 504 for a reply that was made and billed. */
  | { type: "gateway-timeout" }
  /** For a request in a batch: it never runs. */
  | { type: "expired" };

export interface ScriptedReply {
  /** A list gives the deltas one by one. */
  text?: string | string[];
  /** Sent as JSON text. */
  json?: unknown;
  thinking?: string;
  /** `args` that is a string is sent as it is, valid or not. */
  toolCalls?: { name: string; args?: unknown; id?: string }[];
  /** `cyber` is a refusal by the vendor's filter on security work. */
  stop?: "length" | "refusal" | "cyber";
  /** The service's own word for why the reply ended, sent as it is. */
  stopReason?: string;
  /** Before the first event, and between events. */
  delayMs?: number;
  paceMs?: number;
  fault?: SimulatedFault;
}

/** A piece of a prompt that a cache can end on. */
export interface Block {
  content: string;
  /** It carries a cache mark. */
  marked?: boolean;
}

export interface CompleteReply {
  deltas: string[];
  thinking: string;
  toolCalls: { id: string; name: string; args: string }[];
  stop: "end" | "tool-calls" | "length" | "refusal" | "cyber";
  stopReason?: string;
}

export type ParsedRequest = Pick<
  SimulatedRequest,
  "model" | "system" | "tools" | "messages" | "maxTokens" | "cacheKey"
> & {
  /** Settings whose change loses the cache, then the prompt in the order in which the service caches it. */
  blocks: Block[];
};

/** One service's wire format and rules. */
export interface Format {
  name: WireFormat;
  path: RegExp;
  /** Throws for a request that the real service would answer with 400. */
  parse(body: unknown, context: ParseContext): ParsedRequest;
  cache(model: string): CachePolicy;
  /** The stream's server-sent events. */
  events(
    reply: CompleteReply,
    usage: Tokens,
    request: SimulatedRequest,
    quirks: readonly Quirk[],
    provider?: SimulatedProvider,
  ): string[];
  streamError(kind: StreamError): string;
  /** For a service that carries those events in frames of its own. */
  frame?(events: string): Buffer | string;
  contentType?: string;
  /** The reply in one piece, as a batch gives it. */
  whole?(reply: CompleteReply, usage: Tokens, request: SimulatedRequest): object;
  error(
    kind: "rate-limit" | "overloaded" | "server-error" | "quota" | "auth" | "overflow" | "invalid",
    message: string,
  ): [status: number, body: unknown, headers?: Record<string, string>];
}

export interface ParseContext {
  headers: IncomingHttpHeaders;
  quirks: readonly Quirk[];
  provider?: SimulatedProvider;
  path?: string;
}

export interface CachePolicy {
  minTokens: number;
  /** `marks`: written at marks, and found at most `lookBack` blocks before one. `automatic`: any prefix, in steps of 128 tokens. */
  mode: "marks" | "automatic";
  lookBack?: number;
  readable: "begun" | "finished";
}
