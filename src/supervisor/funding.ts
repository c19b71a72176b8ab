// What is set aside before a request is sent, and what is charged when it ends.
import { TroupeError } from "../contracts/errors.js";
import {
  cacheSavingOf,
  ceilingOf,
  costOf,
  type Price,
  ratesAt,
  scaled,
  TIER_PRICE_SHARES,
} from "../contracts/price.js";
import type { ModelInfo } from "../contracts/provider.js";
import {
  type Metering,
  NO_USAGE,
  promptTokens,
  type Receipt,
  type Tokens,
  totalTokens,
  type Usage,
} from "../contracts/usage.js";
import { type Account, type Amount, type Charge, NOTHING } from "./account.js";
import type { RequestSize } from "./throttle.js";

/** A reply cap is not lowered below this. A shorter one would too often be paid for and then cut off. */
const LEAST_REPLY_CAP = 2048;

/** A vendor's count may differ a little from its bill, and leaves out what thinking adds to the prompt. */
const COUNT_MARGIN = { share: 0.01, tokens: 256 };

/** Some servers count a few closing tokens on top of a reply that filled its cap. */
const CAP_SLACK_TOKENS = 16;

/** What a request asks of its budgets. */
export interface Demand extends RequestSize {
  account: Account;
  model: ModelInfo;
  /** Present where the request is certain to be served at a tier's price. */
  tier?: "batch";
  replyCap: number | undefined;
  /** The reply cap may not be lowered to fit a budget. */
  exactReplyCap?: boolean;
  /** A reply has been cut off already, so that a lower cap than this is not worth paying for. */
  leastReplyCap?: number;
}

export type Funding =
  | ({ kind: "funded" } & Reserved)
  /** It may fit once one of this account's attempts has ended. */
  | { kind: "waiting"; account: Account; reservation: Amount }
  | { kind: "refused"; error: TroupeError };

/**
 * Whether a request with at most this much input can be paid for now. One whose worst case does not fit waits while
 * anything is in flight. After that it goes with a lower cap on its reply, or is refused.
 */
export function fundingFor(demand: Demand, inputTokens: number): Funding {
  const model = atTier(demand.model, demand.tier);
  const { account, replyCap, exactReplyCap, leastReplyCap = LEAST_REPLY_CAP } = demand;
  const reservation = reservationFor(model, inputTokens, replyCap ?? 0);
  const lacking = account.lacking(reservation);
  if (lacking.length === 0) return { kind: "funded", reservation, replyCap };

  const leastCap = exactReplyCap ? (replyCap ?? 0) : Math.min(replyCap ?? 0, leastReplyCap);
  const least = reservationFor(model, inputTokens, leastCap);
  for (const idle of lacking.filter(({ open }) => open === 0)) {
    const needed = idle.hard ? least : likelyAmount({ ...demand, model }, leastCap);
    if (idle.lacking(needed).includes(idle)) return { kind: "refused", error: idle.exhausted(needed) };
  }
  const busy = lacking.find(({ open }) => open > 0);
  if (busy) return { kind: "waiting", account: busy, reservation };
  if (!lacking.some(({ hard }) => hard)) return { kind: "funded", reservation, replyCap };
  const lowered = Math.max(leastCap, longestReply(model, inputTokens, account.room()));
  return { kind: "funded", reservation: reservationFor(model, inputTokens, lowered), replyCap: lowered };
}

/** The model at the price of a tier. */
export function atTier(model: ModelInfo, tier: Receipt["tier"]): ModelInfo {
  return tier && model.price ? { ...model, price: scaled(model.price, TIER_PRICE_SHARES[tier]) } : model;
}

/** What a request takes if the cache does as expected. */
function likelyAmount({ model, expectedTokens, cachedTokens = 0 }: Demand, outputTokens: number): Amount {
  const cacheWriteTokens = Math.max(0, expectedTokens - cachedTokens);
  const tokens = { inputTokens: 0, cacheWriteTokens, cacheReadTokens: cachedTokens, outputTokens };
  return { usd: model.price ? costOf(model.price, tokens) : 0, tokens: totalTokens(tokens) };
}

