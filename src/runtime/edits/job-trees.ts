import { join } from "node:path";
import { Trees } from "../../edits/trees.js";
import { sandboxOptionsOf } from "../../guard/sandbox.js";
import { fanOutWidth } from "../../supervisor/map.js";
import type { Job } from "../job.js";

/** Takes a snapshot of a job's folder. `ownFiles` are paths from there, such as a run's report, that stay out of it. */
export function openTrees(
  { scope, guard }: Pick<Job, "scope" | "guard">,
  ownFiles: readonly string[] = [],
): Promise<Trees> {
  const { workspace, shared } = scope;
  const own = guard.permissions.ownFiles;
  return Trees.open({
    dir: workspace.workdir,
    size: fanOutWidth(shared.settings.maxConcurrent),
    leftOut: [...own.state, ...ownFiles.map((path) => join(workspace.workdir, path))],
    sandbox: sandboxOptionsOf(shared.settings, workspace, own),
  });
}
