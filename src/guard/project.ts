// What Troupe keeps about one working directory: its trail, and the verdicts in a form that can be queried.
import { randomUUID } from "node:crypto";
import { mkdir } from "node:fs/promises";
import { basename, join } from "node:path";
import type { TroupeEvent } from "../bus/events.js";
import { troupeHome } from "../config/home.js";
import { projectId } from "../config/trust.js";
import { ignore } from "../contracts/async.js";
import { TroupeError } from "../contracts/errors.js";
import { Store } from "../store/store.js";

export const RETENTION_MS = 30 * 24 * 3600 * 1000;
export const STATE_FILE = "sessions.sqlite3";
const KIND = "audit";
const PAGE = 500;

/** One line of the trail, before it is chained. */
export interface TrailEntry {
  /** An ISO time. */
  time: string;
  /** Empty outside a session. */
  sessionId: string;
  event: TroupeEvent;
}

/** A verdict, or what a tool added to the trail. `seq` rises over the whole project. */
export type AuditRecord = Extract<TroupeEvent, { type: "permission_decision" | "audit" }> & Omit<TrailEntry, "event">;

export interface AuditQuery {
  sessionId?: string;
  /** Only records after this one. */
  sinceSeq?: number;
  tool?: string;
  decision?: "allow" | "deny";
}

export function projectFolder(workdir: string): string {
  const name = basename(workdir)
    .replace(/[^\w-]+/g, "_")
    .slice(0, 40);
  return join(troupeHome(), "projects", `${name}-${projectId(workdir)}`);
}

/** Opens the project's store, which many runs may share, and drops the records that are past their time. */
export async function openProjectStore(folder: string): Promise<Store> {
  await mkdir(folder, { recursive: true, mode: 0o700 });
  const store = await Store.open(join(folder, STATE_FILE), "write");
  try {
    // Usually nothing has expired, which the oldest record alone shows.
    for (let limit = 1; ; limit = PAGE) {
      const oldest = await store.list<TrailEntry>(KIND, { limit });
      const stale = oldest.filter(({ value }) => Date.parse(value.time) < Date.now() - RETENTION_MS);
      for (const { key } of stale) store.delete(KIND, key);
      await store.durable();
      if (stale.length < limit) return store;
    }
  } catch (error) {
    await store.close().catch(ignore);
    throw error;
  }
}

export async function assertSound(store: Store): ReturnType<Store["integrity"]> {
  const integrity = await store.integrity();
  if (integrity.ok) return integrity;
  throw new TroupeError("storage", `${store.file} is damaged, and was left as it is: ${integrity.detail}`);
}

export function isAudited({ type }: TroupeEvent): boolean {
  return type === "permission_decision" || type === "audit";
}

export function addAuditRecord(store: Store, entry: TrailEntry): void {
  store.put(KIND, `${entry.sessionId}/${randomUUID()}`, entry);
}

/** Oldest first. */
export async function* auditRecords(store: Store, query: AuditQuery): AsyncGenerator<AuditRecord, void, undefined> {
  const { sessionId, sinceSeq, tool, decision } = query;
  const prefix = sessionId === undefined ? "" : `${sessionId}/`;
  for (let afterSeq: number | undefined = sinceSeq ?? 0; afterSeq !== undefined; ) {
    const page: { seq: number; value: TrailEntry }[] = await store.list(KIND, { prefix, afterSeq, limit: PAGE });
    for (const { seq, value } of page) {
      const record = { ...value.event, seq, time: value.time, sessionId: value.sessionId } as AuditRecord;
      const decided = decision === undefined || ("decision" in record && record.decision === decision);
      if (decided && (tool === undefined || record.toolName === tool)) yield record;
    }
    afterSeq = page[PAGE - 1]?.seq;
  }
}
