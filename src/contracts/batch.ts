// A vendor's batch API, apart from how it is spelled: many requests go together, and are answered within a day.
import type { TroupeError } from "./errors.js";

export interface BatchRequest {
  /** Its `custom_id`. */
  id: string;
  body: readonly Uint8Array[];
}

export interface BatchStatus {
  /** The vendor's id for the batch. */
  handle: string;
  /** The name that it was submitted under, where the vendor keeps that. */
  name?: string;
  /** In epoch milliseconds, by the vendor's clock. */
  createdAt: number;
  requests: number;
  done: number;
  ended: boolean;
  cancelled: boolean;
}

export type BatchResult =
  { kind: "answered"; answer: unknown } | { kind: "failed"; error: TroupeError } | { kind: "expired" | "cancelled" };

/** Every method makes one try, and rejects with a `TroupeError`. */
export interface BatchApi {
  /** The most that one batch may hold. */
  limits: { requests: number; bytes: number };
  /** A batch can be found by its name. Otherwise only its results show whose it is. */
  keepsNames: boolean;
  /** Gives the handle. If it rejects, the batch may exist all the same, unless the fault is `free`. */
  submit(name: string, requests: readonly BatchRequest[], signal: AbortSignal): Promise<string>;
  status(handle: string, signal: AbortSignal): Promise<BatchStatus>;
  /** By request id, for a batch that has ended. */
  results(handle: string, signal: AbortSignal): Promise<BatchResults>;
  /** The account's batches that were made at or after this time. */
  madeSince(time: number, signal: AbortSignal): Promise<BatchStatus[]>;
  cancel(handle: string, signal: AbortSignal): Promise<void>;
}

export interface BatchResults {
  byId: Map<string, BatchResult>;
  /** What became of the requests that the results do not name, where the vendor says. */
  rest?: BatchResult;
}
