import { MOST_AUTO_SLOTS, type SlotSetting } from "../config/slots.js";

/**
 * So many requests, sent one after another and all refused, show a limit. With one error in ten, chance gives three in
 * a row once in 1,000 requests. A service that calls itself overloaded is less likely to mean us, so it must give more.
 */
const REFUSALS_IN_A_ROW = { limited: 3, overloaded: 6 };
const REMEMBERED_REFUSALS = 1024;

/** `auto` starts here, and until it meets a limit adds half a slot for each request that is taken. */
const AUTO = { firstSlots: 16, growth: 0.5 };

/** A round is as many successes as there are slots, and at least this many. */
const LEAST_ROUND = 8;

/** The rounds before a lowered limit is tested. Each test that fails multiplies them. */
const PATIENCE = { first: 1, factor: 4, most: 64 };

export interface RefusedRequest {
  /** The request's place in the order of sending. */
  number: number;
  /** The requests that were still open. */
  others: number;
  overloaded: boolean;
  /** It was sent while the limit was on trial. */
  onTrial: boolean;
}

function refusalsNeeded(overloaded: boolean, onTrial: boolean): number {
  if (overloaded) return REFUSALS_IN_A_ROW.overloaded;
  return onTrial ? 1 : REFUSALS_IN_A_ROW.limited;
}

/**
 * How many requests may be in flight. Errors that come whatever the load are scattered, and change nothing. At a real
 * limit every further request is refused, so refusals in a row lower it to what the service has taken.
 */
export class SlotLimit {
  #slots: number;
  readonly #ceiling: number;
  /** `auto` has not met the service's limit yet. */
  #searching: boolean;
  /** The numbers, in order of sending, of the latest requests that were refused. */
  readonly #refused = new Set<number>();
  #successes = 0;
  #patience = PATIENCE.first;
  /** The slots that the next raise adds. It doubles, so that a limit which has passed is soon forgotten. */
  #step = 1;

  constructor(setting: SlotSetting) {
    this.#searching = setting === "auto";
    this.#ceiling = setting === "auto" ? MOST_AUTO_SLOTS : setting || Number.POSITIVE_INFINITY;
    this.#slots = this.#searching ? AUTO.firstSlots : this.#ceiling;
  }

  get slots(): number {
    return Math.floor(this.#slots);
  }

  /** The limit has been raised beyond what the service is known to take. */
  get onTrial(): boolean {
    return (this.#searching || this.#step > 1) && this.#slots < this.#ceiling;
  }

  /** The service has begun a reply promptly, while other requests were waiting for a slot. */
  taken(): void {
    if (this.#searching) this.#slots = Math.min(this.#slots + AUTO.growth, this.#ceiling);
  }

  succeeded(): void {
    if (this.#searching || this.#slots >= this.#ceiling) return;
    this.#successes += 1;
    const rounds = this.#step === 1 ? this.#patience : 1;
    if (this.#successes < rounds * Math.max(this.#slots, LEAST_ROUND)) return;
    if (this.#step > 1) this.#patience = PATIENCE.first;
    this.#slots = Math.min(this.#slots + this.#step, this.#ceiling);
    this.#step *= 2;
    this.#successes = 0;
  }

  /** Says whether the refusal showed a limit. */
  refused({ number, others, overloaded, onTrial }: RefusedRequest): boolean {
    this.#remember(number);
    if (this.#streakAround(number) < refusalsNeeded(overloaded, onTrial)) return false;
    // With nothing open the service is away, which says nothing of how much it takes when it is back.
    if (others === 0) this.#patience = PATIENCE.first;
    else if (this.#step > 1 || this.#searching)
      this.#patience = Math.min(this.#patience * PATIENCE.factor, PATIENCE.most);
    this.#slots = Math.max(1, Math.min(this.slots, others));
    this.#searching = false;
    this.#successes = 0;
    this.#step = 1;
    return true;
  }

  #remember(number: number): void {
    this.#refused.add(number);
    const [oldest = number] = this.#refused;
    if (this.#refused.size > REMEMBERED_REFUSALS) this.#refused.delete(oldest);
  }

  /** Refusals may come back in any order, so the streak is measured on both sides. */
  #streakAround(number: number): number {
    let first = number;
    let last = number;
    while (this.#refused.has(first - 1)) first -= 1;
    while (this.#refused.has(last + 1)) last += 1;
    return last - first + 1;
  }
}
