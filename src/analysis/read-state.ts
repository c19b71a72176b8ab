// Whether a file of a report was read. A skipped file is neither read nor unread. The live page uses these too.
import type { FileReport } from "../swarm/types.js";

export function wasRead({ state }: Pick<FileReport, "state">): boolean {
  return state === "done" || state === "reused";
}

/** It was meant to be read, and was not. */
export function isUnread({ state }: Pick<FileReport, "state">): boolean {
  return state === "failed" || state === "pending";
}
