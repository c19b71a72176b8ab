export interface Tokens {
  /** Excludes the cached ones, on every provider. */
  inputTokens: number;
  outputTokens: number;
  cacheReadTokens: number;
  cacheWriteTokens: number;
}

export interface Usage extends Tokens {
  /** `null` where the price, or what was used, is unknown. */
  costUsd: number | null;
}

export interface Budget {
  usd?: number;
  tokens?: number;
  minutes?: number;
}

/** The flag that sets each cap, for messages that tell the user what to raise. */
export const BUDGET_FLAGS = { usd: "--budget", tokens: "--budget-tokens", minutes: "--budget-minutes" } as const;

export const CAPS = ["usd", "tokens", "minutes"] as const;

/** The flags that set these caps, as words for a shell. */
export function budgetFlags(caps: Budget): string[] {
  return CAPS.flatMap((cap) => (caps[cap] === undefined ? [] : [BUDGET_FLAGS[cap], String(caps[cap])]));
}

export const NO_USAGE: Usage = Object.freeze({
  inputTokens: 0,
  outputTokens: 0,
  cacheReadTokens: 0,
  cacheWriteTokens: 0,
  costUsd: 0,
});

export function addUsage(a: Usage, b: Usage): Usage {
  return {
    inputTokens: a.inputTokens + b.inputTokens,
    outputTokens: a.outputTokens + b.outputTokens,
    cacheReadTokens: a.cacheReadTokens + b.cacheReadTokens,
    cacheWriteTokens: a.cacheWriteTokens + b.cacheWriteTokens,
    costUsd: a.costUsd === null || b.costUsd === null ? null : a.costUsd + b.costUsd,
  };
}

/** All input, cached or not. */
export function promptTokens(tokens: Tokens): number {
  return tokens.inputTokens + tokens.cacheReadTokens + tokens.cacheWriteTokens;
}

export function totalTokens(tokens: Tokens): number {
  return promptTokens(tokens) + tokens.outputTokens;
}

/** One of the account's limits at a service, as it stood when the service took a request. It refills steadily. */
export interface RateLimit {
  limit: number;
  remaining: number;
  /** How long it takes to refill completely. 0 where the service did not say. */
  fullInMs: number;
}

export interface RateLimits {
  requests?: RateLimit;
  tokens?: RateLimit;
}

/** Attempts that may have been billed and never said for how much. Each is charged the most that it could have cost. */
export interface LostAttempts {
  attempts: number;
  usd: number;
  tokens: number;
}

/** All that counts against a budget, which is the one spend that people are shown. Lost tokens count as input. */
export function chargedUsage({ usage, lost }: { usage: Usage; lost?: Pick<LostAttempts, "usd" | "tokens"> }): Usage {
  return lost ? addUsage(usage, { ...NO_USAGE, inputTokens: lost.tokens, costUsd: lost.usd }) : usage;
}

/** What a service said of a request's bill, beyond its counts. */
export interface Receipt {
  /** Its own charge, which is then the bill. */
  chargedUsd?: number;
  /** The tier that served the request, where that changes the price. */
  tier?: "batch" | "flex" | "priority";
  /** Its counts, where it left out that of the input or of the output. The one left out is 0. */
  partial?: Tokens;
}

/** All that a service said of what one request used. */
export interface Metering {
  /** Absent unless it counted both input and output. */
  tokens?: Tokens;
  receipt?: Receipt;
}
