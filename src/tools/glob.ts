import type { Dirent } from "node:fs";
import { readdir as listFolder } from "node:fs/promises";
import { join, relative, resolve } from "node:path";
import glob from "fast-glob";
import { z } from "zod";
import { IgnoreFiles, readRuleFile } from "../config/ignore-files.js";
import { isInside } from "../contracts/paths.js";
import { type Tool, type ToolContext, tool } from "../contracts/tool.js";
import { listing } from "./listing.js";
import { READS_WORKSPACE } from "./security.js";
import { locate, pathSchema, shownPath, unhidden } from "./workspace.js";

const MAX_ALTERNATIVES = 256;

/** About how many patterns its braces expand to. That is done before any matching, so a large number would hang. */
function alternatives(pattern: string): number {
  if (/\{\w+\.\.\w/.test(pattern)) return Number.POSITIVE_INFINITY;
  return pattern.split("{").reduce((product, group) => product * group.split(",").length, 1);
}

export const patternSchema = pathSchema
  .min(1)
  .refine(
    (pattern) => alternatives(pattern) <= MAX_ALTERNATIVES,
    `Braces may give ${MAX_ALTERNATIVES} alternatives at most, and no range`,
  );

export const noIgnoreSchema = z.boolean().default(false).describe("Also look at what .gitignore names.");

export const globTool: Tool = tool(
  "glob",
  "Find files by a pattern such as src/**/*.{ts,tsx}.",
  z.object({ pattern: patternSchema, no_ignore: noIgnoreSchema }),
  async ({ pattern, no_ignore: noIgnore }, context) => {
    const files = await findFiles(context, pattern, context.workdir, noIgnore);
    return listing(files, context.maxResultBytes, "Narrow the pattern.") || "[No file matches.]";
  },
  READS_WORKSPACE,
);

/** The sorted names of the plain files that match under `cwd`, a real path, and that the agent may see. */
export async function findFiles(
  context: ToolContext,
  pattern: string,
  cwd: string,
  noIgnore: boolean,
): Promise<string[]> {
  const gitignore = new IgnoreFiles({
    top: context.workdir,
    patternsIn: (folder) => (noIgnore ? "" : readRuleFile(join(folder, ".gitignore"))),
    // An ignored folder is only reached by naming it.
    isNamed: () => true,
  });
  const readdir = (folder: string, _options: unknown, done: (error: Error | null, entries: Dirent[]) => void): void => {
    const listed = context.signal.aborted ? Promise.resolve([]) : entriesOf(resolve(folder), gitignore);
    listed.then(
      (entries) => done(null, entries),
      (error: Error) => done(error, []),
    );
  };
  const fs = { readdir } as glob.Options["fs"];
  const options = { cwd, fs, dot: true, absolute: true, followSymbolicLinks: false, suppressErrors: true };
  const found = new Set<string>();
  for (const { base, patterns } of glob.generateTasks(pattern, options)) {
    // The walk follows no link, but the fixed start of a pattern can lead anywhere.
    const start = resolve(cwd, base.replace(/\\(.)/g, "$1"));
    const real = await locate(context, shownPath(context, start));
    for (const file of await glob(patterns, options)) {
      if (isInside(start, file)) found.add(join(real, relative(start, file)));
    }
  }
  context.signal.throwIfAborted();
  return (await unhidden(context, [...found])).map((file) => shownPath(context, file)).sort();
}

async function entriesOf(folder: string, gitignore: IgnoreFiles): Promise<Dirent[]> {
  const entries = await listFolder(folder, { withFileTypes: true });
  return entries.filter(
    (entry) => entry.name !== ".git" && !gitignore.ignores(folder, entry.name, entry.isDirectory()),
  );
}
