// A sandbox can make a path read-only only if it exists. So while commands run, an empty folder stands in for each
// protected path that is missing. It is a folder even where the path names a file, because git ignores empty folders.
import { existsSync, mkdirSync, rmdirSync } from "node:fs";
import { dirname } from "node:path";
import { isInside } from "../contracts/paths.js";

/** How many commands rely on each placeholder. It is shared by all jobs, since several can work in one folder. */
const holders = new Map<string, number>();

/** Makes those of the paths that are missing below `workdir`. The result takes them away, and may be called twice. */
export function holdPlaceholders(workdir: string, paths: readonly string[]): () => void {
  const outermost = paths.filter((path) => !paths.some((other) => other !== path && isInside(other, path)));
  const held: string[] = [];
  for (const folder of outermost.flatMap((path) => stepsDown(workdir, path))) {
    if (!holders.has(folder) && !made(folder)) continue;
    holders.set(folder, (holders.get(folder) ?? 0) + 1);
    held.push(folder);
  }
  return () => {
    for (const folder of held.splice(0).reverse()) release(folder);
  };
}

/** Each path on the way from `workdir` to `path`, outermost first. */
function stepsDown(workdir: string, path: string): string[] {
  if (path === workdir || !isInside(workdir, path)) return [];
  return [...stepsDown(workdir, dirname(path)), path];
}

function made(folder: string): boolean {
  if (existsSync(folder)) return false;
  try {
    mkdirSync(folder);
    return true;
  } catch {
    // What cannot be made here cannot be made by a command either.
    return false;
  }
}

function release(folder: string): void {
  const others = (holders.get(folder) ?? 1) - 1;
  if (others > 0) {
    holders.set(folder, others);
    return;
  }
  holders.delete(folder);
  try {
    rmdirSync(folder);
  } catch {
    // Something has been put in it since, so it stays.
  }
}
