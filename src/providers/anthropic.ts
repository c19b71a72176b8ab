// Anthropic's Messages API.

import type {
  Base64ImageSource,
  ContentBlockParam,
  DocumentBlockParam,
  ImageBlockParam,
  MessageCreateParams,
  TextBlockParam,
  Message as WireMessage,
} from "@anthropic-ai/sdk/resources/messages";
import type { EncodedPart, Frame, Message, ReplyPart } from "../contracts/message.js";
import type { Driver, DriverSpec, Endpoint, ModelRequest, Reply, ReplySink } from "../contracts/provider.js";
import { strictSchema } from "./answer-format.js";
import { anthropicDecoder, anthropicEventsOf } from "./anthropic-decoder.js";
import { Concessions } from "./concessions.js";
import { type Decoder, postForEvents, readWhole } from "./events.js";
import { claudeVersion, isLeast } from "./families.js";
import { argumentsOf, fieldsOf, wireJson } from "./json.js";
import { CLAUDE_MARK, deployedName, markedPlaces, markInLastBlock } from "./request-parts.js";

export const ANTHROPIC_VERSION = "2026-10-21";

/** The API demands a cap even where the model's limit is unknown. */
const FALLBACK_MAX_TOKENS = 8192;
const SMALLEST_THINKING_BUDGET = 1024;
const THINKING_BUDGETS = { none: 0, minimal: 0, low: 1024, medium: 4096, high: 16_384, xhigh: 32_000 } as const;

/** How a host of Claude takes a request that streams. The body's format is the same on all. */
export interface ClaudeHost {
  /** The body's first fields, which are the same for every request to the model. */
  opening(model: string, deployedAs: string): object;
  /** The body's last fields. A request in a batch goes without them. */
  closing: object;
  post(
    target: { endpoint: Endpoint | undefined; model: string },
    body: Uint8Array[],
    decoder: Decoder,
    sink: ReplySink,
    signal: AbortSignal,
  ): Promise<Reply>;
}

const ANTHROPIC: ClaudeHost = {
  opening: (_model, deployedAs) => ({ model: deployedAs }),
  closing: { stream: true },
  post: ({ endpoint }, ...rest) => postForEvents(endpoint, ...rest),
};

export function anthropicDriver(spec: DriverSpec, host: ClaudeHost = ANTHROPIC): Driver {
  const concessions = new Concessions<"no-format">();

  async function attempt(
    request: ModelRequest,
    settings: object,
    sink: ReplySink,
    signal: AbortSignal,
  ): Promise<Reply> {
    const { frame, history, endpoint, sendInBatch } = request;
    const chunks = history.chunks(markedPlaces(request), spec.promptCache ? CLAUDE_MARK : undefined);
    const body = [...chunks, Buffer.from(`],${fieldsOf(sendInBatch ? settings : { ...settings, ...host.closing })}}`)];
    const decoder = anthropicDecoder(sink);
    if (!sendInBatch)
      return host.post({ endpoint, model: deployedName(spec, frame.model) }, body, decoder, sink, signal);
    const answer = await sendInBatch(body);
    return readWhole(decoder, () => anthropicEventsOf(answer as WireMessage), sink);
  }

  return {
    opening(frame) {
      const tools = frame.tools.map(({ name, description, parameters }) => ({
        name,
        description,
        input_schema: parameters,
      }));
      const settings = fieldsOf({
        ...host.opening(frame.model, deployedName(spec, frame.model)),
        ...(tools.length > 0 && { tools }),
      });
      const system = frame.system.trim() ? `,"system":${wireJson([{ type: "text", text: frame.system }])}` : "";
      const head = `{${settings}${system}`;
      // The mark goes in the last block of the system prompt, or of the tools where there is none.
      return {
        text: `${head},"messages":[`,
        markAt: system || tools.length > 0 ? head.length - "}]".length : undefined,
      };
    },
    message(message, index) {
      const content = blocksOf(message);
      const text = `${index > 0 ? "," : ""}${wireJson({ role: message.role === "assistant" ? "assistant" : "user", content })}`;
      const endsInThinking = content.at(-1)?.type.includes("thinking");
      // A block of thinking takes no cache mark.
      return { text, markAt: endsInThinking ? undefined : markInLastBlock(text) };
    },
    send(request, sink, signal) {
      const { frame, answerSchema, maxTokens = FALLBACK_MAX_TOKENS } = request;
      const plain = { max_tokens: maxTokens, ...thinkingOf(frame, maxTokens) };
      const schema = claudeVersion(frame.model) >= 4.5 ? strictSchema(answerSchema, "omitted") : undefined;
      if (!schema) return attempt(request, plain, sink, signal);
      const constrained = {
        ...plain,
        output_config: { ...plain.output_config, format: { type: "json_schema", schema } },
      };
      return concessions.send(
        frame.model,
        (made) => attempt(request, made.has("no-format") ? plain : constrained, sink, signal),
        () => ["no-format"],
      );
    },
  };
}

