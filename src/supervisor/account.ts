import { type Clock, systemClock } from "../contracts/clock.js";
import { TroupeError } from "../contracts/errors.js";
import { formatTokens, formatUsd } from "../contracts/format.js";
import { addUsage, type Budget, type LostAttempts, NO_USAGE, type Usage } from "../contracts/usage.js";

export interface Amount {
  usd: number;
  tokens: number;
}

export const NOTHING: Amount = Object.freeze({ usd: 0, tokens: 0 });

export const MEASURES = ["usd", "tokens"] as const;

export function formatMeasure(measure: keyof Amount, value: number): string {
  return measure === "usd" ? formatUsd(value) : `${formatTokens(value)} tokens`;
}

/** What one attempt costs. Until it is settled that is its whole reservation, and it has no usage. */
export interface Charge extends Amount {
  usage?: Usage;
  cacheSavedUsd?: number;
}

export interface Totals extends Amount {
  usage: Usage;
  cacheSavedUsd: number;
  /** The part of the sums that is not in `usage`. */
  lost: LostAttempts;
}

export const NO_TOTALS: Totals = Object.freeze({
  usd: 0,
  tokens: 0,
  usage: NO_USAGE,
  cacheSavedUsd: 0,
  lost: { attempts: 0, ...NOTHING },
});

export function addCharge(totals: Totals, charge: Charge): Totals {
  const { lost } = totals;
  const isLost = !charge.usage && charge.tokens > 0;
  return {
    lost: isLost
      ? { attempts: lost.attempts + 1, usd: lost.usd + charge.usd, tokens: lost.tokens + charge.tokens }
      : lost,
    usd: totals.usd + charge.usd,
    tokens: totals.tokens + charge.tokens,
    usage: charge.usage ? addUsage(totals.usage, charge.usage) : totals.usage,
    cacheSavedUsd: totals.cacheSavedUsd + (charge.cacheSavedUsd ?? 0),
  };
}

function withoutLost(totals: Totals, { usd, tokens }: Amount): Totals {
  const { lost } = totals;
  if (tokens === 0) return totals;
  const attempts = lost.attempts - 1;
  return {
    ...totals,
    // Rounding must leave neither a trace of the last one, nor a sum below zero.
    lost: attempts > 0 ? { attempts, usd: lost.usd - usd, tokens: lost.tokens - tokens } : NO_TOTALS.lost,
    usd: Math.max(0, totals.usd - usd),
    tokens: totals.tokens - tokens,
  };
}

/** Where charges are kept, so that spend adds up across resumes. */
export interface Ledger {
  /** What this account had been charged when the session was opened. */
  earlier(accountId: string): Totals;
  /** Whether those totals count this charge as a lost attempt. */
  countsAsLost(accountId: string, chargeId: string): boolean;
  /** Writes a charge, in place of any with the same id. */
  charge(id: string, accountIds: readonly string[], charge: Charge): void;
  durable(): Promise<void>;
}

/** A budget, and what has been spent of it. Whatever is charged here is charged to every ancestor too. */
export class Account {
  /** This account, then its ancestors. */
  readonly chain: readonly Account[];
  /** It or an ancestor limits dollars or tokens, so every attempt is reserved for. */
  readonly capped: boolean;
  /** When the time runs out, in epoch milliseconds. */
  readonly deadline: number;
  /** Attempts that gave no final usage count in full here, and not in `usage`. */
  spent: Totals;
  readonly reserved: Amount = { usd: 0, tokens: 0 };
  /** Attempts in flight. */
  open = 0;
  /**
   * A hard budget is never exceeded. A soft one is a share of a hard one: when nothing else is in flight, it admits a
   * request whose likely cost fits, even if its worst cost does not.
   */
  readonly hard: boolean = true;
  #advised = false;
  /** The charges that were left in batches while this process ran. */
  #left: Set<string> | undefined;
  /** Called once each, when an attempt next settles. It may be another gate's: a server has two while it reloads. */
  readonly onNextSettle: (() => void)[] = [];

  constructor(
    readonly id: string,
    readonly budget: Budget = {},
    parent?: Account,
    readonly ledger: Ledger | undefined = parent?.ledger,
    readonly clock: Clock = parent?.clock ?? systemClock,
  ) {
    this.chain = [this, ...(parent?.chain ?? [])];
    this.capped = budget.usd !== undefined || budget.tokens !== undefined || parent?.capped === true;
    const own = clock.now() + (budget.minutes ?? Number.POSITIVE_INFINITY) * 60_000;
    this.deadline = Math.min(own, parent?.deadline ?? own);
    this.spent = ledger?.earlier(id) ?? NO_TOTALS;
  }

