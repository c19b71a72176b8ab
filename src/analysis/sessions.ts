import { rm } from "node:fs/promises";
import { ignore } from "../contracts/async.js";
import { TroupeError } from "../contracts/errors.js";
import { holdSession, sessionDir } from "../store/session.js";
import { BatchRecords } from "../supervisor/batches/records.js";
import type { RunRecord, RunReport, RunState } from "./result.js";
import { readRun } from "./stored.js";

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}

/**
 * The state of a run that the caller is not running itself. It is incomplete if its process has died. The same goes
 * if its record has this process's id, which must then have been reused after a kill.
 */
export function stateOf({ state, pid }: RunRecord): RunState {
  return state === "running" && (pid === process.pid || !isAlive(pid)) ? "incomplete" : state;
}

/** The report of the last time that the run ended. */
export async function storedReport(sessionsDir: string, idOrLast: string): Promise<RunReport> {
  const { record, report } = await readRun(sessionsDir, idOrLast);
  if (report) return report;
  const why =
    stateOf(record) === "running"
      ? `it is still running. "troupe session show ${record.id} --tail" follows it`
      : `it was killed. "troupe resume ${record.id}" finishes it`;
  throw new TroupeError("config", `The run ${record.id} has no report yet: ${why}.`);
}

/** Refuses a session that a run holds. A damaged one can be removed. Gives the ids of its uncollected batches. */
export async function removeSession(sessionsDir: string, id: string): Promise<string[]> {
  const held = await holdSession(sessionsDir, id).catch((error: unknown) => {
    if (error instanceof TroupeError && error.kind === "storage") return undefined;
    throw error;
  });
  const records = held && (await BatchRecords.open(held.store).catch(ignore));
  await held?.store.close();
  await rm(sessionDir(sessionsDir, id), { recursive: true });
  return records?.batches.map(({ handle, name }) => handle ?? name) ?? [];
}