/** Sampling settings are never sent: this version of the API refuses them on every model. */
function thinkingOf({ model, reasoningEffort }: Frame, maxTokens: number): Partial<MessageCreateParams> {
  const version = claudeVersion(model);
  const alwaysThinks = version >= 5.5 || model.includes("fable");
  if (version >= 4.6 && reasoningEffort === "none" && !alwaysThinks) return { thinking: { type: "disabled" } };
  if (version >= 4.6) {
    let effort = isLeast(reasoningEffort) ? "low" : reasoningEffort;
    if (effort === "xhigh" && version < 4.7) effort = "high";
    // Newer models send their thinking empty unless a summary is asked for.
    return { thinking: { type: "adaptive", display: "summarized" }, output_config: { effort } };
  }
  // The budget comes out of the cap, and half is left for the answer.
  const budget = Math.min(THINKING_BUDGETS[reasoningEffort], Math.floor(maxTokens / 2));
  const thinks = version >= 4 && budget >= SMALLEST_THINKING_BUDGET;
  return thinks ? { thinking: { type: "enabled", budget_tokens: budget } } : {};
}

function blockOf(part: EncodedPart): TextBlockParam | ImageBlockParam | DocumentBlockParam {
  if (part.type === "text") return { type: "text", text: part.text };
  const { mediaType, base64: data } = part;
  if (mediaType === "application/pdf")
    return { type: "document", source: { type: "base64", media_type: mediaType, data } };
  return { type: "image", source: { type: "base64", media_type: mediaType as Base64ImageSource["media_type"], data } };
}

function blocksOf(message: Message): ContentBlockParam[] {
  if (message.role === "user" && message.parts) return message.parts.map(blockOf);
  if (message.role === "tool") {
    return message.results.map(({ callId, content, parts, isError }) => ({
      type: "tool_result",
      tool_use_id: callId,
      content: parts?.map(blockOf) ?? (content || "(no output)"),
      ...(isError && { is_error: true }),
    }));
  }
  const parts: readonly ReplyPart[] =
    message.role === "user" ? [{ type: "text", text: message.content }] : message.parts;
  const blocks = parts.flatMap((part): ContentBlockParam[] => {
    if (part.type === "tool-call")
      return [{ type: "tool_use", id: part.id, name: part.name, input: argumentsOf(part.args) }];
    if (part.type === "text") return part.text.trim() ? [{ type: "text", text: part.text }] : [];
    const { signature, data } = (part.replay ?? {}) as { signature?: string; data?: string };
    if (data) return [{ type: "redacted_thinking", data }];
    return signature ? [{ type: "thinking", thinking: part.text, signature }] : [];
  });
  // The API takes no empty message.
  return blocks.length > 0 ? blocks : [{ type: "text", text: "(empty)" }];
}
