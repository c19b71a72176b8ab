import { pipeline } from "node:stream";
import { CsvError, type Info, type Options, parse } from "csv-parse";
import { parse as parseText } from "csv-parse/sync";
import { ignore } from "../contracts/async.js";
import { counted } from "../contracts/format.js";
import { distinctNames } from "./column-names.js";
import { type InputRow, MAX_COLUMNS, MAX_ROW_BYTES, RowError } from "./types.js";

const DELIMITERS = [",", ";", "\t", "|"];
/** Excel takes a first line such as `sep=;` as the name of the delimiter. */
const SEPARATOR_LINE = /^"?sep=(.)"?[\r\n]/i;

const AS_SPREADSHEETS_SAVE: Options = {
  record_delimiter: ["\r\n", "\n", "\r"],
  relax_column_count: true,
  skip_empty_lines: true,
  skip_records_with_empty_values: true,
  trim: true,
  max_record_size: MAX_ROW_BYTES,
};

const PROBLEMS: Partial<Record<CsvError["code"], string>> = {
  CSV_QUOTE_NOT_CLOSED: "a quotation mark is never closed.",
  CSV_MAX_RECORD_SIZE: "the row is larger than 1 MiB, or a quotation mark is never closed.",
};
const STRAY_QUOTE = 'a quotation mark is out of place. Put the whole cell in quotes, and write each " in it as "".';

/** The rows of a table whose first line names its columns. Every cell stays text. */
export class CsvReader {
  delimiter = ",";
  /** A column with no name is here too, and no row has a value for it. */
  header: string[] = [];

  constructor(private readonly notice: (line: number, message: string) => void) {}

  async *read(text: AsyncGenerator<string>): AsyncGenerator<InputRow> {
    const { value: start = "" } = await text.next();
    const named = SEPARATOR_LINE.exec(start)?.[1];
    this.delimiter = named ?? delimiterOf(start);
    const lines = new LineCounter();
    const parser = parse({
      ...AS_SPREADSHEETS_SAVE,
      delimiter: this.delimiter,
      from_line: named ? 2 : 1,
      // Each record carries its line number as an extra first cell.
      on_record: (cells: string[], info: Info) => [String(lines.startOf(cells, info)), ...cells],
    });
    parser.write(start);
    pipeline(text, parser, ignore);
    let toldOfShortRow = false;
    try {
      for await (const [place, ...cells] of parser as AsyncIterable<string[]>) {
        const line = Number(place);
        if (this.header.length === 0) {
          this.header = headerOf(cells, line);
          continue;
        }
        const lacking = this.header.slice(cells.length).filter(Boolean).length;
        if (lacking > 0 && !toldOfShortRow) {
          this.notice(line, `the row lacks ${counted(lacking, "cell")}. Cells that a row lacks are read as empty.`);
          toldOfShortRow = true;
        }
        yield { line, item: this.#itemOf(cells, line) };
      }
    } catch (error) {
      if (!(error instanceof CsvError)) throw error;
      throw new RowError(lines.next(parser.info), PROBLEMS[error.code] ?? STRAY_QUOTE);
    }
    if (this.header.length === 0) throw new RowError(1, "the file is empty. Its first line must name the columns.");
  }

  #itemOf(cells: readonly string[], line: number): Record<string, string> {
    // A table's index is often saved as a first column with no name.
    if (cells[0] && !this.header[0]) this.header = distinctNames(["column 1", ...this.header.slice(1)]);
    const stray = cells.findIndex((cell, index) => cell !== "" && !this.header[index]);
    if (stray >= 0) {
      const cure = `The first line must name every column, and a cell that holds ${JSON.stringify(this.delimiter)} must be in quotes`;
      throw new RowError(line, `cell ${stray + 1} is in a column that has no name. ${cure}.`);
    }
    return Object.fromEntries(this.header.flatMap((name, index) => (name ? [[name, cells[index] ?? ""]] : [])));
  }
}

/** The one that splits the header into the most columns. The cells cannot tell, since `1,5` may be a number. */
function delimiterOf(start: string): string {
  const columnsWith = (delimiter: string): number => {
    const lenient = { ...AS_SPREADSHEETS_SAVE, trim: false, relax_quotes: true, skip_records_with_error: true };
    const [header = []] = parseText(start, { ...lenient, delimiter, to: 1 });
    const named = header.filter((name) => name.trim() !== "");
    // Columns with no name only break a tie, as in a header `text;;`.
    return named.length + header.length / MAX_COLUMNS;
  };
  const counts = DELIMITERS.map(columnsWith);
  return DELIMITERS[counts.indexOf(Math.max(...counts))] as string;
}

function headerOf(cells: readonly string[], line: number): string[] {
  const names = cells.slice(0, cells.findLastIndex(Boolean) + 1).map((name) => name.trim().normalize());
  if (names.length > MAX_COLUMNS) throw new RowError(line, `there are more than ${MAX_COLUMNS} columns.`);
  return distinctNames(names);
}

/** Tells where rows begin. The parser knows only where one ends, and counts a CRLF inside quotes as two lines. */
class LineCounter {
  #countedTwice = 0;
  #lastEnd = 0;
  #emptyLines = 0;

  startOf(cells: readonly string[], { lines, empty_lines }: Info): number {
    const breaks = cells.flatMap((cell) => cell.match(/\r\n?|\n/g) ?? []);
    this.#countedTwice += breaks.filter((mark) => mark === "\r\n").length;
    this.#lastEnd = lines - this.#countedTwice;
    this.#emptyLines = empty_lines;
    return this.#lastEnd - breaks.length;
  }

  /** The line of the row that is being read. */
  next({ empty_lines }: Info): number {
    return this.#lastEnd + 1 + empty_lines - this.#emptyLines;
  }
}