/** The most that a request can cost. */
export function reservationFor({ price }: Pick<ModelInfo, "price">, inputTokens: number, replyCap: number): Amount {
  return { usd: price ? ceilingOf(price, inputTokens, replyCap) : 0, tokens: inputTokens + replyCap };
}

function longestReply(model: ModelInfo, inputTokens: number, room: Amount): number {
  const input = reservationFor(model, inputTokens, 0);
  const usdPerToken = model.price ? ratesAt(model.price, inputTokens).output / 1e6 : 0;
  // One token less, so that rounding cannot carry the sum past the cap.
  const affordable = usdPerToken > 0 ? (room.usd - input.usd) / usdPerToken - 1 : Number.POSITIVE_INFINITY;
  return Math.floor(Math.min(affordable, room.tokens - input.tokens));
}

/** The most that a service will bill for input which it has counted. */
export function boundFromCount(tokens: number): number {
  return Math.ceil(tokens * (1 + COUNT_MARGIN.share)) + COUNT_MARGIN.tokens;
}

/** What was set aside for an attempt, and the cap on its reply that this assumed. */
export interface Reserved {
  reservation: Amount;
  replyCap: number | undefined;
  tier?: Demand["tier"];
}

/** What an attempt costs whose reply came whole. A count that the service left out is charged at its bound. */
export function chargeFor(
  { tokens, receipt }: Metering,
  model: ModelInfo,
  reserved: Reserved,
): Charge & { usage: Usage } {
  const { chargedUsd, tier, partial } = receipt ?? {};
  const { price } = atTier(model, reserved.tier ?? tier);
  if (tokens) {
    const usage = { ...tokens, costUsd: chargedUsd ?? (price ? costOf(price, tokens) : null) };
    const cacheSavedUsd = price && cacheSavingOf(price, tokens);
    return { usd: usage.costUsd ?? 0, tokens: totalTokens(tokens), usage, cacheSavedUsd };
  }
  const most = partial ? boundOfPartial(partial, price, reserved) : reserved.reservation;
  const usage = { ...NO_USAGE, ...partial, costUsd: chargedUsd ?? null };
  return { usd: chargedUsd ?? most.usd, tokens: most.tokens, usage };
}

function boundOfPartial(counts: Tokens, price: Price | undefined, { reservation, replyCap = 0 }: Reserved): Amount {
  const outputTokens = counts.outputTokens || replyCap;
  if (promptTokens(counts) === 0)
    return reservationFor({ price }, Math.max(0, reservation.tokens - replyCap), outputTokens);
  const bounded = { ...counts, outputTokens };
  return { usd: price ? costOf(price, bounded) : 0, tokens: totalTokens(bounded) };
}

/** An attempt that may have been billed, and did not say for how much, is charged its whole reservation. */
export function chargeForFailure({ fault }: TroupeError, model: ModelInfo, reserved: Reserved): Charge {
  if (fault?.tokens || fault?.receipt) return chargeFor(fault, model, reserved);
  return fault?.free ? NOTHING : reserved.reservation;
}

/** The error for all later requests under a budget, if this reply shows that the service does not keep to a cap. */
export function ignoredCap(
  model: ModelInfo,
  { replyCap }: Reserved,
  usage: Usage | undefined,
): TroupeError | undefined {
  if (!usage || replyCap === undefined || usage.outputTokens <= replyCap + CAP_SLACK_TOKENS) return undefined;
  const cause = `the service of ${model.name} ignored the cap on a reply, and wrote ${usage.outputTokens} tokens for a cap of ${replyCap}`;
  return new TroupeError("config", `The budget cannot be enforced: ${cause}. Use another model or provider.`);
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
