// Limits on requests and tokens over time: those that the user sets, and those that a service reports.
import type { Settings } from "../config/settings.js";
import type { RateLimit } from "../contracts/usage.js";
import { Queue } from "./queue.js";

const MINUTE_MS = 60_000;

export type RateSettings = Pick<Settings, "requestsPerMinute" | "tokensPerMinute">;

export interface CountedRequest {
  readonly at: number;
  tokens: number;
  /** It is among the last minute's. */
  counts: boolean;
}

/** Keeps the last minute's requests under `requests_per_minute` and `tokens_per_minute`. */
export class MinuteWindow {
  readonly #sent = new Queue<CountedRequest>();
  #requests = 0;
  #tokens = 0;

  constructor(public settings: RateSettings) {}

  waitMs(tokens: number, now: number): number {
    this.#forgetUpTo(now - MINUTE_MS);
    const { requestsPerMinute = Number.POSITIVE_INFINITY, tokensPerMinute = Number.POSITIVE_INFINITY } = this.settings;
    const full = this.#requests >= requestsPerMinute || this.#tokens + tokens > tokensPerMinute;
    const oldest = this.#sent.peek();
    return full && oldest ? oldest.at + MINUTE_MS - now : 0;
  }

  add(tokens: number, now: number): CountedRequest {
    const counts = Boolean(this.settings.requestsPerMinute || this.settings.tokensPerMinute);
    const request = { at: now, tokens, counts };
    if (!counts) return request;
    this.#sent.push(request);
    this.#requests += 1;
    this.#tokens += tokens;
    return request;
  }

  /** Puts the true count in place of the estimate. */
  correct(request: CountedRequest, tokens: number): void {
    if (request.counts) this.#tokens += tokens - request.tokens;
    request.tokens = tokens;
  }

  #forgetUpTo(time: number): void {
    for (let oldest = this.#sent.peek(); oldest && oldest.at <= time; oldest = this.#sent.peek()) {
      this.#sent.shift();
      oldest.counts = false;
      this.#requests -= 1;
      this.#tokens -= oldest.tokens;
    }
  }
}

/** Where a request stood in all that was taken from a bucket. */
export interface BucketMark {
  at: number;
  taken: number;
}

/** Follows one of the limits that a service reports, so that requests wait for room instead of being refused. */
export class Bucket {
  #limit = Number.POSITIVE_INFINITY;
  #refillPerMs = 0;
  /** What was left, and when. */
  #level = Number.POSITIVE_INFINITY;
  #levelAt = 0;
  #taken = 0;
  /** How much had been taken at the latest report. */
  #reportedAfter = -1;

  /** A wait of over a minute is left to the service to refuse, since its error says what is wrong. */
  waitMs(amount: number, now: number): number {
    const missing = Math.min(amount, this.#limit) - this.#levelNow(now);
    const waitMs = missing > 0 ? Math.ceil(missing / this.#refillPerMs) : 0;
    return waitMs > MINUTE_MS ? 0 : waitMs;
  }

  take(amount: number, now: number): BucketMark {
    this.#level = this.#levelNow(now) - amount;
    this.#levelAt = now;
    this.#taken += amount;
    return { at: now, taken: this.#taken };
  }

  /** A report is as old as its request, so what has been sent since is taken off it. */
  report({ limit, remaining, fullInMs }: RateLimit, mark: BucketMark): void {
    if (mark.taken <= this.#reportedAfter) return;
    this.#reportedAfter = mark.taken;
    this.#limit = limit;
    this.#refillPerMs = fullInMs > 0 && remaining < limit ? (limit - remaining) / fullInMs : limit / MINUTE_MS;
    this.#level = remaining - (this.#taken - mark.taken);
    this.#levelAt = mark.at;
  }

  #levelNow(now: number): number {
    return Math.min(this.#limit, this.#level + (now - this.#levelAt) * this.#refillPerMs);
  }
}
