import type { BatchApi } from "./batch.js";
import type { AssistantMessage, Frame, JsonSchema, Message, ReplyPart, StopReason } from "./message.js";
import type { Price } from "./price.js";
import type { Metering, RateLimits, Tokens } from "./usage.js";

/** Something whose default export is loaded on the worker. A default export that is a function gets `options`. */
export interface ModuleRef {
  module: URL | string;
  options?: unknown;
}

export interface ProviderCapabilities {
  /** Whether the model calls tools itself. If false, a codec carries them in text. */
  nativeTools?: boolean;
  contextWindow?: number;
  maxOutputTokens?: number;
}

export interface ProviderRequest extends Frame {
  messages: Message[];
  maxTokens?: number;
}

export type ProviderEvent =
  | { type: "text-delta" | "thinking-delta"; delta: string }
  | { type: "tool-call"; id?: string; name: string; args: unknown }
  | { type: "done"; stopReason?: StopReason; usage?: Partial<Tokens> };

/** A user's own model service. A stream that ends without `done` was cut off. */
export interface Provider {
  capabilities: ProviderCapabilities;
  stream(request: ProviderRequest, options: { signal: AbortSignal }): AsyncIterable<ProviderEvent>;
}

/** One message as it goes on the wire, with the separator before it. */
export interface Fragment {
  text: string;
  /** The index in `text` where a cache mark can be spliced in. */
  markAt?: number;
}

/** Turns a conversation into a request's bytes. Both functions are pure, so their results are kept and shared. */
export interface Encoder {
  /** Everything before the first message. */
  opening(frame: Frame): Fragment;
  message(message: Message, index: number, frame: Frame): Fragment;
}

/** A conversation as bytes. A place is a count of messages: 0 is the opening, 1 the first message. */
export interface EncodedHistory {
  /** The place of the last message. */
  readonly length: number;
  /** The bytes, with `mark` spliced in at the nearest spot at or before each place. No prefix is copied. */
  chunks(places?: readonly number[], mark?: Uint8Array): Uint8Array[];
}

/** `$HTTP_PROXY`, `$HTTPS_PROXY` and `$NO_PROXY`, each empty where it is not set. */
export interface Proxies {
  httpProxy: string;
  httpsProxy: string;
  noProxy: string;
}

/** Where a credential lets requests go. */
export interface Endpoint {
  url: string;
  headers: Record<string, string>;
  proxies?: Proxies;
  /** Present where each request has to be signed. */
  signing?: AwsSigning;
}

export interface AwsSigning {
  region: string;
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
}

/** The places at which a service's cache should be able to resume. */
export interface CachePlaces {
  forkPoint?: number;
  previousRequest?: number;
  /** Another turn may follow, so the whole request is worth keeping. */
  more: boolean;
}

export interface ModelRequest {
  frame: Frame;
  history: EncodedHistory;
  places: CachePlaces;
  /** Absent where no cap should be sent. */
  maxTokens?: number;
  endpoint?: Endpoint;
  /** Present where the service may hold the answer to this schema, since no warm prefix would be lost by it. */
  answerSchema?: JsonSchema;
  /** Present where the request travels in a batch. Takes its body, and gives the service's whole answer. */
  sendInBatch?(body: Uint8Array[]): Promise<unknown>;
}

export interface ReplySink {
  /** The service has begun to answer. */
  begin(): void;
  text(delta: string): void;
  thinking(delta: string): void;
}

export interface Reply extends Metering {
  message: AssistantMessage;
  rateLimits?: RateLimits;
}

/** A wire format with its transport. */
export interface Driver extends Encoder {
  /** Makes one attempt. Resolves only on the service's terminal event; else rejects with a `TroupeError` and its `fault`. */
  send(request: ModelRequest, sink: ReplySink, signal: AbortSignal): Promise<Reply>;
}

/** Plain data from which any thread builds the same driver. */
export interface DriverSpec {
  wire: string;
  /** A service that departs from its wire format. */
  dialect?: "bedrock" | "vertex" | "openrouter" | "gemini";
  promptCache: boolean;
  temperatureIsSet?: boolean;
  serviceTier?: "default" | "flex";
  /** By model, the name that the service knows it under. */
  deployments?: Readonly<Record<string, string>>;
  /** A user's provider, in place of a wire format. */
  provider?: ModuleRef;
  /** Absent where the model calls tools itself. */
  codec?: "json" | "react" | ModuleRef;
}

export interface CacheRules {
  /** A shorter prefix is never cached. */
  minTokens: number;
  ttlMs: number;
  /** When other requests can read what a request writes. */
  readable: "begun" | "finished";
  /** A schema for the answer is no part of the cached prefix. */
  survivesSchema?: boolean;
}

export interface ModelInfo {
  name: string;
  contextWindow?: number;
  maxOutputTokens?: number;
  price?: Price;
  /** Absent where the service has no cache that a fork could wait for. */
  cache?: CacheRules;
  /** False where the service takes no cap on a reply, so that no budget can be enforced. */
  takesReplyCap: boolean;
  /** The service stops a reply at the model's limit by itself, so it is sent a cap only for a budget or on request. */
  limitsOwnReplies?: boolean;
  /** False where the service says that the model reads only text. */
  takesImages?: boolean;
  /** Someone may charge for it, whether or not its price is known. */
  hosted?: boolean;
  /** Present where the server may drop part of a prompt without saying so. A count below `fromTokens` is not believed. */
  truncation?: { fromTokens: number; cure: string };
}

/** How a service is set up, in terms that are safe to show. */
export interface ServiceFacts {
  endpoint?: string;
  /** Where the credential came from. */
  credential?: string;
  /** No provider was named, so the first credential found decided. */
  discovered: boolean;
  nativeTools: boolean;
  codec: "native" | "json" | "react" | "custom";
  tokenizer: "exact" | "approximate";
}

/** A provider as the supervisor sees it. */
export interface Service {
  name: string;
  defaultModel: string;
  facts: ServiceFacts;
  driver: Driver;
  /** Absent where the driver has to stay on the supervisor's side: it is a closure, or it starts a process. */
  spec?: DriverSpec;
  /** Present where workers on other machines make the requests. `ownEndpoints`: they each have a `base_url`. */
  cluster?: { ownEndpoints: boolean };
  /** `thorough` asks the server for the window even where a start would not wait for that call. */
  describe(model: string, thorough?: boolean): Promise<ModelInfo>;
  /** Asked before every attempt, so it answers from memory unless the credential has expired. */
  endpoint?(): Promise<Endpoint>;
  /** An exact count, where the server or the user's estimator gives one. */
  countTokens?(text: string, model: string): Promise<number>;
  /** The service's own count of a whole request's input, which costs nothing. */
  countInput?(history: EncodedHistory): Promise<number>;
  /** Asks the service which models it has, which costs nothing and proves the credential. */
  listModels?(): Promise<string[]>;
  /** Present where the service takes batches. It loads the vendor's SDK. */
  batches?(): Promise<BatchApi>;
  close?(): Promise<void>;
}

/** Builds the reply's message. A service that reports a plain stop beside tool calls is not believed. */
export function replyOf(parts: readonly ReplyPart[], stop: StopReason, tokens?: Tokens): Reply {
  const hasCalls = parts.some((part) => part.type === "tool-call");
  const normalStop = hasCalls ? "tool-calls" : "end";
  const stopReason = stop === "length" || stop === "refusal" ? stop : normalStop;
  return { message: { role: "assistant", parts, stopReason }, tokens };
}
