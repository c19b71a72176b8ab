// A run's time without the pauses between a stop and a resume.
import type { Period, RunReport } from "../result.js";

type Timed = Pick<RunReport, "startedAt" | "endedAt" | "periods" | "timeline">;

/** When the run was at work, in order and without overlap. Of a process that was killed, only its tasks' times are known. */
function workingPeriods({ startedAt, endedAt, periods, timeline }: Timed): Period[] {
  if (!periods) return [{ from: Date.parse(startedAt), to: Date.parse(endedAt) }];
  const tasks = timeline.flatMap(({ startedAt: from, endedAt: to }) => (from && to ? { from, to } : []));
  const merged: Period[] = [];
  for (const { from, to } of [...periods, ...tasks].sort((a, b) => a.from - b.from)) {
    const last = merged.at(-1);
    if (last && from <= last.to) last.to = Math.max(last.to, to);
    else merged.push({ from, to });
  }
  return merged;
}

/** Gives a function from a moment to the milliseconds that the run had worked by then. */
export function workingClock(report: Timed): (epochMs: number) => number {
  const periods = workingPeriods(report);
  return (epochMs) => periods.reduce((sum, { from, to }) => sum + Math.max(0, Math.min(to, epochMs) - from), 0);
}

/** In milliseconds. */
export function workingTimeOf(report: Timed): number {
  return workingClock(report)(Number.POSITIVE_INFINITY);
}
