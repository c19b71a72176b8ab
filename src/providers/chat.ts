// Chat Completions, as OpenAI and the many compatible servers speak it.

import type { ChatCompletionContentPart, ChatCompletionMessageParam } from "openai/resources/chat/completions";
import { filesOf } from "../contracts/content.js";
import { TroupeError } from "../contracts/errors.js";
import {
  type AssistantMessage,
  callsOf,
  type EncodedPart,
  type Frame,
  type Message,
  type ToolResult,
  type ToolSpec,
  textOf,
} from "../contracts/message.js";
import type { Driver, DriverSpec, Fragment, Reply } from "../contracts/provider.js";
import { type ChatReplay, chatDecoder } from "./chat-decoder.js";
import { type Change, changesAskedIn, settingsOf, withThinkingChanged } from "./chat-settings.js";
import { Concessions } from "./concessions.js";
import { postForEvents } from "./events.js";
import { claudeVersion } from "./families.js";
import { argumentsOf, fieldsOf, wireJson } from "./json.js";
import { CLAUDE_MARK, dataUrlOf, deployedName, markedPlaces, markInLastBlock, pdfNameOf } from "./request-parts.js";
import { replyEndingIn } from "./stops.js";

/** Gemini refuses a call without its signature, and takes this for one that another model or a codec made. */
const NO_SIGNATURE = { google: { thought_signature: "skip_thought_signature_validator" } };

const LARGEST_BOUND = 1000;

export function chatDriver(spec: DriverSpec): Driver {
  const concessions = new Concessions<Change>();
  /** Through a gateway, Claude is cached only at marks, which go in a message's blocks. */
  const marks = ({ model }: Frame): boolean => spec.promptCache && claudeVersion(model) > 0;

  function fragment(before: string, messages: ChatCompletionMessageParam[], frame: Frame): Fragment {
    const written = marks(frame) ? messages.map(inBlocks) : messages;
    const text = before + wireJson(written).slice(1, -1);
    return { text, markAt: Array.isArray(written.at(-1)?.content) ? markInLastBlock(text) : undefined };
  }

  return {
    opening(frame) {
      const tools = frame.tools.map((definition) => ({ type: "function", function: withoutLargeBounds(definition) }));
      const settings = fieldsOf({ model: deployedName(spec, frame.model), ...(tools.length > 0 && { tools }) });
      const system = frame.system ? [{ role: "system", content: frame.system } as const] : [];
      return fragment(`{${settings},"messages":[`, system, frame);
    },
    message: (message, index, frame) =>
      fragment(index > 0 || frame.system ? "," : "", messagesOf(message, spec), frame),
    send(request, sink, signal) {
      const { frame, history, endpoint, maxTokens } = request;
      const attempt = (made: ReadonlySet<Change>): Promise<Reply> => {
        const mark = marks(frame) && !made.has("cache_control") ? CLAUDE_MARK : undefined;
        const closing = Buffer.from(`],${fieldsOf(settingsOf(spec, request, made))}}`);
        const body = withThinkingChanged([...history.chunks(markedPlaces(request), mark), closing], made);
        return postForEvents(endpoint, body, chatDecoder(sink, maxTokens), sink, signal).catch(correctable);
      };
      return concessions.send(frame.model, attempt, (said, made) =>
        changesAskedIn(said, settingsOf(spec, request, made)),
      );
    },
  };
}

/**
 * llama.cpp turns the tools into a grammar that holds the model to valid calls, and fails at a bound of thousands on a
 * length. Troupe checks each call's arguments itself, so such bounds are left out.
 */
function withoutLargeBounds(tool: ToolSpec): unknown {
  const isLargeBound = (key: string, value: unknown): boolean =>
    (key === "maxLength" || key === "maxItems") && typeof value === "number" && value > LARGEST_BOUND;
  return JSON.parse(JSON.stringify(tool, (key, value: unknown) => (isLargeBound(key, value) ? undefined : value)));
}

/** Groq reports a badly written tool call as an error, with no usage. It becomes a reply that gets a correction. */
function correctable(error: unknown): Reply {
  if (!(error instanceof TroupeError && error.fault?.malformedCall)) throw error;
  return replyEndingIn({ reason: "malformed_function_call" }, [], {});
}

/** The same message with its text in a block, as its last field. */
function inBlocks({ content, ...rest }: ChatCompletionMessageParam): { content: unknown } {
  return {
    ...rest,
    content: typeof content === "string" && content.trim() ? [{ type: "text", text: content }] : content,
  };
}

function messagesOf(message: Message, spec: DriverSpec): ChatCompletionMessageParam[] {
  if (message.role === "user") return [{ role: "user", content: message.parts?.map(contentPartOf) ?? message.content }];
  if (message.role === "assistant") return [assistantMessageOf(message, spec)];
  const results = message.results.map(
    ({ callId, content, isError }): ChatCompletionMessageParam => ({
      role: "tool",
      tool_call_id: callId,
      content: isError ? `Error: ${content}` : content,
    }),
  );
  // A tool's message can hold only text, so its files follow in a user's.
  const files = message.results.flatMap(labelledFilesOf);
  return files.length > 0 ? [...results, { role: "user", content: files.map(contentPartOf) }] : results;
}

function labelledFilesOf(result: ToolResult): EncodedPart[] {
  if (!result.parts) return [];
  return [{ type: "text", text: `The files in the result of call ${result.callId}:` }, ...filesOf(result)];
}

function contentPartOf(part: EncodedPart): ChatCompletionContentPart {
  if (part.type === "text") return { type: "text", text: part.text };
  if (part.mediaType !== "application/pdf") return { type: "image_url", image_url: { url: dataUrlOf(part) } };
  return { type: "file", file: { filename: pdfNameOf(part), file_data: dataUrlOf(part) } };
}

function assistantMessageOf(message: AssistantMessage, { dialect }: DriverSpec): ChatCompletionMessageParam {
  const calls = callsOf(message).map(({ id, name, args, replay }, index) => ({
    id,
    type: "function" as const,
    function: { name, arguments: JSON.stringify(argumentsOf(args)) },
    extra_content:
      (replay as ChatReplay | undefined)?.extraContent ??
      (dialect === "gemini" && index === 0 ? NO_SIGNATURE : undefined),
  }));
  const thinking = message.parts.find((part) => part.type === "thinking");
  const { details, field } = (thinking?.replay ?? {}) as ChatReplay;
  return {
    role: "assistant",
    // Several services refuse a message that has neither text nor calls.
    content: textOf(message) || (calls.length > 0 ? "" : "(empty)"),
    ...(calls.length > 0 && { tool_calls: calls }),
    ...(details ? { reasoning_details: details } : field && { [field]: thinking?.text }),
  };
}
