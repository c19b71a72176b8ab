/**
 * The format of a store, kept in its `user_version`. Format 2 has the tables of format 1, and adds what an older Troupe
 * would misread: files in messages, hand-offs, waiting approvals and batches.
 */
export const FORMAT_VERSION = 2;

/** JSON text, or bytes. */
export type RawValue = string | Uint8Array;

export interface StepRow {
  id: number;
  parent: number | null;
  /** The frame on a conversation's first step, else the message, as JSON. */
  body: string;
  tokens: number | null;
}

export interface RecordRow {
  /** Rises in the order in which keys were first written. */
  seq: number;
  key: string;
  value: RawValue;
}

export type Write =
  | [op: "step", id: number, parent: number | null, body: string, tokens: number | null]
  | [op: "put", kind: string, key: string, value: RawValue]
  | [op: "delete", kind: string, key: string];

export interface ListOptions {
  /** Only keys that start with this. */
  prefix?: string;
  afterSeq?: number;
  limit?: number;
}

/** What the store's thread does. A database is named by a handle that the caller chooses. */
export interface StoreThread {
  /** Gives the highest step id. */
  open(handle: number, file: string, mode: StoreMode, lockFile?: string): number;
  /** One transaction. */
  write(handle: number, writes: Write[]): void;
  get(handle: number, kind: string, key: string): RawValue | undefined;
  list(handle: number, kind: string, options: ListOptions): RecordRow[];
  /** A step and its ancestors, oldest first, going back at most `limit` steps. */
  chain(handle: number, id: number, limit: number): StepRow[];
  /** `"ok"`, or what is damaged. */
  check(handle: number): string;
  close(handle: number): void;
}

/** `look` is for an estimate. It is like `write`, except in a read-only folder, where it works on a copy in memory. */
export type StoreMode = "read" | "look" | "write";
