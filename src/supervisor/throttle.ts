import type { SlotSetting } from "../config/slots.js";
import type { Fault } from "../contracts/errors.js";
import type { RateLimits } from "../contracts/usage.js";
import { FIRST_BACK_OFF_MS, LONGEST_RETRY_AFTER_MS } from "./back-off.js";
import { Bucket, type BucketMark, type CountedRequest, MinuteWindow, type RateSettings } from "./rates.js";
import { SlotLimit } from "./slot-limit.js";

/** A reply that takes longer to begin has waited in the server's own queue, so more slots would gain nothing. */
const PROMPT_BEGINNING_MS = 20_000;

export type Limits = RateSettings & { maxConcurrent: SlotSetting };

export interface RequestSize {
  expectedTokens: number;
  /** Those of them that the service should find in its cache. Its own limit on tokens may not count them. */
  cachedTokens?: number;
}

/** A request in flight. */
export interface Slot {
  /** Its place in the order of sending. */
  number: number;
  /** It was sent while a higher slot limit was being tried. */
  onTrial: boolean;
  counted: CountedRequest;
  marks: Record<keyof RateLimits, BucketMark>;
}

/** When a request may start, as far as the service is concerned: slots, rates and pauses. */
export class Throttle {
  inFlight = 0;
  /** The gates that wait for a slot, the longest waiting first. A server has several after a reload. */
  readonly blocked: Set<() => void> = new Set();
  #slots: SlotLimit;
  readonly #window: MinuteWindow;
  readonly #requests = new Bucket();
  readonly #tokens = new Bucket();
  #pausedUntil = 0;
  #sent = 0;

  constructor(limits: Limits) {
    this.#slots = new SlotLimit(limits.maxConcurrent);
    this.#window = new MinuteWindow(limits);
  }

  /** The slot limit in force. */
  get limit(): number {
    return this.#slots.slots;
  }

  /** Takes new limits. What is in flight, and what was sent in the last minute, count against them. */
  retune(limits: Limits): void {
    this.#slots = new SlotLimit(limits.maxConcurrent);
    this.#window.settings = limits;
    this.#offerSlots();
  }

  /** How long to wait before asking again whether a request of this size may start; 0 if it may. */
  waitMs({ expectedTokens, cachedTokens = 0 }: RequestSize, now: number): number {
    return Math.max(
      this.#pausedUntil - now,
      this.#window.waitMs(expectedTokens, now),
      this.#requests.waitMs(1, now),
      this.#tokens.waitMs(expectedTokens - cachedTokens, now),
    );
  }

  start({ expectedTokens, cachedTokens = 0 }: RequestSize, now: number): Slot {
    this.inFlight += 1;
    this.#sent += 1;
    const marks = {
      requests: this.#requests.take(1, now),
      tokens: this.#tokens.take(expectedTokens - cachedTokens, now),
    };
    return { number: this.#sent, onTrial: this.#slots.onTrial, counted: this.#window.add(expectedTokens, now), marks };
  }

  /** The reply has begun. */
  begin({ counted }: Slot, now: number): void {
    if (this.blocked.size === 0 || now - counted.at > PROMPT_BEGINNING_MS) return;
    this.#slots.taken();
    this.#offerSlots();
  }

  /** `tokens` is the true count, where the service gave one. */
  succeed(slot: Slot, tokens: number | undefined, reported: RateLimits | undefined): void {
    if (tokens !== undefined) this.#window.correct(slot.counted, tokens);
    this.#learnRates(slot, reported);
    this.#slots.succeeded();
  }

  /**
   * The service turned a request away as one too many. Gives how long everyone now pauses, or nothing if this looks
   * like trouble of the service's own, from which only that request backs off.
   */
  refuse(slot: Slot, { overloaded = false, retryAfterMs, rateLimits }: Fault, now: number): number | undefined {
    this.#learnRates(slot, rateLimits);
    const others = this.inFlight - 1;
    const atLimit = this.#slots.refused({ number: slot.number, onTrial: slot.onTrial, others, overloaded });
    const toldToWait = retryAfterMs !== undefined && !overloaded;
    if (!atLimit && !toldToWait) return undefined;
    // Fewer slots are no cure when nothing else is open.
    const pauseMs = retryAfterMs ?? (others === 0 ? FIRST_BACK_OFF_MS : 0);
    if (pauseMs < LONGEST_RETRY_AFTER_MS) this.#pausedUntil = Math.max(this.#pausedUntil, now + pauseMs);
    return Math.min(pauseMs, LONGEST_RETRY_AFTER_MS);
  }

  /** Gives back the slot that `start` took. */
  end(): void {
    this.inFlight -= 1;
    this.#offerSlots();
  }

  #learnRates({ marks }: Slot, reported: RateLimits | undefined): void {
    if (reported?.requests) this.#requests.report(reported.requests, marks.requests);
    if (reported?.tokens) this.#tokens.report(reported.tokens, marks.tokens);
  }

  #offerSlots(): void {
    for (const admit of [...this.blocked]) {
      if (this.inFlight >= this.limit) return;
      this.blocked.delete(admit);
      admit();
    }
  }
}
