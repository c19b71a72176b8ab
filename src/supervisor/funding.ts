// What is set aside before a request is sent, and what is charged when it ends.
import { TroupeError } from "../contracts/errors.js";
import { cacheSavingOf, ceilingOf, costOf, ratesAt } from "../contracts/price.js";
import type { ModelInfo } from "../contracts/provider.js";
import { type Tokens, totalTokens, type Usage } from "../contracts/usage.js";
import { type Account, type Amount, type Charge, NOTHING } from "./account.js";
import type { RequestSize } from "./throttle.js";

/** A reply cap is not lowered below this. A shorter one would too often be paid for and then cut off. */
export const LEAST_REPLY_CAP = 2048;

/** A vendor's count may differ a little from its bill, and leaves out what thinking adds to the prompt. */
const COUNT_MARGIN = { share: 0.01, tokens: 256 };

/** What a request asks of its budgets. */
export interface Demand extends RequestSize {
  account: Account;
  model: ModelInfo;
  replyCap: number | undefined;
  /** The reply cap may not be lowered to fit a budget. */
  exactReplyCap?: boolean;
}

export type Funding =
  | { kind: "funded"; reservation: Amount; replyCap: number | undefined }
  /** It may fit once one of this account's attempts has ended. */
  | { kind: "waiting"; account: Account; reservation: Amount }
  | { kind: "refused"; error: TroupeError };

/**
 * Whether a request with at most this much input can be paid for now. One whose worst case does not fit waits while
 * anything is in flight. After that it goes with a lower cap on its reply, or is refused.
 */
export function fundingFor(demand: Demand, inputTokens: number): Funding {
  const { account, model, replyCap, exactReplyCap } = demand;
  const reservation = reservationFor(model, inputTokens, replyCap ?? 0);
  const lacking = account.lacking(reservation);
  if (lacking.length === 0) return { kind: "funded", reservation, replyCap };

  const leastCap = exactReplyCap ? (replyCap ?? 0) : Math.min(replyCap ?? 0, LEAST_REPLY_CAP);
  const least = reservationFor(model, inputTokens, leastCap);
  for (const idle of lacking.filter(({ open }) => open === 0)) {
    const needed = idle.hard ? least : likelyAmount(demand, leastCap);
    if (idle.lacking(needed).includes(idle)) return { kind: "refused", error: idle.exhausted(needed) };
  }
  const busy = lacking.find(({ open }) => open > 0);
  if (busy) return { kind: "waiting", account: busy, reservation };
  if (!lacking.some(({ hard }) => hard)) return { kind: "funded", reservation, replyCap };
  const lowered = Math.max(leastCap, longestReply(model, inputTokens, account.room()));
  return { kind: "funded", reservation: reservationFor(model, inputTokens, lowered), replyCap: lowered };
}

/** What a request takes if the cache does as expected. */
function likelyAmount({ model, expectedTokens, cachedTokens = 0 }: Demand, outputTokens: number): Amount {
  const cacheWriteTokens = Math.max(0, expectedTokens - cachedTokens);
  return chargeFor({ inputTokens: 0, cacheWriteTokens, cacheReadTokens: cachedTokens, outputTokens }, model);
}

/** The most that a request can cost. */
export function reservationFor({ price }: ModelInfo, inputTokens: number, replyCap: number): Amount {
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

export function chargeFor(tokens: Tokens, { price }: ModelInfo): Charge & { usage: Usage } {
  const usage = { ...tokens, costUsd: price ? costOf(price, tokens) : null };
  const cacheSavedUsd = price && cacheSavingOf(price, tokens);
  return { usd: usage.costUsd ?? 0, tokens: totalTokens(tokens), usage, cacheSavedUsd };
}

/** An attempt that may have been billed, and did not say for how much, is charged its whole reservation. */
export function chargeForFailure({ fault }: TroupeError, model: ModelInfo, reservation: Amount): Charge {
  if (fault?.tokens) return chargeFor(fault.tokens, model);
  return fault?.free ? NOTHING : reservation;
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
