// The pieces of SARIF 2.1.0 that Troupe's own findings and a triage's alerts share.

import { groupBy } from "../../contracts/data.js";
import { shortened } from "../../contracts/text.js";
import { isUnread } from "../read-state.js";
import type { Finding, KnownFinding, ReportedFinding, RunReport, Severity } from "../result.js";
import { isDismissed } from "../tracking/dismissals.js";
import { knownOf } from "../tracking/known.js";
import { dismissalWords, verdictWords } from "./finding-parts.js";
import { causeAndCure } from "./incomplete.js";
import { visible } from "./visible.js";

/** GitLab drops a result whose message is longer. */
export const MAX_SARIF_MESSAGE_LENGTH = 2048;
/** GitLab refuses a file with more results, and GitHub shows no more. */
export const MAX_SARIF_RESULTS = 5000;
/** Both refuse a larger file. */
export const MAX_SARIF_BYTES = 10_000_000;
/** GitHub's limit for the places of one result, which also keeps a notification small. */
const MAX_LOCATIONS = 1000;

/** `score` is what code scanning ranks by. */
export const GRADES: Record<Severity, { level: string; score: number }> = {
  critical: { level: "error", score: 9.5 },
  high: { level: "error", score: 8 },
  medium: { level: "warning", score: 5.5 },
  low: { level: "note", score: 2 },
  info: { level: "note", score: 0 },
};

/** In a SARIF message, brackets make a link and braces a placeholder. */
export function message(text: string, maxLength: number = MAX_SARIF_MESSAGE_LENGTH): { text: string } {
  const escaped = visible(text.replace(/\\(?=[\\[\]])|[[\]]/g, "\\$&")).replace(/[{}]/g, "$&$&");
  if (escaped.length <= maxLength) return { text: escaped };
  // It is cut before it is escaped, so that no escape is cut in half.
  return message(shortened(text, Math.floor((text.length * maxLength) / escaped.length) - 2), maxLength);
}

export function locationOf(path: string, region?: object): object {
  const uri = path.toWellFormed().split("/").map(encodeURIComponent).join("/");
  return { physicalLocation: { artifactLocation: { uri, uriBaseId: "%SRCROOT%" }, region } };
}

/** `Verdict: confirmed.`, with a change of severity. */
export function verdictSentence(finding: Finding): string {
  const { severity, reportedSeverity } = finding;
  const change = reportedSeverity ? ` The verifier changed the severity from ${reportedSeverity} to ${severity}.` : "";
  return `Verdict: ${verdictWords(finding)}.${change}`;
}

/** All of a result but its rule and its message. `properties.troupe` is what a later run reads as its baseline. */
export function resultPartsOf(finding: ReportedFinding): {
  partialFingerprints: object;
  properties: object;
  suppressions?: object[];
  [more: string]: unknown;
} {
  const { id, title, severity, confidence, status, verification, undecided, reportedSeverity, dismissal } = finding;
  const region = { startLine: finding.line, endLine: finding.endLine, snippet: { text: finding.evidence } };
  const related = finding.otherPlaces?.slice(0, MAX_LOCATIONS).map((place, index) => ({
    id: index + 1,
    ...locationOf(place.file, { startLine: place.line, endLine: place.endLine }),
    message: message(place.title),
  }));
  const steps = finding.trace?.slice(0, MAX_LOCATIONS).map(({ file, line, note }) => ({
    location: { ...locationOf(file, { startLine: line }), message: note ? message(note) : undefined },
  }));
  const { level, score } = GRADES[severity];
  const troupe: KnownFinding = knownOf(finding);
  const suppression = dismissal && { ...suppressionOf(dismissalWords(dismissal)), properties: { dismissed: true } };
  return {
    level,
    rank: score * 10,
    locations: [locationOf(finding.file, region)],
    relatedLocations: related,
    codeFlows: steps?.length ? [{ threadFlows: [{ locations: steps }] }] : undefined,
    baselineState: finding.baselineState,
    suppressions: suppression && isDismissed(finding) ? [suppression] : undefined,
    partialFingerprints: { "troupe/v1": finding.fingerprint },
    properties: {
      ...{ id, title, severity, confidence, status, verification, undecided, reportedSeverity },
      source: finding.source,
      "security-severity": score.toFixed(1),
      troupe,
    },
  };
}

export function suppressionOf(justification: string): object {
  return { kind: "external", status: "accepted", justification };
}

function notificationsOf({ incomplete, notices, files }: RunReport): object[] {
  const cause = incomplete && `The run is incomplete. ${causeAndCure(incomplete)}`;
  const unread = files.filter(isUnread);
  return [
    ...(cause ? [{ level: "error", message: message(cause) }] : []),
    ...notices.map((notice) => ({ level: "note", message: message(notice) })),
    ...[...groupBy(unread, ({ state, reason }) => `Not examined (${state}): ${reason}`)].map(([text, group]) => ({
      level: "error",
      message: message(text),
      locations: group.slice(0, MAX_LOCATIONS).map(({ path }) => locationOf(path)),
    })),
  ];
}

/** What a SARIF run says of Troupe's run. `leftOut` counts the results that the size limits have cut. */
export function runPartsOf(report: RunReport, leftOut: number): { invocations: object[]; properties: object } {
  const { session, plan, model, usage, comparison } = report;
  const cut = `${leftOut} of the least grave results are left out to fit GitHub and GitLab. The JSON report has all.`;
  const invocation = {
    executionSuccessful: report.complete,
    startTimeUtc: report.startedAt,
    endTimeUtc: report.endedAt,
    toolExecutionNotifications: [
      ...notificationsOf(report),
      ...(leftOut > 0 ? [{ level: "warning", message: message(cut) }] : []),
    ],
  };
  const fits = JSON.stringify(comparison ?? null, null, 4).length < MAX_SARIF_BYTES / 4;
  return { invocations: [invocation], properties: { session, plan, model, usage, ...(fits && { comparison }) } };
}

/** A log with as many of the first `count` results as the limits allow. `runsOf` makes its runs for a number of them. */
export function logWithinLimits(count: number, runsOf: (kept: number) => object[]): object {
  for (let kept = Math.min(count, MAX_SARIF_RESULTS); ; ) {
    const log = { $schema: "https://json.schemastore.org/sarif-2.1.0.json", version: "2.1.0", runs: runsOf(kept) };
    const bytes = Buffer.byteLength(JSON.stringify(log, null, 2));
    if (bytes < MAX_SARIF_BYTES || kept === 0) return log;
    kept = Math.floor(((kept * MAX_SARIF_BYTES) / bytes) * 0.98);
  }
}
