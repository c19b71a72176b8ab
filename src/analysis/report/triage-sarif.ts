// A triage as SARIF: each scanner's alerts under its own name and rule ids, with Troupe's verdicts.
import { packageVersion } from "../../contracts/package.js";
import { gravity } from "../../contracts/severity.js";
import type { ReportedFinding, RunReport } from "../result.js";
import type { Scanner, Triage, TriagedAlert } from "../triage/alerts.js";
import {
  GRADES,
  locationOf,
  logWithinLimits,
  message,
  resultPartsOf,
  runPartsOf,
  suppressionOf,
  verdictSentence,
} from "./sarif-parts.js";

/** GitHub's limit for a rule's descriptions, and GitLab's for its tags. */
const MAX_DESCRIPTION_LENGTH = 1024;
const MAX_TAGS = 10;
/** So much of a message is left to the scanner's own words. */
const ALERT_TEXT_LENGTH = 1000;

function ruleOf(rule: Scanner["rules"][number]): object {
  const { id, name, helpUri, tags, securitySeverity, shortDescription = name ?? id } = rule;
  const { fullDescription = shortDescription, help = fullDescription } = rule;
  return {
    id,
    name,
    shortDescription: message(shortDescription, MAX_DESCRIPTION_LENGTH),
    fullDescription: message(fullDescription, MAX_DESCRIPTION_LENGTH),
    help: message(help),
    helpUri: helpUri && URL.canParse(helpUri) ? new URL(helpUri).href : undefined,
    properties: { tags: tags.slice(0, MAX_TAGS), "security-severity": securitySeverity },
  };
}

/** For an alert that has no finding in the report. */
function ownParts({ severity, file, place }: TriagedAlert): object {
  const path = file ?? place?.path.replaceAll("\\", "/").replace(/^\/+/, "");
  const region = place?.line === undefined ? undefined : { startLine: place.line };
  return { level: GRADES[severity].level, locations: path ? [locationOf(path, region)] : [] };
}

function resultOf(alert: TriagedAlert, finding: ReportedFinding | undefined): object {
  const { ruleId, state, reason, fingerprints } = alert;
  const parts = finding && resultPartsOf(finding);
  const why = finding?.verification ?? reason;
  const verdict = finding && state !== "dismissed" ? verdictSentence(finding) : `Verdict: ${state.replace("-", " ")}.`;
  const isCleared = state === "refuted" || state === "suppressed";
  return {
    ruleId,
    message: message(
      [`${alert.message.slice(0, ALERT_TEXT_LENGTH).toWellFormed()}\n\n${verdict}`, why].join(" ").trim(),
    ),
    ...(parts ?? ownParts(alert)),
    ...(isCleared && { suppressions: [suppressionOf(why ?? state)] }),
    ...(state === "in-baseline" && { baselineState: "unchanged" }),
    fingerprints,
    partialFingerprints: { ...alert.partialFingerprints, ...parts?.partialFingerprints },
    properties: { ...parts?.properties, verdict: state, reason },
  };
}

export function triageSarifOf(report: RunReport, { scanners, alerts }: Triage): object {
  const findings = new Map([...report.findings, ...(report.dismissed ?? [])].map((finding) => [finding.id, finding]));
  // If the limits cut the results, the alerts that were set aside go first.
  const rankOf = ({ state }: TriagedAlert): number => Number(["refuted", "suppressed", "dismissed"].includes(state));
  const byWorth = alerts.toSorted((a, b) => rankOf(a) - rankOf(b) || gravity(a.severity) - gravity(b.severity));
  return logWithinLimits(alerts.length, (count) => {
    const kept = new Set(byWorth.slice(0, count));
    return scanners.map(({ name, version, rules }, index) => ({
      tool: {
        driver: { name, version, rules: rules.map(ruleOf) },
        extensions: [{ name: "Troupe", version: packageVersion() }],
      },
      results: alerts
        .filter((alert) => alert.scanner === index && kept.has(alert))
        .map((alert) => resultOf(alert, findings.get(alert.findingId ?? ""))),
      // The baseline's findings are listed once, and not for each scanner.
      ...runPartsOf(index === 0 ? report : { ...report, comparison: undefined }, alerts.length - count),
    }));
  });
}
