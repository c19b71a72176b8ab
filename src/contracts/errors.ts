import { type Metering, NO_USAGE, type RateLimits, type Usage } from "./usage.js";

export type ErrorKind =
  | "config"
  | "auth"
  | "quota"
  | "budget"
  | "cancelled"
  | "timeout"
  | "refused"
  | "truncated"
  | "invalid-output"
  | "max-turns"
  | "context"
  | "service"
  /** A request came back from its batch without having run, or what became of its batch is not known. */
  | "batch"
  | "crashed"
  | "mailbox-full"
  /** A tool call waits in the session for a yes or a no. */
  | "needs-approval"
  | "session-mismatch"
  | "storage";

/**
 * What the gate needs to know about a failed model request. It is recorded where the failure arises.
 * It has `tokens` or a `receipt` where the reply came whole and cannot be used.
 */
export interface Fault extends Metering {
  /** `throttle`, one request too many, may slow the others too; `connect` gives up sooner. Absent: do not retry. */
  retry?: "again" | "throttle" | "connect";
  retryAfterMs?: number;
  /** The service says that it is busy, and not that this account has passed a limit. */
  overloaded?: boolean;
  rateLimits?: RateLimits;
  /** The service turned the request away before it began, so it cannot be billed. */
  free?: boolean;
  /** The reply was cut off at a cap that can be raised. */
  needsLargerCap?: boolean;
  /** The model wrote a tool call that the service could not read. */
  malformedCall?: boolean;
}

/** An error as plain data, for events, threads and the journal. */
export interface ErrorData {
  kind: ErrorKind;
  message: string;
  usage: Usage;
  fault?: Fault;
}

export class TroupeError extends Error {
  override readonly name: string = "TroupeError";
  readonly kind: ErrorKind;
  /** What the run had used when it failed. */
  readonly usage: Usage;
  readonly fault?: Fault;

  constructor(kind: ErrorKind, message: string, details: { usage?: Usage; fault?: Fault; cause?: unknown } = {}) {
    super(message, "cause" in details ? { cause: details.cause } : undefined);
    this.kind = kind;
    this.usage = details.usage ?? NO_USAGE;
    this.fault = details.fault;
  }

  toJSON(): ErrorData {
    return { kind: this.kind, message: this.message, usage: this.usage, ...(this.fault && { fault: this.fault }) };
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Anything that is not already a `TroupeError` becomes one of the given kind. */
export function asTroupeError(error: unknown, kind: ErrorKind = "crashed"): TroupeError {
  return error instanceof TroupeError ? error : new TroupeError(kind, messageOf(error), { cause: error });
}

export function reviveError(data: ErrorData): TroupeError {
  return new TroupeError(data.kind, data.message, data);
}

/** For a file that a later release wrote. */
export function newerFormat(file: string, found: number, known: number): TroupeError {
  const cure = `this Troupe reads format ${known}. Upgrade Troupe; the file is untouched.`;
  return new TroupeError("session-mismatch", `${file} has format ${found}, and ${cure}`);
}
