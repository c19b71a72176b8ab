// The only code that changes a user's files or branches.
import { constants, linkSync, lstatSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { access, chmod, cp, lstat, mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { ignore } from "../contracts/async.js";
import { messageOf, TroupeError } from "../contracts/errors.js";
import { realPath } from "../contracts/paths.js";
import { oneLine, shellWord } from "../contracts/text.js";
import { replaceFile } from "../store/atomic-file.js";
import { holdsContent } from "./blob-id.js";
import { gitBytes, NO_USER_CONFIG } from "./git-command.js";
import { LAST_WILL, makeScratchFolder } from "./scratch.js";
import type { PatchedFile, RunEdits } from "./types.js";

const EXECUTABLE = 0o111;

/** Copies of the files that a patch changes, outside any repository, on which it can be tried. */
export class PatchedCopies {
  constructor(readonly dir: string) {}

  /** Copies the files as they were before the patch. Those in `applied` have it already, and it is taken off them. */
  async restore(top: string, { patch, files }: RunEdits, applied: readonly PatchedFile[]): Promise<void> {
    await mkdir(this.dir);
    for (const file of files) {
      const isThere = (applied.includes(file) ? file.after : file.before) !== null;
      if (isThere) await cp(join(top, file.path), join(this.dir, file.path), { verbatimSymlinks: true });
    }
    const only = applied.map(({ path }) => `--include=${path.replace(/[\\*?[]/g, "\\$&")}`);
    if (only.length > 0) await this.apply(patch, "--reverse", ...only);
  }

  async apply(diff: string, ...flags: string[]): Promise<void> {
    // With no repository, no attribute or setting can convert a line ending.
    const env = { ...NO_USER_CONFIG, GIT_DIR: join(this.dir, "..", "no-repository") };
    await gitBytes({ cwd: this.dir, env }, ["apply", "--whitespace=nowarn", ...flags], diff);
  }
}

/** Those of the files that hold the patch already. Throws, naming them, if any is neither as it was nor as it will be. */
export async function alreadyApplied(top: string, files: readonly PatchedFile[]): Promise<PatchedFile[]> {
  const applied: PatchedFile[] = [];
  const changed: string[] = [];
  for (const file of files) {
    const path = join(top, file.path);
    const behindLink = (await realPath(dirname(path))) !== dirname(path);
    if (!behindLink && (await holdsContent(path, file.before))) continue;
    if (!behindLink && (await holdsContent(path, file.after))) applied.push(file);
    else changed.push(oneLine(file.path));
  }
  if (changed.length === 0) return applied;
  const cure = "Put them back, or run the plan again: what is unchanged is reused.";
  const message = `Nothing was applied, because these files have changed since the run: ${changed.join(", ")}. ${cure}`;
  throw new TroupeError("config", message);
}

/** Puts the merged patch in the working tree, whole or not at all. Gives the files that did not hold it yet. */
export async function applyToWorkingTree(top: string, edits: RunEdits): Promise<string[]> {
  const applied = await alreadyApplied(top, edits.files);
  // It lies in the repository so that each file can be put in place by a rename, which a full disk cannot cut short.
  const folder = await makeScratchFolder(top, ".troupe-apply");
  try {
    const due = edits.files.filter((file) => !applied.includes(file));
    if (due.length === 0) return [];
    await writeFile(join(folder.path, ".gitignore"), "*\n");
    const copies = new PatchedCopies(join(folder.path, "new"));
    await copies.restore(top, edits, applied);
    await copies.apply(edits.patch);
    const moves = due.map(({ path, after }, index) => ({
      target: join(top, path),
      source: after === null ? undefined : join(copies.dir, path),
      backup: join(folder.path, `old-${index}`),
    }));
    for (const move of moves) await prepare(move);
    // The user may have saved a file while the copies were being patched.
    await alreadyApplied(top, due);
    await replaceFile(join(folder.path, LAST_WILL), moves.map(shellLineOf).join("\n"));
    moveAll(moves);
    return due.map(({ path }) => path);
  } catch (cause) {
    if (cause instanceof TroupeError && cause.kind === "config") throw cause;
    throw new TroupeError("storage", `Nothing was applied: ${messageOf(cause)}`, { cause });
  } finally {
    rmSync(join(folder.path, LAST_WILL), { force: true });
    await folder.remove().catch(ignore);
  }
}

interface FileMove {
  target: string;
  /** Absent where the file is deleted. */
  source: string | undefined;
  backup: string;
}

/** Keeps the old file, and gives the new one its permissions. Git knows only whether a file is executable. */
async function prepare({ target, source, backup }: FileMove): Promise<void> {
  const old = await lstat(target).catch(() => undefined);
  if (!old) return;
  await access(dirname(target), constants.W_OK);
  try {
    linkSync(target, backup);
  } catch {
    await cp(target, backup, { verbatimSymlinks: true });
  }
  const fresh = source === undefined ? undefined : await lstat(source);
  if (!source || !fresh?.isFile() || !old.isFile()) return;
  const sameKind = Boolean(old.mode & EXECUTABLE) === Boolean(fresh.mode & EXECUTABLE);
  if (sameKind) await chmod(source, old.mode & 0o7777);
}

/** It is synchronous, so that no signal handler runs half way. On an error the old files come back. */
function moveAll(moves: readonly FileMove[]): void {
  const undos: (() => void)[] = [];
  try {
    for (const { target, source, backup } of moves) {
      const hadFile = lstatSync(backup, { throwIfNoEntry: false }) !== undefined;
      const madeFolder = mkdirSync(dirname(target), { recursive: true });
      if (madeFolder) undos.push(() => rmSync(madeFolder, { recursive: true }));
      if (source) renameSync(source, target);
      else rmSync(target);
      undos.push(() => (hadFile ? renameSync(backup, target) : rmSync(target)));
    }
  } catch (error) {
    for (const undo of undos.reverse()) undo();
    throw error;
  }
}

/** The same move, for the shell that finishes the work if this process is killed half way. */
function shellLineOf({ target, source }: FileMove): string {
  const to = shellWord(target);
  if (!source) return `rm -f ${to}`;
  return `mkdir -p ${shellWord(dirname(target))} && mv -f ${shellWord(source)} ${to}`;
}
