import { readFileSync, type Stats, statSync, writeFileSync } from "node:fs";
import { mkdir, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { ignore } from "../contracts/async.js";
import { sha256 } from "../contracts/hash.js";
import { workerPath } from "../contracts/package.js";
import type { Parsed } from "./syntax/parse.js";

const FOLDER = /^parses-[0-9a-f]{16}$/;

export const CACHE_LOST = "The cache of parses was emptied during the survey.";

const MAX_CACHE_BYTES = 512 * 1024 * 1024;
/** The least that a file takes on a disk. */
const BLOCK_BYTES = 4096;

/** Makes the folder for this build's parses and removes those of other builds, whose lowering may differ. */
export async function openCache(cacheDir: string): Promise<string> {
  const own = `parses-${sha256(await readFile(workerPath("source"))).slice(0, 16)}`;
  await mkdir(join(cacheDir, own), { recursive: true, mode: 0o700 });
  for (const name of await readdir(cacheDir))
    if (FOLDER.test(name) && name !== own) await rm(join(cacheDir, name), { recursive: true, force: true });
  return join(cacheDir, own);
}

/** Removes entries until the folder is within `limitBytes`: first those of contents that are not in use, oldest first. Never throws. */
export async function trimCache(
  folder: string,
  hashesInUse: ReadonlySet<string | undefined>,
  limitBytes: number = MAX_CACHE_BYTES,
): Promise<void> {
  const entries = (await readdir(folder).catch(() => [])).flatMap((name) => {
    const stats = statsOf(join(folder, name));
    const isInUse = hashesInUse.has(name.split(".")[0]);
    return stats ? { name, isInUse, writtenMs: stats.mtimeMs, bytes: Math.max(stats.size, BLOCK_BYTES) } : [];
  });
  let total = entries.reduce((sum, { bytes }) => sum + bytes, 0);
  entries.sort((a, b) => Number(a.isInUse) - Number(b.isInUse) || a.writtenMs - b.writtenMs);
  for (const { name, bytes } of entries) {
    if (total <= limitBytes) return;
    await rm(join(folder, name)).catch(ignore);
    total -= bytes;
  }
}

/** Another run may remove an entry at any time. */
function statsOf(file: string): Stats | undefined {
  try {
    return statSync(file);
  } catch {
    return undefined;
  }
}

/** An entry is five lines, each with its line end, so one that was cut short is a miss. */
export function readParsed(file: string): Parsed | undefined {
  try {
    const [flaw = "", outline = "", links = "", code = "", summary = "", end] = readFileSync(file, "utf8").split("\n");
    return end === "" ? { flaw, outline, links, code, summary } : undefined;
  } catch {
    return undefined;
  }
}

/** An entry that this run has already seen. Throws `CACHE_LOST` if something has removed it since. */
export function rereadParsed(file: string): Parsed {
  const parsed = readParsed(file);
  if (!parsed) throw new Error(CACHE_LOST);
  return parsed;
}

/** Says whether it was written. A full or read-only cache costs only time and memory. */
export function writeParsed(file: string, { flaw, outline, links, code, summary }: Parsed): boolean {
  try {
    writeFileSync(file, `${flaw}\n${outline}\n${links}\n${code}\n${summary}\n`);
    return true;
  } catch {
    return false;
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
