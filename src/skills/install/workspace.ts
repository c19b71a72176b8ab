// All-or-nothing changes to a project's `.troupe/workspace`.
import { existsSync } from "node:fs";
import { mkdir, realpath, rename, rm, rmdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import lockfile from "proper-lockfile";
import { trust } from "../../config/trust.js";
import { ignore } from "../../contracts/async.js";
import { TroupeError } from "../../contracts/errors.js";
import { realPath } from "../../contracts/paths.js";
import { WORKSPACE } from "../discover.js";
import { refreshCore } from "./core.js";
import { relocateVenv } from "./venv.js";

/**
 * Replaces the installed skill `name` with what `prepare` leaves in the folder that it is given, which does not exist
 * yet; if it leaves nothing, the skill is removed. If it throws, nothing changes. The result is trusted.
 */
export async function replaceInstalled<T>(
  project: string,
  name: string,
  prepare: (staging: string) => Promise<T>,
): Promise<T> {
  const workspace = join(await realpath(project), WORKSPACE);
  if ((await realPath(workspace)) !== workspace)
    throw new TroupeError(
      "config",
      `${workspace} leads through a symlink. Skills are installed only in a real folder.`,
    );
  const made = await mkdir(workspace, { recursive: true });
  const release = await lock(workspace);
  const scratch = join(workspace, ".installing");
  const staging = join(scratch, name);
  const previous = join(scratch, ".previous");
  const folder = join(workspace, name);
  try {
    await rm(scratch, { recursive: true, force: true });
    await mkdir(scratch);
    const result = await prepare(staging);
    await relocateVenv(staging, folder);
    await move(folder, previous);
    try {
      await move(staging, folder);
      await trust(project, folder);
    } catch (error) {
      await move(folder, staging);
      await move(previous, folder);
      throw error;
    }
    await refreshCore(project);
    return result;
  } finally {
    await rm(scratch, { recursive: true, force: true });
    await release();
    // `rmdir` takes only an empty folder, so these stay if anything was installed.
    if (made) await rmdir(workspace).catch(ignore);
    if (made && made !== workspace) await rmdir(dirname(workspace)).catch(ignore);
  }
}

async function move(from: string, to: string): Promise<void> {
  if (existsSync(from)) await rename(from, to);
}

function lock(workspace: string): Promise<() => Promise<void>> {
  const retries = { retries: 60, minTimeout: 100, maxTimeout: 500 };
  return lockfile.lock(workspace, { lockfilePath: join(workspace, ".lock"), retries }).catch((cause) => {
    if (cause.code !== "ELOCKED") throw cause;
    throw new TroupeError("config", `Another install is at work in ${workspace}. Try again when it ends.`, { cause });
  });
}
