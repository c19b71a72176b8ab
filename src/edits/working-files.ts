// What a user's working tree holds, as git sees it.
import { existsSync, lstatSync } from "node:fs";
import { join, posix } from "node:path";
import { isInside } from "../contracts/paths.js";
import { isSecretFile } from "../contracts/secrets.js";
import { gitList } from "./git-command.js";

/** Paths are from the top of the repository. */
export interface WorkingFiles {
  /** Tracked or not, but not ignored. A tree has its own copy of each. */
  copied: string[];
  /** Ignored folders, submodules and nested repositories. A tree has a link to each. */
  linked: string[];
  /** Ignored files such as `.env`. */
  secrets: string[];
}

/** `leftOut` holds the absolute paths of Troupe's own files and folders, which change during a run. */
export async function listWorkingFiles(top: string, leftOut: readonly string[]): Promise<WorkingFiles> {
  const list = async (...flags: string[]): Promise<string[]> => {
    const entries = await gitList({ cwd: top }, ["ls-files", "-z", "--others", "--exclude-standard", ...flags]);
    return [...new Set(entries.map((entry) => entry.replace(/\/$/, "")))];
  };
  const [seen, ignored] = await Promise.all([list("--cached"), list("--ignored", "--directory")]);
  const own = leftOut.filter((path) => path !== top && isInside(top, path));
  const isWanted = (path: string): boolean => !own.some((ownPath) => isInside(ownPath, join(top, path)));

  const copied: string[] = [];
  const folders = new Set(ignored.filter((path) => isWanted(path) && existsSync(`${join(top, path)}/`)));
  for (const path of seen.filter(isWanted)) {
    const kind = kindOf(join(top, path));
    if (kind === "file") copied.push(path);
    else if (kind === "folder" && existsSync(join(top, path, ".git"))) folders.add(path);
  }
  const liesInAnother = (path: string): boolean => {
    const parent = posix.dirname(path);
    return parent !== "." && (folders.has(parent) || liesInAnother(parent));
  };
  return {
    copied,
    linked: [...folders].filter((path) => !liesInAnother(path)),
    secrets: ignored.filter((path) => !folders.has(path) && isSecretFile(path)),
  };
}

/** A link counts as a file. Nothing for what git cannot hold, or for a tracked file that has been deleted. */
function kindOf(path: string): "file" | "folder" | undefined {
  try {
    const found = lstatSync(path);
    if (found.isDirectory()) return "folder";
    return found.isFile() || found.isSymbolicLink() ? "file" : undefined;
  } catch {
    return undefined;
  }
}
