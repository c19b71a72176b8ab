import { join } from "node:path";
import { messageOf } from "../contracts/errors.js";
import { readParsed, writeParsed } from "./cache.js";
import { textSecretsIn } from "./flow/text-secrets.js";
import { FRAMEWORKS } from "./frameworks/index.js";
import { grammarOf } from "./packs/index.js";
import { isTest } from "./paths.js";
import { type FileContent, readContent } from "./read.js";
import { type Signs, signsOf } from "./roles/signs.js";
import { templateNamesIn } from "./roles/templates.js";
import { type Parsed, parse } from "./syntax/parse.js";
import type { TextSecret } from "./types.js";

export interface Batch {
  dir: string;
  paths: string[];
  cache?: string;
}

/** A file's code and summary. They are large, so where the cache holds them, only the name of its file is passed on. */
export interface ProgramText extends Partial<Pick<Parsed, "code" | "summary">> {
  cacheFile?: string;
}

export interface Inspected extends Omit<FileContent, "text">, Partial<Pick<Parsed, "outline" | "links">>, ProgramText {
  path: string;
  cached?: boolean;
  /** There for every file that was read as text. */
  signs?: Signs;
  templateNames?: string[];
  secrets?: TextSecret[];
  /** Of a file that is named as a test: what counts only if the application imports it. */
  ifImported?: ProgramText;
}

/** Reads and parses files, on a worker. */
export async function inspect({ dir, paths, cache }: Batch): Promise<Inspected[]> {
  const results: Inspected[] = [];
  for (const path of paths) results.push(await inspectFile(dir, path, cache));
  return results;
}

async function inspectFile(dir: string, path: string, cache?: string): Promise<Inspected> {
  const { text, ...read } = readContent(dir, path);
  if (text === undefined) return { path, ...read };
  const signs = signsOf(path, text);
  const secrets = await textSecretsIn(path, text);
  const templateNames = signs.minified ? [] : templateNamesIn(text);
  const content = { ...read, signs, templateNames, ...(secrets.length > 0 && { secrets }) };
  const grammar = grammarOf(path);
  // Minified code is slow to parse, and is worth it only where it may declare routes.
  if (!grammar || (signs.minified && !importsFramework(text))) return { path, ...content };
  const withState = (flaw: string): Inspected => ({
    path,
    ...content,
    state: flaw ? "partial" : "parsed",
    reason: flaw || undefined,
  });
  const outlineOnly = isTest(path) && grammar.pack.separateTests?.test(path) === true;
  const key = `${content.hash}.${grammar.name}${outlineOnly ? ".outline" : ""}`;
  const cacheFile = cache && join(cache, key);
  const cached = cacheFile ? readParsed(cacheFile) : undefined;
  try {
    const parsed = cached ?? (await parse(text, grammar, outlineOnly));
    const isStored = cacheFile && (cached || writeParsed(cacheFile, parsed));
    const { flaw, outline, links, code, summary } = parsed;
    const own: ProgramText = isStored ? { cacheFile } : { code, summary };
    const program = isTest(path) ? { ifImported: own } : own;
    return { ...withState(flaw), outline, links, ...(!outlineOnly && program), cached: Boolean(cached) };
  } catch (error) {
    return withState(`not parsed: ${messageOf(error)}`);
  }
}

function importsFramework(text: string): boolean {
  const names = new Set(Array.from(text.matchAll(/(?:require\(|from ?)["'`]([^"'`]{1,100})/g), ([, name]) => name));
  return FRAMEWORKS.some(({ packages }) => packages.some((name) => names.has(name)));
}
