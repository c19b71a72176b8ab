import { TroupeError } from "../contracts/errors.js";
import { Account, type Amount, formatMeasure, MEASURES } from "../supervisor/account.js";
import type { Phase } from "./plan.js";

/** The share of the budget that stays reserved to the very end, so that the last results can still be followed up. */
const KEPT_TO_THE_END = 0.09;

/** The phases whose `reserve` this one may not spend: all that have one, except itself and those that it depends on. */
export function reservesAhead(phase: Phase, phases: readonly Phase[]): Phase[] {
  return phases.filter((other) => other.written.reserve && other !== phase && !phase.upstream.has(other.id));
}

function shareOf(reserving: readonly Phase[]): number {
  return reserving.reduce((sum, { written }) => sum + (written.reserve ?? 0), 0);
}

/** The budget under which a phase can have `spent` so much and still send a request, beside these phases' reserves. */
export function budgetToSpend(spent: number, reservation: number, reserving: readonly Phase[]): number {
  const share = shareOf(reserving);
  return Math.max(spent + reservation / (1 - share), (spent + reservation) / (1 - Math.min(share, KEPT_TO_THE_END)));
}

/**
 * What some phases may spend while a share of the run's budget is reserved for others. When it is used up and those
 * others have caught up, what they did not need is shared out again, so a reserve never strands money.
 */
export class Allowance extends Account {
  override readonly hard: boolean = false;
  /** Rises each time that the allowance does. */
  round = 0;

  constructor(
    private readonly whole: Account,
    readonly reservedFor: readonly Phase[],
  ) {
    const caps = MEASURES.flatMap((measure) => (whole.budget[measure] === undefined ? [] : [[measure, 0]]));
    super(`allowance:${reservedFor.map(({ id }) => id)}`, Object.fromEntries(caps), whole);
    this.raise(reservedFor);
  }

  /** Shares out what is left, keeping the reserves of the phases that have not ended. */
  raise(unfinished: readonly Phase[]): void {
    const { budget, spent } = this;
    const share = shareOf(unfinished);
    for (const measure of MEASURES) {
      const cap = this.whole.budget[measure];
      if (cap === undefined) continue;
      const left = cap - this.whole.spent[measure];
      const limit = spent[measure] + left - Math.max(share * left, Math.min(share, KEPT_TO_THE_END) * cap);
      if (limit <= (budget[measure] ?? 0) + cap * 1e-9) continue;
      budget[measure] = limit;
      this.round += 1;
    }
  }

  protected override get source(): Account {
    return this.whole;
  }

  /**
   * Opens the reserve to a fan-out that cannot afford its first task, since later phases would otherwise get no work.
   * It does so only while less than half of the allowance is spent: the cause is then one large request, not spending.
   */
  lend(): void {
    if (MEASURES.every((measure) => this.spent[measure] < (this.budget[measure] ?? Infinity) / 2)) this.raise([]);
  }

  /** People know only the budgets that they set, so the refusal speaks of those. */
  override exhausted(amount: Amount): TroupeError {
    const theirs = this.whole.lacking(amount).findLast(({ open }) => open === 0);
    if (theirs) return theirs.exhausted(amount);
    const measure = this.shortOf(amount);
    const cap = formatMeasure(measure, this.whole.budget[measure] ?? 0);
    const next = `the next request could take ${formatMeasure(measure, amount[measure])}`;
    const names = this.reservedFor.map(({ id }) => id).join(" and ");
    const message = `The budget of ${cap} has run out: ${next}, which does not fit beside the share kept for ${names}.`;
    return new TroupeError("budget", message);
  }
}
