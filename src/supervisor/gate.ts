import type { Bus } from "../bus/bus.js";
import { deadline } from "../contracts/async.js";
import { TroupeError } from "../contracts/errors.js";
import { cacheSavingOf, ceilingOf, costOf } from "../contracts/price.js";
import type { ModelInfo } from "../contracts/provider.js";
import { NO_USAGE, type Tokens, totalTokens, type Usage } from "../contracts/usage.js";
import type { Account, Amount, Charge } from "./account.js";
import { newId } from "./ids.js";
import { Line } from "./line.js";
import { type Limits, Throttle } from "./throttle.js";

/** After a quota or login error no request is made for this long. Then one may try again. */
const BREAKER_MS = 60_000;
const FIRST_BACK_OFF_MS = 250;
const LONGEST_BACK_OFF_MS = 30_000;
const LONGEST_RETRY_AFTER_MS = 600_000;
const CONNECT_RETRIES = 2;
const NOTHING: Amount = { usd: 0, tokens: 0 };
const UNKNOWN_USAGE: Usage = Object.freeze({ ...NO_USAGE, costUsd: null });

type Billed = Charge & { usage: Usage };

export interface Admission {
  account: Account;
  model: ModelInfo;
  /** The agent has had a turn, so it goes before new ones. */
  underWay: boolean;
  /** Stands for a prefix that others share and that the service can cache. */
  prefix?: object;
  expectedTokens: number;
  /** The most input there can be. Asked at admission, since a leader's usage tightens it. */
  inputBound(): number;
  replyCap: number | undefined;
}

/** A slot and a reservation for one attempt. Exactly one of `succeed` and `fail` must be called. */
export interface Ticket {
  /** Resolves once the reservation is journalled. Nothing may be sent before. */
  journalled?: Promise<unknown>;
  begin(): void;
  succeed(tokens: Tokens | undefined): { usage: Usage; cacheSavedUsd: number | null };
  /** Gives the usage of a reply that came whole and was discarded. */
  fail(error: TroupeError): Usage | undefined;
}

interface Waiter {
  admission: Admission;
  signal: AbortSignal;
  resolve(ticket: Ticket): void;
  reject(reason: unknown): void;
}

interface Warmth {
  warmUntil: number;
  /** Present while a leader is writing the prefix. */
  followers?: Waiter[];
}

/** Admits every model request: by slots, rates, the budget, and the state of the prefix that it shares. */
export class Gate {
  #throttle: Throttle;
  readonly #underWay = new Line<Waiter>();
  readonly #fresh = new Line<Waiter>();
  /** Requests that wait for an account's attempts to settle. */
  readonly #unfunded = new Map<Account, Waiter[]>();
  readonly #prefixes = new WeakMap<object, Warmth>();
  #breaker: { error: TroupeError; until: number } | undefined;
  #timer: NodeJS.Timeout | undefined;
  #capacity = Number.POSITIVE_INFINITY;

