// What a benchmark's report says. The terminal, Markdown and the page all draw it.
import {
  type Block,
  type Cell,
  type Column,
  groupedTable,
  numberColumns,
  type Outline,
  prose,
  type Section,
  table,
} from "../analysis/report/outline.js";
import { groupBy } from "../contracts/data.js";
import { counted, formatBudget, formatPercent, formatTokens, formatUsd, formatUtc } from "../contracts/format.js";
import type { BenchReport, Knee, Series, Spread, Step, TurnFailure } from "./result.js";
import { SIMULATED_SLOTS } from "./simulated-model.js";

const UNKNOWN = "-";

const BEYOND: Record<Knee["beyond"], string> = {
  flat: "more agents mostly wait",
  failures: "more agents meet refusals or errors",
  untried: "the sweep ends there",
};

const SIMULATED_NOTICE = `These figures are simulated: the service is Troupe's own stand-in, with ${SIMULATED_SLOTS} slots and made-up speeds and prices. Only the CPU and memory are real.\nGive --provider to measure a real service.`;

function decimalPlaces(value: number): number {
  if (value < 0.005 || value >= 100) return 0;
  return value < 1 ? 2 : 1;
}

/** `0.42`, `7.3`, `1,204`. */
export function figure(value: number | null): string {
  if (value === null) return UNKNOWN;
  const places = decimalPlaces(value);
  return value.toLocaleString("en-US", { minimumFractionDigits: places, maximumFractionDigits: places });
}

export function costOfThousand({ costPerTurnUsd }: Step): string {
  return costPerTurnUsd === null ? "" : formatUsd(1000 * costPerTurnUsd);
}

function share(value: number | null): string {
  return value === null ? UNKNOWN : formatPercent(value);
}

function percentiles(spread: Spread | null): Cell {
  if (!spread) return UNKNOWN;
  const rounded = (ms: number | null): string => (ms === null ? "failed" : ms < 10 ? ms.toFixed(1) : ms.toFixed(0));
  const text = [spread.p50, spread.p95, spread.p99].map(rounded).join(" / ");
  return spread.p99 === null ? { text, tone: "bad" } : text;
}

function bySeries({ steps }: BenchReport, columns: Column[], rowOf: (step: Step) => Cell[]): Block {
  const groups = [...groupBy(steps, ({ workload }) => workload)];
  return groupedTable(
    columns,
    groups.map(([title, group]) => ({ title, rows: group.map(rowOf) })),
  );
}

export function isKnee({ knees }: BenchReport, step: Step): boolean {
  const knee = knees.find(({ workload }) => workload === step.workload);
  return knee?.concurrency === step.concurrency && knee.beyond !== "untried";
}

function remarkOn(report: BenchReport, step: Step): Cell {
  const doubts = [step.throttledTo !== null && "throttled", step.clientLimit && "client-bound"].filter(Boolean);
  const text = [...(isKnee(report, step) ? ["knee"] : []), ...doubts].join(", ");
  return { text, tone: doubts.length > 0 ? "warn" : "good" };
}

function throughputSection(report: BenchReport): Section {
  const titles = [
    "Agents",
    "Turns",
    "Turns/s",
    "Tokens/s",
    "Retries",
    "Errors",
    "Cached",
    "$/1k turns",
    "CPU/turn",
    "Memory",
  ];
  const block = bySeries(report, [...numberColumns(...titles), { title: "" }], (step) => [
    String(step.concurrency),
    String(step.turns),
    figure(step.turnsPerSecond),
    figure(step.outputTokensPerSecond),
    { text: String(step.retries), tone: step.retries > 0 ? "warn" : "muted" },
    { text: String(step.errors), tone: step.errors > 0 ? "bad" : "muted" },
    share(step.cacheShare),
    costOfThousand(step),
    step.cpuPerTurnMs === null ? UNKNOWN : `${figure(step.cpuPerTurnMs)} ms`,
    `${Math.round(step.client.peakRssBytes / 1e6)} MB`,
    remarkOn(report, step),
  ]);
  return { title: "Throughput", note: "tokens are output tokens; CPU and memory are Troupe's", blocks: [block] };
}

function latencySection(report: BenchReport): Section {
  const columns = numberColumns("Agents", "First token", "Between tokens", "Turn", "At the gate");
  const block = bySeries(report, columns, (step) => [
    String(step.concurrency),
    ...[step.firstTokenMs, step.betweenTokensMs, step.turnMs, step.gateWaitMs].map(percentiles),
  ]);
  return { title: "Latency", note: "milliseconds: p50 / p95 / p99", blocks: [block] };
}

