// Finds a regular expression in a list of files: with ripgrep where it is installed, and else in this thread.
import { readFile, stat } from "node:fs/promises";
import { resolve } from "node:path";
import { createContext, Script } from "node:vm";
import type { ToolContext } from "../contracts/tool.js";
import { splitLines } from "./listing.js";

/** How much of a matching line is shown. */
export const MAX_COLUMNS = 300;
/** Well under every system's limit on a command line. */
const BATCH_BYTES = 64 * 1024;
/** What each file's name adds to the command line, beside its own bytes, in the sandbox. */
const CARRYING_BYTES = 32;
const REGEX_TIMEOUT_MS = 1000;
const MAX_REGEX_FILE_BYTES = 64 * 1024 * 1024;
/** A file's name, a NUL, the line's number and its text. */
const RIPGREP_ROW = /([^\0]+)\0(?:(\d+):)?([^\n]*?)\r?\n/gy;

export interface Search {
  pattern: string;
  ignoreCase: boolean;
  limit: number;
}

export interface Match {
  file: string;
  line: number;
  text: string;
}

/** The first `limit` matches, in the order of the files. */
export async function searchFiles(files: readonly string[], search: Search, context: ToolContext): Promise<Match[]> {
  const ripgrep = await import("@vscode/ripgrep").catch(() => undefined);
  if (!ripgrep) return searchWithRegex(files, search, context);
  const matches: Match[] = [];
  for (const batch of batches(files)) {
    matches.push(...(await searchWithRipgrep(ripgrep.rgPath, batch, search, context)));
    if (matches.length >= search.limit) break;
  }
  return matches.slice(0, search.limit);
}

function* batches(files: readonly string[]): Generator<string[]> {
  let batch: string[] = [];
  let bytes = 0;
  for (const file of files) {
    batch.push(file === "-" ? "./-" : file);
    bytes += Buffer.byteLength(file) + CARRYING_BYTES;
    if (bytes < BATCH_BYTES) continue;
    yield batch;
    batch = [];
    bytes = 0;
  }
  if (batch.length > 0) yield batch;
}

async function searchWithRipgrep(
  program: string,
  files: readonly string[],
  { pattern, ignoreCase, limit }: Search,
  context: ToolContext,
): Promise<Match[]> {
  const flags = [
    ...["--no-config", "--threads=1", "--engine=auto", "--crlf", "--null", "--with-filename", "--line-number"],
    ...[`--max-count=${limit}`, `--max-columns=${4 * MAX_COLUMNS}`, "--max-columns-preview"],
    ignoreCase ? "--ignore-case" : "--case-sensitive",
    // One file that cannot be opened must not fail the search of a folder.
    files.length > 1 ? "--no-messages" : "--messages",
  ];
  // Past this size only the two ends of the output are kept. With one thread, the first end holds the first matches.
  const maxOutputBytes = 2 * limit * 32 * MAX_COLUMNS;
  const args = [...flags, `--regexp=${pattern}`, "--", ...files];
  const { code, stdout, stderr } = await context.exec(program, args, { maxOutputBytes });
  const matches: Match[] = [];
  const names = new Set(files);
  for (const [, before = "", line, text = ""] of stdout.matchAll(RIPGREP_ROW)) {
    // Remarks on binary files can come before the name, which may itself hold a newline.
    let file = before;
    while (!names.has(file) && file.includes("\n")) file = file.slice(file.indexOf("\n") + 1);
    if (line) matches.push({ file, line: Number(line), text });
    if (matches.length === limit) break;
  }
  const finished = code === 0 || code === 1 || (code === 2 && stderr === "");
  if (!finished) throw new Error(`The search failed: ${stderr.trim() || "ripgrep was stopped"}`);
  return matches;
}

const MATCHING_LINES = new Script("lines.flatMap((line, index) => (regex.test(line) ? [index] : []))");

export async function searchWithRegex(
  files: readonly string[],
  { pattern, ignoreCase, limit }: Search,
  { workdir, signal }: Pick<ToolContext, "workdir" | "signal">,
): Promise<Match[]> {
  const scope = createContext({ regex: new RegExp(pattern, ignoreCase ? "i" : "") });
  const matches: Match[] = [];
  for (const file of files) {
    const path = resolve(workdir, file);
    if ((await stat(path)).size > MAX_REGEX_FILE_BYTES)
      throw new Error(`${file} is too large to search without ripgrep.`);
    const bytes = await readFile(path, { signal });
    if (bytes.length === 0 || bytes.includes(0)) continue;
    const lines = splitLines(new TextDecoder().decode(bytes));
    scope.lines = lines;
    for (const index of matchingLines(scope, file)) {
      matches.push({ file, line: index + 1, text: lines[index] ?? "" });
      if (matches.length === limit) return matches;
    }
  }
  return matches;
}

/** Only a script's time-out can interrupt a regular expression. */
function matchingLines(scope: object, file: string): number[] {
  try {
    return MATCHING_LINES.runInContext(scope, { timeout: REGEX_TIMEOUT_MS });
  } catch (cause) {
    throw new Error(`The pattern took too long on ${file}. Make it simpler.`, { cause });
  }
}
