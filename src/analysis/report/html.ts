import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { counted, formatCount, formatUtc } from "../../contracts/format.js";
import { packagePath } from "../../contracts/package.js";
import { chargedUsage } from "../../contracts/usage.js";
import type { RunReport } from "../result.js";
import type { Outline, Section } from "./outline.js";
import { costSections, countsByState, coverageSection, failureSections, filesRead } from "./sections/accounting.js";
import { findingSections, seeksFindings } from "./sections/findings.js";
import { outputSections } from "./sections/outputs.js";
import { headOf, verdictOf } from "./sections/run.js";
import { accessCounts, accessSummary, sourceSections } from "./sections/source.js";
import { blockView, sectionView } from "./views/blocks.js";
import { costChart, coverageMap, timelineChart } from "./views/charts.js";
import { type Content, Html, html } from "./views/html.js";
import { badge, meter, panel, tile } from "./views/parts.js";
import { cacheTile, findingsTile, spendTile } from "./views/tiles.js";

/** One file with no script, whose policy lets it load nothing. */
export function documentOf(
  { title, facts }: Pick<Outline, "title" | "facts">,
  state: Content,
  body: Content,
  moreStyles: readonly string[] = [],
): string {
  const sheets = ["report.css", ...moreStyles].map((name) => readFileSync(packagePath("assets", name), "utf8"));
  const style = sheets.join("").replaceAll("\r", "");
  const hash = createHash("sha256").update(style).digest("base64");
  return html`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'sha256-${hash}'; base-uri 'none'; form-action 'none'">
<title>${title}</title><style>${new Html(style)}</style></head>
<body><main class="report"><header><h1>${title} ${state}</h1><p class="tone-muted">${facts.join(" · ")}</p></header>
${body}</main></body></html>
`.markup;
}

function tilesOf(report: RunReport): Html {
  const { files, routes, model, usage } = report;
  const read = filesRead(files);
  const access = accessCounts(report);
  const guarded = meter(
    [
      ["done", access.guarded],
      ["pending", access.open],
    ],
    routes.length,
  );
  return html`<dl class="tiles">${[
    seeksFindings(report) && findingsTile(report.findings, report.complete),
    report.kind === "analyze" && tile("Routes", routes.length, accessSummary(report), guarded),
    tile("Read", formatCount(read), `of ${counted(files.length, "file")}`, meter(countsByState(files), files.length)),
    model !== null && [spendTile(chargedUsage(report), report.budget), cacheTile(usage, report.cacheSavedUsd)],
  ]}</dl>`;
}

function charted({ title, note, blocks }: Section, chart: Html): Html {
  return panel(title, note, [chart, blocks.map(blockView)]);
}

export function renderHtml(report: RunReport): string {
  const timeline = timelineChart(report.timeline, report.phases);
  const written = [findingSections(report), outputSections(report)];
  const sections = [...(report.kind === "analyze" ? written : written.toReversed()).flat(), ...failureSections(report)];
  const source = report.kind === "analyze" || report.routes.length > 0 ? sourceSections(report).map(sectionView) : [];
  const remarks = verdictOf(report).slice(report.complete ? 1 : 0);
  const state = report.complete ? badge("done", "complete") : badge("failed", "incomplete");
  const head = headOf(report);
  return documentOf({ ...head, facts: [...head.facts, formatUtc(report.startedAt)] }, state, [
    remarks.length > 0 && html`<div class="card verdict">${remarks.map(blockView)}</div>`,
    tilesOf(report),
    sections.map(sectionView),
    report.kind === "analyze" && source,
    charted(coverageSection(report), coverageMap(report.files)),
    costSections(report).map((section) => charted(section, costChart(report.phases))),
    timeline && panel("Timeline", counted(report.timeline.length, "task"), timeline),
    report.kind !== "analyze" && source,
  ]);
}

export function renderOutlineHtml(outline: Outline): string {
  const verdict = html`<div class="card verdict">${outline.verdict.map(blockView)}</div>`;
  return documentOf(outline, "", [verdict, outline.sections.map(sectionView)]);
}
