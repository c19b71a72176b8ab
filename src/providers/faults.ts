// Says of each failure whose it is, whether to try again, and whether it can have been billed.
import { type Fault, TroupeError } from "../contracts/errors.js";
import { oneLine } from "../contracts/text.js";
import { type ErrorBody, readErrorBody } from "./error-body.js";
import { durationMs, rateLimitsOf } from "./rate-limits.js";
import { meaningOf, withCyberAdvice } from "./stops.js";

export type ResponseHeaders = Record<string, string | string[] | undefined>;

/** Only so much of a message is searched for its meaning. */
const MAX_READ_LENGTH = 4000;

/** Each meaning by the codes that services give it and, since many give none, by their words for it. */
const MEANINGS = {
  quota: {
    codes: /^(insufficient_quota|usage_limit_reached|billing_error|credit_balance_exhausted)$|_(spend|usage)_limit_/,
    words: /credit balance|insufficient (credits?|balance|funds)|out of credits|specified .{0,20}usage limits/i,
  },
  login: { codes: /authentication|^UNAUTHENTICATED$/, words: /API key (not valid|expired)/i },
  busy: { codes: /rate_limit|ramp_limit|slow_down|overloaded|throttling|serviceUnavailable|RESOURCE_EXHAUSTED/i },
  filtered: {
    codes: /cyber_policy|content_policy|content_filter|moderation|ResponsibleAIPolicy/i,
    words: /\b(was|been|is) flagged|flagged (by|for|as)|content (management |filtering )?policy|by .{0,20}guardrail/i,
  },
  firewall: { words: /firewall|you have been blocked|request (was |is )?blocked/i },
  overflow: {
    codes: /request_too_large|context_length_exceeded|exceed_context_size/,
    words: anyOf(
      /\b(input|prompt|conversation|context (length|window|size))\s.{0,80}(too (long|large)|exceed|(longer|greater) than)/,
      /\b(input|prompt) too (long|large)/,
      /(exceed\w*|(longer|greater) than|too (long|large) for) .{0,60}(context (length|window|size|limit)|token limit)/,
      /maximum (context|prompt|input|sequence) length|too many (input|prompt) tokens/,
      // Ollama, once it has dropped so much that no question is left.
      /no user query found/,
    ),
  },
  permanent: { codes: /invalid_request|invalid_prompt|not_found|permission|validation|INVALID_ARGUMENT/i },
} satisfies Record<string, { codes?: RegExp; words?: RegExp }>;

function anyOf(...patterns: RegExp[]): RegExp {
  return new RegExp(patterns.map(({ source }) => source).join("|"), "i");
}

function means({ message, codes }: ErrorBody, meaning: { codes?: RegExp; words?: RegExp }): boolean {
  const coded = codes.some((code) => meaning.codes?.test(code));
  return coded || (meaning.words?.test(message.slice(0, MAX_READ_LENGTH)) ?? false);
}

/** Reads a service's error that came with this HTTP status. */
export function serviceError(body: unknown, status: number, headers: ResponseHeaders = {}): TroupeError {
  const said = readErrorBody(body);
  if (headers["x-amzn-errortype"]) said.codes.push(String(headers["x-amzn-errortype"]));
  if (status < 400) {
    const message = `The service answered ${status}. Redirects are not followed: check base_url.`;
    return new TroupeError("config", message, { fault: { free: true } });
  }
  const free = !isGatewayError(status, said);
  return classified(`The service answered ${status}`, said, status, headers, { free });
}

/** Reads an error inside a 200. A refusal is free if nothing was written before it. Any other failure may be billed. */
export function streamError(body: unknown, afterOutput: boolean): TroupeError {
  const said = readErrorBody(body);
  const opening = afterOutput ? "The service failed in mid-reply" : "The service failed";
  const { kind, message, fault } = classified(opening, said, said.status, {}, {});
  const free = !afterOutput && fault?.retry !== "again" && !fault?.malformedCall;
  return new TroupeError(kind, message, { fault: { ...fault, free } });
}

/** Something between here and the model gave up waiting, and the model may have gone on and been billed. */
function isGatewayError(status: number, { structured }: ErrorBody): boolean {
  if ([408, 502, 504].includes(status)) return true;
  // 529 is Anthropic's own word for an overload. The other statuses from 520 are a CDN's.
  if (status < 500 || status === 529) return false;
  return status >= 520 || !structured;
}

