// A small fix as a GitHub suggestion, which replaces the lines that its comment stands on.

import type { TaskEdit } from "../../edits/types.js";
import { withoutSecrets } from "../../process/environment.js";
import { MASK } from "../masking.js";
import { fenceFor } from "../report/markdown.js";
import { rangeInPatch } from "./diff-lines.js";
import type { LineComment } from "./github.js";

/** On either side of the change. */
const MAX_SUGGESTED_LINES = 20;
const MAX_SUGGESTION_LENGTH = 4000;

/** Only at the very end of a comment, where no text of a model or a file can be. */
const SUGGESTION = /\n\n<!-- troupe:suggestion -->\n(`{3,})suggestion\n[\s\S]*\1$/;

/** The suggestion that an earlier comment ends with, or nothing. */
export function suggestionIn(body: string): string {
  return SUGGESTION.exec(body.replaceAll("\r", ""))?.[0] ?? "";
}

/**
 * Where a fix stands on a pull request, with the text to add to its comment. Nothing unless it changes a few lines
 * of one file, all of which the pull request shows. `patches` are the pull request's, by path.
 */
export function suggestionOf(
  { patch, files }: TaskEdit,
  patches: ReadonlyMap<string, string | undefined>,
): LineComment | undefined {
  const [path = ""] = files;
  const [, hunk, anotherHunk] = patch.split(/^(?=@@ )/m);
  if (files.length !== 1 || !hunk || anotherHunk) return undefined;
  if (hunk.includes(MASK) || withoutSecrets(hunk, "") !== hunk) return undefined;
  const [head = "", ...rest] = hunk.split(/\r?\n/);
  const rows = rest.filter((row) => /^[ +-]/.test(row));
  let first = rows.findIndex((row) => row[0] !== " ");
  let last = rows.findLastIndex((row) => row[0] !== " ");
  // Lines that are only added need one beside them to stand on.
  if (sideOf(rows.slice(first, last + 1), "-").length === 0) {
    if (first > 0) first -= 1;
    else last += 1;
  }
  const replaced = rows.slice(first, last + 1);
  const before = sideOf(replaced, "-");
  const after = sideOf(replaced, "+");
  const text = after.map((line) => `${line}\n`).join("");
  if (Math.max(before.length, after.length) > MAX_SUGGESTED_LINES || text.length > MAX_SUGGESTION_LENGTH)
    return undefined;

  const startLine = Number(/^@@ -(\d+)/.exec(head)?.[1]);
  const line = startLine + first;
  const code = { startLine, lines: sideOf(rows, "-") };
  const place = { file: path, line, endLine: line + before.length - 1, evidence: "", code };
  const range = rangeInPatch(patches.get(path) ?? "", place);
  if (!range || range.line - (range.start_line ?? range.line) + 1 !== before.length) return undefined;
  const fence = fenceFor(text, 3);
  return { path, ...range, body: `\n\n<!-- troupe:suggestion -->\n${fence}suggestion\n${text}${fence}` };
}

/** The lines of the old side for `-`, and of the new side for `+`. */
function sideOf(rows: readonly string[], mark: "-" | "+"): string[] {
  return rows.filter((row) => row[0] === " " || row[0] === mark).map((row) => row.slice(1));
}
