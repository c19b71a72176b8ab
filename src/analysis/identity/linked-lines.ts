// Reviewers disagree on which line of a flaw to quote: the one that builds a query, or the next, which runs it.
import { isCode } from "./enclosures.js";

/** A statement is followed this many lines in each direction. */
const STATEMENT_REACH = 6;

const UNFINISHED = /([(+=%\\]|&&|\|\|)\s*$/;
const CONTINUED = /^\s*([.+%)]|&&|\|\|)/;
/** The names on the left of an assignment. */
const ASSIGNED = /^([^=("'`]{1,200}?)[+.:]?=(?![=>])/;
const NAME = /[\p{L}_$][\p{L}\d_$]*/gu;
const DECLARING = new Set(["const", "let", "var", "val", "final", "my", "self", "this", "$this", "err", "_"]);

/** Lines from 0, both included. */
type Span = readonly [first: number, last: number];

/** The lines of the statements that hold `quoted`, and of those right beside them that share a variable with them. */
export function linkedLines(lines: readonly string[], quoted: Span): number[] {
  const own: Span = [statementAt(lines, quoted[0])[0], statementAt(lines, quoted[1])[1]];
  const [above, below] = [codeBeside(lines, own[0], -1), codeBeside(lines, own[1], 1)];
  const before = above === undefined ? undefined : statementAt(lines, above);
  const after = below === undefined ? undefined : statementAt(lines, below);
  const first = before && feeds(lines, before, own) ? before[0] : own[0];
  const last = after && feeds(lines, own, after) ? after[1] : own[1];
  return Array.from({ length: last - first + 1 }, (_, offset) => first + offset);
}

function codeBeside(lines: readonly string[], index: number, step: 1 | -1): number | undefined {
  for (let at = index + step; at >= 0 && at < lines.length; at += step) if (isCode(lines[at] ?? "")) return at;
  return undefined;
}

function statementAt(lines: readonly string[], index: number): Span {
  let [first, last] = [index, index];
  while (index - first < STATEMENT_REACH && runsOn(lines, first - 1)) first -= 1;
  while (last - index < STATEMENT_REACH && runsOn(lines, last)) last += 1;
  return [first, last];
}

/** Whether the statement on this line goes on in the next. */
function runsOn(lines: readonly string[], index: number): boolean {
  const [line, next] = [lines[index]?.trimEnd(), lines[index + 1]];
  if (line === undefined || next === undefined || /[{:;]$/.test(line)) return false;
  return UNFINISHED.test(line.slice(-2)) || CONTINUED.test(next) || isInCall(lines, index);
}

/** Whether a round bracket is open at the end of this line, with no block opened since. */
function isInCall(lines: readonly string[], index: number): boolean {
  let depth = 0;
  for (let at = index; at >= Math.max(0, index - STATEMENT_REACH); at--) {
    const line = lines[at] ?? "";
    if (/[{:;]$/.test(line.trimEnd())) return false;
    depth += line.split("(").length - line.split(")").length;
    if (depth > 0) return true;
  }
  return false;
}

/** Whether one statement assigns to a name that the other uses. */
function feeds(lines: readonly string[], giver: Span, taker: Span): boolean {
  const linesOf = ([first, last]: Span): string[] => lines.slice(first, last + 1).map((line) => line.trim());
  const assigned = linesOf(giver).flatMap((line) => ASSIGNED.exec(line)?.[1]?.match(NAME) ?? []);
  const used = new Set(linesOf(taker).flatMap((line) => line.replace(ASSIGNED, "").match(NAME) ?? []));
  return assigned.some((name) => !DECLARING.has(name) && used.has(name));
}