  constructor(
    private readonly settings: Limits & { maxRetries?: number },
    private readonly bus: Bus,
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

  /** Before its first request, makes this gate share an older one's slots and rates, under its own limits. */
  takeOverFrom(older: Gate): void {
    this.#throttle = older.#throttle;
    this.#throttle.retune(this.settings);
  }

  /** A further limit on requests in flight, for a service whose size changes. */
  setCapacity(requests: number): void {
    this.#capacity = requests;
    this.#pump();
  }

  /** Waits, holding nothing, until the request may be sent. */
  admit(admission: Admission, signal: AbortSignal): Promise<Ticket> {
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      assertEnforceable(admission.account, admission.model);
      const leave = (): void => {
        reject(signal.reason);
        this.#pump();
      };
      const then =
        <T>(settle: (value: T) => void) =>
        (value: T): void => {
          signal.removeEventListener("abort", leave);
          settle(value);
        };
      signal.addEventListener("abort", leave, { once: true });
      this.#lineOf(admission).push({ admission, signal, resolve: then(resolve), reject: then(reject) });
      this.#pump();
    });
  }

  /** How long to wait after a turn's `failures`-th failed attempt, or nothing if it must not be tried again. */
  backOffMs({ fault }: TroupeError, failures: number): number | undefined {
    if (!fault?.retry || (fault.retryAfterMs ?? 0) > LONGEST_RETRY_AFTER_MS) return undefined;
    const { maxRetries = 4 } = this.settings;
    const allowed = { again: maxRetries, throttle: 2 * maxRetries, connect: Math.min(maxRetries, CONNECT_RETRIES) };
    if (failures > allowed[fault.retry]) return undefined;
    const backOff = Math.min(FIRST_BACK_OFF_MS * 2 ** (failures - 1), LONGEST_BACK_OFF_MS);
    return fault.retryAfterMs ?? backOff * (0.5 + Math.random() / 2);
  }

  #lineOf(admission: Admission): Line<Waiter> {
    return admission.underWay ? this.#underWay : this.#fresh;
  }

  /** Puts waiters that were set aside back at the front, in their order. */
  #recall(waiters: Waiter[] = []): void {
    for (const waiter of waiters.toReversed()) this.#lineOf(waiter.admission).unshift(waiter);
  }

  readonly #pump = (): void => {
    clearTimeout(this.#timer);
    for (;;) {
      const line = this.#underWay.peek() ? this.#underWay : this.#fresh;
      const waiter = line.peek();
      if (!waiter) return;
      const now = Date.now();
      const broken = this.#breaker && now < this.#breaker.until ? this.#breaker.error : undefined;
      if (broken || waiter.signal.aborted) {
        line.shift()?.reject(broken);
        continue;
      }
      if (this.inFlight >= Math.min(this.#throttle.limit, this.#capacity)) {
        this.#throttle.blocked.add(this.#pump);
        return;
      }
      const waitMs = this.#throttle.waitMs(waiter.admission.expectedTokens, now);
      if (waitMs > 0) {
        this.#timer = deadline(waitMs, this.#pump);
        return;
      }
      line.shift();
      this.#consider(waiter, now);
    }
  };

  /** A slot is free: admits the waiter, sets it aside, or refuses it. */
  #consider(waiter: Waiter, now: number): void {
    const { account, prefix } = waiter.admission;
    const followers = prefix && this.#prefixes.get(prefix)?.followers;
    if (followers) {
      followers.push(waiter);
      return;
    }
    const reservation = account.capped ? reservationFor(waiter.admission) : NOTHING;
    const lacking = account.capped ? account.lacking(reservation) : [];
    const hopeless = lacking.find(({ open }) => open === 0);
    if (hopeless) waiter.reject(hopeless.exhausted(reservation));
    else if (!lacking[0]) waiter.resolve(this.#issue(waiter.admission, reservation, now));
    else if (!this.#unfunded.get(lacking[0])?.push(waiter)) this.#awaitFunds(lacking[0], waiter);
  }

  #awaitFunds(account: Account, first: Waiter): void {
    this.#unfunded.set(account, [first]);
    account.onNextSettle.push(() => {
      this.#recall(this.#unfunded.get(account));
      this.#unfunded.delete(account);
      queueMicrotask(this.#pump);
    });
  }

  #issue(admission: Admission, reservation: Amount, now: number): Ticket {
    const { account, model, expectedTokens } = admission;
    const chargeId = newId("charge");
    const use = this.#throttle.start(expectedTokens, now);
    const written = this.#watchPrefix(admission, now);
    account.reserve(reservation);
    const ledgers = account.capped ? account.journal(chargeId, reservation) : [];

    const settle = (charge: Charge): void => {
      account.settle(reservation, charge);
      account.journal(chargeId, charge);
      this.#throttle.end();
      this.#pump();
    };
    return {
      journalled: ledgers.length > 0 ? Promise.all(ledgers.map((ledger) => ledger.durable())) : undefined,
      begin: () => {
        if (model.cache?.readable === "begun" && written(true)) this.#pump();
      },
      succeed: (tokens) => {
        const charge: Billed = tokens ? chargeFor(tokens, model) : { ...reservation, usage: UNKNOWN_USAGE };
        const raised = this.#throttle.succeed(use, tokens ? charge.tokens - tokens.cacheReadTokens : expectedTokens);
        written(true);
        settle(charge);
        if (raised) this.bus.emit({ type: "gate-limit", limit: this.limit, pausedMs: 0 });
        return { usage: charge.usage, cacheSavedUsd: charge.cacheSavedUsd ?? null };
      },
      fail: (error) => {
        this.#learnFrom(error);
        written(false);
        const discarded = error.fault?.tokens && chargeFor(error.fault.tokens, model);
        settle(discarded ?? (error.fault?.free ? NOTHING : reservation));
        return discarded?.usage;
      },
    };
  }

  /**
   * Makes the request the leader if its prefix is cold. The function returned is told whether the prefix became
   * readable; it frees the followers, one of whom leads if it did not, and says whether there were any.
   */
  #watchPrefix({ prefix, model }: Admission, now: number): (readable: boolean) => boolean {
    if (!prefix || !model.cache) return () => false;
    const warmth = this.#prefixes.get(prefix) ?? { warmUntil: 0 };
    const warmUntil = now + model.cache.ttlMs;
    let leads = warmth.warmUntil <= now;
    if (leads) warmth.followers = [];
    this.#prefixes.set(prefix, warmth);
    return (readable) => {
      if (readable) warmth.warmUntil = Math.max(warmth.warmUntil, warmUntil);
      if (!leads) return false;
      leads = false;
      this.#recall(warmth.followers);
      warmth.followers = undefined;
      return true;
    };
  }

  #learnFrom(error: TroupeError): void {
    const now = Date.now();
    if (error.fault?.retry === "throttle") {
      const pausedMs = Math.min(error.fault.retryAfterMs ?? FIRST_BACK_OFF_MS, LONGEST_RETRY_AFTER_MS);
      const waits = pausedMs < LONGEST_RETRY_AFTER_MS;
      this.#throttle.refuse(this.inFlight - 1, waits ? pausedMs : 0, now);
      this.bus.emit({ type: "gate-limit", limit: this.limit, pausedMs });
    } else if ((error.kind === "auth" || error.kind === "quota") && !error.fault?.retry) {
      this.#breaker = { error, until: now + BREAKER_MS };
    }
  }
}

