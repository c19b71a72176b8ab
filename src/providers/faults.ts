import { type Fault, TroupeError } from "../contracts/errors.js";
import { oneLine } from "../contracts/text.js";
import { rateLimitsOf } from "./rate-limits.js";

export type ResponseHeaders = Record<string, string | string[] | undefined>;

const QUOTA = /^(insufficient_quota|usage_limit_reached|billing_error|credit_balance_exhausted)$|_(spend|usage)_limit_/;
const THROTTLED = /rate_limit|ramp_limit|slow_down|overloaded/;
const PERMANENT = /invalid_request|not_found|permission/;
/** Most servers give an overflow no code of its own, only words. */
const OVERFLOW =
  /prompt (is )?too long|request_too_large|context_length_exceeded|exceeds the (context window|available context size)|maximum context length|greater than the context length|input token count.{0,80}exceeds the maximum|no user query found/i;

/** The text or number at a path, whatever shape the body has. Zod would double the load time of every engine thread. */
function labelAt(body: unknown, ...path: string[]): string | undefined {
  const found = path.reduce((value, key) => Object(value)[key] as unknown, body);
  return typeof found === "string" || typeof found === "number" ? String(found) : undefined;
}

/** Reads a service's error, which came with this HTTP status or, without one, inside a stream that had begun. */
export function serviceError(body: unknown, status?: number, headers: ResponseHeaders = {}): TroupeError {
  const envelope: unknown = Array.isArray(body) ? body[0] : body;
  const { error } = Object(envelope) as { error?: unknown };
  const detail = error && typeof error === "object" ? error : envelope;
  const message = typeof error === "string" ? error : labelAt(detail, "message");
  const code = labelAt(detail, "code");
  const codes = [labelAt(detail, "type"), code, labelAt(detail, "details", "error_code")].filter(
    (name) => name !== undefined,
  );
  const has = (pattern: RegExp): boolean => codes.some((name) => pattern.test(name));
  const said = oneLine(message ?? (typeof body === "string" ? body : JSON.stringify(body ?? "")), 400);
  const text = `${status ? `The service answered ${status}` : "The service failed in mid-reply"}: ${said.replace(/\.?$/, ".")}`;
  const fault: Fault = { free: status !== undefined };
  const effective = status ?? (Number(code) || undefined);

  if (effective === 402 || has(QUOTA))
    return new TroupeError("quota", `${text} Add credit or wait for the limit to reset, then resume.`, { fault });
  if (effective === 401 || effective === 403 || has(/authentication/)) {
    return new TroupeError("auth", `${text} Check the credential; "troupe doctor" shows which one is used.`, { fault });
  }
  const retryAfterMs = retryAfter(headers);
  if (effective === 429 || effective === 529 || has(THROTTLED)) {
    const overloaded = effective === 529 || has(/overloaded/);
    const rateLimits = rateLimitsOf(headers);
    const details = { ...(overloaded && { overloaded }), ...(rateLimits && { rateLimits }) };
    return new TroupeError("service", text, { fault: { ...fault, retry: "throttle", retryAfterMs, ...details } });
  }
  if (OVERFLOW.test([said, ...codes].join(" "))) return new TroupeError("context", text, { fault });
  if (status && status < 400)
    return new TroupeError("config", `The service answered ${status}. Redirects are not followed: check base_url.`, {
      fault,
    });
  if (effective === 404) return new TroupeError("config", `${text} Check model and base_url.`, { fault });
  const transient =
    effective === undefined ? !has(PERMANENT) : effective === 408 || effective === 409 || effective >= 500;
  const retries = headers["x-should-retry"] === undefined ? transient : headers["x-should-retry"] === "true";
  return new TroupeError("service", text, { fault: retries ? { ...fault, retry: "again", retryAfterMs } : fault });
}

function retryAfter(headers: ResponseHeaders): number | undefined {
  const after = String(headers["retry-after"]);
  const readings = [Number(headers["retry-after-ms"]), Number(after) * 1000, Date.parse(after) - Date.now()];
  const ms = readings.find((reading) => !Number.isNaN(reading));
  return ms === undefined ? undefined : Math.max(0, ms);
}

export function cutOff(detail: string): TroupeError {
  return new TroupeError("service", `The reply was cut off: ${detail}.`, { fault: { retry: "again" } });
}

export function unreachable(url: string, cause: string): TroupeError {
  const message = `Cannot reach ${new URL(url).origin} (${cause}). Check base_url, and that the server is running.`;
  return new TroupeError("service", message, { fault: { retry: "connect", free: true } });
}

/** A service may quote the credential that it turned down. */
export function withoutSecret<Said>(said: Said, secret: string): Said {
  if (secret.length < 8) return said;
  return JSON.parse(JSON.stringify(said), (_key, value: unknown) =>
    typeof value === "string" ? value.replaceAll(secret, "***") : value,
  );
}
