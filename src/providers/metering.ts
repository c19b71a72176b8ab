// What a service says that a request used.
import { type Metering, promptTokens, type Receipt, type Tokens } from "../contracts/usage.js";

/** What is no count is 0, so that it cannot poison a sum or refund a budget. */
export function countOf(value: unknown): number {
  return typeof value === "number" && value > 0 && Number.isFinite(value) ? value : 0;
}

/** OpenAI's count of input includes the cached tokens. Ours does not. */
export function splitPrompt(prompt: number, rest: Omit<Tokens, "inputTokens">): Tokens {
  return { inputTokens: Math.max(0, prompt - rest.cacheReadTokens - rest.cacheWriteTokens), ...rest };
}

/**
 * No request is empty, and no reply that has anything in it, so such a count of 0 is one that was left out.
 * The counts are then only part of the receipt.
 */
export function meteringOf(
  counts: Tokens | undefined,
  hasOutput: boolean,
  { chargedUsd, tier }: { chargedUsd?: unknown; tier?: unknown } = {},
): Metering {
  const whole = counts !== undefined && promptTokens(counts) > 0 && (counts.outputTokens > 0 || !hasOutput);
  const receipt: Receipt = {
    ...(counts && !whole && { partial: counts }),
    ...(typeof chargedUsd === "number" && chargedUsd >= 0 && Number.isFinite(chargedUsd) && { chargedUsd }),
    ...((tier === "batch" || tier === "flex" || tier === "priority") && { tier }),
  };
  return { tokens: whole ? counts : undefined, ...(Object.keys(receipt).length > 0 && { receipt }) };
}
