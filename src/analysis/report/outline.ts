// What a report says, apart from how it looks. The text, Markdown and HTML renderers each draw an outline.
// Every string in it is raw, and is made safe by the renderer.
import type { Finding } from "../result.js";

export type Tone = "good" | "warn" | "bad" | "muted" | "strong" | "accent";

export type Cell = string | { text: string; tone: Tone };

export interface Column {
  title: string;
  /** Code and numbers are never wrapped. Numbers stand to the right. */
  type?: "code" | "number";
}

export interface Table {
  kind: "table";
  columns: Column[];
  groups: { title?: string; note?: string; rows: Cell[][] }[];
}

export interface OutlineItem {
  title: Cell;
  /** Such as `src/app.ts:12`. */
  place?: string;
  text?: string;
}

export type Block =
  | Table
  | { kind: "prose"; text: string; tone?: Tone; language?: "markdown" }
  | { kind: "code"; text: string; language?: "diff" }
  | { kind: "list"; items: OutlineItem[] }
  | { kind: "findings"; findings: Finding[] };

export interface Section {
  title: string;
  /** A count or a short remark beside the title. */
  note?: string;
  blocks: Block[];
}

export interface Outline {
  title: string;
  facts: string[];
  sections: Section[];
  /** How it ended, and what to do next. */
  verdict: Block[];
}

export function textOfCell(cell: Cell): string {
  return typeof cell === "string" ? cell : cell.text;
}

export function toneOfCell(cell: Cell): Tone | undefined {
  return typeof cell === "string" ? undefined : cell.tone;
}

export function prose(text: string, tone?: Tone): Block {
  return { kind: "prose", text, tone };
}

/** What a model wrote. HTML renders its Markdown, and the other formats show it as it was written. */
export function modelProse(text: string): Block {
  return { kind: "prose", text, language: "markdown" };
}

export function numberColumns(...titles: string[]): Column[] {
  return titles.map((title) => ({ title, type: "number" }));
}

export function table(columns: Column[], rows: Cell[][]): Table {
  return groupedTable(columns, [{ rows }]);
}

/** Leaves out the columns that are empty in every row. */
export function groupedTable(columns: Column[], groups: Table["groups"]): Table {
  const used = columns.map((_, index) => groups.some(({ rows }) => rows.some((row) => textOfCell(row[index] ?? ""))));
  const keep = <T>(cells: T[]): T[] => cells.filter((_, index) => used[index]);
  return {
    kind: "table",
    columns: keep(columns),
    groups: groups.map((group) => ({ ...group, rows: group.rows.map(keep) })),
  };
}

export function placeOf({ file, line }: { file: string; line: number }): string {
  return `${file}:${line}`;
}
