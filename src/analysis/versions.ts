// Both versions of each file that differs from the base commit. Git only says where to look: the bytes are read here,
// so that no attribute, filter or ignore file of the change's own decides what is seen.
import { lstatSync, readFileSync, readlinkSync, realpathSync } from "node:fs";
import { dirname, join, posix } from "node:path";
import { decodeText } from "../contracts/decode.js";
import { sha256 } from "../contracts/hash.js";
import { RULE_FILES } from "../source/index.js";
import { languageOf } from "../source/paths.js";
import { causeOf } from "../source/read.js";
import { NAME_NOT_UTF8 } from "../source/walk.js";
import { type CommittedFile, filesAt, gitList, readObjects } from "./base-commit.js";
import { isIgnored, rulesAtBase } from "./exclusions.js";

/** A larger file is not compared. */
export const MAX_COMPARED_BYTES = 16 * 1024 * 1024;
/** A file with a NUL is still text if at most this share of its characters are unprintable. */
const MAX_UNPRINTABLE_SHARE = 0.1;
const SUBMODULE_MODE = "160000";

/** A file as the base commit or the folder has it. */
export interface FileVersion {
  kind: CommittedFile["kind"];
  /** A link's text names its target. Absent for a submodule, and for a file that is binary, too large or unreadable. */
  text?: string;
  /** SHA-256 of a regular file's bytes, if they were read. */
  hash?: string;
  bytes: number;
  /** Why it could not be read. */
  problem?: string;
}

/** A new file has no `before`, and one that is gone has no `after`. */
export interface VersionPair {
  before?: FileVersion;
  after?: FileVersion;
}

export interface Versions {
  /** By path from the folder. Committed or not. */
  pairs: Map<string, VersionPair>;
  /** The base commit's text of each file that can leave others out. */
  ruleFiles: Map<string, string>;
}

/** What git says stands at a path now. `unchecked`: git was told not to look at it. */
type Listed = "present" | "gone" | "submodule" | "unchecked";

export async function readVersions(dir: string, base: string, signal?: AbortSignal): Promise<Versions> {
  const [committed, listed] = await Promise.all([filesAt(dir, base), listChanges(dir, base)]);
  const rulePaths = [...committed.keys()].filter(isRuleFile);
  const rules = await committedVersions(dir, committed, rulePaths);
  const ruleFiles = new Map([...rules].map(([path, { kind, text = "" }]) => [path, kind === "link" ? "" : text]));
  for (const path of await newlyIgnored(dir, listed, ruleFiles)) listed.set(path, "present");

  const earlier = await committedVersions(dir, committed, [...listed.keys()]);
  const pairs = new Map<string, VersionPair>();
  for (const [path, state] of listed) {
    signal?.throwIfAborted();
    const pair = { before: earlier.get(path), after: presentVersion(dir, path, state) };
    // A sparse checkout lacks files that nobody removed.
    const isSparse = state === "unchecked" && pair.after?.problem !== undefined;
    if (!isSparse && differs(pair)) pairs.set(path, pair);
  }
  return { pairs, ruleFiles };
}

/** Those in the folder, and those in the folders above it. */
function isRuleFile(path: string): boolean {
  return RULE_FILES.includes(posix.basename(path)) && /^(?!\.\.\/)|^(\.\.\/)+[^/]+$/.test(path);
}

function differs({ before, after }: VersionPair): boolean {
  if (!before || !after) return before !== after;
  return before.kind !== after.kind || before.hash === undefined || before.hash !== after.hash;
}

async function listChanges(dir: string, base: string): Promise<Map<string, Listed>> {
  const [index, raw, untracked] = await Promise.all([
    gitList(dir, ["ls-files", "-v", "-z"]),
    gitList(dir, ["diff", "--raw", "--no-renames", "--relative", "-z", base, "--"]),
    gitList(dir, ["ls-files", "--others", "--exclude-standard", "-z"]),
  ]);
  const listed = new Map<string, Listed>();
  // These tags mark `assume-unchanged` and `skip-worktree`.
  for (const row of index) if (/^[a-zS] /.test(row)) listed.set(row.slice(2), "unchecked");
  for (let at = 0; at + 1 < raw.length; at += 2) {
    const [, mode, , , status] = (raw[at] as string).split(" ");
    const present = mode === SUBMODULE_MODE ? "submodule" : "present";
    listed.set(raw[at + 1] as string, status === "D" ? "gone" : present);
  }
  // Git lists a repository inside this one as a folder.
  for (const path of untracked) listed.set(path.replace(/\/$/, ""), path.endsWith("/") ? "submodule" : "present");
  return listed;
}

