// What a service says that a request used.
import { type Metering, promptTokens, type Receipt, type Tokens } from "../contracts/usage.js";

/** Anything but a positive number counts as 0, so that NaN or a negative count cannot corrupt a budget. */
export function countOf(value: unknown): number {
  return typeof value === "number" && value > 0 && Number.isFinite(value) ? value : 0;
}

/** OpenAI's count of input includes the cached tokens. Ours does not. */
export function splitPrompt(prompt: number, rest: Omit<Tokens, "inputTokens">): Tokens {
  return { inputTokens: Math.max(0, prompt - rest.cacheReadTokens - rest.cacheWriteTokens), ...rest };
}

/**
 * What to bill a reply by. A count of 0 for the input, or for a reply that has output, means that the service left it
 * out. The counts then go in the receipt as `partial`, and the missing one is charged at its bound.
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
