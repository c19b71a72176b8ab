import { formatTokens, formatUsd } from "../../contracts/format.js";
import type { ModelInfo } from "../../contracts/provider.js";
import type { Budget } from "../../contracts/usage.js";
import { Account, type Amount, MEASURES } from "../../supervisor/account.js";
import { assertEnforceable } from "../../supervisor/funding.js";
import { roundUp } from "../../swarm/forecast.js";
import type { Pricing, TaskError } from "../../swarm/types.js";

const DEFAULT_BUDGET_USD = 5;
/** In its place where a hosted model has no price. It is about what $5 buys of a mid-priced one. */
export const DEFAULT_BUDGET_TOKENS = 2_000_000;

/** The least by which a suggested resume raises a cap, so that at least a few more requests fit. */
const LEAST_RAISE = { usd: 2, tokens: 500_000 };

/** Later budgets override earlier ones, cap by cap. */
export function mergeBudgets(...budgets: (Budget | undefined)[]): Budget {
  const caps = budgets.flatMap((budget) => Object.entries(budget ?? {}));
  return Object.fromEntries(caps.filter(([, cap]) => cap !== undefined));
}

/** The caps of a run. One that was asked for and cannot be kept is refused; the default is dropped, with a notice. */
export function budgetFor(
  asked: Budget,
  models: readonly ModelInfo[],
  parent: Account | undefined,
): { budget: Budget; notices: string[] } {
  for (const model of models) assertEnforceable(new Account("asked", asked, parent), model);
  if (asked.usd !== undefined || models.length === 0) return { budget: asked, notices: [] };
  const unbounded = models.find((model) => !model.price || !model.takesReplyCap);
  if (!unbounded) return { budget: { usd: DEFAULT_BUDGET_USD, ...asked }, notices: [] };
  // Whoever gave a cap on tokens has done what the notice would advise.
  if (asked.tokens !== undefined) return { budget: asked, notices: [] };
  const dropped = `The default cap of ${formatUsd(DEFAULT_BUDGET_USD)} is dropped`;
  const uncappable = models.find((model) => !model.takesReplyCap);
  if (uncappable) {
    const why = `the service of ${uncappable.name} takes no cap on a reply. Only --budget-minutes can limit the run`;
    return { budget: asked, notices: [`${dropped}: ${why}.`] };
  }
  const hosted = models.some((model) => model.hosted);
  const instead = hosted
    ? `The run is capped at ${formatTokens(DEFAULT_BUDGET_TOKENS)} tokens instead, which --budget-tokens changes`
    : "Give --budget-tokens to limit the run";
  const line = `prices: { ${JSON.stringify(unbounded.name)}: { input: INPUT, output: OUTPUT } }`;
  const cure = `For a cap in dollars, add this to your settings, in dollars a million tokens: ${line}`;
  return {
    budget: hosted ? { tokens: DEFAULT_BUDGET_TOKENS, ...asked } : asked,
    notices: [`${dropped}: the price of ${unbounded.name} is unknown. ${instead}. ${cure}`],
  };
}

/**
 * The caps of a run that is charged to `account`: what that has spent, and a share of what its ancestors have left, or
 * less if `asked`. With caps of its own, a plan keeps its reserves and is not held to the default.
 */
export function budgetWithin({ chain, spent }: Account, asked: Budget = {}, share: number = 1): Budget {
  const capOn = (measure: "usd" | "tokens"): number | undefined => {
    const left = Math.min(...chain.map((above) => (above.budget[measure] ?? Infinity) - above.spent[measure]));
    const cap = Math.min(asked[measure] ?? Infinity, spent[measure] + Math.max(0, left) * share);
    return Number.isFinite(cap) ? cap : undefined;
  };
  const tokens = capOn("tokens");
  return mergeBudgets({ usd: capOn("usd"), tokens: tokens && Math.floor(tokens), minutes: asked.minutes });
}

/** The caps under which a run finishes. Like any cap, they count what it has spent already. */
export function budgetToFinish({ spent }: Account, { enough }: Pricing): Pricing["enough"] {
  const usd = enough.usd === null ? null : roundUp(Math.ceil((spent.usd + enough.usd) * 100) / 100);
  return { usd, tokens: roundUp(Math.ceil(spent.tokens + enough.tokens)) };
}

/** The new caps that a run which has stopped needs in order to finish. `rest` prices what is left, where that is known. */
export function largerCaps(account: Account, { kind }: TaskError, rest: Pricing | undefined): Budget {
  const { budget, deadline, clock } = account;
  const outOfTime = deadline <= clock.now();
  const enough = rest && budgetToFinish(account, rest);
  const caps: Budget = {};
  for (const measure of MEASURES) {
    const needed = enough?.[measure] ?? 0;
    if (needed > (budget[measure] ?? Infinity)) caps[measure] = needed;
  }
  if (outOfTime && budget.minutes) {
    const minutes = Math.max(2 * budget.minutes, rest?.likely.high.minutes ?? 0);
    return { ...caps, minutes: Math.ceil(minutes) };
  }
  if (Object.keys(caps).length > 0 || kind !== "budget" || outOfTime) return caps;
  // What stopped it may be a budget above its own, such as a server's, and then no cap of its own would help.
  const lacking = rest ? account.lacking({ usd: rest.enough.usd ?? 0, tokens: rest.enough.tokens }) : [];
  return lacking.some((above) => above !== account) ? {} : doubledCap(account);
}

/** For a run whose rest could not be priced: twice the cap that it is nearest to. */
function doubledCap({ budget, spent }: Account): Budget {
  const used = (measure: keyof Amount): number => {
    const cap = budget[measure];
    return cap === undefined ? -1 : (spent[measure] + LEAST_RAISE[measure] / 10) / cap;
  };
  const measure = used("usd") >= used("tokens") ? "usd" : "tokens";
  const cap = budget[measure];
  if (cap === undefined) return {};
  return { [measure]: Math.ceil(Math.max(2 * cap, spent[measure] + LEAST_RAISE[measure])) };
}
