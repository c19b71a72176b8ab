import { documentOf } from "../analysis/report/document.js";
import { blockView, sectionView } from "../analysis/report/views/blocks.js";
import { type Html, html } from "../analysis/report/views/html.js";
import { badge, legend, meter, panel, tile } from "../analysis/report/views/parts.js";
import { counted } from "../contracts/format.js";
import { costOfThousand, figure, forkPairs, forkSections, isKnee, outlineOf, sweepSections } from "./outline.js";
import { type Plot, plotView } from "./plot.js";
import type { BenchReport, Spread, Step } from "./result.js";

function latencyPlot(title: string, spreadOf: (step: Step) => Spread | null): Plot {
  return { title, unit: "ms", valueOf: (step) => spreadOf(step)?.p50, upperOf: (step) => spreadOf(step)?.p95 };
}

function plotsOf(report: BenchReport): Plot[] {
  return [
    {
      title: "Throughput",
      unit: "turns a second",
      valueOf: (step) => step.turnsPerSecond,
      ringed: (step) => isKnee(report, step),
    },
    latencyPlot("One turn", (step) => step.turnMs),
    latencyPlot("First token", (step) => step.firstTokenMs),
    { title: "Output", unit: "tokens a second", valueOf: (step) => step.outputTokensPerSecond },
    latencyPlot("Between tokens", (step) => step.betweenTokensMs),
    { title: "Troupe's CPU", unit: "ms a turn", valueOf: (step) => step.cpuPerTurnMs },
  ];
}

function forkTile(report: BenchReport): Html | undefined {
  // With the fewest agents no queue blurs the difference.
  const [pair] = forkPairs(report);
  const [warmMs, coldMs] = [pair?.warm.firstTokenMs?.p50, pair?.cold.firstTokenMs?.p50];
  if (!warmMs || !coldMs) return undefined;
  return tile("A warm fork's first token", `${figure(warmMs)} ms`, `against ${figure(coldMs)} ms for a cold one`);
}

/** Bars of the time to the first token, for each pair of steps. */
function forkChart(report: BenchReport): Html {
  const pairs = forkPairs(report);
  const waitOf = (step: Step): number | null => step.firstTokenMs?.p50 ?? null;
  const longest = Math.max(...pairs.flatMap(({ warm, cold }) => [waitOf(warm) ?? 0, waitOf(cold) ?? 0]));
  const bar = (name: string, step: Step): Html =>
    html`<div class="lanes"><span>${name}</span>${meter([[step.workload, waitOf(step) ?? 0]], longest)}<span>${figure(waitOf(step))} ms</span></div>`;
  const groups = pairs.map(
    ({ warm, cold }) =>
      html`<figure><figcaption>${counted(warm.concurrency, "agent")}<small>first token, p50</small></figcaption>${bar("warm", warm)}${bar("cold", cold)}</figure>`,
  );
  return html`<div class="card chart pairs">${groups}</div>`;
}

function tilesOf(report: BenchReport): Html | undefined {
  const step = report.steps.find(({ concurrency, turns }) => concurrency === report.maxConcurrent && turns > 0);
  if (!step) return undefined;
  const { workload, concurrency, turnsPerSecond, outputTokensPerSecond, turnMs } = step;
  const where = `${workload} with ${counted(concurrency, "agent")}`;
  const tokens = outputTokensPerSecond === null ? "" : `, ${figure(outputTokensPerSecond)} tokens a second`;
  return html`<dl class="tiles">${[
    tile("Agents at once", concurrency, html`<code>max_concurrent: ${concurrency}</code>`),
    tile("Turns a second", figure(turnsPerSecond), where + tokens),
    tile("One turn", `${figure(turnMs?.p50 ?? null)} ms`, `${where}; p95 is ${figure(turnMs?.p95 ?? null)} ms`),
    step.costPerTurnUsd !== null && tile("1,000 turns", costOfThousand(step), where),
    forkTile(report),
  ]}</dl>`;
}

export function renderPage(report: BenchReport): string {
  const outline = outlineOf(report);
  const { steps, maxConcurrent, simulated, complete } = report;
  const series = [...new Set(steps.map(({ workload }) => workload))];
  const plots = plotsOf(report).map((plot) => plotView(plot, steps, maxConcurrent));
  const key = "lines are p50 and bands reach p95; a ring is a knee, and the dotted line is max_concurrent";
  const body = [
    tilesOf(report),
    html`<div class="card verdict">${outline.verdict.map(blockView)}</div>`,
    panel("The sweep", key, [legend(series.map((name) => [name, name])), html`<div class="plots">${plots}</div>`]),
    forkSections(report).map(({ title, note, blocks }) =>
      panel(title, note, [forkChart(report), blocks.map(blockView)]),
    ),
    sweepSections(report).map(sectionView),
  ];
  const state = [simulated && badge("pending", "simulated"), !complete && badge("failed", "incomplete")];
  return documentOf(outline, state, body, { styles: ["bench.css"] });
}
