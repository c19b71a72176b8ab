// A plan's check is a line for bash, into which values go as arguments and never as shell text.
import { valueAt } from "../contracts/data.js";
import { shellWord } from "../contracts/text.js";
import type { CheckCommand } from "../edits/types.js";
import type { PhaseFile } from "./plan-file.js";
import type { Reference } from "./references.js";
import { parseTemplate, show } from "./template.js";

const DEFAULT_CHECK_TIMEOUT_SEC = 300;

/** Shell text, a variable's value, or the path of a value in the task's item. */
type CheckPart = string | { value: string } | { inItem: readonly string[] };

export interface CheckTemplate {
  parts: readonly CheckPart[];
  timeoutMs: number;
  /** It is meant to fail on the untouched files. */
  failsFirst: boolean;
}

type CheckKeys = Pick<PhaseFile, "check" | "check_fails_first" | "check_timeout_sec">;

/** Nothing where there is no check. `resolve` gives what a path means, or a variable's text. */
export function readCheck(
  { check, check_fails_first: failsFirst = false, check_timeout_sec: seconds = DEFAULT_CHECK_TIMEOUT_SEC }: CheckKeys,
  resolve: (path: readonly string[]) => Reference | string,
): CheckTemplate | undefined {
  if (check === undefined) return undefined;
  const parts = parseTemplate(check).map((part): CheckPart => {
    if (typeof part === "string") return part;
    const meaning = resolve(part);
    if (typeof meaning === "string") return { value: meaning };
    if (meaning.root === "item") return { inItem: meaning.path };
    throw new Error(`a check can insert only its item and variables, not "${part.join(".")}".`);
  });
  return { parts, timeoutMs: seconds * 1000, failsFirst };
}

export function usesItem({ parts }: CheckTemplate): boolean {
  return parts.some((part) => typeof part !== "string" && "inItem" in part);
}

export function checkCommand({ parts, timeoutMs }: CheckTemplate, item?: unknown): CheckCommand {
  const args: string[] = [];
  let script = "";
  let shown = "";
  for (const part of parts) {
    if (typeof part === "string") {
      script += part;
      shown += part;
      continue;
    }
    const value = "value" in part ? part.value : argumentFrom(item, part.inItem);
    args.push(value);
    const number = args.length;
    const quote = openQuoteOf(script);
    // This form is one word both inside double quotes and outside them.
    const word = `\${${number}+"\${${number}}"}`;
    script += quote === "'" ? `'${word}'` : word;
    shown += quote ? value : shellWord(value);
  }
  return { script, args, shown, timeoutMs };
}

function argumentFrom(item: unknown, path: readonly string[]): string {
  const value = show(valueAt(item, path)).replaceAll("\0", "");
  // A file that is named like an option must not be taken for one.
  const isFile = path.at(-1) === "path" || path.at(-1) === "file";
  return isFile && value.startsWith("-") ? `./${value}` : value;
}

/** The quotation mark that is still open at the end of a line, if any. */
function openQuoteOf(line: string): string | undefined {
  let open: string | undefined;
  for (let index = 0; index < line.length; index++) {
    const mark = line[index];
    if (mark === "\\" && open !== "'") index++;
    else if (mark === open) open = undefined;
    else if (!open && (mark === "'" || mark === '"')) open = mark;
  }
  return open;
}