function chargeFor(tokens: Tokens, { price }: ModelInfo): Billed {
  const usage = { ...tokens, costUsd: price ? costOf(price, tokens) : null };
  const cacheSavedUsd = price && cacheSavingOf(price, tokens);
  return { usd: usage.costUsd ?? 0, tokens: totalTokens(tokens), usage, cacheSavedUsd };
}

function reservationFor({ model, inputBound, replyCap = 0 }: Admission): Amount {
  const input = inputBound();
  return { usd: model.price ? ceilingOf(model.price, input, replyCap) : 0, tokens: input + replyCap };
}

/** Refuses a cap that could not be kept. */
export function assertEnforceable(account: Account, model: ModelInfo): void {
  if (account.capped && !model.takesReplyCap) {
    const cause = `the service of ${model.name} takes no cap on a reply, so a request's cost has no bound`;
    throw new TroupeError(
      "config",
      `The budget cannot be enforced: ${cause}. Use a budget of minutes, or another provider.`,
    );
  }
  if (!model.price && account.chain.some(({ budget }) => budget.usd !== undefined)) {
    const cure = `Add it under "prices", or use a budget of tokens`;
    throw new TroupeError(
      "config",
      `The dollar budget cannot be enforced: the price of ${model.name} is unknown. ${cure}.`,
    );
  }
}
