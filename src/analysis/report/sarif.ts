import { groupBy } from "../../contracts/data.js";
import { packageVersion } from "../../contracts/package.js";
import { gravity } from "../../contracts/severity.js";
import { familyNameOf } from "../identity/cwe-families.js";
import type { Finding, ReportedFinding, RunReport } from "../result.js";
import { standing } from "./finding-parts.js";
import { GRADES, logWithinLimits, message, resultPartsOf, runPartsOf, verdictSentence } from "./sarif-parts.js";

const ADVICE =
  "Each alert says who can trigger the flaw, how to fix it, and what a second reviewer made of it. " +
  'To set one aside, run "troupe findings dismiss ID --reason TEXT" and commit .troupe/dismissed.yaml.';

/** It holds no severity, since a site closes an alert and opens another when its rule changes. */
export function ruleIdOf({ cwe }: Finding): string {
  return cwe ?? "finding";
}

/** GitHub takes an alert's security severity from its rule, so a rule has that of its gravest finding. */
function ruleOf(id: string, findings: readonly Finding[]): object {
  const [{ severity }] = findings.toSorted((a, b) => gravity(a.severity) - gravity(b.severity)) as [Finding];
  const number = /^CWE-(\d+)$/.exec(id)?.[1];
  const name = familyNameOf(id);
  const bareName = number ? id : "Finding";
  const helpUri = number && `https://cwe.mitre.org/data/definitions/${number}.html`;
  const description = number
    ? `A flaw of the kind that the Common Weakness Enumeration lists as ${id}${name ? `: ${name}` : ""}.`
    : "A flaw for which no CWE was named.";
  return {
    id,
    shortDescription: message(name ? `${name} (${id})` : bareName),
    fullDescription: message(description),
    help: { text: [description, ADVICE, helpUri].filter(Boolean).join("\n\n") },
    helpUri,
    defaultConfiguration: { level: GRADES[severity].level },
    properties: {
      // GitHub reads the first form of the CWE, and GitLab the second.
      tags: number ? ["security", `external/cwe/cwe-${number}`, `cwe-${number}`] : ["security"],
      "security-severity": GRADES[severity].score.toFixed(1),
    },
  };
}

function resultOf(finding: ReportedFinding, ruleIndex: number): object {
  const { id, title, description, remediation } = finding;
  // The verdict comes early, since a long message loses its end.
  const verdict = `${verdictSentence(finding)}${id ? ` Id: ${id}.` : ""}`;
  const words = [title, verdict, description, remediation && `Fix: ${remediation}`];
  return {
    ruleId: ruleIdOf(finding),
    ruleIndex,
    message: message(words.filter(Boolean).join("\n\n")),
    ...resultPartsOf(finding),
  };
}

/** SARIF 2.1.0. Refuted findings are left out, since viewers would raise an alert for each. */
export function sarifOf(report: RunReport): object {
  const all = standing([...report.findings, ...(report.dismissed ?? [])]);
  return logWithinLimits(all.length, (kept) => {
    const findings = all.slice(0, kept);
    const byRule = groupBy(findings, ruleIdOf);
    const ruleIds = [...byRule.keys()];
    const rules = [...byRule].map(([id, group]) => ruleOf(id, group));
    const results = findings.map((finding) => resultOf(finding, ruleIds.indexOf(ruleIdOf(finding))));
    const driver = { name: "Troupe", version: packageVersion(), rules };
    return [{ tool: { driver }, results, ...runPartsOf(report, all.length - kept) }];
  });
}
