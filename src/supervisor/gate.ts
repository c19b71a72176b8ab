import type { RuntimeEventBody } from "../bus/events.js";
import { type Clock, systemClock, type Timer } from "../contracts/clock.js";
import type { TroupeError } from "../contracts/errors.js";
import type { Metering, RateLimits, Usage } from "../contracts/usage.js";
import { type Account, type Amount, type Charge, NOTHING } from "./account.js";
import { backOffMs, type Failures } from "./back-off.js";
import {
  assertEnforceable,
  boundFromCount,
  chargeFor,
  chargeForFailure,
  type Demand,
  type Funding,
  fundingFor,
  ignoredCap,
  type Reserved,
} from "./funding.js";
import { newId } from "./ids.js";
import { Queue } from "./queue.js";
import { type Limits, type RequestSize, type Slot, Throttle } from "./throttle.js";
import { WarmPrefixes } from "./warm-prefixes.js";

/** After a quota or login error no request is made for this long. Then one may try again. */
const BREAKER_MS = 60_000;
/** After the service has failed to count a request, it is not asked to for this long. */
const NO_COUNTING_MS = 60_000;

export interface Admission extends Demand, RequestSize {
  /** The agent has had a turn, so it goes before new ones. */
  underWay: boolean;
  /** Stands for a prefix that others share and that the service can cache. */
  prefix?: object;
  /** The most input there can be. It is a function, since a reply to another request on this prefix can lower it meanwhile. */
  inputBound(): number;
  /** Has the service count the input, where it can. Asked only if the request does not fit its budget. */
  countInput?(): Promise<number>;
  /** Tells whoever set the budget that it slows the work. */
  notice?(message: string): void;
}

/** A slot and a reservation for one attempt. Exactly one of `succeed`, `fail` and `leave` must be called. */
export interface Ticket {
  chargeId: string;
  reserved: Reserved;
  /** The cap that was reserved for. It is lower than the one asked for if that did not fit the budget. */
  replyCap: number | undefined;
  /** Journals the reservation, where there is one to keep. Nothing may be sent until this has resolved. */
  journal(): Promise<unknown> | undefined;
  begin(): void;
  succeed(reply: Metering & { rateLimits?: RateLimits }): { usage: Usage; cacheSavedUsd: number | null };
  /** Gives the usage of a reply that came whole and was discarded. */
  fail(error: TroupeError): Usage | undefined;
  /** For an attempt that goes on in a batch, and that a later run may take up with `readmit`. */
  leave(): void;
}

interface Waiter {
  admission: Admission;
  signal: AbortSignal;
  /** The bound on its input from the service's count. Infinite if that failed. */
  countedBound?: number;
  resolve(ticket: Ticket): void;
  reject(reason: unknown): void;
}

/**
 * Admits every request to one service. A request waits in line, holding nothing, until the throttle lets one start.
 * It may then be set aside until its prefix is warm, its input is counted or its budget has room, and rejoins at the front.
 */
export class Gate {
  #throttle: Throttle;
  readonly #underWay = new Queue<Waiter>();
  readonly #fresh = new Queue<Waiter>();
  readonly #prefixes = new WarmPrefixes<Waiter>();
  /** Requests that wait for an account's attempts to end. */
  readonly #unfunded = new Map<Account, Waiter[]>();
  /** Counts are made one at a time, which keeps the requests in their order. */
  #counting: Promise<void> = Promise.resolve();
  #uncounted = 0;
  #noCountingUntil = 0;
  #breaker: { error: TroupeError; until: number } | undefined;
  /** The models that have written past a cap, with the error for every request to them that is under a budget. */
  readonly #ignoreCaps = new Map<string, TroupeError>();
  #hasAnswered = false;
  #timer: Timer | undefined;
  #capacity = Number.POSITIVE_INFINITY;

  constructor(
    private readonly settings: Limits & { maxRetries?: number },
    private readonly bus: { emit(event: RuntimeEventBody): unknown },
    private readonly clock: Clock = systemClock,
  ) {
    this.#throttle = new Throttle(settings);
  }

  /** The slot limit in force, which refusals may have lowered. */
  get limit(): number {
    return this.#throttle.limit;
  }

  get inFlight(): number {
    return this.#throttle.inFlight;
  }

  /** Some request waits for the service to count its input. */
  get isCounting(): boolean {
    return this.#uncounted > 0;
  }

