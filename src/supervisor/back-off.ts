// Whether a failed request is tried again, and when.
import type { Clock } from "../contracts/clock.js";
import type { TroupeError } from "../contracts/errors.js";

export const FIRST_BACK_OFF_MS = 250;
const LONGEST_BACK_OFF_MS = 30_000;
export const LONGEST_RETRY_AFTER_MS = 600_000;
const CONNECT_RETRIES = 2;

/** How long to wait after a turn's `failures`-th failed attempt, or nothing if it must not be tried again. */
export function backOffMs(
  { fault }: TroupeError,
  failures: number,
  clock: Clock,
  maxRetries: number = 4,
): number | undefined {
  if (!fault?.retry || (fault.retryAfterMs ?? 0) > LONGEST_RETRY_AFTER_MS) return undefined;
  const allowed = { again: maxRetries, throttle: 2 * maxRetries, connect: Math.min(maxRetries, CONNECT_RETRIES) };
  if (failures > allowed[fault.retry]) return undefined;
  const backOff = Math.min(FIRST_BACK_OFF_MS * 2 ** (failures - 1), LONGEST_BACK_OFF_MS);
  return fault.retryAfterMs ?? backOff * (0.5 + clock.random() / 2);
}
