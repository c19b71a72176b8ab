import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { addTo, groupBy } from "../contracts/data.js";
import { messageOf, TroupeError } from "../contracts/errors.js";
import type { RunEdits } from "../edits/types.js";
import { JOURNAL_FILE, readSession, sessionDir } from "../store/session.js";
import type { Store } from "../store/store.js";
import { idsOf } from "./identity/ids.js";
import type { ReportedFinding, RunRecord, RunReport } from "./result.js";

const KIND = "swarm";
const TIME_IN_ID = /\d{8}-\d{6}(?=-[0-9a-f]{6}$)/;

/** A session name that says what the run is and when it began, such as `audit-20261225-140312-9f3a07`. */
export function newRunId(kind: string): string {
  return `${kind}-${secondOf(new Date().toISOString())}-${randomBytes(3).toString("hex")}`;
}

function secondOf(iso: string): string {
  return iso.slice(0, 19).replace(/[-:]/g, "").replace("T", "-");
}

export function saveRunRecord(store: Store, record: RunRecord): void {
  store.put(KIND, "record", record);
}

/** Nothing for a session that is not a run, such as a chat. */
function loadRunRecord(store: Store): Promise<RunRecord | undefined> {
  return store.get(KIND, "record");
}

export function saveRunReport(store: Store, report: RunReport): void {
  store.put(KIND, "report", report);
}

/** They are kept apart from the report, in which secrets are masked. */
export function saveEdits(store: Store, edits: RunEdits): void {
  store.put(KIND, "edits", edits);
}

/** A run's patches, byte for byte. Nothing if it has never merged any. */
export function readEdits(sessionsDir: string, id: string): Promise<RunEdits | undefined> {
  return readingSession(sessionsDir, id, (store) => store.get<RunEdits>(KIND, "edits"));
}

/** The report with a patch that can be applied, for `--format patch`. */
export async function withExactPatch(report: RunReport, sessionsDir: string): Promise<RunReport> {
  return report.edits && report.session ? { ...report, edits: await readEdits(sessionsDir, report.session) } : report;
}

/** The report of the last time that the run ended. Nothing if it never has. */
export async function loadRunReport(store: Store): Promise<RunReport | undefined> {
  const report = await store.get<RunReport>(KIND, "report");
  return report && { ...report, findings: upgraded(report.findings) };
}

/** The first release stored no ids, and told an undecided verifier from a failed one only by these words. */
function upgraded(findings: ReportedFinding[]): ReportedFinding[] {
  if (findings.every(({ id }) => id !== undefined)) return findings;
  const ids = idsOf(findings);
  return findings.map((finding) => {
    const { status, verification } = finding;
    const undecided = status === "unverified" && verification?.startsWith("No verifier answered.") === false;
    return { ...finding, id: ids.get(finding) as string, ...(undecided && { undecided }) };
  });
}

/** What a run's events call an agent of a run that it started. No session's name holds a colon. */
export function childAgentId(session: string, agentId: string): string {
  return `${session}:${agentId}`;
}

/** The session that holds an agent of the run `id`, and the agent's id there. */
export async function homeOfAgent(sessionsDir: string, id: string, agentId: string): Promise<[string, string]> {
  const [, session, own] = /^([\w-]{1,64}):(.+)$/s.exec(agentId) ?? [];
  const child = session && (await readRun(sessionsDir, session).catch(() => undefined));
  return own && child && child.record.parent === id ? [child.record.id, own] : [id, agentId];
}

/** A folder under `sessions_dir`. It has no `record` if it is not a run, and a `problem` if it cannot be read. */
export interface SessionEntry {
  id: string;
  dir: string;
  record?: RunRecord;
  problem?: string;
}