/** The first meaning that fits decides. A used-up quota may come as a 429, and a filter as a 403, so those go first. */
function classified(
  opening: string,
  said: ErrorBody,
  status: number | undefined,
  headers: ResponseHeaders,
  fault: Fault,
): TroupeError {
  const text = `${opening}: ${oneLine(said.message, 400).replace(/\.?$/, ".")}`;
  const is = (meaning: keyof typeof MEANINGS): boolean => means(said, MEANINGS[meaning]);
  const retryAfterMs = retryAfter(headers) ?? waitIn(said.message);

  if (said.codes.some((code) => meaningOf(code) === "malformed"))
    return new TroupeError("service", text, { fault: { malformedCall: true } });
  if (status === 402 || is("quota"))
    return new TroupeError("quota", `${text} Add credit or wait for the limit to reset, then resume.`, { fault });
  // Source that holds an attack can trip a web firewall as well as a vendor's filter. Either is about one prompt.
  if (status !== 401 && status !== 429 && (is("filtered") || (status === 403 && is("firewall"))))
    return new TroupeError("refused", withCyberAdvice(text, said.codes), { fault });
  if (status === 401 || status === 403 || is("login"))
    return new TroupeError("auth", `${text} Check the credential; "troupe doctor" shows which one is used.`, { fault });
  if (status === 413) return new TroupeError("context", text, { fault });
  if (status === 429 || status === 529 || is("busy")) {
    const overloaded = status === 529 || said.codes.some((code) => /overloaded|unavailable/i.test(code));
    const rateLimits = rateLimitsOf(headers);
    const details = { ...(overloaded && { overloaded }), ...(rateLimits && { rateLimits }) };
    return new TroupeError("service", text, { fault: { ...fault, retry: "throttle", retryAfterMs, ...details } });
  }
  if (is("overflow")) return new TroupeError("context", text, { fault });
  if (status === 404) return new TroupeError("config", `${text} Check model and base_url.`, { fault });
  const isTransient = status === undefined ? !is("permanent") : status === 408 || status === 409 || status >= 500;
  const advice = headers["x-should-retry"];
  const retries = advice === undefined ? isTransient : advice === "true";
  return new TroupeError("service", text, { fault: retries ? { ...fault, retry: "again", retryAfterMs } : fault });
}

function retryAfter(headers: ResponseHeaders): number | undefined {
  const after = String(headers["retry-after"]);
  const readings = [Number(headers["retry-after-ms"]), Number(after) * 1000, Date.parse(after) - Date.now()];
  const ms = readings.find((reading) => !Number.isNaN(reading));
  return ms === undefined ? undefined : Math.max(0, ms);
}

/** The wait that a message asks for, as in "try again in 1m6.5s" or "retry after 11 seconds". */
function waitIn(message: string): number | undefined {
  const asked = /(?:try again|retry) (?:in|after) ([\d.hms]+(?: (?:second|minute))?)/i.exec(message)?.[1] ?? "";
  return Math.ceil(durationMs(asked.replace(" second", "s").replace(" minute", "m"))) || undefined;
}

export function cutOff(detail: string): TroupeError {
  return new TroupeError("service", `The reply was cut off: ${detail}.`, { fault: { retry: "again" } });
}

export function unreachable(url: string, cause: string): TroupeError {
  const message = `Cannot reach ${new URL(url).origin} (${cause}). Check base_url, and that the server is running.`;
  return new TroupeError("service", message, { fault: { retry: "connect", free: true } });
}

/** The values in these headers that let a request in. */
export function secretsIn(headers: Readonly<Record<string, string>>): string[] {
  return Object.entries(headers)
    .filter(([name]) => /auth|key|token|secret|cookie|password/i.test(name))
    .map(([, value]) => value.replace(/^(Bearer|Basic) /i, ""))
    .filter((secret) => secret.length >= 8);
}

/** A service may quote the credential that it turned down. */
export function withoutSecrets<Said>(said: Said, headers: Readonly<Record<string, string>>): Said {
  const secrets = secretsIn(headers);
  return JSON.parse(JSON.stringify(said), (_key, value: unknown) =>
    typeof value === "string" ? secrets.reduce((text, secret) => text.replaceAll(secret, "***"), value) : value,
  );
}
