// Reads a reply of Anthropic's Messages API.
import type {
  Message,
  RawContentBlockDelta,
  RawContentBlockStartEvent,
  RawMessageStreamEvent,
} from "@anthropic-ai/sdk/resources/messages";
import type { ReplyPart } from "../contracts/message.js";
import type { ReplySink } from "../contracts/provider.js";
import type { Tokens } from "../contracts/usage.js";
import type { Decoder } from "./events.js";
import { joinArguments, PLAIN } from "./json.js";
import { countOf, meteringOf } from "./metering.js";
import { replyEndingIn, type Stop } from "./stops.js";

type WireUsage = Partial<Record<`${"input" | "output" | `cache_${"read" | "creation"}_input`}_tokens`, number | null>>;

/** Counts are cumulative, and a later event leaves out those that have not changed. */
export function anthropicTokens(usage: WireUsage | undefined, earlier?: Tokens): Tokens | undefined {
  if (!usage) return earlier;
  return {
    inputTokens: countOf(usage.input_tokens ?? earlier?.inputTokens),
    outputTokens: countOf(usage.output_tokens ?? earlier?.outputTokens),
    cacheReadTokens: countOf(usage.cache_read_input_tokens ?? earlier?.cacheReadTokens),
    cacheWriteTokens: countOf(usage.cache_creation_input_tokens ?? earlier?.cacheWriteTokens),
  };
}

const PLAIN_TEXT = new RegExp(
  String.raw`^\{"type":"content_block_delta","index":(\d+),"delta":\{"type":"text_delta","text":"(${PLAIN})"\} *\} *$`,
);

export function anthropicDecoder(sink: ReplySink): Decoder {
  const parts = new Map<number, ReplyPart>();
  /** The input that came with a call's first event. A gateway may give it all there, and no deltas. */
  const wholeInputs = new Map<ReplyPart, string>();
  let counts: Tokens | undefined;
  let tier: string | null | undefined;
  let stop: Stop = { reason: "end_turn" };
  let ended = false;

  function start(index: number, block: RawContentBlockStartEvent["content_block"]): void {
    if (block.type === "text") {
      parts.set(index, { type: "text", text: "" });
      if (block.text) extend(index, { type: "text_delta", text: block.text });
    } else if (block.type === "thinking") {
      parts.set(index, { type: "thinking", text: "" });
      if (block.thinking) extend(index, { type: "thinking_delta", thinking: block.thinking });
      if (block.signature) extend(index, { type: "signature_delta", signature: block.signature });
    } else if (block.type === "redacted_thinking") {
      parts.set(index, { type: "thinking", text: "", replay: { data: block.data } });
    } else if (block.type === "tool_use") {
      const call: ReplyPart = { type: "tool-call", id: block.id, name: block.name, args: "" };
      parts.set(index, call);
      if (Object.keys(block.input ?? {}).length > 0) wholeInputs.set(call, JSON.stringify(block.input));
    }
  }

  function extend(index: number, delta: RawContentBlockDelta): void {
    const part = parts.get(index);
    if (delta.type === "text_delta" && part?.type === "text") {
      part.text += delta.text;
      sink.text(delta.text);
    } else if (delta.type === "thinking_delta" && part?.type === "thinking") {
      part.text += delta.thinking;
      sink.thinking(delta.thinking);
    } else if (delta.type === "signature_delta" && part) {
      part.replay = { signature: delta.signature };
    } else if (delta.type === "input_json_delta" && part?.type === "tool-call") {
      part.args = joinArguments(part.args, delta.partial_json);
    }
  }

  return {
    takeRaw(data) {
      const [, index, text] = PLAIN_TEXT.exec(data) ?? [];
      if (text !== undefined) extend(Number(index), { type: "text_delta", text });
      return text !== undefined;
    },
    event(event: RawMessageStreamEvent | { type: "error" }) {
      if (event.type === "content_block_delta") extend(event.index, event.delta);
      else if (event.type === "content_block_start") start(event.index, event.content_block);
      else if (event.type === "message_start") {
        // Its count of output is only that of the first token.
        counts = anthropicTokens(event.message.usage && { ...event.message.usage, output_tokens: 0 });
        tier = event.message.usage?.service_tier;
      } else if (event.type === "message_delta") {
        const { stop_reason: reason, stop_details: details } = event.delta;
        if (reason) stop = { reason, category: details?.category, explanation: details?.explanation };
        counts = anthropicTokens(event.usage, counts);
      } else if (event.type === "message_stop") ended = true;
      return event.type === "error" ? event : undefined;
    },
    hasOutput: () => parts.size > 0,
    end() {
      if (!ended) return undefined;
      for (const [call, input] of wholeInputs) if (call.type === "tool-call") call.args ||= input;
      // Its priority tier is capacity that was bought beforehand, at the ordinary rates.
      const metering = meteringOf(counts, parts.size > 0, { tier: tier === "batch" ? tier : undefined });
      return replyEndingIn(stop, [...parts.values()], metering);
    },
  };
}

/** The events that would have streamed a message which came in one piece. */
export function anthropicEventsOf(message: Message): object[] {
  return [
    { type: "message_start", message },
    ...message.content.map((block, index) => ({ type: "content_block_start", index, content_block: block })),
    { type: "message_delta", delta: message, usage: message.usage },
    { type: "message_stop" },
  ];
}
