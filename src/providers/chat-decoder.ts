// Reads a Chat Completions stream, in all the dialects of the compatible servers.
import type { CompletionUsage } from "openai/resources/completions";
import type { ToolCall } from "../contracts/message.js";
import type { ReplySink } from "../contracts/provider.js";
import type { Tokens } from "../contracts/usage.js";
import type { Decoder } from "./events.js";
import { joinArguments, newCallId, PLAIN } from "./json.js";
import { countOf, meteringOf, splitPrompt } from "./metering.js";
import { meaningOf, replyEndingIn, type Stop } from "./stops.js";
import { Prose } from "./think.js";

/** What a server wants back on a part of its reply. */
export interface ChatReplay {
  /** Gemini's signature on a call. */
  extraContent?: unknown;
  /** OpenRouter's record of the thinking. */
  details?: ReasoningDetail[];
  /** The field that the thinking came in. */
  field?: "reasoning_content" | "reasoning";
}

type ReasoningDetail = { type?: string; index?: number; text?: string; summary?: string };

interface Usage extends Partial<CompletionUsage> {
  prompt_cache_hit_tokens?: number;
  /** OpenRouter's charge in dollars. With the user's own key at a vendor, that vendor's comes on top. */
  cost?: unknown;
  is_byok?: boolean;
  cost_details?: { upstream_inference_cost?: number | null };
}

interface CallDelta {
  id?: string | null;
  index?: number | null;
  function?: { name?: string | null; arguments?: unknown };
  extra_content?: unknown;
}

interface Delta {
  /** Mistral's reasoning models send a list of blocks. */
  content?: string | { text?: string; thinking?: { text?: string }[] }[] | null;
  refusal?: string | null;
  reasoning?: string | null;
  reasoning_content?: string | null;
  reasoning_details?: ReasoningDetail[] | null;
  tool_calls?: CallDelta[] | null;
  extra_content?: unknown;
}

interface Choice {
  delta?: Delta;
  finish_reason?: string | null;
  /** The vendor's own reason, which OpenRouter passes on beside its own. */
  native_finish_reason?: string | null;
  usage?: Usage | null;
  error?: unknown;
}

interface Chunk {
  error?: unknown;
  usage?: Usage | null;
  service_tier?: string | null;
  choices?: Choice[];
}

/** Matches an event that carries only text with no escapes, and captures that text. Any other event is parsed as JSON. */
const PLAIN_TEXT = (() => {
  const envelope = String.raw`"(?!error|usage)\w+":(?:"${PLAIN}"|\d+)|"\w+":null`;
  const idle = String.raw`"\w+":null|"index":0|"role":"assistant"`;
  const around = (others: string, inner: string): string =>
    String.raw`\{(?:(?:${others}),)*${inner}(?:,(?:${others}))*\}`;
  const choice = around(idle, `"delta":${around(idle, `"content":"(${PLAIN})"`)}`);
  return new RegExp(`^${around(envelope, String.raw`"choices":\[${choice}\]`)}$`);
})();

export function chatDecoder(sink: ReplySink, maxTokens: number = Number.POSITIVE_INFINITY): Decoder {
  const prose = new Prose(sink);
  const calls = new Calls();
  const replay: ChatReplay = {};
  let wrote = false;
  let refusal = "";
  let finish: string | undefined;
  let done = false;
  let usage: Usage | undefined;
  let tier: string | null | undefined;

  function read(delta: Delta): void {
    const thought = delta.reasoning || delta.reasoning_content;
    if (thought) {
      prose.thinking(thought);
      replay.field = delta.reasoning_content ? "reasoning_content" : "reasoning";
    }
    if (delta.reasoning_details?.length) replay.details = joinDetails(replay.details ?? [], delta.reasoning_details);
    for (const block of typeof delta.content === "string" ? [{ text: delta.content }] : (delta.content ?? [])) {
      for (const { text = "" } of block.thinking ?? []) prose.thinking(text);
      if (block.text) prose.text(block.text);
    }
    refusal += delta.refusal ?? "";
    if (delta.tool_calls) for (const call of delta.tool_calls) calls.add(call);
    if (delta.extra_content) calls.sign(delta.extra_content);
    wrote ||= Boolean(thought || delta.content?.length || delta.tool_calls?.length || refusal);
  }

  /** Some servers give no reason. Their usage and `[DONE]` then show that the stream is whole. */
  function stopOf(counts: Tokens | undefined): Stop | undefined {
    if (finish) return refusal ? { reason: "refusal", explanation: refusal } : { reason: finish };
    if (!done || !wrote || !counts?.outputTokens) return undefined;
    return { reason: counts.outputTokens >= maxTokens ? "length" : "stop" };
  }

  return {
    takeRaw(data) {
      const text = PLAIN_TEXT.exec(data)?.[1];
      if (text) {
        prose.text(text);
        wrote = true;
      }
      if (text === undefined) done ||= data === "[DONE]";
      return text !== undefined;
    },
    event(chunk: Chunk) {
      const choice = chunk.choices?.[0];
      if (chunk.error || choice?.error) return chunk.error ? chunk : choice;
      const given = chunk.usage ?? choice?.usage;
      // A later usage replaces an earlier one, unless it is an empty placeholder.
      if (given && (given.prompt_tokens || !usage)) usage = given;
      tier = chunk.service_tier ?? tier;
      if (choice?.delta) read(choice.delta);
      // A gateway may follow a failure with a plain stop of its own.
      if (choice && (!finish || meaningOf(finish) === "end")) finish = reasonOf(choice) ?? finish;
      return undefined;
    },
    hasOutput: () => wrote,
    end() {
      const counts = usage && tokensOf(usage);
      const stop = stopOf(counts);
      if (!stop) return undefined;
      const parts = prose.end();
      if (replay.details && parts[0]?.type !== "thinking") parts.unshift({ type: "thinking", text: "" });
      if (parts[0]?.type === "thinking" && (replay.details || replay.field)) parts[0].replay = replay;
      const metering = meteringOf(counts, wrote, { tier, chargedUsd: usage && chargeOf(usage) });
      return replyEndingIn(stop, [...parts, ...calls.all], metering);
    },
  };
}