/** Runs first, the newest at the head, then the other sessions. It works while runs hold them. */
export async function listSessions(sessionsDir: string): Promise<SessionEntry[]> {
  const names = existsSync(sessionsDir) ? await readdir(sessionsDir) : [];
  const entries: SessionEntry[] = [];
  for (const id of names.filter((name) => existsSync(join(sessionsDir, name, JOURNAL_FILE)))) {
    const found = await readingSession(sessionsDir, id, loadRunRecord).then(
      (record) => ({ record }),
      (error: unknown) => ({ problem: messageOf(error) }),
    );
    entries.push({ id, dir: join(sessionsDir, id), ...found });
  }
  return entries.sort((a, b) => (b.record?.startedAt ?? "").localeCompare(a.record?.startedAt ?? ""));
}

/**
 * What `read` gives for each run, the newest first. A name that `newRunId` made says when the run began, so its session
 * is opened only once its turn has come. Those with any other name have to be opened first.
 */
export async function* newestRuns<T extends { startedAt: string }>(
  sessionsDir: string,
  read: (id: string) => Promise<T | undefined>,
): AsyncGenerator<T> {
  const names = existsSync(sessionsDir) ? await readdir(sessionsDir) : [];
  const bySecond = groupBy(names, (name) => TIME_IN_ID.exec(name)?.[0] ?? "");
  const opened = new Map<string, T | undefined>();
  const namedFreely = bySecond.get("") ?? [];
  bySecond.delete("");
  for (const name of namedFreely) {
    const run = await read(name);
    if (!run) continue;
    opened.set(name, run);
    addTo(bySecond, secondOf(run.startedAt), name);
  }
  for (const second of [...bySecond.keys()].sort().reverse()) {
    const runs: T[] = [];
    for (const name of bySecond.get(second) ?? []) {
      const run = opened.get(name) ?? (await read(name));
      if (run) runs.push(run);
    }
    yield* runs.sort((a, b) => b.startedAt.localeCompare(a.startedAt));
  }
}

/** Nothing for a session that is not a run, or cannot be read. */
export async function findRunRecord(sessionsDir: string, id: string): Promise<RunRecord | undefined> {
  if (!existsSync(join(sessionsDir, id, JOURNAL_FILE))) return undefined;
  return readingSession(sessionsDir, id, loadRunRecord).catch(() => undefined);
}

/** The name of a session that exists. `last` is the newest run that no other run started. */
export async function resolveSession(sessionsDir: string, id: string): Promise<string> {
  if (id !== "last") {
    if (existsSync(join(sessionDir(sessionsDir, id), JOURNAL_FILE))) return id;
    throw new TroupeError("config", `There is no session "${id}" in ${sessionsDir}. "troupe session list" shows them.`);
  }
  const read = async (name: string): Promise<RunRecord | undefined> => {
    const record = await findRunRecord(sessionsDir, name);
    return record && { ...record, id: name };
  };
  for await (const record of newestRuns(sessionsDir, read)) if (!record.parent) return record.id;
  throw new TroupeError("config", `There is no run in ${sessionsDir} yet.`);
}

export interface FoundRun {
  record: RunRecord;
  report: RunReport | undefined;
}

/** A past or present run by its id or `last`, with its report if it has ended at least once. */
export async function readRun(sessionsDir: string, idOrLast: string): Promise<FoundRun> {
  const id = await resolveSession(sessionsDir, idOrLast);
  return readingSession(sessionsDir, id, async (store) => {
    const record = await loadRunRecord(store);
    if (!record) throw new TroupeError("config", `The session "${id}" is not the run of a plan.`);
    return { record, report: await loadRunReport(store) };
  });
}

/** The same, or nothing if there is no such run. */
export function findRun(sessionsDir: string, idOrLast: string): Promise<FoundRun | undefined> {
  return readRun(sessionsDir, idOrLast).catch((error: unknown) => {
    if (error instanceof TroupeError && error.kind === "config") return undefined;
    throw error;
  });
}

/** Has a session's store open for reading while `read` works. */
export async function readingSession<T>(
  sessionsDir: string,
  id: string,
  read: (store: Store) => Promise<T>,
): Promise<T> {
  const { store } = await readSession(sessionsDir, id);
  return read(store).finally(() => store.close());
}
