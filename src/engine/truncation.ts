// Some servers drop part of a prompt that is too long and answer 200. Their count of its tokens gives them away.
import { TroupeError } from "../contracts/errors.js";
import type { Message } from "../contracts/message.js";
import type { ModelInfo } from "../contracts/provider.js";
import { promptTokens, type Tokens } from "../contracts/usage.js";
import type { Step } from "../conversation/step.js";
import { reportedTokens } from "../conversation/token-counts.js";

const MARGIN = { share: 0.9, tokens: 128 };

/** A reported count in this range means that the server did not read the whole request. */
export interface Suspicion {
  fromTokens: number;
  belowTokens: number;
  cure: string;
}

interface Floor {
  tokens: number;
  /** Thinking has been sent back. A server may stop counting it later, so its earlier counts prove nothing. */
  thought: boolean;
}

const floors = new WeakMap<Step, Floor>();

export function suspicionOf(head: Step, { truncation }: ModelInfo): Suspicion | undefined {
  const ceiling = head.bytes / 4;
  if (!truncation || ceiling < truncation.fromTokens) return undefined;
  const belowTokens = Math.floor(Math.min(floorOf(head), ceiling) * MARGIN.share) - MARGIN.tokens;
  return { ...truncation, belowTokens };
}

/** Fails as an overflow, so that the conversation is compacted where it can be. */
export function assertWholePrompt(suspicion: Suspicion | undefined, tokens: Tokens | undefined): void {
  const read = tokens ? promptTokens(tokens) : 0;
  if (!suspicion || read < suspicion.fromTokens || read >= suspicion.belowTokens) return;
  const cause = `The server silently truncated the prompt: it read ${read} tokens of more than ${suspicion.belowTokens}`;
  throw new TroupeError("context", `${cause}. ${suspicion.cure}, and set context_window to match.`, {
    fault: { tokens },
  });
}

/** The fewest tokens that a conversation can have: what was last reported of it, and one for each word since. */
function floorOf(head: Step): number {
  const unknown: Step[] = [];
  let known: Step | undefined = head;
  for (; known && !floors.has(known); known = known.parent) unknown.push(known);
  let { tokens, thought } = (known && floors.get(known)) ?? { tokens: 0, thought: false };
  for (const step of unknown.reverse()) {
    const { parent, message, frame } = step;
    if (!thought && parent?.message?.role !== "assistant") tokens = Math.max(tokens, reportedTokens(parent) ?? 0);
    thought ||= message?.role === "assistant" && message.parts.some((part) => part.type === "thinking" && part.replay);
    for (const text of message ? textsOf(message) : [frame.system]) tokens += wordsIn(text);
    floors.set(step, { tokens, thought });
  }
  return tokens;
}

function textsOf(message: Message): string[] {
  if (message.role === "user") return [message.content];
  if (message.role === "tool") return message.results.map(({ content }) => content);
  return message.parts.map((part) => (part.type === "text" ? part.text : ""));
}

/** Tokenizers never join two words, or a word and a number. */
function wordsIn(text: string): number {
  const word = /[\p{L}\p{M}']+|\d+/gu;
  let words = 0;
  while (word.test(text)) words++;
  return words;
}
