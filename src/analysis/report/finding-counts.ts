// The one place that counts and orders findings for the saved report and the live page.
import { gravity, SEVERITIES, type Severity } from "../../contracts/severity.js";
import type { Finding } from "../result.js";

/**
 * In reading order. `undecided` means that a verifier looked and could not tell, and `unverified` that none answered.
 * A finding that a team has dismissed is `dismissed`, whatever its verifier said.
 */
export const VERDICTS = ["confirmed", "undecided", "unverified", "dismissed", "refuted"] as const;

export type ShownVerdict = (typeof VERDICTS)[number];

export const VERDICT_LABELS: Record<ShownVerdict, string> = {
  confirmed: "confirmed",
  undecided: "undecided",
  unverified: "not verified",
  dismissed: "dismissed",
  refuted: "refuted",
};

type Judged = Pick<Finding, "severity" | "status" | "undecided" | "dismissal">;

export interface FindingCounts {
  /** Neither refuted nor dismissed. This is "the number of findings" wherever one is shown. */
  open: number;
  /** Of the open ones, gravest first. */
  bySeverity: Record<Severity, number>;
  byVerdict: Record<ShownVerdict, number>;
}

export function shownVerdictOf({ status, undecided, dismissal }: Judged): ShownVerdict {
  if (dismissal && !dismissal.lapsed) return "dismissed";
  return status === "unverified" && undecided ? "undecided" : status;
}

export function isOpen(verdict: string): boolean {
  return verdict !== "refuted" && verdict !== "dismissed";
}

export function findingCounts(findings: readonly Judged[]): FindingCounts {
  const counts = { open: 0, bySeverity: zeros(SEVERITIES), byVerdict: zeros(VERDICTS) };
  for (const finding of findings) {
    const verdict = shownVerdictOf(finding);
    counts.byVerdict[verdict] += 1;
    if (!isOpen(verdict)) continue;
    counts.open += 1;
    counts.bySeverity[finding.severity] += 1;
  }
  return counts;
}

/** Confirmed first, and the gravest first within each verdict. Equals keep their order. */
export function inReadingOrder<T extends Judged>(findings: readonly T[]): T[] {
  const rankOf = (finding: T): number => VERDICTS.indexOf(shownVerdictOf(finding));
  return findings.toSorted((a, b) => rankOf(a) - rankOf(b) || gravity(a.severity) - gravity(b.severity));
}

function zeros<Key extends string>(keys: readonly Key[]): Record<Key, number> {
  return Object.fromEntries(keys.map((key) => [key, 0])) as Record<Key, number>;
}
