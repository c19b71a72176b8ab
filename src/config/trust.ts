import { existsSync, readFileSync, statSync } from "node:fs";
import { mkdir, readFile, readlink, realpath, rm, stat } from "node:fs/promises";
import { dirname, join, relative, resolve, sep } from "node:path";
import { z } from "zod";
import { ignore } from "../contracts/async.js";
import { readJson } from "../contracts/data.js";
import { sha256 } from "../contracts/hash.js";
import { replaceFile } from "../store/atomic-file.js";
import { troupeHome } from "./home.js";

/** The files in a repository that can change what Troupe does. */
const TROUPE_FILES = ["troupe.yaml", ".troupe/**", ".agents/skills/**", ".claude/skills/**"];
/** A link here is followed: people keep a skill in one place and link it into each agent's folder. */
const SKILL_FOLDER = /^\.(agents|claude)\/skills\/[^/]+$/;
/** A link here counts by where it points, so that an upgrade of the system's Python does not end the trust. */
const INTERPRETER = /\/\.venv\/bin\/python[\d.]*$/;

/** File times are coarse, so a file that changed more recently than this could change again and keep its time. */
const SETTLED_MS = 2000;

/** The hashes that this process has worked out, with the state that each file had. */
const known = new Map<string, { state: string; hash: string }>();
/** The last change to a record. Each waits for the one before, so that none is lost. */
let recording: Promise<unknown> = Promise.resolve();

const recordSchema = z.object({ version: z.literal(1), files: z.record(z.string(), z.string()) });

/** A short, stable name for a real path. */
export function projectId(dir: string): string {
  return sha256(dir).slice(0, 16);
}

export function trustRecordFile(dir: string): string {
  return join(troupeHome(), "trust", `${projectId(dir)}.json`);
}

/** A skill's environment has thousands of small files, which this checks several times faster than promises do. */
function hashOfFile(file: string): string {
  // Unlike the time of modification, that of the last change cannot be set back.
  const { dev, ino, size, ctimeMs } = statSync(file);
  const state = `${dev} ${ino} ${size} ${ctimeMs}`;
  const earlier = known.get(file);
  if (earlier?.state === state) return earlier.hash;
  const isSettled = Date.now() - ctimeMs > SETTLED_MS;
  const hash = sha256(readFileSync(file));
  if (isSettled) known.set(file, { state, hash });
  return hash;
}

async function hashes(dir: string, patterns: readonly string[]): Promise<Record<string, string>> {
  const { default: glob } = await import("fast-glob");
  const entries = await glob([...patterns], {
    cwd: dir,
    dot: true,
    onlyFiles: false,
    followSymbolicLinks: false,
    objectMode: true,
    ignore: ["**/__pycache__/**"],
    suppressErrors: true,
  });
  const found: Record<string, string> = {};
  for (const { path, dirent } of entries.sort((a, b) => (a.path < b.path ? -1 : 1))) {
    const file = join(dir, path);
    const isLink = dirent.isSymbolicLink();
    if (isLink && SKILL_FOLDER.test(path) && existsSync(join(file, "SKILL.md")))
      Object.assign(found, await hashes(dir, [`${glob.escapePath(path)}/**`]));
    else if (dirent.isFile() || (isLink && !INTERPRETER.test(path) && (await stat(file).catch(ignore))?.isFile()))
      found[path] = hashOfFile(file);
    else if (isLink) found[path] = sha256(await readlink(file));
  }
  return found;
}

async function recorded(dir: string): Promise<Record<string, string>> {
  const text = await readFile(trustRecordFile(dir), "utf8").catch(() => "");
  return readJson(recordSchema, text)?.files ?? {};
}

function nameIn(dir: string, path: string): string {
  return relative(dir, resolve(dir, path)).split(sep).join("/");
}

function isUnder(name: string, path: string): boolean {
  return path === name || path.startsWith(`${name}/`);
}

async function hashesUnder(dir: string, name: string): Promise<Record<string, string>> {
  const { default: glob } = await import("fast-glob");
  const isFolder = (await stat(join(dir, name)).catch(() => undefined))?.isDirectory();
  return hashes(dir, [`${glob.escapePath(name)}${isFolder ? "/**" : ""}`]);
}

/** Replaces what is recorded under `name`, or without one, everything. */
function record(dir: string, name: string | undefined, added: Record<string, string>): Promise<void> {
  const written = recording.then(async () => {
    const kept = name === undefined ? [] : Object.entries(await recorded(dir)).filter(([path]) => !isUnder(name, path));
    const files = { ...Object.fromEntries(kept), ...added };
    await mkdir(dirname(trustRecordFile(dir)), { recursive: true, mode: 0o700 });
    await replaceFile(trustRecordFile(dir), JSON.stringify({ version: 1, dir, files }, null, 2));
  });
  recording = written.catch(ignore);
  return written;
}

/** Records the hashes of a repository's Troupe files, or of just one file or folder in it. Gives their paths. */
export async function trust(folder: string, only?: string): Promise<string[]> {
  const dir = await realpath(folder);
  const name = only === undefined ? undefined : nameIn(folder, only);
  const added = name === undefined ? await hashes(dir, TROUPE_FILES) : await hashesUnder(dir, name);
  await record(dir, name, added);
  return Object.keys(added);
}

export async function revokeTrust(folder: string): Promise<void> {
  await rm(trustRecordFile(await realpath(folder)), { force: true });
}

export interface Changes {
  /** Those that were changed, added or removed, relative to the repository and with "/". */
  files: string[];
  /** Trusts them as they were when they were compared. */
  accept(): Promise<void>;
}

/** How a file or folder in a repository differs from when it was trusted. Nothing if it never was. */
export async function changesSinceTrust(folder: string, path: string): Promise<Changes | undefined> {
  const dir = await realpath(folder);
  const name = nameIn(folder, path);
  const then = Object.fromEntries(Object.entries(await recorded(dir)).filter(([file]) => isUnder(name, file)));
  if (Object.keys(then).length === 0) return undefined;
  const now = await hashesUnder(dir, name);
  const files = Object.keys({ ...then, ...now }).filter((file) => now[file] !== then[file]);
  return { files, accept: () => record(dir, name, now) };
}

/** Whether a file, or all of a folder, in a repository is as it was when it was trusted. */
export async function isTrusted(folder: string, path: string): Promise<boolean> {
  return (await changesSinceTrust(folder, path))?.files.length === 0;
}
