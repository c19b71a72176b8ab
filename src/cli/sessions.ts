import { readdir } from "node:fs/promises";
import { type PruneOptions, pruneSessions } from "../analysis/prune.js";
import { type Block, type Cell, numberColumns, prose, type Tone, table } from "../analysis/report/outline.js";
import { costSections, coverageSection, failureSections } from "../analysis/report/sections/accounting.js";
import { verdictOf } from "../analysis/report/sections/run.js";
import { tableLines } from "../analysis/report/terminal.js";
import { renderText } from "../analysis/report/text.js";
import { jsonText, visible } from "../analysis/report/visible.js";
import type { RunRecord, RunState } from "../analysis/result.js";
import { removeSession, stateOf } from "../analysis/sessions.js";
import { listSessions, readRun, resolveSession, type SessionEntry } from "../analysis/stored.js";
import { withoutCiCommands } from "../contracts/ci-commands.js";
import { counted, formatBytes, formatUsd } from "../contracts/format.js";
import { chargedUsage } from "../contracts/usage.js";
import { readLog } from "../runtime/runs/log.js";
import { sessionDir } from "../store/session.js";
import { note } from "./exit.js";
import { screenOf } from "./output.js";

const STATE_TONES: Record<RunState, Tone> = { running: "accent", done: "good", incomplete: "bad", cancelled: "warn" };

export interface SessionOptions {
  full?: boolean;
  tail?: boolean;
  json?: boolean;
}

function localTime(iso: string): string {
  return new Date(iso).toLocaleString("sv-SE", { dateStyle: "short", timeStyle: "short" });
}

function rowOf({ id, record, problem }: SessionEntry): Cell[] {
  if (!record) return [id, "", problem ? { text: "unreadable", tone: "bad" } : "", "", "", "", problem ?? "not a run"];
  const { request, startedAt, totals, project } = record;
  const state = stateOf(record);
  const figures = totals ? [String(totals.findings), formatUsd(chargedUsage(totals).costUsd)] : ["", ""];
  return [id, request.kind, { text: state, tone: STATE_TONES[state] }, localTime(startedAt), ...figures, project];
}

function summaryOf(record: RunRecord): object {
  const { id, request, project, provider, model, startedAt, endedAt, totals } = record;
  return { id, kind: request.kind, state: stateOf(record), project, provider, model, startedAt, endedAt, ...totals };
}

export async function printSessions(sessionsDir: string, { json }: SessionOptions): Promise<void> {
  const entries = await listSessions(sessionsDir);
  if (json) {
    process.stdout.write(
      jsonText(entries.map(({ record, ...entry }) => ({ ...entry, ...(record && summaryOf(record)) }))),
    );
    return;
  }
  if (entries.length === 0) return note(`There is no session in ${sessionsDir} yet.`);
  const words = ["Id", "Kind", "State", "Started"].map((title) => ({ title }));
  const numbers = numberColumns("Findings", "Cost");
  const sessions = table([...words, ...numbers, { title: "Project", type: "code" }], entries.map(rowOf));
  process.stdout.write(`${tableLines(sessions, screenOf(process.stdout)).join("\n")}\n`);
}

export async function printSession(sessionsDir: string, idOrLast: string, options: SessionOptions): Promise<void> {
  const { record, report } = await readRun(sessionsDir, idOrLast);
  const dir = sessionDir(sessionsDir, record.id);
  if (options.json) {
    process.stdout.write(jsonText({ ...summaryOf(record), dir, request: record.request }));
    return;
  }
  const state = stateOf(record);
  const ended = record.state === "running" ? undefined : report;
  const unfinished: Block[] =
    state === "running"
      ? [prose("It is running.", "accent")]
      : [
          prose("It was killed. To go on:", "bad"),
          { kind: "code", text: `troupe resume ${record.id}` },
          prose("Add --estimate to see the budget that it needs to finish.", "muted"),
        ];
  const files = (await readdir(dir)).filter((name) => !/^lock|-(wal|shm)$/.test(name));
  const outline = {
    title: `Session ${record.id}: ${record.request.kind}, ${state}`,
    facts: [record.project, record.provider, record.model, localTime(record.startedAt)],
    sections: [
      { title: "Folder", note: dir, blocks: [prose(files.join(", "), "muted")] },
      ...(ended ? [...failureSections(ended), coverageSection(ended), ...costSections(ended)] : []),
    ],
    verdict: ended ? verdictOf(ended) : unfinished,
  };
  process.stdout.write(renderText(outline, screenOf(process.stdout)));
  if (!options.full && !options.tail) return;

  process.stdout.write("\n");
  const wanted = { full: options.full, follow: options.tail && state === "running" };
  await readLog(sessionsDir, record.id, wanted, (text) => process.stdout.write(withoutCiCommands(visible(text))));
}

/** Removes nothing if one of the names is wrong. */
export async function removeSessions(sessionsDir: string, names: string[]): Promise<void> {
  const ids = await Promise.all(names.map((name) => resolveSession(sessionsDir, name)));
  for (const id of new Set(ids)) {
    const batches = await removeSession(sessionsDir, id);
    note(`Removed ${id}.`);
    if (batches.length > 0) note(`Its batches may still run, and be billed, at the vendor: ${batches.join(", ")}.`);
  }
}

export async function removeOldSessions(sessionsDir: string, options: PruneOptions & SessionOptions): Promise<void> {
  const { dryRun = false } = options;
  const old = await pruneSessions(sessionsDir, options);
  const removed = old.filter(({ kept }) => !kept);
  const kept = old.filter(({ kept }) => kept);
  const bytes = removed.reduce((sum, session) => sum + session.bytes, 0);
  if (options.json) {
    process.stdout.write(jsonText({ dryRun, bytes, removed, kept }));
    return;
  }
  if (old.length === 0) return note(`No session in ${sessionsDir} is that old.`);
  if (removed.length > 0) {
    const rows = removed.map(({ id, writtenAt, bytes }) => [id, localTime(writtenAt), formatBytes(bytes)]);
    const listing = table([{ title: "Id" }, { title: "Last written" }, ...numberColumns("Size")], rows);
    process.stdout.write(`${tableLines(listing, screenOf(process.stdout)).join("\n")}\n`);
  }
  for (const session of kept) note(`${session.id} stays. ${session.kept}`);
  note(`${dryRun ? "Would remove" : "Removed"} ${counted(removed.length, "session")}, ${formatBytes(bytes)}.`);
}
