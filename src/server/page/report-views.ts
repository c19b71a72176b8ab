// The views that only an ended run has. They are the saved report's own sections.
import { isQuestion, KINDS } from "../../analysis/kinds.js";
import type { Section } from "../../analysis/report/outline.js";
import { costSections, failureSections } from "../../analysis/report/sections/accounting.js";
import { alertSections } from "../../analysis/report/sections/alerts.js";
import { editSections } from "../../analysis/report/sections/edits.js";
import { comparisonSections } from "../../analysis/report/sections/findings.js";
import { outputSections } from "../../analysis/report/sections/outputs.js";
import { spentShareSections } from "../../analysis/report/sections/shares.js";
import { overviewSections, routeSections } from "../../analysis/report/sections/source.js";
import type { RunReport } from "../../analysis/result.js";

export interface ReportView {
  name: string;
  label: string;
  sections: Section[];
}

const known = new WeakMap<RunReport, ReportView[]>();

export function reportViewsOf(report: RunReport): ReportView[] {
  const views = known.get(report) ?? allViewsOf(report).filter(({ sections }) => sections.length > 0);
  known.set(report, views);
  return views;
}

function allViewsOf(report: RunReport): ReportView[] {
  const { kind, routes, comparison } = report;
  return [
    {
      name: "answer",
      label: isQuestion(kind) || KINDS[kind].plan === "given" ? "Answer" : "Summary",
      sections: outputSections(report),
    },
    { name: "patches", label: "Patches", sections: editSections(report) },
    { name: "alerts", label: "Alerts", sections: alertSections(report) },
    { name: "baseline", label: "Baseline", sections: comparison ? comparisonSections(comparison) : [] },
    {
      name: "routes",
      label: "Routes",
      sections:
        KINDS[kind].mapsSource || routes.length > 0 ? [...routeSections(report), ...overviewSections(report)] : [],
    },
    { name: "failures", label: "Failures", sections: failureSections(report) },
    { name: "cost", label: "Cost", sections: [...costSections(report), ...spentShareSections(report)] },
  ];
}
