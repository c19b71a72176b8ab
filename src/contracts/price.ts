import { promptTokens, type Tokens } from "./usage.js";

/** Dollars a million tokens. */
export interface Rates {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
}

export interface Price extends Rates {
  /** Rates for a whole request whose input is above a size, in rising order of size. */
  tiers?: readonly (Rates & { aboveTokens: number })[];
}

export function ratesAt(price: Price, inputTokens: number): Rates {
  return price.tiers?.findLast((tier) => inputTokens > tier.aboveTokens) ?? price;
}

/** What each tier costs, as a share of the list price. */
export const TIER_PRICE_SHARES = { batch: 0.5, flex: 0.5, priority: 2 } as const;

export function scaled(price: Price, share: number): Price {
  if (share === 1) return price;
  const times = (rate: number): number => Number((rate * share).toPrecision(12));
  const scale = ({ input, output, cacheRead, cacheWrite }: Rates): Rates => ({
    input: times(input),
    output: times(output),
    cacheRead: times(cacheRead),
    cacheWrite: times(cacheWrite),
  });
  return { ...scale(price), tiers: price.tiers?.map((tier) => ({ ...tier, ...scale(tier) })) };
}

/** What one request costs. */
export function costOf(price: Price, tokens: Tokens): number {
  const rates = ratesAt(price, promptTokens(tokens));
  const input = tokens.inputTokens * rates.input;
  const cached = tokens.cacheReadTokens * rates.cacheRead + tokens.cacheWriteTokens * rates.cacheWrite;
  return (input + cached + tokens.outputTokens * rates.output) / 1e6;
}

/** The most that one request within these bounds can cost, however the cache behaves. */
export function ceilingOf(price: Price, inputTokens: number, outputTokens: number): number {
  const rates = ratesAt(price, inputTokens);
  return (inputTokens * Math.max(rates.input, rates.cacheRead, rates.cacheWrite) + outputTokens * rates.output) / 1e6;
}

/** What one request would have cost with no cache, less what it did cost. Negative when it only wrote. */
export function cacheSavingOf(price: Price, tokens: Tokens): number {
  const uncached = { ...tokens, inputTokens: promptTokens(tokens), cacheReadTokens: 0, cacheWriteTokens: 0 };
  return costOf(price, uncached) - costOf(price, tokens);
}
