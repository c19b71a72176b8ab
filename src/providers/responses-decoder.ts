// Reads a reply of OpenAI's Responses API.
import type {
  Response,
  ResponseOutputItem,
  ResponseOutputMessage,
  ResponseReasoningItem,
  ResponseStreamEvent,
} from "openai/resources/responses/responses";
import type { ReplyPart } from "../contracts/message.js";
import type { ReplySink } from "../contracts/provider.js";
import type { Tokens } from "../contracts/usage.js";
import type { Decoder } from "./events.js";
import { newCallId } from "./json.js";
import { countOf, meteringOf, splitPrompt } from "./metering.js";
import { replyEndingIn, type Stop } from "./stops.js";

/** What the service wants back on a part of its reply. */
export interface ResponsesReplay {
  reasoning?: ResponseReasoningItem;
  itemId?: string;
  phase?: ResponseOutputMessage["phase"];
}

type Event = ResponseStreamEvent | { type: "response.done"; response: Response };

export function responsesDecoder(sink: ReplySink, maxTokens: number = Number.POSITIVE_INFINITY): Decoder {
  const items: ResponseOutputItem[] = [];
  let streamed = "";
  let wrote = false;
  let response: Response | undefined;
  return {
    event(event: Event) {
      switch (event.type) {
        case "response.output_item.added":
          wrote = true;
          return undefined;
        case "response.output_text.delta":
          streamed += event.delta;
          sink.text(event.delta);
          return undefined;
        case "response.reasoning_summary_text.delta":
        case "response.reasoning_text.delta":
          sink.thinking(event.delta);
          return undefined;
        case "response.reasoning_summary_part.added":
          if (event.summary_index > 0) sink.thinking("\n\n");
          return undefined;
        // Only here is an item whole: when it is added, its encrypted reasoning may be partial.
        case "response.output_item.done":
          items.push(event.item);
          return undefined;
        case "response.completed":
        case "response.incomplete":
        case "response.done":
        case "response.failed":
          response = event.response;
          if (event.type !== "response.failed" && !["failed", "cancelled"].includes(response.status ?? "")) return;
          return response.error ?? { message: "it gave no reason" };
        case "error":
          return event;
        default:
          return undefined;
      }
    },
    hasOutput: () => wrote || streamed !== "" || items.length > 0 || Boolean(response?.usage?.output_tokens),
    end() {
      if (!response) return undefined;
      const output = items.length > 0 ? items : (response.output ?? []);
      const parts = output.flatMap(partsOf);
      // A reply that was cut off at its cap may never finish its message.
      if (streamed && !parts.some((part) => part.type === "text")) parts.push({ type: "text", text: streamed });
      const metering = meteringOf(tokensOf(response), parts.length > 0, { tier: response.service_tier });
      // llama.cpp and Ollama call a reply completed even when the cap has cut it off.
      const capped = metering.tokens?.outputTokens === maxTokens;
      return replyEndingIn(capped ? { reason: "length" } : stopOf(response, output), parts, metering);
    },
  };
}

/** The events that would have streamed a response which came in one piece. */
export function responsesEventsOf(response: Response): object[] {
  const deltas = response.output.flatMap(partsOf).flatMap((part) => {
    if (part.type === "tool-call") return [];
    return {
      type: part.type === "text" ? "response.output_text.delta" : "response.reasoning_text.delta",
      delta: part.text,
    };
  });
  return [...deltas, { type: "response.completed", response }];
}

function partsOf(item: ResponseOutputItem): ReplyPart[] {
  if (item.type === "reasoning") {
    const { id, summary = [], content, encrypted_content } = item;
    const text = (summary.length > 0 ? summary : (content ?? [])).map((each) => each.text).join("\n\n");
    const reasoning: ResponseReasoningItem = { type: "reasoning", id, summary, encrypted_content };
    return [{ type: "thinking", text, ...(encrypted_content && { replay: { reasoning } satisfies ResponsesReplay }) }];
  }
  if (item.type === "function_call") {
    const { call_id: id, name, arguments: args, id: itemId } = item;
    return [{ type: "tool-call", id: id || newCallId(), name, args, replay: { itemId } satisfies ResponsesReplay }];
  }
  if (item.type !== "message") return [];
  const text = item.content.map((each) => (each.type === "output_text" ? each.text : "")).join("");
  return [{ type: "text", text, replay: { itemId: item.id, phase: item.phase } satisfies ResponsesReplay }];
}

function stopOf({ status = "completed", incomplete_details: details }: Response, output: ResponseOutputItem[]): Stop {
  const blocks = output.flatMap((item) => (item.type === "message" ? item.content : []));
  const refusal = blocks.find((block) => block.type === "refusal");
  if (refusal) return { reason: "refusal", explanation: refusal.refusal };
  return { reason: status === "incomplete" ? (details?.reason ?? "length") : status };
}

function tokensOf({ usage }: Response): Tokens | undefined {
  if (!usage) return undefined;
  return splitPrompt(countOf(usage.input_tokens), {
    outputTokens: countOf(usage.output_tokens),
    cacheReadTokens: countOf(usage.input_tokens_details?.cached_tokens),
    cacheWriteTokens: countOf(usage.input_tokens_details?.cache_write_tokens),
  });
}
