// It runs in the server, for the list of runs, and in the browser, so that both count the same findings.
import type { DismissalNote, ReportedFinding, RunReport } from "../analysis/result.js";

/** By a finding's id. */
export type Dismissals = Record<string, DismissalNote>;

/** A report's findings, dismissed ones included, with today's dismissals in place of those that the run had. */
export function currentFindings(report: RunReport, dismissals: Dismissals | undefined): ReportedFinding[] {
  const all = [...report.findings, ...(report.dismissed ?? [])];
  return dismissals ? all.map((finding) => ({ ...finding, dismissal: dismissals[finding.id] })) : all;
}
