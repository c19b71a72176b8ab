// OpenAI's Responses API, which the Codex backend speaks too. Nothing is stored, so each request replays it all.
import type {
  Response,
  ResponseInputItem,
  ResponseOutputItem,
  ResponseOutputMessage,
  ResponseReasoningItem,
  ResponseStreamEvent,
} from "openai/resources/responses/responses";
import type { AssistantMessage, Frame, Message, ReplyPart, StopReason } from "../contracts/message.js";
import { type Driver, type DriverSpec, type Fragment, type ReplySink, replyOf } from "../contracts/provider.js";
import type { Tokens } from "../contracts/usage.js";
import { splitPrompt } from "./chat-decoder.js";
import { openAiEffort, takesBreakpoints } from "./families.js";
import { type Decoder, postForEvents } from "./http.js";
import { argumentsOf, countOf, fieldsOf, newCallId, wireJson } from "./json.js";

const BREAKPOINT = Buffer.from(',"prompt_cache_breakpoint":{"mode":"explicit"}');
const MARKED_ONLY = ',"prompt_cache_options":{"mode":"explicit"}';

interface Replay {
  reasoning?: ResponseReasoningItem;
  itemId?: string;
  phase?: ResponseOutputMessage["phase"];
}

export function responsesDriver(spec: DriverSpec): Driver {
  const codex = spec.wire === "codex";
  const marks = ({ model }: Frame): boolean => spec.promptCache && !codex && takesBreakpoints(model);
  /** Text whose last item ends in a block of input, where a breakpoint fits. */
  const input = (text: string, frame: Frame): Fragment => ({
    text,
    markAt: marks(frame) ? text.length - "}]}".length : undefined,
  });
  return {
    opening(frame) {
      const effort = openAiEffort(frame.model, frame.reasoningEffort);
      const tools = frame.tools.map((definition) => ({ type: "function", ...definition, strict: false }));
      const settings = fieldsOf({
        model: frame.model,
        stream: true,
        store: false,
        ...(effort && { reasoning: { effort, summary: "auto" }, include: ["reasoning.encrypted_content"] }),
        ...(!effort && !codex && { temperature: frame.temperature }),
        ...(spec.promptCache && { prompt_cache_key: frame.cacheKey }),
        ...(tools.length > 0 && { tools }),
      });
      const head = `{${settings},"input":[`;
      // As an item, since top-level instructions spoil the cache of newer models.
      return frame.system ? input(head + wireJson(said("developer", frame.system)), frame) : { text: head };
    },
    message(message, index, frame) {
      const text = `${index > 0 || frame.system ? "," : ""}${wireJson(itemsOf(message, marks(frame))).slice(1, -1)}`;
      return message.role === "assistant" ? { text } : input(text, frame);
    },
    send({ frame, history, places, maxTokens, endpoint }, sink, signal) {
      // The service puts the fourth breakpoint on the last message by itself, unless it is told not to.
      const marked = [0, places.forkPoint, places.previousRequest].filter((place) => place !== undefined);
      const chunks = history.chunks(marked, marks(frame) ? BREAKPOINT : undefined);
      const cap = maxTokens === undefined || codex ? "" : `,"max_output_tokens":${maxTokens}`;
      const closing = Buffer.from(`]${cap}${marks(frame) && !places.more ? MARKED_ONLY : ""}}`);
      // Codex routes to its cache by this header, so a family of forks shares it.
      const target =
        endpoint && codex ? { ...endpoint, headers: { ...endpoint.headers, "session-id": frame.cacheKey } } : endpoint;
      return postForEvents(target, [...chunks, closing], responsesDecoder(sink, maxTokens), sink, signal);
    },
  };
}

function said(role: "developer" | "user", text: string): ResponseInputItem {
  return { type: "message", role, content: [{ type: "input_text", text }] };
}

function itemsOf(message: Message, inBlocks: boolean): object[] {
  if (message.role === "user") return [said("user", message.content)];
  if (message.role === "assistant") return outputItemsOf(message);
  return message.results.map(({ callId, content, isError }): ResponseInputItem => {
    const text = isError ? `Error: ${content}` : content;
    return { type: "function_call_output", call_id: callId, output: inBlocks ? [{ type: "input_text", text }] : text };
  });
}

