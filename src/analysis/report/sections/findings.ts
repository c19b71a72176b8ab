import { counted } from "../../../contracts/format.js";
import { KINDS } from "../../kinds.js";
import type { Comparison, DismissalNote, KnownFinding, RunReport } from "../../result.js";
import { dismissalWords, severityCounts, standing } from "../finding-parts.js";
import { type Block, type OutlineItem, placeOf, prose, type Section } from "../outline.js";
import { alertSections } from "./alerts.js";
import { hasFindingLists } from "./outputs.js";

/** Of those that are still there or were not looked at, a run's report names this many. JSON has them all. */
const KNOWN_FINDINGS_NAMED = 20;

/** A static pass, a query and a plan of one's own may not have looked for any, and then must not say "none". */
export function seeksFindings(report: RunReport): boolean {
  const { kind, model, findings, baselined, dismissed = [], comparison } = report;
  if (findings.length + baselined + dismissed.length + (comparison?.fixed.length ?? 0) > 0) return true;
  const { reportsFindings } = KINDS[kind];
  return reportsFindings === "if-planned" ? hasFindingLists(report) : model !== null && reportsFindings === "always";
}

/** `3 still there`, `1 fixed` and so on, for those that there are. */
export function comparisonCounts({ stillThere, fixed, notLookedAt }: Comparison): string[] {
  const lists = { "still there": stillThere, fixed, "not looked at": notLookedAt };
  return Object.entries(lists).flatMap(([state, { length }]) => (length > 0 ? `${length} ${state}` : []));
}

/** `2 new findings, 1 fixed, 1 dismissed`. */
export function findingTally({ findings, comparison, dismissed = [] }: RunReport): string {
  return [
    counted(standing(findings).length, comparison ? "new finding" : "finding"),
    ...(comparison ? comparisonCounts(comparison) : []),
    ...(dismissed.length > 0 ? [`${dismissed.length} dismissed`] : []),
  ].join(", ");
}

/** The findings' title and the remarks under them, without the findings. */
export function findingRemarks(report: RunReport): Section {
  const { baselined, comparison, dismissed = [] } = report;
  const open = standing(report.findings);
  let which = "findings";
  if (baselined > 0 || comparison) which = "new findings";
  else if (dismissed.length > 0) which = "open findings";
  const none = report.complete
    ? prose(`No ${which}.`, "good")
    : prose("None so far. The run is incomplete, so this is not a clean result.", "warn");
  const blocks: Block[] = open.length > 0 ? [] : [none];
  // A comparison lists them by name.
  if (baselined > 0 && !comparison) blocks.push(prose(`The baseline hides ${counted(baselined, "finding")}.`, "muted"));
  return { title: comparison ? "New findings" : "Findings", note: severityCounts(open), blocks };
}

export function findingSections(report: RunReport): Section[] {
  if (!seeksFindings(report)) return [];
  const { comparison, dismissed = [] } = report;
  const open = standing(report.findings);
  const refuted = report.findings.filter(({ status }) => status === "refuted");
  const section = findingRemarks(report);
  if (open.length > 0) section.blocks.unshift({ kind: "findings", findings: open });
  return [
    ...alertSections(report),
    section,
    ...(comparison ? comparisonSections(comparison, KNOWN_FINDINGS_NAMED) : []),
    ...dismissedSections(dismissed),
    ...listSections("Refuted", refuted, ({ verification }) => verification),
  ];
}

export function comparisonSections({ fixed, stillThere, notLookedAt }: Comparison, most?: number): Section[] {
  return [
    ...listSections("Fixed", fixed),
    ...listSections("Still there", stillThere, undefined, most),
    ...listSections("Not looked at", notLookedAt, ({ reason }) => reason, most),
  ];
}

export function dismissedSections(dismissed: readonly (KnownFinding & { dismissal?: DismissalNote })[]): Section[] {
  return listSections("Dismissed", dismissed, ({ dismissal }) => dismissal && dismissalWords(dismissal));
}

/** A section with a line for each finding, or none if there is no finding. */
export function listSections<T extends KnownFinding>(
  title: string,
  findings: readonly T[],
  remarkOn?: (finding: T) => string | undefined,
  most: number = findings.length,
): Section[] {
  if (findings.length === 0) return [];
  const items = findings.slice(0, most).map(
    (finding): OutlineItem => ({
      title: `${finding.title} (${[finding.severity, finding.id && `id ${finding.id}`].filter(Boolean).join(", ")})`,
      place: placeOf(finding),
      text: remarkOn?.(finding),
    }),
  );
  const rest = findings.length > most ? [prose(`And ${findings.length - most} more.`, "muted")] : [];
  return [{ title, note: String(findings.length), blocks: [{ kind: "list", items }, ...rest] }];
}
