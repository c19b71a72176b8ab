// Turns a run's patches into commits, without touching the working tree or the index.
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ignore } from "../contracts/async.js";
import { TroupeError } from "../contracts/errors.js";
import { oneLine } from "../contracts/text.js";
import { git } from "../process/git.js";
import { alreadyApplied, PatchedCopies } from "./apply.js";
import { gitBytes, gitText, stagePaths, TROUPE_IDENTITY } from "./git-command.js";
import { makeScratchFolder } from "./scratch.js";
import type { RunEdits, TaskEdit } from "./types.js";

const SUBJECT_WIDTH = 72;
const UNCOMMITTED = "Uncommitted work in the files that the next commits change";

export interface BranchMade {
  commits: number;
  /** The files that the tasks changed had uncommitted work, which got a commit of its own, the first. */
  holdsUncommittedWork: boolean;
}

/** Makes a new branch from HEAD, with a commit for each changed task. The branch appears whole or not at all. */
export async function applyToBranch(top: string, edits: RunEdits, name: string, run: string): Promise<BranchMade> {
  await assertNewBranch(top, name);
  const applied = await alreadyApplied(top, edits.files);
  const folder = await makeScratchFolder(tmpdir(), "troupe-trees");
  try {
    const copies = new PatchedCopies(join(folder.path, "files"));
    await copies.restore(top, edits, applied);
    const env = {
      GIT_DIR: await gitText({ cwd: top }, ["rev-parse", "--absolute-git-dir"]),
      GIT_INDEX_FILE: join(folder.path, "index"),
      GIT_WORK_TREE: copies.dir,
      ...(await identityIfUnset(top)),
    };
    const place = { cwd: copies.dir, env };
    let tip = await answerOf(top, "rev-parse", "--verify", "--quiet", "HEAD");
    await gitBytes(place, ["read-tree", tip ?? "--empty"]);
    let tipTree = await gitText(place, ["write-tree"]);
    const commit = async (paths: readonly string[], message: string): Promise<boolean> => {
      await stagePaths(place, paths);
      const next = await gitText(place, ["write-tree"]);
      if (next === tipTree) return false;
      tip = await gitText(place, ["commit-tree", ...(tip ? ["-p", tip] : []), next], message);
      tipTree = next;
      return true;
    };

    const paths = edits.files.map(({ path }) => path);
    const holdsUncommittedWork = await commit(paths, `${UNCOMMITTED}\n`);
    let commits = 0;
    for (const task of edits.tasks.filter(({ state }) => state === "changed")) {
      await copies.apply(task.patch);
      if (await commit(task.files, messageFor(task, run))) commits += 1;
    }
    await gitBytes({ cwd: top }, ["update-ref", `refs/heads/${name}`, String(tip), ""]);
    return { commits, holdsUncommittedWork };
  } finally {
    await folder.remove().catch(ignore);
  }
}

async function assertNewBranch(top: string, name: string): Promise<void> {
  const ref = `refs/heads/${name}`;
  if (name.startsWith("-") || name === "HEAD" || (await git(top, ["check-ref-format", ref])).code !== 0)
    throw new TroupeError("config", `${JSON.stringify(name)} cannot be the name of a branch.`);
  if (await answerOf(top, "rev-parse", "--verify", "--quiet", ref))
    throw new TroupeError("config", `There is a branch ${name} already. Choose another name.`);
}

/** On a machine where git does not know the user, as in CI, the commits are Troupe's. */
async function identityIfUnset(top: string): Promise<Record<string, string>> {
  const known = (await answerOf(top, "var", "GIT_AUTHOR_IDENT")) && (await answerOf(top, "var", "GIT_COMMITTER_IDENT"));
  return known ? {} : TROUPE_IDENTITY;
}

/** Nothing if git says no. */
async function answerOf(top: string, ...args: [string, ...string[]]): Promise<string | undefined> {
  const { code, stdout } = await git(top, args);
  return code === 0 ? stdout.trim() : undefined;
}

function subjectOf({ phase, label, finding, files }: TaskEdit): string {
  if (finding) return `Fix ${label}`;
  if (files.includes(label)) return `Change ${label}`;
  return label === phase ? phase : `${phase}: ${label}`;
}

function messageFor(task: TaskEdit, run: string): string {
  const { check } = task;
  const subject = oneLine(subjectOf(task), SUBJECT_WIDTH);
  const checked = check ? `\nIt passed the check: ${oneLine(check.command)}` : "";
  return `${subject}\n\nMade by the Troupe run ${run}.${checked}\n`;
}
