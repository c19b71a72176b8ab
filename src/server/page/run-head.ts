// What stands above a run's views: its name, what it waits for or why it stopped, and its figures.
import { KINDS } from "../../analysis/kinds.js";
import { isUnread } from "../../analysis/read-state.js";
import { findingCounts } from "../../analysis/report/finding-counts.js";
import { describeBatch } from "../../analysis/report/run-progress.js";
import { seeksFindings } from "../../analysis/report/sections/findings.js";
import { type Html, type HtmlContent, html } from "../../analysis/report/views/html.js";
import { badge, meter, tile } from "../../analysis/report/views/parts.js";
import { cacheTile, findingsTile, readTile, spendTile } from "../../analysis/report/views/tiles.js";
import { workingTimeOf } from "../../analysis/report/working-time.js";
import type { PhaseProgress } from "../../bus/events.js";
import { counted, formatCount, formatDuration } from "../../contracts/format.js";
import { chargedUsage } from "../../contracts/usage.js";
import type { RunSummary, RunView, Status } from "../schemas.js";
import type { Watch } from "./watch.js";

const KILLED = "Its process ended before the run did: it was killed, or it crashed. What it had finished is kept.";
export function runTitle({ kind, project }: RunSummary): string {
  return `${kind}: ${project.split(/[\\/]/).at(-1) || project}`;
}

export function showsFindings({ run, findings }: Watch): boolean {
  if (run?.result) return seeksFindings(run.result);
  return findings.length > 0 || (run !== undefined && KINDS[run.kind].reportsFindings === "always");
}

export function headView(run: RunView, { progress }: Watch, now: number): Html {
  const { id, state, model, startedAt, result, elsewhere } = run;
  const running = state === "running";
  const leftMs = running ? progress.leftMs(now) : undefined;
  const facts = [
    result ? (result.model ?? "static pass only") : model,
    id,
    elsewhere && "running in another process",
    running && `${formatDuration(Math.max(0, now - (progress.startedAt ?? Date.parse(startedAt))))} so far`,
    result && formatDuration(workingTimeOf(result)),
    leftMs !== undefined && `about ${formatDuration(leftMs)} left`,
  ];
  return html`<h1>${runTitle(run)} ${badge(state)}</h1><p class="tone-muted">${facts.filter(Boolean).join(" · ")}</p>`;
}

export function remarksView(watch: Watch, refusal: string | undefined): Html {
  const { run, problem, notices, progress } = watch;
  const lines = (tone: string, texts: Iterable<string | undefined>): HtmlContent =>
    [...texts].map((text) => text && html`<p class="tone-${tone}">${text}</p>`);
  const batches = run?.state === "running" ? [...progress.batches.values()] : [];
  return html`${[
    lines("bad", [problem, refusal]),
    watch.stoppedShort && [
      lines("strong", [run?.result?.incomplete?.message ?? KILLED]),
      lines("muted", [whatIsLeft(watch)]),
    ],
    lines(
      "accent",
      batches.map((batch) => `Batch ${describeBatch(batch)}.`),
    ),
    lines("warn", run?.result?.notices ?? notices),
  ]}`;
}

function unanswered({ tasks, done, reused }: PhaseProgress): number {
  return tasks - done - reused;
}

function whatIsLeft({ phases, files, findings, run }: Watch): string | undefined {
  const unread = files.filter(isUnread).length;
  const tasks = phases.filter(unanswered).map((phase) => `${counted(unanswered(phase), "task")} of ${phase.id}`);
  // A lead gets its verifier's task only once its file has been read, so the tasks alone would leave it out.
  const { unverified } = findingCounts(findings).byVerdict;
  const parts = [...tasks];
  if (unread > 0) parts.push(`${counted(unread, "file")} unread`);
  if (unverified > 0) parts.push(`${counted(unverified, "finding")} not verified`);
  if (parts.length === 0) return run?.result ? undefined : "It stopped before it could say what is left.";
  return `Left: ${parts.join(", ")}.`;
}

/** The totals are the phases', since a task that never began has no agent. */
function tasksTile({ phases, tree }: Watch): Html {
  const sum = (count: keyof PhaseProgress): number => phases.reduce((all, phase) => all + phase[count], 0);
  const agents = tree.agents;
  const working = ["streaming", "tools", "waiting"].map((activity): [string, number] => [
    activity,
    agents.filter(({ state }) => state === activity).length,
  ]);
  const [tasks, answered] = [sum("tasks"), sum("done") + sum("reused")];
  const atWork = working.reduce((all, [, count]) => all + count, 0);
  const counts: [string, number][] = [
    ["done", sum("done")],
    ["reused", sum("reused")],
    ["failed", sum("failed")],
    ...working,
    ["pending", tasks - answered - sum("failed") - atWork],
  ];
  const detail = counts.filter(([, count]) => count > 0).map(([name, count]) => `${formatCount(count)} ${name}`);
  return tile("Tasks", `${formatCount(answered)} of ${formatCount(tasks)}`, detail.join(", "), meter(counts, tasks));
}

/** One for each service that has been used. */
function slotTiles({ slots, lanes }: Status): Html[] {
  const all = [{ service: "default", slots }, ...lanes];
  return all.map(({ service, slots: { busy, limit } }) => {
    const detail = `${limit === null ? "unlimited" : `of ${limit}`}, over all runs`;
    const label = lanes.length > 0 ? `Slots: ${service}` : "Slots in use";
    return tile(label, busy, detail, meter([["streaming", busy]], limit ?? busy));
  });
}

export function tilesView(run: RunView, watch: Watch, server: Status | undefined): Html {
  const { result, state, elsewhere } = run;
  const { progress, findings, files, fileCount, phases, budget } = watch;
  const spent = result ? chargedUsage(result) : progress.usage;
  return html`${[
    showsFindings(watch) && findingsTile(findings, state === "done"),
    fileCount > 0 && readTile(files, fileCount),
    phases.length > 0 && tasksTile(watch),
    (result ? result.model !== null : progress.startedAt !== undefined) && [
      spendTile(spent, budget),
      cacheTile(result?.usage ?? spent, result?.cacheSavedUsd ?? null),
    ],
    state === "running" && !elsewhere && server && slotTiles(server),
  ]}`;
}
