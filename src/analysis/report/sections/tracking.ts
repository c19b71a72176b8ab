// What `troupe findings` and `troupe compare` print.
import { counted } from "../../../contracts/format.js";
import type { Comparison, KnownFinding } from "../../result.js";
import { isDismissed } from "../../tracking/dismissals.js";
import type { ListedFinding, ProjectFindings } from "../../tracking/project-findings.js";
import { dismissalWords, severityCounts, standing, verdictWords } from "../finding-parts.js";
import { type Cell, type Outline, placeOf, prose, type Section, table } from "../outline.js";
import { comparisonCounts, comparisonSections, dismissedSections, listSections } from "./findings.js";

const COLUMNS = [
  { title: "Id", type: "code" },
  { title: "Severity" },
  { title: "Place", type: "code" },
  { title: "Title" },
  { title: "State" },
] as const;

function rowOf(finding: ListedFinding): Cell[] {
  const state = verdictWords(finding) + (finding.dismissal ? ", back after a dismissal" : "");
  return [finding.id, finding.severity, placeOf(finding), finding.title, state];
}

export function findingListOutline({ dir, run, findings, otherDismissals }: ProjectFindings): Outline {
  const dismissed = findings.filter(isDismissed);
  const rest = findings.filter((finding) => !isDismissed(finding));
  const open = standing(rest);
  const refuted = rest.filter(({ status }) => status === "refuted");
  const unused = otherDismissals.map(({ id, title, file, reason, until }) => ({
    title: `${title} (id ${id})`,
    place: file,
    text: dismissalWords({ reason, until: until ?? undefined }),
  }));
  const openSection: Section = {
    title: "Open",
    note: severityCounts(open),
    blocks: [table([...COLUMNS], open.map(rowOf))],
  };
  const unusedSection: Section = { title: "Dismissed, and not in this run", blocks: [{ kind: "list", items: unused }] };
  return {
    title: `Findings of ${run}`,
    facts: [dir],
    sections: [
      ...(open.length > 0 ? [openSection] : []),
      ...dismissedSections(dismissed),
      ...(unused.length > 0 ? [unusedSection] : []),
      ...listSections("Refuted", refuted),
    ],
    verdict: [prose(`${open.length} open, ${dismissed.length} dismissed, ${refuted.length} refuted.`)],
  };
}

export function findingOutline(finding: ListedFinding, { run }: ProjectFindings): Outline {
  const { dismissal } = finding;
  const sections: Section[] =
    "description" in finding
      ? [{ title: "Finding", blocks: [{ kind: "findings", findings: [finding] }] }]
      : listSections("Finding", [finding], () => dismissal && dismissalWords(dismissal));
  const next = isDismissed(finding) ? `restore ${finding.id}` : `dismiss ${finding.id} --reason TEXT`;
  return {
    title: `Finding ${finding.id}`,
    facts: [run, ...(finding.anchor?.symbol ? [`in ${finding.anchor.symbol}`] : [])],
    sections,
    verdict: [{ kind: "code", text: `troupe findings ${next}` }],
  };
}

export function comparisonOutline(
  comparison: Comparison & { new: KnownFinding[]; dismissed: KnownFinding[] },
  [earlier, later]: readonly [string, string],
): Outline {
  const counts = [counted(comparison.new.length, "new finding"), ...comparisonCounts(comparison)];
  return {
    title: "Troupe compare",
    facts: [`from ${earlier} to ${later}`],
    sections: [
      ...listSections("New", comparison.new),
      ...comparisonSections(comparison),
      ...dismissedSections(comparison.dismissed),
    ],
    verdict: [prose(`${counts.join(", ")}.`, comparison.new.length > 0 ? "warn" : "good")],
  };
}
