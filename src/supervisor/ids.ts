import { randomBytes } from "node:crypto";

/** Tells this process's ids from those that earlier processes left in a session. */
const PROCESS_TAG = randomBytes(4).toString("hex");

let count = 0;

export function isMadeUpId(id: string): boolean {
  return id.includes(PROCESS_TAG);
}

export function newId(kind: string): string {
  return `${kind}-${PROCESS_TAG}-${++count}`;
}
