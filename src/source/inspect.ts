import { messageOf } from "../contracts/errors.js";
import { readParsed, writeParsed } from "./cache.js";
import { grammarOf } from "./packs/index.js";
import { isTest } from "./paths.js";
import { type Content, readContent } from "./read.js";
import { type Parsed, parse } from "./syntax/parse.js";

export interface Batch {
  dir: string;
  paths: string[];
  cache?: string;
}

export interface Inspected extends Omit<Content, "text">, Partial<Omit<Parsed, "flaw">> {
  path: string;
  cached?: boolean;
}

/** Reads and parses files, on a worker. */
export async function inspect({ dir, paths, cache }: Batch): Promise<Inspected[]> {
  const results: Inspected[] = [];
  for (const path of paths) results.push(await inspectFile(dir, path, cache));
  return results;
}

async function inspectFile(dir: string, path: string, cache?: string): Promise<Inspected> {
  const { text, ...content } = readContent(dir, path);
  const grammar = grammarOf(path);
  if (text === undefined || !grammar) return { path, ...content };
  const withState = (flaw: string): Inspected =>
    content.state === "skipped"
      ? { path, ...content }
      : { path, ...content, state: flaw ? "partial" : "parsed", reason: flaw || undefined };
  const key = `${content.hash}.${grammar.name}`;
  const cached = cache ? readParsed(cache, key) : undefined;
  try {
    const parsed = cached ?? (await parse(text, grammar));
    if (cache && !cached) writeParsed(cache, key, parsed);
    const { flaw, outline, links, code } = parsed;
    return { ...withState(flaw), outline, links, code: isTest(path) ? undefined : code, cached: Boolean(cached) };
  } catch (error) {
    return withState(`not parsed: ${messageOf(error)}`);
  }
}
