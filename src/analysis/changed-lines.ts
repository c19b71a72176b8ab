// Which lines a change touches, and which names it takes away.
import { posix } from "node:path";
import { bareName, type CodePlace } from "../source/context/program.js";
import type { Lead, Survey, SurveyOptions } from "../source/index.js";
import { packOf } from "../source/packs/index.js";
import { surveyOfCopies } from "./base-survey.js";
import type { Change } from "./change.js";
import type { Hunk } from "./hunks.js";

/** A file's edits, by its line numbers as they are now. */
export interface ChangedLines {
  added: number[];
  /** Lines were removed just before each of these, and nothing took their place. */
  afterRemoval: number[];
}

export function changedLinesOf(hunks: readonly Hunk[]): ChangedLines {
  const changed: ChangedLines = { added: [], afterRemoval: [] };
  for (const { newStart, text } of hunks) {
    let line = newStart;
    const marks = text
      .split("\n")
      .slice(1)
      .map((row) => row.charAt(0))
      .filter((mark) => mark !== "\\");
    for (const [index, mark] of marks.entries()) {
      if (mark === "+") changed.added.push(line);
      if (mark === "-" && !["-", "+"].includes(marks[index + 1] ?? "")) changed.afterRemoval.push(line);
      if (mark !== "-") line += 1;
    }
  }
  return changed;
}

/** Whether an edit lies within these lines. What was removed just before the first of them does not. */
export function touches({ added, afterRemoval }: ChangedLines, span: { line: number; endLine: number }): boolean {
  const { line: first, endLine: last } = span;
  // Where no brace closes a function, the removal of its last lines leaves the gap just after it.
  return (
    added.some((line) => first <= line && line <= last) || afterRemoval.some((line) => first < line && line <= last + 1)
  );
}

/** The leads whose sink or trace is on a line that the change adds, each with the first such line. */
export function leadsOfChange({ files }: Change, { leads }: Survey): { lead: Lead; at: CodePlace }[] {
  const added = new Map([...files].map(([path, { hunks }]) => [path, new Set(changedLinesOf(hunks).added)]));
  return leads.flatMap((lead) => {
    const at = [lead, ...lead.trace].find(({ file, line }) => added.get(file)?.has(line));
    return at ? { lead, at } : [];
  });
}

/** For each edited file, the functions, classes and constants that it declared in the base commit and no longer does. */
export async function namesRemovedBy(
  change: Change,
  survey: Survey,
  options: Pick<SurveyOptions, "signal">,
): Promise<Map<string, string[]>> {
  const edited = [...change.files.values()].filter(
    ({ path, role, kind, hunks }) =>
      role === "code" && kind !== "removed" && packOf(path) && hunks.some(({ text }) => /^-.*\w/m.test(text)),
  );
  if (edited.length === 0) return new Map();
  const copies = new Map(edited.map((file, number) => [`${number}${posix.extname(file.path)}`, file]));
  const texts = new Map([...copies].map(([name, { before }]) => [name, before?.text ?? ""]));
  const earlier = await surveyOfCopies(texts, options);
  const symbolsNow = new Map(survey.files.map(({ path, symbols }) => [path, symbols]));
  const removed = earlier.files.map(({ path: copy, symbols }): [string, string[]] => {
    const path = copies.get(copy)?.path ?? "";
    const kept = new Set(symbolsNow.get(path)?.map(({ name }) => name));
    const gone = symbols.filter(({ name }) => !kept.has(name));
    return [path, [...new Set(gone.map(({ name }) => bareName(name)))]];
  });
  return new Map(removed);
}
