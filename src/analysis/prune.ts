// Removes the sessions that nobody has written to for a while.
import { rm } from "node:fs/promises";
import { TroupeError } from "../contracts/errors.js";
import { measureFolder, readOnlyAdvice } from "../store/disk.js";
import { unlessHeld } from "../store/session.js";
import { BatchRecords } from "../supervisor/batches/records.js";
import { listSessions, readingSession, type SessionEntry } from "./stored.js";

export interface OldSession {
  id: string;
  bytes: number;
  /** An ISO time. */
  writtenAt: string;
  /** Why it stays in spite of its age. */
  kept?: string;
}

export interface PruneOptions {
  olderThanMs: number;
  /** Decides about each session, and removes none. */
  dryRun?: boolean;
}

/** Gives each session that is old enough, whether it was removed or kept. */
export async function pruneSessions(sessionsDir: string, { olderThanMs, dryRun }: PruneOptions): Promise<OldSession[]> {
  const cutOffMs = Date.now() - olderThanMs;
  const sessions = await listSessions(sessionsDir);
  const staying = new Set(sessions.map(({ id }) => id));
  const old: OldSession[] = [];
  for (const session of parentsFirst(sessions)) {
    const { id, dir } = session;
    const { bytes, writtenMs } = await measureFolder(dir);
    if (writtenMs > cutOffMs) continue;
    const kept = (await reasonToKeep(sessionsDir, session, staying)) ?? (await remove(dir, dryRun));
    if (!kept) staying.delete(id);
    old.push({ id, bytes, writtenAt: new Date(writtenMs).toISOString(), kept });
  }
  return old;
}

/** The list has the newest run first, and a run is older than those that it starts. */
function parentsFirst(sessions: SessionEntry[]): SessionEntry[] {
  return sessions.toReversed();
}

async function reasonToKeep(
  sessionsDir: string,
  { id, record, problem }: SessionEntry,
  staying: ReadonlySet<string>,
): Promise<string | undefined> {
  if (problem) return `It cannot be read, so only "troupe session rm ${id}" removes it.`;
  if (record?.parent && staying.has(record.parent)) return `It is part of ${record.parent}, which stays.`;
  const { isEmpty } = await readingSession(sessionsDir, id, BatchRecords.open);
  if (!isEmpty) return `It has batches that were never collected. Resume it, or see "troupe session cancel".`;
  return undefined;
}

/** Gives the reason if the session has to stay. */
async function remove(dir: string, dryRun: boolean | undefined): Promise<string | undefined> {
  const advice = readOnlyAdvice(dir);
  if (advice && dryRun) return undefined;
  if (advice) throw new TroupeError("storage", `Cannot remove a session: ${advice}`);
  const wasFree = await unlessHeld(dir, async () => {
    if (!dryRun) await rm(dir, { recursive: true });
  });
  return wasFree ? undefined : "A run holds it.";
}
