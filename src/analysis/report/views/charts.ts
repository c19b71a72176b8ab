import { groupBy } from "../../../contracts/data.js";
import { counted, formatDuration, formatUsd } from "../../../contracts/format.js";
import { totalTokens, type Usage } from "../../../contracts/usage.js";
import type { FileReport, PhaseReport, RunReport } from "../../result.js";
import { countsByState } from "../sections/accounting.js";
import { workingClock } from "../working-time.js";
import { type Html, html } from "./html.js";
import { type Extent, legend, meter, type Span, track } from "./parts.js";

/** The map groups files by the deepest level of folders that gives no more groups than this. */
const MOST_FOLDERS = 48;
const DEEPEST_LEVEL = 8;
const TICKS = 4;

function foldersOf(files: readonly FileReport[]): Map<string, FileReport[]> {
  const atLevel = (level: number): Map<string, FileReport[]> =>
    groupBy(files, ({ path }) => path.replace(/\/$/, "").split("/").slice(0, -1).slice(0, level).join("/") || ".");
  for (let level = DEEPEST_LEVEL; level > 1; level--) {
    const folders = atLevel(level);
    if (folders.size <= MOST_FOLDERS) return folders;
  }
  return atLevel(1);
}

/** One square for each file, in the colour of its state. */
export function coverageMap(files: readonly FileReport[]): Html {
  const square = ({ path, state, reason }: FileReport): Html =>
    html`<i class="${state}" title="${path}: ${state}${reason && `, ${reason}`}"></i>`;
  const folders = [...foldersOf(files)].map(
    ([folder, group]) =>
      html`<figure><figcaption>${folder}</figcaption><div role="img" aria-label="${countsByState(group).map(([state, count]) => `${count} ${state} `)}">${group.map(square)}</div></figure>`,
  );
  const states = legend(countsByState(files).map(([state]) => [state, state]));
  return html`<div class="card chart">${states}<div class="coverage">${folders}</div></div>`;
}

/** Each phase's cost, or its tokens where the price is unknown. */
export function costChart(phases: readonly PhaseReport[]): Html {
  const priced = phases.every(({ usage }) => usage.costUsd !== null);
  const amountOf = (usage: Usage): number => (priced ? (usage.costUsd ?? 0) : totalTokens(usage));
  const most = Math.max(...phases.map(({ usage }) => amountOf(usage)));
  const rows = phases.map(({ id, usage }) => {
    const amount = amountOf(usage);
    return html`<div class="lanes"><code>${id}</code>${meter([["running", amount]], most)}<span>${priced ? formatUsd(amount) : counted(amount, "token")}</span></div>`;
  });
  return html`<div class="card chart costs">${rows}</div>`;
}

export function axis({ from, to }: Extent): Html {
  const ticks = Array.from({ length: TICKS + 1 }, (_, index) => formatDuration(((to - from) * index) / TICKS));
  return html`<div class="axis">${ticks.map((tick) => html`<span>${tick}</span>`)}</div>`;
}

/** Puts each span in the first lane that is free by then. */
function lanesOf(spans: Span[]): Span[][] {
  const lanes: Span[][] = [];
  for (const span of spans.toSorted((a, b) => a.from - b.from)) {
    const free = lanes.find((lane) => (lane.at(-1)?.to ?? 0) <= span.from);
    if (free) free.push(span);
    else lanes.push([span]);
  }
  return lanes;
}

/** Every branch as a bar under its phase, without the pauses before resumes. Nothing if no task began. */
export function timelineChart(report: RunReport): Html | undefined {
  const { timeline, phases } = report;
  const workedBy = workingClock(report);
  const spans = timeline.flatMap(({ phase, label, state, startedAt: from, endedAt: to, usage }) => {
    if (from === undefined || to === undefined) return [];
    const title = `${label}: ${state}, ${formatDuration(to - from)}, ${formatUsd(usage.costUsd)}`;
    return [{ phase, kind: state, from: workedBy(from), to: workedBy(to), title }];
  });
  if (!spans[0]) return undefined;
  const extent = spans.reduce<Extent>(
    (all, { from, to }) => ({ from: Math.min(all.from, from), to: Math.max(all.to, to) }),
    spans[0],
  );
  const byPhase = groupBy(spans, ({ phase }) => phase);
  const rows = phases.map(({ id, fork }) => {
    const lanes = lanesOf(byPhase.get(id) ?? []);
    return html`<div class="lanes"><span><code>${id}</code>${fork && html`<small>forks ${fork}</small>`}</span><div class="${lanes.length > 12 && "dense"}">${lanes.map((lane) => track(lane, extent))}</div></div>`;
  });
  const states = [...new Set(spans.map(({ kind }) => kind))].map((state): [string, string] => [state, state]);
  return html`<div class="card chart timeline">${legend(states)}${rows}<div class="lanes"><span></span>${axis(extent)}</div></div>`;
}
