import { createReadStream } from "node:fs";
import { extname } from "node:path";
import { isMapping } from "../contracts/data.js";
import { decoderFor } from "../contracts/decode.js";
import { messageOf, TroupeError } from "../contracts/errors.js";
import { CsvReader } from "./read-csv.js";
import { readJson } from "./read-json.js";
import { type InputRow, type InputSource, type InputSummary, MAX_COLUMNS, MAX_ROW_BYTES, RowError } from "./types.js";

/** Reads one input once, checks each row, and sums up what it has seen. */
export class InputReader {
  readonly notices: string[] = [];
  #rows = 0;
  /** The keys seen so far. Gone for good once a row is no object, or there are too many. */
  #columns: Set<string> | undefined = new Set();
  #csv: CsvReader | undefined;

  constructor(
    private readonly name: string,
    private readonly source: InputSource,
  ) {}

  get summary(): InputSummary {
    const columns = this.#csv?.header.filter(Boolean) ?? [...(this.#columns ?? [])];
    const { name } = this;
    return { name, rows: this.#rows, ...(columns.length > 0 && { columns }), delimiter: this.#csv?.delimiter };
  }

  /** Each row as one line of JSON. Throws a `config` error that names the line of a bad row. */
  async *lines(): AsyncGenerator<string> {
    try {
      for await (const row of this.#read()) yield this.#lineOf(row);
    } catch (cause) {
      throw new TroupeError("config", this.#explain(cause), { cause });
    }
    if (this.#rows === 0) this.notices.push(`The input ${this.name} has no rows.`);
  }

  #read(): AsyncIterable<InputRow> {
    const { source } = this;
    if (typeof source !== "string") return asRows(source);
    const extension = extname(source).toLowerCase();
    if (extension === ".json") return readJson(textOf(source), "list");
    if (extension === ".jsonl" || extension === ".ndjson") return readJson(textOf(source), "lines");
    if (extension !== ".csv" && extension !== ".tsv")
      throw new Error("its name must end in .csv, .tsv, .jsonl, .ndjson or .json. Save a spreadsheet as CSV UTF-8");
    this.#csv = new CsvReader((line, message) => this.notices.push(`${source}:${line}: ${message}`));
    return this.#csv.read(textOf(source));
  }

  #lineOf({ line, item }: InputRow): string {
    const json: string | undefined = JSON.stringify(item);
    if (json === undefined) throw new RowError(line, "the row is not data that JSON can hold.");
    if (Buffer.byteLength(json) > MAX_ROW_BYTES) throw new RowError(line, "the row is larger than 1 MiB.");
    if (isMapping(item)) for (const key of Object.keys(item)) this.#columns?.add(key);
    if (!isMapping(item) || (this.#columns?.size ?? 0) > MAX_COLUMNS) this.#columns = undefined;
    this.#rows += 1;
    return `{${line === undefined ? "" : `"line":${line},`}"item":${json}}\n`;
  }

  #explain(cause: unknown): string {
    const { source, name } = this;
    if (typeof source !== "string") return `Row ${this.#rows + 1} of the input ${name}: ${messageOf(cause)}`;
    if (cause instanceof RowError) return `${source}:${cause.line}: ${cause.message}`;
    const { code } = cause as NodeJS.ErrnoException;
    if (code === "ENOENT") return `There is no file ${source}.`;
    if (code === "ERR_ENCODING_INVALID_ENCODED_DATA")
      return `${source} is not UTF-8 text. Save it again as UTF-8, which a spreadsheet calls "CSV UTF-8".`;
    return `Cannot read ${source}: ${messageOf(cause)}.`;
  }
}

async function* asRows(items: Exclude<InputSource, string>): AsyncGenerator<InputRow> {
  for await (const item of items) yield { item };
}

/** UTF-8, or what a byte-order mark says. */
async function* textOf(file: string): AsyncGenerator<string> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  for await (const bytes of createReadStream(file)) {
    decoder ??= decoderFor(bytes, { fatal: true });
    yield decoder.decode(bytes, { stream: true });
  }
  // Throws if the file ends in the middle of a character.
  decoder?.decode();
}
