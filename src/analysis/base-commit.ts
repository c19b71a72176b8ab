// Reads files as a review's base commit has them. A change cannot edit those, so every rule is taken from there.
import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { MAX_TEXT_FILE_BYTES, readTextFile } from "../config/text-file.js";
import { messageOf, TroupeError } from "../contracts/errors.js";
import { isInside } from "../contracts/paths.js";
import { oneLine } from "../contracts/text.js";
import { git } from "../process/git.js";

/** One file of a commit. */
export interface CommittedFile {
  kind: "file" | "executable" | "link" | "submodule";
  /** The name of its git object. */
  id: string;
  bytes: number;
}

const KINDS: Record<string, CommittedFile["kind"]> = {
  "100755": "executable",
  "120000": "link",
  "160000": "submodule",
};

/** The commit at which the checkout's history left `revision`. */
export async function forkPointOf(dir: string, revision: string): Promise<string> {
  const found = await git(dir, ["merge-base", "--end-of-options", revision, "HEAD"]).catch((cause: unknown) => {
    throw new TroupeError("config", `A review needs git: ${messageOf(cause)}`, { cause });
  });
  if (found.code === 0) return found.stdout.trim();
  const cause = oneLine(found.stderr.replace(/^fatal: /, ""), 200) || "they have no commit in common";
  const cure = "Name a branch, tag or commit, and in a shallow clone fetch its history first.";
  throw new TroupeError("config", `Cannot compare ${dir} with "${oneLine(revision)}": ${cause}. ${cure}`);
}

/**
 * The text of a file that tells Troupe what to do, by its path from `dir`, or nothing if there is no such file.
 * With a `base`, as in a review, it is the commit's text. Without one it is the folder's.
 */
export async function readProjectFile(
  { dir, base }: { dir: string; base?: string },
  path: string,
): Promise<string | undefined> {
  if (base === undefined) return readTextFile(join(dir, path));
  const [content] = await readObjects(dir, [`${base}:./${path}`]);
  if (content && content.length > MAX_TEXT_FILE_BYTES)
    throw new TroupeError("config", `Cannot read ${path} in the base commit: it is larger than 1 MiB.`);
  return content && new TextDecoder().decode(content);
}

/** Tells whether the change adds, edits or removes the file or folder at an absolute path, or what it links to. */
export async function touchedSince(dir: string, base: string): Promise<(path: string) => boolean> {
  const top = (await gitBytes(dir, ["rev-parse", "--show-toplevel"])).toString().replace(/\n$/, "");
  const lists = await Promise.all([
    gitList(top, ["diff", "--name-only", "--no-renames", "-z", base, "--"]),
    gitList(top, ["ls-files", "--others", "--exclude-standard", "-z"]),
  ]);
  const changed = lists.flat().map((name) => join(top, name));
  // A link or a submodule above the path is listed in place of what it holds.
  const overlaps = (path: string): boolean => changed.some((file) => isInside(path, file) || isInside(file, path));
  return (path) => overlaps(path) || (existsSync(path) && overlaps(realpathSync(path)));
}

/** Every file of the repository at a commit, by its path from `dir`. Those outside `dir` begin with `../`. */
export async function filesAt(dir: string, commit: string): Promise<Map<string, CommittedFile>> {
  const top = (await gitBytes(dir, ["rev-parse", "--show-cdup"])).toString().trim() || ".";
  const files = new Map<string, CommittedFile>();
  for (const row of await gitList(dir, ["ls-tree", "-r", "-l", "-z", commit, "--", top])) {
    const tab = row.indexOf("\t");
    const [mode = "", , id = "", size] = row.slice(0, tab).split(/ +/);
    files.set(row.slice(tab + 1), { kind: KINDS[mode] ?? "file", id, bytes: Number(size) || 0 });
  }
  return files;
}

/** The bytes of files, by their ids or as `COMMIT:PATH`, in one call of git. Links inside the commit are followed. */
export async function readObjects(dir: string, names: readonly string[]): Promise<(Buffer | undefined)[]> {
  if (names.length === 0) return [];
  const output = await gitBytes(dir, ["cat-file", "--batch", "--follow-symlinks"], `${names.join("\n")}\n`);
  let at = 0;
  return names.map(() => {
    const start = output.indexOf("\n", at) + 1;
    const [, type, size] = /(\w+) (\d+)\n$/.exec(output.toString("utf8", at, start)) ?? [];
    at = size === undefined ? start : start + Number(size) + 1;
    return type === "blob" ? output.subarray(start, at - 1) : undefined;
  });
}

/** The fields of a command that is given `-z`. */
export async function gitList(dir: string, args: [string, ...string[]], input?: string): Promise<string[]> {
  return (await gitBytes(dir, args, input)).toString().split("\0").slice(0, -1);
}

/** All that a command prints. `diff` and `check-ignore` answer with the exit code 1, so only a higher one throws. */
export async function gitBytes(dir: string, args: [string, ...string[]], input?: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  const onOutput = (chunk: Buffer, stream: string): void => {
    if (stream === "stdout") chunks.push(chunk);
  };
  const { code, stderr } = await git(dir, args, { input, onOutput, maxOutputBytes: 4096 });
  if (code === 0 || (code === 1 && !/^(error|fatal):/m.test(stderr))) return Buffer.concat(chunks);
  throw new TroupeError("config", `git ${args[0]} failed in ${dir}: ${oneLine(stderr, 200)}`);
}
