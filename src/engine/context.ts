import { DEFAULT_MAX_TOKENS } from "../config/settings.js";
import { filesOf, joinBodies, withText, writtenTextOf } from "../contracts/content.js";
import { TroupeError } from "../contracts/errors.js";
import {
  type Message,
  type MessageBody,
  type ReasoningEffort,
  type ToolResult,
  withoutThinking,
} from "../contracts/message.js";
import type { ModelInfo } from "../contracts/provider.js";
import { BYTES_PER_TOKEN } from "../contracts/text.js";
import { bytesOf } from "../conversation/step.js";
import { headAndTail } from "./result-size.js";

/** Thinking comes out of the cap, so a higher effort needs more room. */
const BUDGETED_REPLY_CAPS: Record<ReasoningEffort, number> = {
  none: 16_384,
  minimal: 16_384,
  low: 16_384,
  medium: 16_384,
  high: 32_768,
  xhigh: 64_000,
};
const SMALLEST_RESULT_BYTES = 256;
const UNDERSTOOD: Message = { role: "assistant", parts: [{ type: "text", text: "Understood." }], stopReason: "end" };

/** The cap on one reply. There is none if `maxTokens` is the default, no budget applies and the model's limits are unknown. */
export function replyCap(
  model: ModelInfo,
  maxTokens: number,
  budgeted: boolean,
  effort: ReasoningEffort = "medium",
): number | undefined {
  const byDefault = budgeted ? BUDGETED_REPLY_CAPS[effort] : undefined;
  const asked = maxTokens === DEFAULT_MAX_TOKENS ? byDefault : maxTokens;
  const quarter = model.contextWindow && Math.floor(model.contextWindow / 4);
  const caps = [asked, model.maxOutputTokens, quarter].filter((cap) => cap !== undefined);
  return caps.length > 0 ? Math.min(...caps) : undefined;
}

/** The tokens that a request's input may take: the window, less the reply, less a tenth for miscounting. */
export function inputBudget(contextWindow: number, cap: number = 0): number {
  return Math.floor(contextWindow * 0.9) - cap;
}

/** For a cap that may not be lowered to fit. */
export function assertRoomForInput(contextWindow: number, maxTokens: number): void {
  if (inputBudget(contextWindow, maxTokens) > 0) return;
  const usable = inputBudget(contextWindow);
  const sum = `a window of ${contextWindow} tokens, less a margin of ${contextWindow - usable}, has ${usable}`;
  throw new TroupeError("config", `maxTokens of ${maxTokens} leaves no room for input: ${sum}. Lower maxTokens.`);
}

export const SUMMARY_PROMPT = `This conversation is about to be replaced by your summary of it. Call no tool. Write what \
you would need in order to carry on without it: the user's goals and constraints, what has been done and learnt (with \
exact paths, names and figures), what was decided and why, and what is left to do. Leave out what no longer matters.`;

/** Asks for the summary of a conversation that is too long to send, one piece at a time. */
export function pieceSummaryPrompt(soFar: string, piece: string): string {
  const earlier = soFar && `Your summary of the earlier parts:\n${soFar}\n\n`;
  return `${earlier}The next part of the conversation:\n${piece}\n\n${SUMMARY_PROMPT}`;
}

/**
 * How many of the messages a summary should replace, so that about `keepBytes` stay; 0 if there is nothing to gain.
 * The cut never parts a call from its result.
 */
export function compactionCut(messages: readonly Message[], keepBytes: number): number {
  let cut = keepBytes === 0 ? messages.length : 0;
  let kept = 0;
  for (let index = messages.length - 1; index > 1; index--) {
    const message = messages[index] as Message;
    kept += bytesOf(message);
    if (cut > 0 && kept > keepBytes) break;
    if (message.role !== "tool") cut = index;
  }
  return cut > 1 ? cut : 0;
}

/** The new conversation: the summary, the request in hand if it was summarised away, and the recent turns. */
export function compacted(
  summary: string,
  request: MessageBody | undefined,
  recent: readonly Message[],
  keepBytes: number,
): Message[] {
  const again = request ? [withText(request, `The request that you are working on:\n${writtenTextOf(request)}`)] : [];
  const opening: Message = {
    role: "user",
    ...joinBodies(`A summary of this conversation so far:\n${summary}`, ...again),
  };
  // Some chat templates refuse two user messages in a row.
  const between = recent[0]?.role === "user" ? [UNDERSTOOD] : [];
  return [opening, ...between, ...recent.map((message) => lighten(message, keepBytes))];
}

/** For a conversation with nothing old enough to summarise: the same with its results cut, if that gains anything. */
export function trimmed(messages: readonly Message[], keepBytes: number): Message[] | undefined {
  const lighter = messages.map((message) => lighten(message, keepBytes));
  const size = (all: readonly Message[]): number => all.reduce((sum, message) => sum + bytesOf(message), 0);
  return size(messages) - size(lighter) > SMALLEST_RESULT_BYTES ? lighter : undefined;
}

function lighten(message: Message, keepBytes: number): Message {
  if (message.role !== "tool") return withoutThinking(message);
  const share = Math.max(SMALLEST_RESULT_BYTES, Math.floor(keepBytes / message.results.length));
  return { ...message, results: message.results.map((result) => shortenedResult(result, share)) };
}

/** Files cannot be cut, so those that do not fit are left out. */
function shortenedResult(result: ToolResult, maxBytes: number): ToolResult {
  const { parts, ...rest } = result;
  const fileBytes = filesOf(result).reduce((sum, file) => sum + file.tokens * BYTES_PER_TOKEN, 0);
  if (parts && fileBytes + Buffer.byteLength(result.content) <= maxBytes) return result;
  const text = parts ? `${result.content}\n[The files are left out, for lack of room.]` : result.content;
  return { ...rest, content: headAndTail(text, maxBytes) };
}

/** Messages as plain text, for a summariser or a tokenizer. */
export function transcriptOf(messages: readonly Message[]): string {
  const lines = messages.flatMap((message) => {
    if (message.role === "user") return `User: ${message.content}`;
    if (message.role === "tool") return message.results.map(({ name, content }) => `Result of ${name}: ${content}`);
    return message.parts.flatMap((part) => {
      if (part.type === "tool-call") return `Assistant called ${part.name} with ${part.args}`;
      return part.type === "text" ? `Assistant: ${part.text}` : [];
    });
  });
  return lines.join("\n\n");
}
