import { createHash } from "node:crypto";
import type { Tokens } from "../contracts/usage.js";
import type { Block, CachePolicy } from "./types.js";

/** An automatic cache is read in whole steps of this many tokens. */
const AUTOMATIC_STEP = 128;

export const BYTES_PER_TOKEN = 4;

/** The simulator's tokenizer. */
export function countTokens(text: string): number {
  return Math.ceil(Buffer.byteLength(text) / BYTES_PER_TOKEN);
}

/** A service's prompt cache: prefixes by hash, each with its expiry. */
export class PromptCache {
  readonly #expiries = new Map<string, number>();

  constructor(private readonly ttlMs: number) {}

  /** Splits a prompt into read, written and plain tokens. What it writes is readable only after `publish`. */
  look(blocks: readonly Block[], policy: CachePolicy): { input: Omit<Tokens, "outputTokens">; publish(): void } {
    const now = Date.now();
    const hash = createHash("sha1");
    let total = 0;
    const prefixes = blocks.map(({ content, marked }, index) => {
      // The first block holds the settings, which are part of every key and cost no tokens.
      total += index === 0 ? 0 : countTokens(content);
      return { key: hash.update(`${content}\0`).copy().digest("base64"), tokens: total, marked, index };
    });
    const automatic = policy.mode === "automatic";
    const long = prefixes.filter(({ tokens }) => tokens >= policy.minTokens);
    const stored = long.filter(({ marked }) => automatic || marked);
    const isShortlyBeforeAMark = (index: number): boolean =>
      stored.some((mark) => mark.index >= index && mark.index - index <= (policy.lookBack ?? 0));
    const reachable = automatic ? long : long.filter(({ index }) => isShortlyBeforeAMark(index));
    const hit = reachable.findLast(({ key }) => (this.#expiries.get(key) ?? 0) > now);
    const found = hit?.tokens ?? 0;
    const cacheReadTokens = automatic ? found - (found % AUTOMATIC_STEP) : found;
    const cacheWriteTokens = automatic ? 0 : Math.max(0, (stored.at(-1)?.tokens ?? 0) - found);
    return {
      input: { inputTokens: total - cacheReadTokens - cacheWriteTokens, cacheReadTokens, cacheWriteTokens },
      publish: () => {
        for (const { key } of hit ? [hit, ...stored] : stored) this.#expiries.set(key, now + this.ttlMs);
      },
    };
  }
}
