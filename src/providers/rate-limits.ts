// What a response's headers say of the account's rate limits.
import type { RateLimit, RateLimits } from "../contracts/usage.js";

type ResponseHeaders = Readonly<Record<string, unknown>>;

const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };

/** Nothing if the service sent no such header. */
export function rateLimitsOf(headers: ResponseHeaders): RateLimits | undefined {
  const requests = anthropicLimit(headers, "requests") ?? openAiLimit(headers, "requests");
  const tokens =
    anthropicLimit(headers, "input-tokens") ?? anthropicLimit(headers, "tokens") ?? openAiLimit(headers, "tokens");
  return requests || tokens ? { requests, tokens } : undefined;
}

function anthropicLimit(headers: ResponseHeaders, measure: string): RateLimit | undefined {
  const header = (part: string): unknown => headers[`anthropic-ratelimit-${measure}-${part}`];
  if (header("limit") === undefined) return undefined;
  // The reset is a time on the service's clock, which may differ from this machine's.
  const now = Date.parse(String(headers.date)) || Date.now();
  return limitFrom(header("limit"), header("remaining"), Date.parse(String(header("reset"))) - now);
}

function openAiLimit(headers: ResponseHeaders, measure: string): RateLimit | undefined {
  const header = (part: string): unknown => headers[`x-ratelimit-${part}-${measure}`];
  if (header("limit") === undefined) return undefined;
  return limitFrom(header("limit"), header("remaining"), durationMs(String(header("reset"))));
}

/** Reads a duration such as `20ms` or `2m0.5s`. */
export function durationMs(text: string): number {
  const parts = [...text.slice(0, 40).matchAll(/(\d+(?:\.\d+)?)(ms|s|m|h)/g)];
  return parts.reduce((sum, [, amount, unit = ""]) => sum + Number(amount) * (UNIT_MS[unit] ?? 0), 0);
}

function limitFrom(limit: unknown, remaining: unknown, fullInMs: number): RateLimit | undefined {
  const read = { limit: Number(limit), remaining: Number(remaining), fullInMs: Math.max(0, fullInMs || 0) };
  return Number.isFinite(read.limit) && read.limit > 0 && read.remaining >= 0 ? read : undefined;
}
