import { spawn } from "node:child_process";
import type { Socket } from "node:net";
import { ignore } from "../contracts/async.js";

/**
 * Has a shell script run, with `argument` as its `$0`, if this process dies with no chance to tidy up, as by SIGKILL or
 * a closed terminal: a small shell waits for its input, which only we hold, to close. Gives what calls it off.
 */
export function afterOurDeath(script: string, argument: string): () => void {
  const watcher = spawn("/bin/sh", ["-c", `read -r _; ${script}`, argument], {
    stdio: ["pipe", "ignore", "ignore"],
    env: { PATH: "/usr/bin:/bin" },
    detached: true,
  });
  watcher.on("error", ignore);
  watcher.unref();
  (watcher.stdin as Socket | undefined)?.unref();
  return () => void watcher.kill("SIGKILL");
}

/** Has a process group killed if this process dies. Gives what lets the group go. */
export function tether(group: number): () => void {
  return afterOurDeath('kill -9 "-$0"', String(group));
}
