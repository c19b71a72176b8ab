import { devNull } from "node:os";
import { TroupeError } from "../../contracts/errors.js";
import { git } from "../../process/git.js";

/** Each takes a process, and a folder that nothing ignores can hold thousands. */
const MAX_NEW_FILES = 20;
const MAX_DIFF_BYTES = 256 * 1024;

export interface Changes {
  diff: string;
  /** How many new files are not in `diff`. */
  leftOut: number;
}

/** How the folder differs from its last commit, with the files that git does not track yet. */
export async function uncommittedChanges(workdir: string, signal: AbortSignal): Promise<Changes> {
  const run = (...args: [string, ...string[]]): ReturnType<typeof git> =>
    git(workdir, args, { signal, maxOutputBytes: MAX_DIFF_BYTES });
  const untracked = await run("ls-files", "--others", "--exclude-standard", "-z");
  if (untracked.code !== 0) throw new TroupeError("config", `/diff needs a git repository. ${untracked.stderr.trim()}`);
  const head = await run("rev-parse", "--verify", "--quiet", "HEAD");
  // Before the first commit, everything is compared with the empty tree.
  const base = head.code === 0 ? head : await run("hash-object", "-t", "tree", devNull);
  const tracked = await run("diff", "--no-color", "--relative", base.stdout.trim(), "--");
  if (tracked.code !== 0) throw new TroupeError("config", `git diff failed. ${tracked.stderr.trim()}`);
  const newFiles = untracked.stdout.split("\0").slice(0, -1);
  let diff = tracked.stdout;
  for (const file of newFiles.slice(0, MAX_NEW_FILES))
    diff += (await run("diff", "--no-color", "--no-index", "--", devNull, file)).stdout;
  return { diff, leftOut: Math.max(0, newFiles.length - MAX_NEW_FILES) };
}
