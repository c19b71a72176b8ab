// Who may leave a changed file out of a review: the user, and the base commit. The change itself may not.
import { join } from "node:path";
import type { IgnoreFiles } from "../config/ignore-files.js";
import { LEFT_OUT } from "../source/index.js";
import { RuleFiles } from "../source/rule-files.js";
import { matcher } from "../source/walk.js";
import type { RunRequest } from "./request.js";

export const DENIED = "denied by a permission rule";

/** The ignore files of a folder, given their texts at the base commit. */
export function rulesAtBase(dir: string, ruleFiles: ReadonlyMap<string, string>): RuleFiles {
  return new RuleFiles(dir, { ruleFiles, changed: new Map() });
}

/** Whether the path, or a folder that holds it, is ignored. It need not exist. A folder's path ends in `/`. */
export function isIgnored(files: IgnoreFiles, dir: string, path: string): boolean {
  const names = path.split("/");
  return names.some((name, at) => name && files.ignores(join(dir, ...names.slice(0, at)), name, at < names.length - 1));
}

/** Gives the reason for which a changed path is left out on purpose, if it is. */
export function exclusionsOf(
  { dir, include = [], exclude = [], ownFiles = [] }: RunRequest,
  ruleFiles: ReadonlyMap<string, string>,
  isDenied: (path: string) => boolean,
): (path: string) => string | undefined {
  const isIncluded = matcher(include);
  const isExcluded = matcher(exclude);
  const troupeignore = rulesAtBase(dir, ruleFiles).troupeignore();
  return (path) => {
    if (isExcluded(path)) return LEFT_OUT.excluded;
    if (isIgnored(troupeignore, dir, path)) return LEFT_OUT.troupeignore;
    if (ownFiles.includes(path)) return LEFT_OUT.ownFile;
    if (include.length > 0 && !isIncluded(path)) return LEFT_OUT.notIncluded;
    return isDenied(path) ? DENIED : undefined;
  };
}