/** Untracked files that git ignores only because the change has edited a `.gitignore`. */
async function newlyIgnored(
  dir: string,
  listed: ReadonlyMap<string, Listed>,
  ruleFiles: ReadonlyMap<string, string>,
): Promise<string[]> {
  const edited = [...listed.keys()].filter((path) => posix.basename(path) === ".gitignore");
  if (edited.length === 0) return [];
  const ignored = await gitList(dir, ["ls-files", "--others", "--ignored", "--exclude-standard", "--directory", "-z"]);
  const gitignore = rulesAtBase(dir, ruleFiles).gitignore();
  const ignoredAtBase = (path: string): boolean => isIgnored(gitignore, dir, path);
  const doubtful = ignored.filter((path) => !ignoredAtBase(path)).map((path) => `./${path}\0`);
  if (doubtful.length === 0) return [];
  // Four fields for each: the file with the pattern, from the top of the repository; its line; the pattern; the path.
  const causes = await gitList(dir, ["check-ignore", "--verbose", "--stdin", "-z"], doubtful.join(""));
  const found: string[] = [];
  for (let at = 0; at + 3 < causes.length; at += 4) {
    const source = `/${causes[at]}`;
    if (!edited.some((path) => join(dir, path).endsWith(source))) continue;
    const inside = await gitList(dir, ["ls-files", "--others", "-z", "--", `:(literal)${causes[at + 3]}`]);
    for (const path of inside) if (!ignoredAtBase(path)) found.push(path);
  }
  return found;
}

async function committedVersions(
  dir: string,
  committed: ReadonlyMap<string, CommittedFile>,
  paths: readonly string[],
): Promise<Map<string, FileVersion>> {
  const files = paths.flatMap((path) => {
    const file = committed.get(path);
    return file ? { path, ...file } : [];
  });
  const blobs = files.filter(({ kind, bytes }) => kind !== "submodule" && bytes <= MAX_COMPARED_BYTES);
  const contents = await readObjects(
    dir,
    blobs.map(({ id }) => id),
  );
  const versions = new Map<string, FileVersion>(files.map(({ path, kind, bytes }) => [path, { kind, bytes }]));
  for (const [index, { path, kind }] of blobs.entries()) {
    const content = contents[index];
    if (content) versions.set(path, versionOf(path, kind, content));
  }
  return versions;
}

function presentVersion(dir: string, path: string, state: Listed): FileVersion | undefined {
  if (state === "gone") return undefined;
  if (state === "submodule") return { kind: "submodule", bytes: 0 };
  const file = join(dir, path);
  try {
    if (realpathSync(dirname(file)) !== join(realpathSync(dir), dirname(path)))
      throw new Error("it lies behind a link");
    const stats = lstatSync(file);
    if (stats.isSymbolicLink()) return versionOf(path, "link", readlinkSync(file, "buffer"));
    if (!stats.isFile()) throw new Error("it is not a regular file");
    const kind = stats.mode & 0o100 ? "executable" : "file";
    return stats.size > MAX_COMPARED_BYTES ? { kind, bytes: stats.size } : versionOf(path, kind, readFileSync(file));
  } catch (error) {
    const problem = path.includes("\ufffd") ? NAME_NOT_UTF8 : `unreadable: ${causeOf(error)}`;
    return { kind: "file", bytes: 0, problem };
  }
}

function versionOf(path: string, kind: FileVersion["kind"], content: Buffer): FileVersion {
  const known = { kind, hash: sha256(content), bytes: content.length };
  if (kind === "link") return { ...known, text: `(a symbolic link to ${content.toString()})\n` };
  const text = decodeText(content);
  return isBinary(path, text) ? known : { ...known, text };
}

/** Source code runs with a NUL in a comment, so that alone does not make a file binary. */
function isBinary(path: string, text: string): boolean {
  if (!text.includes("\0") || languageOf(path)) return false;
  const printable = text.replace(/[^\P{Cc}\t\n\r]|\ufffd/gu, "");
  return text.length - printable.length > text.length * MAX_UNPRINTABLE_SHARE;
}