  /** Before its first request, makes this gate share an older one's slots and rates, under its own limits. */
  takeOverFrom(older: Gate): void {
    this.#throttle = older.#throttle;
    this.#throttle.retune(this.settings);
  }

  /** A further limit on requests in flight, for a service whose size changes. */
  setCapacity(requests: number): void {
    this.#capacity = requests;
    this.#advance();
  }

  /** Waits until the request may be sent. */
  admit(admission: Admission, signal: AbortSignal): Promise<Ticket> {
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      assertEnforceable(admission.account, admission.model);
      const leave = (): void => {
        reject(signal.reason);
        this.#advance();
      };
      signal.addEventListener("abort", leave, { once: true });
      this.#lineOf(admission).push({
        admission,
        signal,
        resolve(ticket) {
          signal.removeEventListener("abort", leave);
          resolve(ticket);
        },
        reject(reason) {
          signal.removeEventListener("abort", leave);
          reject(reason);
        },
      });
      this.#advance();
    });
  }

  /** Takes up an attempt that was left in a batch. It has been paid for, so it waits for nothing. */
  readmit(admission: Admission, { chargeId, reserved }: Pick<Ticket, "chargeId" | "reserved">): Ticket {
    admission.account.reopen(chargeId, reserved.reservation);
    return this.#ticketFor(admission, reserved, chargeId, this.clock.now());
  }

  /** How long to wait after a turn's latest failed attempt, or nothing if it must not be tried again. */
  backOffMs(error: TroupeError, failures: Failures): number | undefined {
    return backOffMs(error, failures, this.clock, {
      maxRetries: this.settings.maxRetries,
      hasAnswered: this.#hasAnswered,
    });
  }

  #lineOf(admission: Admission): Queue<Waiter> {
    return admission.underWay ? this.#underWay : this.#fresh;
  }

  /** Puts waiters that were set aside back at the front, in their order. */
  #recall(waiters: Waiter[]): void {
    for (const waiter of waiters.toReversed()) this.#lineOf(waiter.admission).unshift(waiter);
  }

  /** Takes waiters from the front for as long as one may start. */
  readonly #advance = (): void => {
    this.#timer?.cancel();
    for (;;) {
      const line = this.#underWay.peek() ? this.#underWay : this.#fresh;
      const waiter = line.peek();
      if (!waiter) return;
      const now = this.clock.now();
      const broken = this.#breaker && now < this.#breaker.until ? this.#breaker.error : undefined;
      if (broken || waiter.signal.aborted) {
        line.shift();
        waiter.reject(broken);
        continue;
      }
      if (this.inFlight >= Math.min(this.#throttle.limit, this.#capacity)) {
        this.#throttle.blocked.add(this.#advance);
        return;
      }
      const waitMs = this.#throttle.waitMs(waiter.admission, now);
      if (waitMs > 0) {
        this.#timer = this.clock.after(waitMs, this.#advance);
        return;
      }
      line.shift();
      this.#consider(waiter, now);
    }
  };

  /** A slot is free: admits the waiter, sets it aside, or refuses it. */
  #consider(waiter: Waiter, now: number): void {
    const { admission } = waiter;
    const unbounded = admission.account.capped && this.#ignoreCaps.get(admission.model.name);
    if (unbounded) {
      waiter.reject(unbounded);
      return;
    }
    const followers = this.#prefixes.followersOf(admission.prefix);
    if (followers) {
      followers.push(waiter);
      return;
    }
    const funding = fundingOf(waiter);
    const fitsWhole = funding.kind === "funded" && funding.replyCap === admission.replyCap;
    const countable = admission.countInput && waiter.countedBound === undefined && now >= this.#noCountingUntil;
    if (!fitsWhole && countable) this.#queueCount(waiter);
    else if (funding.kind === "funded") waiter.resolve(this.#issue(admission, funding, now));
    else if (funding.kind === "waiting") this.#awaitFunds(waiter, funding.account, funding.reservation);
    else waiter.reject(funding.error);
  }

  #queueCount(waiter: Waiter): void {
    this.#uncounted += 1;
    this.#counting = this.#counting.then(() => this.#count(waiter));
  }

  async #count(waiter: Waiter): Promise<void> {
    waiter.countedBound = Number.POSITIVE_INFINITY;
    try {
      const wanted = !waiter.signal.aborted && this.clock.now() >= this.#noCountingUntil;
      const tokens = wanted ? await waiter.admission.countInput?.() : undefined;
      if (tokens !== undefined) waiter.countedBound = boundFromCount(tokens);
    } catch {
      // The bound from the request's bytes still holds.
      this.#noCountingUntil = this.clock.now() + NO_COUNTING_MS;
    }
    this.#uncounted -= 1;
    this.#recall([waiter]);
    this.#advance();
  }

  #awaitFunds(waiter: Waiter, account: Account, reservation: Amount): void {
    const advice = account.adviceOnWaiting(reservation, Math.min(this.limit, this.#capacity));
    if (advice) waiter.admission.notice?.(advice);
    const queue = this.#unfunded.get(account) ?? this.#startQueue(account);
    queue.push(waiter);
  }

  #startQueue(account: Account): Waiter[] {
    const queue: Waiter[] = [];
    this.#unfunded.set(account, queue);
    account.onNextSettle.push(() => {
      this.#unfunded.delete(account);
      this.#recall(queue);
      queueMicrotask(this.#advance);
    });
    return queue;
  }

  #issue(admission: Admission, { reservation, replyCap }: Reserved, now: number): Ticket {
    admission.account.reserve(reservation);
    return this.#ticketFor(admission, { reservation, replyCap, tier: admission.tier }, newId("charge"), now);
  }

  #ticketFor(admission: Admission, reserved: Reserved, chargeId: string, now: number): Ticket {
    const { reservation, replyCap } = reserved;
    const { account, model, prefix } = admission;
    const slot = this.#throttle.start(admission, now);
    const endOfWrite = prefix && model.cache && this.#prefixes.send(prefix, model.cache, now);

    const settle = (charge: Charge, succeeded: boolean): void => {
      if (endOfWrite) this.#recall(endOfWrite(succeeded));
      if (account.capped) this.#checkCap(admission, ignoredCap(model, reserved, charge.usage));
      account.settle(reservation, charge);
      account.journal(chargeId, charge);
      this.#throttle.end();
      this.#advance();
    };
    return {
      chargeId,
      reserved,
      replyCap,
      journal: () => {
        const ledgers = account.capped ? account.journal(chargeId, reservation) : [];
        return ledgers.length > 0 ? Promise.all(ledgers.map((ledger) => ledger.durable())) : undefined;
      },
      leave: () => {
        account.leave(chargeId, reservation);
        this.#throttle.end();
      },
      begin: () => {
        this.#throttle.begin(slot, this.clock.now());
        if (!endOfWrite || model.cache?.readable !== "begun") return;
        this.#recall(endOfWrite(true));
        this.#advance();
      },
      succeed: (reply) => {
        const { tokens, rateLimits } = reply;
        const charge = chargeFor(reply, model, reserved);
        this.#hasAnswered = true;
        const { limit } = this;
        this.#throttle.succeed(slot, tokens && charge.tokens - tokens.cacheReadTokens, rateLimits);
        settle(charge, true);
        if (this.limit > limit) this.bus.emit({ type: "gate-limit", limit: this.limit, pausedMs: 0 });
        return { usage: charge.usage, cacheSavedUsd: charge.cacheSavedUsd ?? null };
      },
      fail: (error) => {
        const charge = chargeForFailure(error, model, reserved);
        this.#learnFrom(error, slot);
        settle(charge, false);
        return charge.usage;
      },
    };
  }

  #checkCap({ model, notice }: Admission, ignored: TroupeError | undefined): void {
    if (!ignored || this.#ignoreCaps.has(model.name)) return;
    this.#ignoreCaps.set(model.name, ignored);
    notice?.(ignored.message);
  }

  #learnFrom(error: TroupeError, slot: Slot): void {
    const { kind, fault } = error;
    const now = this.clock.now();
    if (fault?.retry === "throttle") {
      const pausedMs = this.#throttle.refuse(slot, fault, now);
      if (pausedMs !== undefined) this.bus.emit({ type: "gate-limit", limit: this.limit, pausedMs });
    } else if ((kind === "auth" || kind === "quota") && !fault?.retry) {
      this.#breaker = { error, until: now + BREAKER_MS };
    }
  }
}

function fundingOf({ admission, countedBound = Number.POSITIVE_INFINITY }: Waiter): Funding {
  if (!admission.account.capped) return { kind: "funded", reservation: NOTHING, replyCap: admission.replyCap };
  return fundingFor(admission, Math.min(admission.inputBound(), countedBound));
}
