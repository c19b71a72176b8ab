import { readFileSync, writeFileSync } from "node:fs";
import { mkdir, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { ignore } from "../contracts/async.js";
import { sha256 } from "../contracts/hash.js";
import { workerPath } from "../contracts/package.js";
import type { Parsed } from "./syntax/parse.js";

const FOLDER = /^parses-[0-9a-f]{16}$/;

/** Source code takes a few kilobytes an entry. */
const MAX_ENTRIES = 100_000;

/** Makes the folder for this build's parses and removes those of other builds, whose lowering may differ. */
export async function openCache(cacheDir: string): Promise<string> {
  const own = `parses-${sha256(await readFile(workerPath("source"))).slice(0, 16)}`;
  await mkdir(join(cacheDir, own), { recursive: true, mode: 0o700 });
  for (const name of await readdir(cacheDir))
    if (FOLDER.test(name) && name !== own) await rm(join(cacheDir, name), { recursive: true, force: true });
  return join(cacheDir, own);
}

/** Past its limit, the cache keeps only the parses of the contents in use. Never throws. */
export async function trimCache(
  folder: string,
  hashesInUse: ReadonlySet<string | undefined>,
  limit: number = MAX_ENTRIES,
): Promise<void> {
  const names = await readdir(folder).catch(() => []);
  if (names.length <= limit) return;
  for (const name of names) if (!hashesInUse.has(name.split(".")[0])) await rm(join(folder, name)).catch(ignore);
}

/** An entry is five lines, each with its line end, so one that was cut short is a miss. */
export function readParsed(folder: string, key: string): Parsed | undefined {
  try {
    const [flaw = "", outline = "", links = "", code = "", summary = "", end] = readFileSync(
      join(folder, key),
      "utf8",
    ).split("\n");
    return end === "" ? { flaw, outline, links, code, summary } : undefined;
  } catch {
    return undefined;
  }
}

export function writeParsed(folder: string, key: string, { flaw, outline, links, code, summary }: Parsed): void {
  try {
    writeFileSync(join(folder, key), `${flaw}\n${outline}\n${links}\n${code}\n${summary}\n`);
  } catch {
    // A full or read-only cache costs only the next run's time.
  }
}

/**
 * What `compute` gave for this folder last time, if it was given the same `inputs` then. A folder has one such entry,
 * so edits do not grow the cache.
 */
export async function remembered<T>(
  folder: string,
  dir: string,
  inputs: unknown,
  compute: () => Promise<T>,
): Promise<T> {
  const file = join(folder, `${sha256(dir)}.linked`);
  const key = sha256(JSON.stringify(inputs));
  const stored = await readFile(file, "utf8").then(JSON.parse).catch(ignore);
  if (stored?.key === key) return stored.result;
  const result = await compute();
  await writeFile(file, JSON.stringify({ key, result })).catch(ignore);
  return result;
}
