// The saved report: which parts it has, and in what order.

import { counted, formatUtc } from "../../contracts/format.js";
import { chargedUsage } from "../../contracts/usage.js";
import { KINDS } from "../kinds.js";
import type { RunReport } from "../result.js";
import { documentOf } from "./document.js";
import { inReadingOrder } from "./finding-counts.js";
import { findingsWithEdits } from "./fix-findings.js";
import type { Outline, Section } from "./outline.js";
import { costSections, coverageSection, failureSections } from "./sections/accounting.js";
import { alertSections } from "./sections/alerts.js";
import { editSections, editTally, mergedCheckBlocks } from "./sections/edits.js";
import { comparisonSections, findingRemarks, seeksFindings } from "./sections/findings.js";
import { outputSections } from "./sections/outputs.js";
import { skippedByRole } from "./sections/roles.js";
import { headOf, verdictOf } from "./sections/run.js";
import { spentShareSections } from "./sections/shares.js";
import { accessCounts, accessSummary, sourceSections } from "./sections/source.js";
import { blockView, sectionView } from "./views/blocks.js";
import { costChart, timelineChart } from "./views/charts.js";
import { filesView } from "./views/files.js";
import { type FindingViewOptions, findingView, type ShownFinding } from "./views/finding.js";
import { findingIndex } from "./views/finding-index.js";
import { type Html, type HtmlContent, html } from "./views/html.js";
import { badge, meter, panel, tile } from "./views/parts.js";
import { cacheTile, findingsTile, readTile, spendTile } from "./views/tiles.js";

/** With more findings than this, each starts folded, and the list reads as an index. */
const UNFOLDED_FINDINGS = 3;

/** A section, with what only HTML can draw above its blocks. */
type HtmlSection = Section & { view?: HtmlContent };

function tilesOf(report: RunReport): Html {
  const { files, routes, model, usage } = report;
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
    KINDS[report.kind].mapsSource && tile("Routes", routes.length, accessSummary(report), guarded),
    files.length > 0 && readTile(files),
    model !== null && [spendTile(chargedUsage(report), report.budget), cacheTile(usage, report.cacheSavedUsd)],
  ]}</dl>`;
}

function findingsView(
  findings: readonly ShownFinding[],
  optionsOf: (finding: ShownFinding) => FindingViewOptions,
): HtmlContent {
  const open = findings.length <= UNFOLDED_FINDINGS;
  const views = inReadingOrder(findings).map((finding) => findingView(finding, { open, ...optionsOf(finding) }));
  return findings.length > 0 && findingIndex(findings, views);
}

function findingSections(report: RunReport): HtmlSection[] {
  if (!seeksFindings(report)) return [];
  const { findings, dismissed = [], comparison } = report;
  const { blocks, ...heading } = findingRemarks(report);
  const tasks = new Map(report.timeline.map((task) => [task.id, task]));
  const index = findingsView([...findings, ...dismissed], ({ verifiedBy = "" }) => ({
    verifier: tasks.get(verifiedBy),
  }));
  const view = [blocks.map(blockView), index];
  return [
    { ...heading, view, blocks: [] },
    ...(comparison ? comparisonSections(comparison) : []),
    ...alertSections(report),
  ];
}

/** A patch that mends a finding stands under it. */
function patchSections(report: RunReport): HtmlSection[] {
  const edits = findingsWithEdits(report);
  if (edits.size === 0) return editSections(report);
  const view = findingsView([...edits.keys()], (finding) => ({ edit: edits.get(finding) }));
  return [{ title: "Findings", note: editTally(report), view, blocks: mergedCheckBlocks(report.edits?.check) }];
}

function fileSections(report: RunReport): HtmlSection[] {
  const { files } = report;
  return files.length > 0 ? [{ ...coverageSection(report), view: filesView(files), blocks: skippedByRole(files) }] : [];
}

function timelineSections(report: RunReport): HtmlSection[] {
  const view = timelineChart(report);
  return view ? [{ title: "Timeline", note: counted(report.timeline.length, "task"), view, blocks: [] }] : [];
}

function sectionsOf(report: RunReport): HtmlSection[] {
  const isAnalysis = KINDS[report.kind].mapsSource;
  return [
    ...findingSections(report),
    ...patchSections(report),
    ...outputSections(report),
    ...failureSections(report),
    ...(isAnalysis ? sourceSections(report) : []),
    ...fileSections(report),
    ...costSections(report).map((section) => ({ ...section, view: costChart(report.phases) })),
    ...spentShareSections(report),
    ...timelineSections(report),
    ...(!isAnalysis && report.routes.length > 0 ? sourceSections(report) : []),
  ];
}

export function renderHtml(report: RunReport): string {
  const sections = sectionsOf(report).map((section, index) => ({ ...section, id: `section-${index + 1}` }));
  // Of a complete run, the badge and the tiles say what the first line of the verdict does.
  const remarks = verdictOf(report).slice(report.complete ? 1 : 0);
  const state = report.complete ? badge("done", "complete") : badge("failed", "incomplete");
  const head = headOf(report);
  const body = [
    remarks.length > 0 && html`<div class="card verdict">${remarks.map(blockView)}</div>`,
    tilesOf(report),
    html`<nav class="contents" aria-label="Contents">${sections.map(({ id, title }) => html`<a href="#${id}">${title}</a>`)}</nav>`,
    sections.map(({ id, title, note, view, blocks }) => panel(title, note, [view, blocks.map(blockView)], id)),
  ];
  return documentOf({ ...head, facts: [...head.facts, formatUtc(report.startedAt)] }, state, body, { script: true });
}

export function renderOutlineHtml(outline: Outline): string {
  const verdict = html`<div class="card verdict">${outline.verdict.map(blockView)}</div>`;
  return documentOf(outline, "", [verdict, outline.sections.map(sectionView)]);
}
