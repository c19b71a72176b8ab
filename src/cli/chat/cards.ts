import { counted } from "../../contracts/format.js";
import { oneLine } from "../../contracts/text.js";
import { callSubject, resultSummary, textArgument } from "./calls.js";
import { type Drawing, marked, paragraph, stacked } from "./layout.js";
import { bad, bold, dim, good, type Style } from "./theme.js";

const DIFF_CONTEXT_LINES = 2;
/** Of each side of a finished change. An approval shows all of it. */
const SHOWN_DIFF_LINES = 12;
const CHANGE_ARGUMENTS = ["old_string", "new_string", "content"];

export interface ShownCall {
  toolName: string;
  args: unknown;
}

export function callTitle({ toolName, args }: ShownCall): string {
  return `${bold(oneLine(toolName))} ${callSubject(args)}`.trimEnd();
}

export function changesFile({ toolName }: ShownCall): boolean {
  return toolName === "edit_file" || toolName === "write_file";
}

/** One line for a call that has ended, then its error or the change that it made. */
export function finishedCard(call: ShownCall & { result: string; isError: boolean }, who: string = ""): Drawing {
  const summary = resultSummary(call.result, call.isError);
  const title = `${who && dim(`${who}: `)}${callTitle(call)}`;
  if (call.isError) return stacked(() => [`${bad("✗")} ${title}`], marked("  ", paragraph(summary, bad)));
  if (changesFile(call)) return stacked(() => [`${good("✓")} ${title}`], marked("  ", diff(call, SHOWN_DIFF_LINES)));
  return () => [`${good("✓")} ${title}${summary && dim(` · ${summary}`)}`];
}

/** Every argument in full, since whoever approves a call has to see all that it would do. */
export function approvalDetails(call: ShownCall): Drawing {
  const entries = Object.entries(typeof call.args === "object" ? (call.args ?? {}) : {})
    .filter(([name]) => !(changesFile(call) && CHANGE_ARGUMENTS.includes(name)))
    .map(([name, value]) =>
      marked(
        dim(`${oneLine(name, 24)}: `),
        paragraph(spelledOut(typeof value === "string" ? value : JSON.stringify(value))),
      ),
    );
  return changesFile(call) ? stacked(...entries, diff(call, Number.POSITIVE_INFINITY)) : stacked(...entries);
}

/** Shows the characters that printing would drop, so that none can hide a part of a command. */
function spelledOut(text: string): string {
  return text.replace(/[^\P{Cc}\t\n]|\p{Bidi_Control}/gu, (hidden) => `\\u{${hidden.charCodeAt(0).toString(16)}}`);
}

/** What differs between the lines that the old and the new text share at their start and at their end. */
function diff({ args }: ShownCall, limit: number): Drawing {
  const linesOf = (text: string = ""): string[] =>
    text ? spelledOut(text.replace(/\r?\n$/, "").replaceAll("\r\n", "\n")).split("\n") : [];
  const before = linesOf(textArgument(args, "old_string"));
  const after = linesOf(textArgument(args, "new_string") ?? textArgument(args, "content"));
  const shortest = Math.min(before.length, after.length);
  let head = 0;
  let tail = 0;
  while (head < shortest && before[head] === after[head]) head++;
  while (head + tail < shortest && before.at(-1 - tail) === after.at(-1 - tail)) tail++;

  const part = (sign: string, style: Style, lines: string[]): Drawing[] => [
    ...lines.slice(0, limit).map((line) => marked(style(`${sign} `), paragraph(line, style))),
    ...(lines.length > limit ? [paragraph(`${sign} … ${counted(lines.length - limit, "more line")}`, dim)] : []),
  ];
  const parts = [
    part(" ", dim, before.slice(Math.max(0, head - DIFF_CONTEXT_LINES), head)),
    part("-", bad, before.slice(head, before.length - tail)),
    part("+", good, after.slice(head, after.length - tail)),
    part(" ", dim, before.slice(before.length - tail).slice(0, DIFF_CONTEXT_LINES)),
  ].flat();
  return (width) => parts.flatMap((drawing) => drawing(width));
}
