// Whether a failed request is tried again, and when.
import type { Clock } from "../contracts/clock.js";
import type { TroupeError } from "../contracts/errors.js";

export const FIRST_BACK_OFF_MS = 250;
const LONGEST_BACK_OFF_MS = 30_000;
export const LONGEST_RETRY_AFTER_MS = 600_000;
/** Unless `max_retries` is set, a passing error is retried for this long. */
export const PATIENCE_MS = 300_000;
const CONNECT_RETRIES = 2;
/** An attempt that may be billed costs its reservation, so after this many the waits are the longest. */
const QUICK_BILLED_RETRIES = 4;

/** After this many failures, a wait that the service names is at least the first back-off. */
const TRUSTED_WAITS = 8;

/** A turn's failed attempts so far. */
export interface Failures {
  count: number;
  firstAt: number;
}

export interface RetryRules {
  maxRetries: number | undefined;
  /** The service has answered before, so its address is right, and a failure to connect will pass. */
  hasAnswered: boolean;
}

/** How long to wait after a turn's latest failed attempt, or nothing if it must not be tried again. */
export function backOffMs(
  { fault }: TroupeError,
  failures: Failures,
  clock: Clock,
  rules: RetryRules,
): number | undefined {
  if (!fault?.retry || (fault.retryAfterMs ?? 0) > LONGEST_RETRY_AFTER_MS) return undefined;
  const { count, firstAt } = failures;
  const { maxRetries, hasAnswered } = rules;
  const patient = maxRetries === undefined;
  if (fault.retry === "connect" && !(patient && hasAnswered) && count > CONNECT_RETRIES) return undefined;
  if (patient && clock.now() - firstAt >= PATIENCE_MS) return undefined;
  const retryFactor = fault.retry === "throttle" ? 2 : 1;
  if (!patient && count > retryFactor * maxRetries) return undefined;
  const costly = patient && !fault.free && count > QUICK_BILLED_RETRIES;
  const backOff = costly ? LONGEST_BACK_OFF_MS : Math.min(FIRST_BACK_OFF_MS * 2 ** (count - 1), LONGEST_BACK_OFF_MS);
  if (fault.retryAfterMs === undefined) return backOff * (0.5 + clock.random() / 2);
  return Math.max(fault.retryAfterMs, count > TRUSTED_WAITS ? FIRST_BACK_OFF_MS : 0);
}
