// Finds the functions and classes of a file. A parser's symbols come first. Indentation gives those that have no
// symbol: a route's inline handler, and everything in a language that has no parser.
import type { SourceSymbol } from "../../source/types.js";

export interface Enclosure {
  /** Such as `Orders.cancel`, or `app.get /orders` for an inline handler. */
  name: string;
  /** A class or a section only names what is in it. A function is also what changes as a whole. */
  isFunction: boolean;
  /** From 1, with its decorators. */
  line: number;
  endLine: number;
}

/** Only this much of a line is looked at, so that no pattern is slow on a very long one. */
const HEADING_LENGTH = 240;

const COMMENT = /^\s*(\/\/|\/\*|\*\/|\*(\s|$)|#(\s|$)|<!--)/;
const DECORATOR = /^\s*(@\w|#\[|\[[A-Z])/;
/** A line that belongs to the heading above it, though it is indented no deeper. */
const CONTINUES_HEADING = /^\s*([)\]{}]|(end|rescue|ensure)\b)/;
const CONTROL =
  /^\W*(if|else|elif|elsif|unless|for|foreach|while|do|switch|match|case|try|catch|except|finally|with|using|lock|synchronized|return|new|await|throw)\b/;
const CLASS = /^(?:\w+\s+)*(?:class|module|struct|interface|trait|impl|object|enum)\s+([\w$:]+?):?(?![\w$:])/;
const KEYWORD_FUNCTION =
  /^(?:\w+\s+)*(?:function|def|defp|fn|fun|func|sub)[\s*&]+(?:\([^)]*\)\s*)?(?:self\.)?([\w$?!-]+)/;
const ASSIGNED_FUNCTION = /^(?:\w+\s+)*([\w$.]+)\s*[=:]\s*(?:async\s*)?(?:function\b|(?:\([^)]*\)|[\w$]+)[^=]*=>)/;
/** As in C, Java or a shell script: a name and parameters, with a block and no keyword. */
const BARE_FUNCTION = /^(?:[\w$<>[\],*&:?]+\s+)*[*&]*([\w$:]+)\s*\([^;"'=]*\)[\w\s,:<>[\]?]*\{$/;
/** A call whose first argument is a string, such as `app.get("/orders", …`. */
const LABELLED_CALL = /^([\w$.:>-]+)[(\s]\s*(["'`])(.*?)\2/;
const TAKES_FUNCTION = /=>|->|\bfunc(tion)?\b|\bdo\b/;
/** A key of YAML or JSON with nothing but its block after it. */
const SECTION = /^["']?([\w$./-]+)["']?:\s*[{[]?$/;

export function isCode(line: string): boolean {
  return /\S/.test(line) && !COMMENT.test(line);
}

export function indentationOf(line: string): number {
  return line.search(/\S/);
}

/** Outer ones come before those inside them. */
export function enclosuresOf(lines: readonly string[], symbols: readonly SourceSymbol[]): Enclosure[] {
  const parsed = symbols
    .filter(({ kind }) => kind === "function" || kind === "method" || kind === "class")
    .map(({ name, kind, line, endLine }) => ({ name, isFunction: kind !== "class", line, endLine }));
  const parsedStarts = new Set(parsed.map(({ line }) => line));
  const indented = [...blocksOf(lines)].filter(({ line }) => !parsedStarts.has(line));
  const candidates: (Enclosure | Block)[] = [...parsed, ...indented].sort(
    (a, b) => a.line - b.line || b.endLine - a.endLine,
  );

  const found: Enclosure[] = [];
  const open: Enclosure[] = [];
  for (const candidate of candidates) {
    while ((open.at(-1)?.endLine ?? Number.POSITIVE_INFINITY) < candidate.line) open.pop();
    const outer = open.at(-1);
    const enclosure = "name" in candidate ? candidate : readHeading(lines, candidate, outer, parsed.length > 0);
    if (!enclosure) continue;
    const { name, isFunction, line, endLine } = enclosure;
    const decorated = { name, isFunction, line: firstDecorator(lines, line), endLine };
    found.push(decorated);
    open.push(decorated);
  }
  return found;
}

type Block = Pick<Enclosure, "line" | "endLine">;

/** Each line of code, with the lines that are indented under it. */
function* blocksOf(lines: readonly string[]): Generator<Block> {
  const open: (Block & { indentation: number })[] = [];
  let lastCode = 0;
  for (const [index, text] of lines.entries()) {
    if (!isCode(text)) continue;
    const indentation = indentationOf(text);
    const continues = CONTINUES_HEADING.test(text);
    for (let top = open.at(-1); top; top = open.at(-1)) {
      if (top.indentation < indentation || (continues && top.indentation === indentation)) break;
      yield { line: top.line, endLine: lastCode };
      open.pop();
    }
    lastCode = index + 1;
    if (!continues) open.push({ line: lastCode, endLine: lastCode, indentation });
  }
  for (const { line } of open) yield { line, endLine: lastCode };
}

function readHeading(
  lines: readonly string[],
  block: Block,
  outer: Enclosure | undefined,
  hasSymbols: boolean,
): Enclosure | undefined {
  const textAt = (line: number): string =>
    line > block.endLine ? "" : (lines[line - 1] ?? "").trim().slice(0, HEADING_LENGTH);
  const [first, second] = [textAt(block.line), textAt(block.line + 1)];
  const heading = second === "{" || first.endsWith("(") ? `${first} ${second}` : first;
  if (CONTROL.test(heading)) return undefined;
  const named = (name: string, isFunction: boolean): Enclosure => ({
    ...block,
    name: outer ? `${outer.name}.${name}` : name,
    isFunction,
  });

  const [, callee, , label] = LABELLED_CALL.exec(heading) ?? [];
  // Inside a function, such a call is more often a query with a callback than a route.
  if (label !== undefined && (!outer?.isFunction || label.startsWith("/"))) {
    const body = lines.slice(block.line - 1, block.endLine);
    if (body.some((line) => TAKES_FUNCTION.test(line))) return named(`${callee} ${label}`, true);
  }
  if (outer?.isFunction) return undefined;
  const functionName = (KEYWORD_FUNCTION.exec(heading) ?? ASSIGNED_FUNCTION.exec(heading))?.[1];
  if (functionName) return named(functionName, true);
  if (hasSymbols || block.endLine === block.line) return undefined;
  const groupName = (CLASS.exec(heading) ?? SECTION.exec(heading))?.[1];
  if (groupName) return named(groupName, false);
  const bareName = BARE_FUNCTION.exec(heading)?.[1];
  return bareName ? named(bareName, true) : undefined;
}

/** A guard is often a decorator, so taking one away must count as a change of its function. */
function firstDecorator(lines: readonly string[], line: number): number {
  let first = line;
  while (DECORATOR.test(lines[first - 2] ?? "")) first -= 1;
  return first;
}
