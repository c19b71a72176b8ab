import { counted, formatDuration, formatUsd } from "../../../contracts/format.js";
import { chargedUsage } from "../../../contracts/usage.js";
import { KINDS } from "../../kinds.js";
import type { RunReport } from "../../result.js";
import { type Block, type Outline, prose } from "../outline.js";
import { workingTimeOf } from "../working-time.js";
import { costSections, coverageSection, failureSections, filesRead } from "./accounting.js";
import { applyAdvice, editSections, editTally } from "./edits.js";
import { findingSections, findingTally, seeksFindings } from "./findings.js";
import { extentOf, rowAdvice } from "./inputs.js";
import { outputSections } from "./outputs.js";
import { sourceSections, unguarded } from "./source.js";

export function headOf(report: RunReport): Pick<Outline, "title" | "facts"> {
  const { plan, project, model, session } = report;
  const facts = [model ?? "static pass only", extentOf(report), formatDuration(workingTimeOf(report))];
  return { title: `Troupe ${plan}: ${project}`, facts: session ? [...facts, `session ${session}`] : facts };
}

function tally(report: RunReport): string {
  const lacking = unguarded(report).length;
  const parts = [
    KINDS[report.kind].mapsSource &&
      counted(report.routes.length, "route") + (lacking > 0 ? ` (${lacking} missing a guard)` : ""),
    seeksFindings(report) && findingTally(report),
    editTally(report),
    report.inputs ? extentOf(report) : `${counted(filesRead(report.files), "file")} read`,
    report.model !== null && (report.usage.costUsd === null ? "cost unknown" : formatUsd(chargedUsage(report).costUsd)),
  ];
  return parts.filter(Boolean).join(", ");
}

/** Such as "Complete: 3 findings, 10 files read, $0.07." */
export function resultLine(report: RunReport): string {
  return `${report.complete ? "Complete" : "Incomplete"}: ${tally(report)}.`;
}

export function verdictOf(report: RunReport): Block[] {
  const { complete, incomplete, failOn, notices } = report;
  const blocks = [
    prose(resultLine(report), complete ? "good" : "bad"),
    ...notices.map((notice) => prose(notice, "warn")),
    ...applyAdvice(report),
    ...rowAdvice(report),
  ];
  if (failOn?.reached) blocks.push(prose(`There are findings at or above "${failOn.severity}".`, "bad"));
  if (incomplete?.needsNewRun) blocks.push(prose(incomplete.message));
  else if (incomplete)
    blocks.push(prose(`${incomplete.message}\nTo go on:`), { kind: "code", text: incomplete.resume });
  return blocks;
}

export function runOutline(report: RunReport): Outline {
  return {
    ...headOf(report),
    sections: [
      ...(KINDS[report.kind].mapsSource ? sourceSections(report) : []),
      ...outputSections(report),
      ...findingSections(report),
      ...editSections(report),
      ...failureSections(report),
      ...(report.files.length > 0 ? [coverageSection(report)] : []),
      ...costSections(report),
    ],
    verdict: verdictOf(report),
  };
}
