import { readFile, stat } from "node:fs/promises";
import { resolve } from "node:path";
import { z } from "zod";
import { groupBy } from "../contracts/data.js";
import { decodeText } from "../contracts/decode.js";
import { shortened } from "../contracts/text.js";
import { type Tool, type ToolContext, tool } from "../contracts/tool.js";
import { findFiles, noIgnoreSchema, patternSchema } from "./glob.js";
import { listing, splitLines } from "./listing.js";
import { MAX_COLUMNS, type Match, type Search, searchFiles } from "./search.js";
import { READS_WORKSPACE } from "./security.js";
import { explained, isHiddenKey, locate, pathSchema, shownPath } from "./workspace.js";

const MAX_CONTEXT_LINES = 50;
/** The matches in a larger file are shown without context. */
const MAX_CONTEXT_FILE_BYTES = 16 * 1024 * 1024;

export const grepTool: Tool = tool(
  "grep",
  "Search files line by line for a regular expression. It gives path:line:text, and skips binary files.",
  z.object({
    pattern: z.string().min(1).max(4096),
    path: pathSchema.default(".").describe("A file or a folder."),
    glob: patternSchema.optional().describe("Only files that match, such as *.py or api/**/*.ts."),
    max_matches: z.number().int().positive().max(10_000).default(200),
    context: z.number().int().min(0).max(MAX_CONTEXT_LINES).default(0).describe("Lines to show round each match."),
    ignore_case: z.boolean().default(false),
    no_ignore: noIgnoreSchema,
  }),
  async (args, context) => {
    const { pattern, path, glob, max_matches: wanted, ignore_case: ignoreCase, no_ignore: noIgnore } = args;
    const files = await filesUnder(context, path, glob ?? "*", noIgnore);
    const matches = await searchWithoutKeys(files, { pattern, ignoreCase, limit: wanted + 1 }, context);
    const shown = matches.slice(0, wanted);
    const lines = args.context > 0 ? await withContext(shown, args.context, context) : shown.map(matchRow);
    const advice = "Narrow the pattern, path or glob.";
    return listing(lines, context.maxResultBytes, advice, matches.length > wanted) || "[No match.]";
  },
  READS_WORKSPACE,
);

function matchRow({ file, line, text }: Match): string {
  return `${file}:${line}:${shortened(text, MAX_COLUMNS)}`;
}

/** As grep prints it: `path-line-text` round each match, and `--` between runs of lines. */
async function withContext(matches: readonly Match[], around: number, context: ToolContext): Promise<string[]> {
  const rows: string[] = [];
  for (const [file, inFile] of groupBy(matches, (match) => match.file)) {
    const lines = await linesOf(resolve(context.workdir, file), context.signal);
    const matching = new Map(inFile.map((match) => [match.line, match]));
    let printed = 0;
    for (const { line } of inFile) {
      const first = Math.max(printed + 1, line - around);
      if (rows.length > 0 && (printed === 0 || first > printed + 1)) rows.push("--");
      printed = Math.max(line, Math.min(lines.length, line + around));
      for (let number = first; number <= printed; number++) {
        const match = matching.get(number);
        const text = lines[number - 1];
        if (match) rows.push(matchRow(match));
        else if (text !== undefined) rows.push(`${file}-${number}-${shortened(text, MAX_COLUMNS)}`);
      }
    }
  }
  return rows;
}

async function linesOf(path: string, signal: AbortSignal): Promise<string[]> {
  if ((await stat(path)).size > MAX_CONTEXT_FILE_BYTES) return [];
  return splitLines(decodeText(await readFile(path, { signal })));
}

/** Searches again without any private key that matched, so that not even the count tells of it. */
async function searchWithoutKeys(files: readonly string[], search: Search, context: ToolContext): Promise<Match[]> {
  const matches = await searchFiles(files, search, context);
  const rest = new Set(files);
  for (const file of new Set(matches.map((match) => match.file))) {
    if (await isHiddenKey(context, file)) rest.delete(file);
  }
  return rest.size < files.length ? searchWithoutKeys([...rest], search, context) : matches;
}

async function filesUnder(context: ToolContext, path: string, glob: string, noIgnore: boolean): Promise<string[]> {
  const start = await locate(context, path);
  const found = await explained(path, stat(start));
  if (found.isFile()) return [shownPath(context, start)];
  if (!found.isDirectory()) throw new Error(`${path} is not a plain file.`);
  const matching = (pattern: string): Promise<string[]> => {
    // Models spell a glob from the working directory as often as from `path`.
    const cwd = pattern.startsWith(`${shownPath(context, start)}/`) ? context.workdir : start;
    return findFiles(context, pattern.includes("/") ? pattern : `**/${pattern}`, cwd, noIgnore);
  };
  if (!glob.startsWith("!")) return matching(glob);
  const excluded = new Set(await matching(glob.slice(1)));
  return (await matching("*")).filter((file) => !excluded.has(file));
}
