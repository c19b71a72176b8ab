import { stringify } from "csv-stringify/sync";
import { withoutCiCommands } from "../../contracts/ci-commands.js";
import { valueAt } from "../../contracts/data.js";
import { distinctNames } from "../../rows/column-names.js";
import { readRowResults } from "../../rows/results.js";
import type { InputReport, RowResult } from "../../rows/types.js";
import type { RunReport } from "../result.js";
import type { RowFormat } from "./formats.js";
import { jsonLine, visible, visibleLine } from "./visible.js";

/** A spreadsheet needs it to read a file as UTF-8. */
const BYTE_ORDER_MARK = "\ufeff";
/** A spreadsheet takes these for numbers, and never for formulas. */
const NEGATIVE_NUMBER = /^-\d[\d.,]*$/;

interface Column {
  name: string;
  cell(result: RowResult): unknown;
}

/** One line for each row. CSV that is `printed` may reach a terminal or a CI log, so it holds nothing that they obey. */
export async function* renderRows(
  sessionsDir: string,
  report: RunReport,
  format: RowFormat,
  printed: boolean,
): AsyncGenerator<string> {
  const { inputs = [] } = report;
  const results = readRowResults(sessionsDir, report);
  if (format === "jsonl") {
    for await (const result of results) yield jsonLine(result);
    return;
  }
  const columns = columnsOf(inputs);
  const delimiter = inputs[0]?.delimiter ?? ",";
  const lineOf = (cells: readonly unknown[]): string => {
    const line = csvLine(cells, delimiter);
    return printed ? withoutCiCommands(visible(line)) : line;
  };
  yield (printed ? "" : BYTE_ORDER_MARK) + lineOf(distinctNames(columns.map(({ name }) => name)));
  for await (const result of results) yield lineOf(columns.map(({ cell }) => cell(result)));
}

function csvLine(cells: readonly unknown[], delimiter: string): string {
  return stringify([cells], {
    delimiter,
    escape_formulas: true,
    // A spreadsheet in another locale splits at another delimiter, and must not find a formula behind it.
    quoted_match: /[,;\t|\r\n]|^\s|\s$/,
    cast: {
      boolean: String,
      string: (value) => (NEGATIVE_NUMBER.test(value) ? { value, escape_formulas: false } : value),
    },
  });
}

/** The inputs' own columns, then the fields of each phase's answer, then what became of the row. */
function columnsOf(inputs: readonly InputReport[]): Column[] {
  const isTable = inputs.every(({ columns, rows }) => columns || rows === 0);
  const keys = [...new Set(inputs.flatMap(({ columns = [] }) => columns))];
  const given = isTable ? keys.map((key) => columnAt(key, "item", key)) : [columnAt("item", "item")];
  const answers = inputs
    .flatMap(({ phases }) => phases)
    .flatMap(
      ({ id, fields }) =>
        fields?.map((field) => columnAt(`${id}.${field}`, "outputs", id, field)) ?? columnAt(id, "outputs", id),
    );
  return [
    ...(inputs.length > 1 ? [columnAt("row_input", "input")] : []),
    ...given,
    ...answers,
    columnAt("row_state", "state"),
    { name: "row_error", cell: ({ error }) => error && visibleLine(error.message) },
  ];
}

function columnAt(name: string, ...path: string[]): Column {
  return { name, cell: (result) => valueAt(result, path) };
}