export function sweepSections(report: BenchReport): Section[] {
  return [throughputSection(report), latencySection(report)];
}

function stepAt({ steps }: BenchReport, workload: Series, concurrency: number): Step | undefined {
  return steps.find((step) => step.workload === workload && step.concurrency === concurrency);
}

export function forkPairs(report: BenchReport): { warm: Step; cold: Step }[] {
  return report.steps.flatMap((cold) => {
    const warm = cold.workload === "fork-cold" && stepAt(report, "fork", cold.concurrency);
    return warm ? [{ warm, cold }] : [];
  });
}

export function forkSections(report: BenchReport): Section[] {
  const rows = forkPairs(report).map(({ warm, cold }) => {
    const both = (textOf: (step: Step) => string): string => {
      const texts = [warm, cold].map(textOf);
      return texts.some(Boolean) ? texts.map((text) => text || UNKNOWN).join(" / ") : "";
    };
    return [
      String(warm.concurrency),
      both((step) => figure(step.turnsPerSecond)),
      both((step) => figure(step.firstTokenMs?.p50 ?? null)),
      both((step) => share(step.cacheShare)),
      both(costOfThousand),
    ];
  });
  const columns = numberColumns("Agents", "Turns/s", "First token, p50 ms", "Cached", "$/1k turns");
  const note = `warm / cold, on a prefix of about ${formatTokens(report.shape.prefixTokens)} tokens`;
  return rows.length > 0 ? [{ title: "Warm and cold forks", note, blocks: [table(columns, rows)] }] : [];
}

function kneeText({ workload, concurrency, turnsPerSecond, beyond }: Knee): string {
  const name = beyond === "untried" ? "no knee up to" : "the knee is at";
  return `${workload}: ${name} ${counted(concurrency, "agent")}, ${figure(turnsPerSecond)} turns a second; ${BEYOND[beyond]}.`;
}

function adviceOf({ maxConcurrent, simulated, knees }: BenchReport): Block {
  if (maxConcurrent === null) return prose("No concurrency ran without failures, so none can be recommended.", "bad");
  const rising = knees.some(({ concurrency, beyond }) => concurrency === maxConcurrent && beyond === "untried");
  const caveat = rising ? " or more. This is the most that was measured; sweep higher to find the knee." : "";
  return prose(
    `${simulated ? "For this simulated service, set" : "Set"} max_concurrent: ${maxConcurrent}${caveat}`,
    "strong",
  );
}

function spendText({ usage, charged, budget }: BenchReport): string {
  const cap = formatBudget(budget);
  const price = charged.usd === null ? "at an unknown price" : `for ${formatUsd(charged.usd)}`;
  const reserved = usage.costUsd !== null && charged.usd !== null && charged.usd > usage.costUsd;
  return `Used ${formatTokens(charged.tokens)} tokens ${price}, warm-up${reserved ? " and lost attempts" : ""} included${cap && `, under a ceiling of ${cap}`}.`;
}

function stopText({ kind, message }: TurnFailure): string {
  const cure = kind === "budget" ? " Raise it, or ask for less with --concurrency, --workload or --turns." : "";
  return `The sweep stopped early, and the step under way is left out. ${message}${cure}`;
}

function verdictOf(report: BenchReport): Block[] {
  const { simulated, stopped, warnings, knees } = report;
  return [
    simulated ? prose(SIMULATED_NOTICE, "warn") : prose(spendText(report), "muted"),
    ...(stopped ? [prose(stopText(stopped), "bad")] : []),
    ...warnings.map((warning) => prose(warning, "warn")),
    ...knees.map((knee) => prose(kneeText(knee))),
    adviceOf(report),
  ];
}

export function outlineOf(report: BenchReport): Outline {
  const { simulated, provider, model, shape, host, steps, startedAt } = report;
  const capped = steps.reduce((sum, step) => sum + step.cappedTurns, 0);
  return {
    title: simulated ? "Throughput of the simulator" : `Throughput of ${model} on ${provider}`,
    facts: [
      `replies capped at ${counted(shape.replyTokens, "token")}${capped > 0 ? `, which ${capped} reached` : ""}`,
      `Troupe ${host.troupe}`,
      `Node ${host.node}`,
      counted(host.cores, "core"),
      formatUtc(startedAt),
    ],
    sections: [...sweepSections(report), ...forkSections(report)],
    verdict: verdictOf(report),
  };
}
