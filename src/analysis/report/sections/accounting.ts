import { groupBy } from "../../../contracts/data.js";
import {
  cacheShare,
  counted,
  formatBudget,
  formatCount,
  formatPercent,
  formatTokens,
  formatUsd,
} from "../../../contracts/format.js";
import { chargedUsage, promptTokens, type Usage } from "../../../contracts/usage.js";
import { wasRead } from "../../read-state.js";
import type { FileReport, FileState, PhaseReport, RunReport } from "../../result.js";
import { type Block, type Cell, numberColumns, prose, type Section, type Tone, table } from "../outline.js";
import { isSkippedForRole, skippedByRole } from "./roles.js";

/** Names listed for one reason. The JSON and HTML reports have them all. */
const NAMED_FILES = { failed: 20, pending: 5, skipped: 2 } as const;
const NAMED_TASKS = 20;

const LOST_ATTEMPTS =
  "A lost attempt ended before the service said what it cost. It is charged the most that it could have, so your bill may be lower.";

const STATE_TONES: Record<FileState, Tone> = {
  failed: "bad",
  pending: "warn",
  done: "good",
  reused: "good",
  skipped: "muted",
};

export function countsByState(files: readonly FileReport[]): [state: FileState, count: number][] {
  const groups = groupBy(files, ({ state }) => state);
  const order: FileState[] = ["done", "reused", "skipped", "failed", "pending"];
  return order.flatMap((state) => (groups.has(state) ? [[state, groups.get(state)?.length ?? 0]] : []));
}

export function filesRead(files: readonly FileReport[]): number {
  return files.filter(wasRead).length;
}

function someOf(names: string[], most: number): string {
  const rest = names.length - most;
  return names.slice(0, most).join(", ") + (rest > 0 ? ` and ${formatCount(rest)} more` : "");
}

export function coverageSection({ files }: RunReport): Section {
  const items = (["failed", "pending", "skipped"] as const).flatMap((state) => {
    const reasons = groupBy(
      files.filter((file) => file.state === state && !isSkippedForRole(file)),
      ({ reason }) => reason,
    );
    return [...reasons].map(([reason, group]) => ({
      title: { text: `${formatCount(group.length)} ${state}: ${reason}`, tone: STATE_TONES[state] },
      text: someOf(
        group.map(({ path }) => path),
        NAMED_FILES[state],
      ),
    }));
  });
  const note = countsByState(files).map(([state, count]) => `${formatCount(count)} ${state}`);
  const reasons: Block[] = items.length > 0 ? [{ kind: "list", items }] : [];
  return { title: "Files", note: note.join(", ") || "none", blocks: [...reasons, ...skippedByRole(files)] };
}

/** A task can fail without any file failing, as a verifier or one of analyze's branches does. */
export function failureSections({ timeline, phases }: RunReport): Section[] {
  const failed = timeline.filter(({ state }) => state === "failed");
  if (failed.length === 0) return [];
  const causes = groupBy(failed, ({ phase, error }) => `${phase}: ${error?.message ?? "failed"}`);
  const items = [...causes].map(([cause, tasks]) => ({
    title: { text: cause, tone: "bad" as const },
    text: someOf(
      tasks.filter(({ label, phase }) => label !== phase).map(({ label }) => label),
      NAMED_TASKS,
    ),
  }));
  // The timeline holds only the first of the rows that failed.
  const count = phases.reduce((sum, phase) => sum + phase.failed, 0);
  const note = count > failed.length ? `the first ${failed.length} of ${count}` : String(failed.length);
  return [{ title: "Failed tasks", note, blocks: [{ kind: "list", items }] }];
}

export function formatTasks(phase: Pick<PhaseReport, "tasks" | "done" | "reused" | "failed" | "pending">): string {
  const others = (["reused", "failed", "pending"] as const).filter((state) => phase[state] > 0);
  const counts = others.map((state) => `${phase[state]} ${state}`);
  return [`${phase.done + phase.reused}/${phase.tasks}`, ...counts].join(", ");
}

/** What the prompt cache and the reuse store saved. The saving is negative if the cache was written and never read. */
export function savingsOf(saved: Pick<RunReport, "cacheSavedUsd" | "reuseSavedUsd">, verb: string): string[] {
  const { cacheSavedUsd, reuseSavedUsd } = saved;
  return [
    ...(cacheSavedUsd && cacheSavedUsd > 0 ? [`The prompt cache ${verb} ${formatUsd(cacheSavedUsd)}.`] : []),
    ...(reuseSavedUsd ? [`Reuse ${verb} ${formatUsd(reuseSavedUsd)}.`] : []),
  ];
}

function usageCells(usage: Usage): Cell[] {
  const input = formatTokens(promptTokens(usage));
  return [input, formatPercent(cacheShare(usage)), formatTokens(usage.outputTokens), formatUsd(usage.costUsd)];
}

/** A phase's id, with its service and model unless it runs on the default service. */
export function phaseLabel({ id, service, model }: { id: string; service?: string; model: string }): string {
  return service === undefined ? id : `${id} (${service}: ${model})`;
}

export function costSections(report: RunReport): Section[] {
  if (report.phases.length === 0) return [];
  const numbers = numberColumns("In", "Cached", "Out", "Cost");
  const rows = report.phases.map((phase): Cell[] => [
    phaseLabel(phase),
    formatTasks(phase),
    ...usageCells(phase.usage),
  ]);
  const { lost } = report;
  const charged = chargedUsage(report);
  if (lost) {
    const usd = formatUsd(charged.costUsd === null ? null : lost.usd);
    rows.push([
      { text: "lost", tone: "warn" },
      counted(lost.attempts, "attempt"),
      formatTokens(lost.tokens),
      "",
      "",
      usd,
    ]);
  }
  rows.push([{ text: "total", tone: "strong" }, "", ...usageCells(charged)]);
  const blocks: Block[] = [table([{ title: "Phase", type: "code" }, { title: "Tasks" }, ...numbers], rows)];
  if (lost) blocks.push(prose(LOST_ATTEMPTS, "muted"));
  const savings = savingsOf(report, "saved");
  if (savings.length > 0) blocks.push(prose(savings.join(" "), "good"));
  const budget = formatBudget(report.budget);
  return [{ title: "Cost", note: formatUsd(charged.costUsd) + (budget && `, capped at ${budget}`), blocks }];
}
