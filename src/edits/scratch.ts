// Folders that must not outlive the process that made them, however it ends.
import { mkdtemp, readdir, realpath, rm } from "node:fs/promises";
import { hostname } from "node:os";
import { join } from "node:path";
import { ignore } from "../contracts/async.js";
import { messageOf, TroupeError } from "../contracts/errors.js";
import { digest } from "../contracts/hash.js";
import { afterOurDeath } from "../process/tether.js";

/** If the folder has a shell script of this name when its process is killed, the script runs before the folder goes. */
export const LAST_WILL = "last-will.sh";

// A git that was running when its parent died can write for a moment longer, hence the second try.
const CLEAN_UP = `[ -f "$0/${LAST_WILL}" ] && sh "$0/${LAST_WILL}"; rm -rf "$0"; sleep 1; rm -rf "$0"`;

export interface ScratchFolder {
  /** A real path. */
  path: string;
  remove(): Promise<void>;
}

/** Makes a folder in `parent` whose name starts with `stem`. It first removes any that a dead process left, as after a power cut. */
export async function makeScratchFolder(parent: string, stem: string): Promise<ScratchFolder> {
  // A process id means something only on its own machine.
  const prefix = `${stem}-${digest(hostname()).slice(0, 6)}-`;
  try {
    for (const name of await readdir(parent)) {
      const owner = name.startsWith(prefix) ? Number.parseInt(name.slice(prefix.length), 10) : 0;
      if (owner > 0 && !isAlive(owner)) await removeFolder(join(parent, name)).catch(ignore);
    }
    const path = await mkdtemp(join(await realpath(parent), `${prefix}${process.pid}-`));
    const dismiss = afterOurDeath(CLEAN_UP, path);
    return { path, remove: () => removeFolder(path).then(dismiss) };
  } catch (cause) {
    throw new TroupeError("storage", `Cannot make a folder in ${parent}: ${messageOf(cause)}.`, { cause });
  }
}

export function removeFolder(path: string): Promise<void> {
  return rm(path, { recursive: true, force: true, maxRetries: 3 });
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}
