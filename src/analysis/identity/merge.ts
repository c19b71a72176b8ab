import { gravity } from "../../contracts/severity.js";
import type { Finding, MergedPlace } from "../result.js";
import { placesOf, sameFinding } from "./same-finding.js";

/**
 * One finding for two reports of a flaw: the words of `kept`, the places of both, and the gravest severity. Both must
 * have anchors. Nothing if either is refuted, since the other would vanish with it.
 */
export function mergeFindings(kept: Finding, duplicate: Finding): Finding | undefined {
  if (kept.status === "refuted" || duplicate.status === "refuted") return undefined;
  const added = placesOf(duplicate)
    .map(mergedPlace)
    .filter((place) => !sameFinding(kept, place));
  const otherPlaces = [...(kept.otherPlaces ?? []), ...added];
  const graver = gravity(duplicate.severity) < gravity(kept.severity) ? duplicate : kept;
  const judged = duplicate.status === "confirmed" && kept.status !== "confirmed" ? duplicate : kept;
  const trace = kept.trace ?? duplicate.trace;
  return {
    ...kept,
    severity: graver.severity,
    reportedSeverity: graver.reportedSeverity,
    status: judged.status,
    verification: judged.verification,
    verifiedBy: judged.verifiedBy,
    undecided: judged.undecided,
    ...(trace && { trace }),
    ...(otherPlaces.length > 0 && { otherPlaces }),
  };
}

/** One finding for each flaw: its last report, unless an earlier one was verified and the last was not. */
export function distinctFindings(findings: readonly Finding[]): Finding[] {
  const byFile = new Map<string, Finding[]>();
  for (const finding of findings) {
    const kept = byFile.get(finding.file) ?? [];
    byFile.set(finding.file, kept);
    const index = kept.findIndex((other) => sameFinding(other, finding));
    if (index < 0) kept.push(finding);
    else if (finding.verification !== undefined || kept[index]?.verification === undefined) kept[index] = finding;
  }
  return [...byFile.values()].flat();
}

function mergedPlace(place: MergedPlace): MergedPlace {
  const { fingerprint, title, cwe, source, rule, file, line, endLine, evidence, code, anchor } = place;
  return { fingerprint, title, cwe, source, rule, file, line, endLine, evidence, code, anchor };
}
