import { readEdits, readRun } from "../../analysis/stored.js";
import { TroupeError } from "../../contracts/errors.js";
import { applyToWorkingTree } from "../../edits/apply.js";
import { applyToBranch, type BranchMade } from "../../edits/branch.js";
import { repositoryTop } from "../../edits/git-command.js";
import type { TaskEdit } from "../../edits/types.js";

export interface AppliedRun {
  id: string;
  /** The tasks whose patches it holds, and those that failed. */
  changed: TaskEdit[];
  failed: TaskEdit[];
  /** The files that it wrote in the working tree. None if they held the patch already. */
  files: string[];
  branch?: BranchMade;
}

/** Puts a run's merged patch in the working tree of the folder that it ran on, or on a new branch there. */
export async function applyRun(sessionsDir: string, idOrLast: string, branch?: string): Promise<AppliedRun> {
  const { record } = await readRun(sessionsDir, idOrLast);
  const { id, project, state } = record;
  const edits = await readEdits(sessionsDir, id);
  if (!edits) {
    const why = state === "done" ? "its plan does not edit" : `it is ${state}. Go on with "troupe resume ${id}"`;
    throw new TroupeError("config", `The run ${id} has no patch: ${why}.`);
  }
  const changed = edits.tasks.filter((task) => task.state === "changed");
  const tasks = { id, changed, failed: edits.tasks.filter((task) => task.state === "failed") };
  if (edits.patch === "") return { ...tasks, files: [] };
  const top = await repositoryTop(project);
  if (branch === undefined) return { ...tasks, files: await applyToWorkingTree(top, edits) };
  return { ...tasks, files: [], branch: await applyToBranch(top, edits, branch, id) };
}