/** A gateway may call a refusal or a broken call a plain stop, and keep the true reason beside it. */
function reasonOf({ finish_reason: reason, native_finish_reason: native }: Choice): string | undefined {
  const meaning = native ? meaningOf(native) : undefined;
  return (meaning === "malformed" || meaning === "refusal" ? native : reason) || undefined;
}

/** Joins the pieces of tool calls: by id, then by index, then to the latest call. */
class Calls {
  readonly all: ToolCall[] = [];
  readonly #byIndex = new Map<number, ToolCall>();
  readonly #byId = new Map<string, ToolCall>();
  #earlySignature: unknown;

  add(piece: CallDelta): void {
    const { id, index, function: written, extra_content: extraContent } = piece;
    let call = this.#callFor(piece);
    if (!call || beginsAnother(written, call)) {
      call = { type: "tool-call", id: id && !this.#byId.has(id) ? id : newCallId(), name: "", args: "" };
      this.all.push(call);
    }
    if (id) this.#byId.set(id, call);
    if (typeof index === "number") this.#byIndex.set(index, call);
    const args = written?.arguments ?? "";
    call.name ||= written?.name ?? "";
    call.args = joinArguments(call.args, typeof args === "string" ? args : JSON.stringify(args));
    const signature = extraContent ?? this.#earlySignature;
    this.#earlySignature = undefined;
    if (signature) call.replay = { extraContent: signature } satisfies ChatReplay;
  }

  /** A signature in a delta of its own belongs to the latest call, or else to the next. */
  sign(extraContent: unknown): void {
    const call = this.all.at(-1);
    if (call) call.replay = { extraContent } satisfies ChatReplay;
    else this.#earlySignature = extraContent;
  }

  #callFor({ id, index, function: written }: CallDelta): ToolCall | undefined {
    if (id) return this.#byId.get(id);
    const latest = this.all.at(-1);
    if (typeof index !== "number") return latest;
    // A piece with a new index and no name cannot begin a call.
    return this.#byIndex.get(index) ?? (written?.name ? undefined : latest);
  }
}

/** A name with arguments, after a call that is whole, begins another call, whatever id or index it reuses. */
function beginsAnother(written: CallDelta["function"], call: ToolCall): boolean {
  if (!written?.name || !written.arguments || !call.name) return false;
  const replacesPlaceholder = call.args === "{}" && call.name === written.name && written.arguments !== "{}";
  return isWhole(call.args) && !replacesPlaceholder;
}

function isWhole(args: string): boolean {
  try {
    return args.trimEnd().endsWith("}") && Boolean(JSON.parse(args));
  } catch {
    return false;
  }
}

const STREAMED_FIELDS = new Map<string | undefined, "text" | "summary">([
  ["reasoning.text", "text"],
  ["reasoning.summary", "summary"],
]);

/** Text details stream in pieces, and go back whole. */
function joinDetails(details: ReasoningDetail[], pieces: readonly ReasoningDetail[]): ReasoningDetail[] {
  for (const piece of pieces) {
    const last = details.at(-1);
    const field = STREAMED_FIELDS.get(piece.type);
    if (field && last && last.type === piece.type && last.index === piece.index)
      Object.assign(last, piece, { [field]: (last[field] ?? "") + (piece[field] ?? "") });
    else details.push(piece);
  }
  return details;
}

function tokensOf(usage: Usage): Tokens {
  const prompt = countOf(usage.prompt_tokens);
  const cached = usage.prompt_tokens_details;
  // Gemini leaves its thinking out of completion_tokens, but not out of the total or the bill.
  const rest = prompt > 0 ? countOf(usage.total_tokens) - prompt : 0;
  return splitPrompt(prompt, {
    cacheReadTokens: countOf(cached?.cached_tokens ?? usage.prompt_cache_hit_tokens),
    cacheWriteTokens: countOf(cached?.cache_write_tokens),
    outputTokens: Math.max(countOf(usage.completion_tokens), rest),
  });
}

function chargeOf({ cost, is_byok: ownKey, cost_details: details }: Usage): number | undefined {
  if (typeof cost !== "number") return undefined;
  if (!ownKey) return cost;
  return typeof details?.upstream_inference_cost === "number" ? cost + details.upstream_inference_cost : undefined;
}
