import type { TaskState } from "../bus/events.js";
import type { ErrorKind } from "../contracts/errors.js";

/** The path of a `.csv`, `.tsv`, `.jsonl`, `.ndjson` or `.json` file, or the rows themselves. */
export type InputSource = string | Iterable<unknown> | AsyncIterable<unknown>;

/** The most that one row may take, as JSON. */
export const MAX_ROW_BYTES = 1024 * 1024;
/** How deeply a row's lists and objects may nest. */
export const MAX_ROW_DEPTH = 64;
export const MAX_COLUMNS = 1024;

/** One row of an input. `line` is where it begins in its file, from 1. */
export interface InputRow {
  line?: number;
  item: unknown;
}

/** What is known of an input once all of it has been read. */
export interface InputSummary {
  name: string;
  rows: number;
  /** The keys of its rows, in the file's order. Absent if it has no rows, or some row is not an object. */
  columns?: string[];
  /** What separates the cells of a CSV file. */
  delimiter?: string;
}

/** What became of one row. */
export interface RowResult<Item = unknown, Outputs = Record<string, unknown>> {
  /** The input's name. */
  input: string;
  /** From 1. */
  row: number;
  /** Where it begins in its file, if it came from one. */
  line?: number;
  item: Item;
  /** Where several phases go over the input, the worst of their states. */
  state: TaskState;
  /** By phase, the text or validated answer of each that succeeded. */
  outputs: Partial<Outputs>;
  /** There for `failed` and `pending`. */
  error?: { kind: ErrorKind; message: string };
}

/** An input as a report names it. */
export interface InputReport extends InputSummary {
  /** The phases that go over it. `fields` are the keys of an answer that is an object. */
  phases: { id: string; fields?: string[] }[];
}

/** What is wrong with an input, and on which line of its file. */
export class RowError extends Error {
  constructor(
    readonly line: number | undefined,
    message: string,
  ) {
    super(message);
  }
}
