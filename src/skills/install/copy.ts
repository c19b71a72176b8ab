import { chmod, copyFile, lstat, mkdir, readdir, realpath, symlink } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { TroupeError } from "../../contracts/errors.js";
import { isInside } from "../../contracts/paths.js";
import { VENV } from "../launch.js";

const MAX_SKILL_FILES = 10_000;
const MAX_SKILL_BYTES = 256 * 1024 * 1024;
const LEFT_OUT = new Set([".git", ".troupe", VENV, "__pycache__"]);

export interface SkillFile {
  /** Relative to the skill's folder. */
  name: string;
  mode: number;
  /** For a symlink: where it leads, relative to the folder that it is in. */
  target?: string;
}

/** A skill's files. Refuses one that is too large, or holds anything that leads outside it. */
export async function entriesOf(root: string): Promise<SkillFile[]> {
  const entries: SkillFile[] = [];
  const folders = [root];
  let bytes = 0;
  for (const folder of folders) {
    for (const child of (await readdir(folder)).filter((name) => !LEFT_OUT.has(name))) {
      const path = join(folder, child);
      const found = await lstat(path);
      const entry = { name: relative(root, path), mode: found.mode };
      if (found.isDirectory()) folders.push(path);
      else if (found.isSymbolicLink()) entries.push({ ...entry, target: await targetOf(root, path) });
      else if (found.isFile()) entries.push(entry);
      else throw new TroupeError("config", `${path} is neither a file nor a folder.`);
      bytes += found.size;
      if (entries.length + folders.length > MAX_SKILL_FILES || bytes > MAX_SKILL_BYTES)
        throw new TroupeError(
          "config",
          `${root} is too large for a skill: the limit is ${MAX_SKILL_FILES} files and ${MAX_SKILL_BYTES / 2 ** 20} MiB.`,
        );
    }
  }
  return entries;
}

async function targetOf(root: string, link: string): Promise<string> {
  const target = await realpath(link).catch(() => undefined);
  if (target !== undefined && isInside(root, target)) return relative(dirname(link), target) || ".";
  throw new TroupeError("config", `${link} is a symlink that points ${target ? "outside the skill" : "to nothing"}.`);
}

export async function copyEntries(from: string, to: string, entries: readonly SkillFile[]): Promise<void> {
  for (const { name, mode, target } of entries) {
    const copy = join(to, name);
    await mkdir(dirname(copy), { recursive: true });
    if (target === undefined) {
      await copyFile(join(from, name), copy);
      await chmod(copy, mode & 0o100 ? 0o755 : 0o644);
    } else await symlink(target, copy);
  }
}
