import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "csv-stringify/sync";
import fc from "fast-check";
import { expect, test } from "vitest";
import { InputReader } from "../../src/rows/read-input.js";
import { folder } from "../support/harness.js";

async function read(name: string, content: string | Uint8Array, dir = folder()) {
  writeFileSync(join(dir, name), content);
  const reader = new InputReader("rows", join(dir, name));
  const rows = [];
  for await (const line of reader.lines()) rows.push(JSON.parse(line));
  const { summary, notices } = reader;
  return { items: rows.map(({ item }) => item), lines: rows.map(({ line }) => line), ...summary, notices };
}

const ITEMS = [
  { id: "007", größe: "1,5", text: 'a "b"; c' },
  { id: "8", größe: "", text: "日本" },
];
const COMMAS = 'id,größe,text\n007,"1,5","a ""b""; c"\n8,,日本\n';
const SEMICOLONS = 'id;größe;text\r\n007;1,5;"a ""b""; c"\r\n8;;日本\r\n';
const TABS = 'id\tgröße\ttext\r\n007\t1,5\t"a ""b""; c"\r\n8\t\t日本';

test.each(
  Object.entries({
    clean: COMMAS,
    "semicolons and a byte-order mark": `\ufeff${SEMICOLONS}`,
    "a sep= line": `sep=;\r\n${SEMICOLONS}`,
    "tabs in UTF-16": Buffer.from(`\ufeff${TABS}`, "utf16le"),
    "old Mac line ends": COMMAS.replaceAll("\n", "\r"),
    "empty rows": `\n;;\n${SEMICOLONS}\r\n;;\r\n`,
    "empty columns": COMMAS.replaceAll("\n", ",,\n"),
    "padded cells": COMMAS.replace("id,größe", "id , größe").replace("007,", " 007, "),
  }),
)("CSV with %s", async (_, content) => {
  const { items, columns, notices } = await read("rows.csv", content);
  expect({ items, columns, notices }).toEqual({ items: ITEMS, columns: ["id", "größe", "text"], notices: [] });
});

test("no column is lost or moved, and a short row is named", async () => {
  const { items, columns, notices } = await read("rows.csv", ",note,note,2024,__proto__\n0,a,b,c,d\n1,e\n");
  expect(columns).toEqual(["column 1", "note", "note (2)", "2024", "__proto__"]);
  expect(items.map((item) => columns.map((name) => item[name]).join())).toEqual(["0,a,b,c,d", "1,e,,,"]);
  expect(notices).toEqual([expect.stringContaining("rows.csv:3: the row lacks 3 cells")]);
});

test("any table comes back as it was saved, with the line on which each row begins", async () => {
  const dir = folder();
  const cell = fc.string({ unit: fc.constantFrom("a", "é", " ", ",", ";", "\t", '"', "\n", "\r\n") });
  const table = fc.array(fc.record({ id: fc.constant("x"), a: cell, b: cell }), { minLength: 1, maxLength: 5 });
  const [delimiters, ends] = [fc.constantFrom(",", ";", "\t", "|"), fc.constantFrom("\n", "\r\n")];
  const property = fc.asyncProperty(table, delimiters, ends, async (rows, delimiter, end) => {
    const text = stringify(rows, { header: true, delimiter, record_delimiter: end, quoted_match: /\s/ });
    const starts = text.split("\n").flatMap((line, index) => (line.startsWith("x") ? index + 1 : []));
    expect(await read("rows.csv", text, dir)).toMatchObject({ items: rows, lines: starts });
  });
  await fc.assert(property, { seed: 1, numRuns: 100 });
});

test("JSON and JSON Lines give the same rows, and a long id keeps its digits", async () => {
  const items = [{ id: "12345678901234567890", tags: ["a"] }, { n: 1.5 }];
  const [first, second] = ['{"id": 12345678901234567890, "tags": ["a"]}', '{"n": 1.5}'];
  const columns = ["id", "tags", "n"];
  expect(await read("a.jsonl", `\ufeff${first}\r\n\r\n${second}`)).toMatchObject({ items, columns, lines: [1, 3] });
  expect(await read("a.json", `[\n${first},\n${second}\n]\n`)).toMatchObject({ items, columns, lines: [2, 3] });
  expect((await read("a.jsonl", '"text"\n7')).items).toEqual(["text", 7]);
  expect(await read("a.json", "[]")).toMatchObject({ rows: 0, notices: ["The input rows has no rows."] });
});

test.each([
  ["a.csv", 'a,b\r\n"1\r\n2",3\r\n\r\n4,5,6\r\n', "a.csv:5: cell 3 is in a column that has no name"],
  ["a.csv", "Export of May,,\nid,text,day\n", "a.csv:2: cell 2 is in a column that has no name"],
  ["a.csv", 'a,b\n1,2\n\n3,"open\n4,5\n', "a.csv:4: a quotation mark is never closed"],
  ["a.csv", 'a,b\n1,2\n3,"x"y\n', "a.csv:3: a quotation mark is out of place"],
  ["a.csv", `a\n1\n${"x".repeat(2 ** 20 + 9)}\n`, "a.csv:3: the row is larger than 1 MiB"],
  ["a.csv", Buffer.from("a\ngröße\n", "latin1"), 'a spreadsheet calls "CSV UTF-8"'],
  ["a.csv", "\n", "a.csv:1: the file is empty"],
  ["a.xlsx", "PK", "must end in .csv"],
  ["a.jsonl", '{"a":1}\n{"a":}\n', "a.jsonl:2: cannot read it as JSON"],
  ["a.jsonl", '{"a":1}\n{"a":2\n{"a":3}\n', "a.jsonl:2: the row does not end on its line"],
  ["a.jsonl", '{"a":1}\n"cut', "a.jsonl:2: "],
  ["a.jsonl", `1\n${"[".repeat(1e5)}`, "a.jsonl:2: the row is nested more than 64 deep"],
  ["a.json", `[1,\n"${"x".repeat(2 ** 21)}"]`, "a.json:2: the row is larger than 1 MiB"],
  ["a.json", '{"rows": []}', "a.json:1: expected one list of rows"],
  ["a.json", '[{"a":1},\n{"a":2}', "a.json:2: the file ends before the list does"],
  ["a.json", "", "a.json:1: expected one list of rows"],
])("bad input %# is refused with its cause", async (name, content, message) => {
  await expect(read(name, content)).rejects.toMatchObject({
    kind: "config",
    message: expect.stringContaining(message),
  });
});