  /** The accounts in the chain that have no room for this amount now. */
  lacking(amount: Amount): Account[] {
    return this.chain.filter(
      ({ budget, spent, reserved }) =>
        spent.usd + reserved.usd + amount.usd > (budget.usd ?? Number.POSITIVE_INFINITY) ||
        spent.tokens + reserved.tokens + amount.tokens > (budget.tokens ?? Number.POSITIVE_INFINITY),
    );
  }

  /** What can still be reserved, under every hard budget in the chain. */
  room(): Amount {
    const room = { usd: Infinity, tokens: Infinity };
    for (const { budget, spent, reserved } of this.chain.filter(({ hard }) => hard)) {
      for (const measure of MEASURES)
        room[measure] = Math.min(room[measure], (budget[measure] ?? Infinity) - spent[measure] - reserved[measure]);
    }
    return room;
  }

  /** The account whose budget a person set, and would have to raise to give this one more. */
  protected get source(): Account {
    return this;
  }

  /**
   * What to tell the user when a request that has a slot waits for this budget. It is said once, and not at all when
   * the budget is mostly spent, since the run's end will say that.
   */
  adviceOnWaiting(reservation: Amount, slots: number): string | undefined {
    const { source, budget, open } = this;
    const measure = this.shortOf(reservation);
    const own = budget[measure] ?? 0;
    const cap = source.budget[measure] ?? 0;
    if (source.#advised || source.spent[measure] > cap / 2 || open > slots / 2) return undefined;
    source.#advised = true;
    const shown = (value: number): string => formatMeasure(measure, value);
    const wanted = Number.isFinite(slots) ? slots : 2 * open;
    const enough = cap + ((wanted - open) * reservation[measure] * cap) / own;
    const cause = `The budget of ${shown(cap)} holds requests back to ${open} at a time, since up to ${shown(reservation[measure])} is set aside for each until it ends.`;
    return `${cause} To run ${wanted} at once, raise it to ${shown(Math.ceil(enough))} or lower max_tokens. Only what is used is spent.`;
  }

  /** The error for a request that does not fit. It does not say what was spent, since open requests may still add to that. */
  exhausted(amount: Amount): TroupeError {
    const measure = this.shortOf(amount);
    const cap = formatMeasure(measure, this.budget[measure] ?? 0);
    const next = `the next request could take ${formatMeasure(measure, amount[measure])}`;
    return new TroupeError("budget", `The budget of ${cap} has run out: ${next}, which is more than is left.`);
  }

  /** Which of its own caps has no room for an amount that does not fit. */
  protected shortOf({ usd }: Amount): keyof Amount {
    return this.spent.usd + this.reserved.usd + usd > (this.budget.usd ?? Infinity) ? "usd" : "tokens";
  }

  reserve(amount: Amount): void {
    for (const account of this.chain) {
      account.open += 1;
      account.reserved.usd += amount.usd;
      account.reserved.tokens += amount.tokens;
    }
  }

  settle(reservation: Amount, charge: Charge): void {
    for (const account of this.chain) {
      account.open -= 1;
      // Rounding must not leave a trace of a reservation behind.
      account.reserved.usd = account.open > 0 ? account.reserved.usd - reservation.usd : 0;
      account.reserved.tokens -= reservation.tokens;
      account.spent = addCharge(account.spent, charge);
      for (const wake of account.onNextSettle.splice(0)) wake();
    }
  }

  /** Stops waiting for an attempt that goes on in a batch. It counts as lost until `reopen` takes it up again. */
  leave(chargeId: string, reservation: Amount): void {
    for (const account of this.chain) {
      account.#left ??= new Set();
      account.#left.add(chargeId);
    }
    this.settle(reservation, reservation);
  }

  /** Turns an attempt that was left in a batch, by this process or an earlier one, back into a reservation. */
  reopen(chargeId: string, reservation: Amount): void {
    for (const account of this.chain) {
      const wasLeftHere = account.#left?.has(chargeId);
      account.#left?.delete(chargeId);
      const isCounted = wasLeftHere || account.ledger?.countsAsLost(account.id, chargeId);
      if (isCounted) account.spent = withoutLost(account.spent, reservation);
    }
    this.reserve(reservation);
  }

  /** Writes a charge to each ledger in the chain, and gives those ledgers. */
  journal(id: string, charge: Charge): Ledger[] {
    const ledgers = [...new Set(this.chain.flatMap(({ ledger }) => ledger ?? []))];
    for (const ledger of ledgers) {
      const accountIds = this.chain.filter((account) => account.ledger === ledger).map((account) => account.id);
      ledger.charge(id, accountIds, charge);
    }
    return ledgers;
  }
}