function outputItemsOf({ parts }: AssistantMessage): object[] {
  const replayOf = (part: ReplyPart): Replay => part.replay ?? {};
  // A reasoning item needs the item that followed it, and an item's id needs its reasoning item. A codec, which
  // rewrites the reply, leaves neither.
  const kept = parts.slice(0, parts.findLastIndex((part) => part.type !== "thinking") + 1);
  const reasoned = kept.some((part) => replayOf(part).reasoning) && kept.some((part) => replayOf(part).itemId);
  const items = (kept.length > 0 ? kept : [{ type: "text", text: "" } as const]).map((part) => {
    const { reasoning, itemId, phase } = replayOf(part);
    const identity = { id: reasoned ? itemId : undefined, status: "completed" };
    if (part.type === "thinking") return reasoned ? reasoning : undefined;
    if (part.type === "tool-call") {
      const written = JSON.stringify(argumentsOf(part.args));
      return { type: "function_call", ...identity, call_id: part.id, name: part.name, arguments: written };
    }
    const content = [{ type: "output_text", text: part.text, annotations: [] }];
    return { type: "message", ...identity, role: "assistant", phase: phase ?? undefined, content };
  });
  return items.filter((item) => item !== undefined);
}

type Event = ResponseStreamEvent | { type: "response.done"; response: Response };

export function responsesDecoder(sink: ReplySink, maxTokens: number = Number.POSITIVE_INFINITY): Decoder {
  const items: ResponseOutputItem[] = [];
  let streamed = "";
  let response: Response | undefined;
  return {
    event(event: Event) {
      switch (event.type) {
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
    end() {
      if (!response) return undefined;
      const output = items.length > 0 ? items : (response.output ?? []);
      const parts = output.flatMap(partsOf);
      // A reply that was cut off at its cap may never finish its message.
      if (streamed && !parts.some((part) => part.type === "text")) parts.push({ type: "text", text: streamed });
      const tokens = tokensOf(response);
      // llama.cpp and Ollama call a reply completed even when the cap has cut it off.
      const capped = tokens?.outputTokens === maxTokens;
      return replyOf(parts, capped ? "length" : stopReasonOf(response, output), tokens);
    },
  };
}

function partsOf(item: ResponseOutputItem): ReplyPart[] {
  if (item.type === "reasoning") {
    const { id, summary = [], content, encrypted_content } = item;
    const text = (summary.length > 0 ? summary : (content ?? [])).map((each) => each.text).join("\n\n");
    const reasoning: ResponseReasoningItem = { type: "reasoning", id, summary, encrypted_content };
    return [{ type: "thinking", text, ...(encrypted_content && { replay: { reasoning } satisfies Replay }) }];
  }
  if (item.type === "function_call") {
    const { call_id: id, name, arguments: args, id: itemId } = item;
    return [{ type: "tool-call", id: id || newCallId(), name, args, replay: { itemId } satisfies Replay }];
  }
  if (item.type !== "message") return [];
  const text = item.content.map((each) => (each.type === "output_text" ? each.text : "")).join("");
  return [{ type: "text", text, replay: { itemId: item.id, phase: item.phase } satisfies Replay }];
}

function stopReasonOf({ status, incomplete_details: details }: Response, output: ResponseOutputItem[]): StopReason {
  const refused = output.some((item) => item.type === "message" && item.content.some(({ type }) => type === "refusal"));
  if (refused || details?.reason === "content_filter") return "refusal";
  return status === "incomplete" ? "length" : "end";
}

function tokensOf({ usage }: Response): Tokens | undefined {
  if (!usage) return undefined;
  return splitPrompt(countOf(usage.input_tokens), {
    outputTokens: countOf(usage.output_tokens),
    cacheReadTokens: countOf(usage.input_tokens_details?.cached_tokens),
    cacheWriteTokens: countOf(usage.input_tokens_details?.cache_write_tokens),
  });
}
