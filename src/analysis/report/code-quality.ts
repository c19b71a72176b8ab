import { isUnread } from "../read-state.js";
import type { ReportedFinding, RunReport, Severity } from "../result.js";
import { standing, traitsOf } from "./finding-parts.js";
import { causeAndCure } from "./incomplete.js";
import { ruleIdOf } from "./sarif.js";
import { visible, visibleLine } from "./visible.js";

const GITLAB_SEVERITIES: Record<Severity, string> = {
  critical: "blocker",
  high: "critical",
  medium: "major",
  low: "minor",
  info: "info",
};

function locationOf({ file, line, endLine = line }: { file: string; line: number; endLine?: number }): object {
  return { path: file, lines: { begin: line, end: endLine } };
}

function issueOf(finding: ReportedFinding): object {
  const { title, description, remediation, otherPlaces = [], trace = [] } = finding;
  const others = [...otherPlaces, ...trace].map(locationOf);
  return {
    type: "issue",
    check_name: finding.rule ?? ruleIdOf(finding),
    // GitLab shows nothing but this line.
    description: visibleLine(`${title} (${traitsOf(finding).join(", ")})`),
    content: { body: visible([description, remediation && `Fix: ${remediation}`].filter(Boolean).join("\n\n")) },
    categories: ["Security"],
    fingerprint: finding.id ?? finding.fingerprint,
    severity: GITLAB_SEVERITIES[finding.severity],
    location: locationOf(finding),
    other_locations: others.length > 0 ? others : undefined,
  };
}

/** GitLab's Code Quality report. It has no place for a run's state, so an incomplete run is an issue of its own. */
export function codeQualityOf({ findings, incomplete, files }: RunReport): object[] {
  const issues = standing(findings).map(issueOf);
  if (!incomplete) return issues;
  const unread = files.find(isUnread);
  const warning = {
    type: "issue",
    check_name: "incomplete-run",
    description: visibleLine(`The run is incomplete. ${causeAndCure(incomplete)}`),
    categories: ["Security"],
    fingerprint: "troupe-incomplete-run",
    severity: "major",
    location: locationOf({ file: unread?.path ?? ".", line: 1 }),
  };
  return [warning, ...issues];
}
