import type { Lead, Survey } from "../source/index.js";
import { readContent } from "../source/read.js";
import { findingAt } from "./findings.js";
import { FLAW_WORDS } from "./flaw-words.js";
import { SecretMask } from "./masking.js";
import type { Finding } from "./result.js";

/** Leads as findings, with their code quoted and its secrets masked. By default all of a survey's. */
export function staticFindings({ dir, leads, secrets }: Survey, chosen: readonly Lead[] = leads): Finding[] {
  const mask = new SecretMask(secrets);
  let read = { path: "", lines: [""] };
  return chosen.map((lead) => {
    const { file: path, line, flaw, trace, stored } = lead;
    if (read.path !== path) read = { path, lines: (readContent(dir, path).text ?? "").split(/\r?\n/) };
    const { name, cwe, severity, remediation } = FLAW_WORDS[flaw];
    const finding = findingAt(
      read,
      { line },
      {
        title: `${stored ? `Stored ${name.toLowerCase()}` : name}: ${lead.label}`,
        description: describe(lead),
        confidence: stored ? "low" : "medium",
        cwe,
        severity,
        remediation,
        source: "static",
        rule: flaw,
        trace: trace.length ? trace : undefined,
      },
    );
    return mask.finding(finding);
  });
}

function describe({ flaw, label, route, stored, trace }: Lead): string {
  const { harm } = FLAW_WORDS[flaw];
  const start = trace[route ? 1 : 0];
  if (!start) return harm;
  const origin = `${stored ? "Stored data read" : "Input"} at ${start.file}:${start.line}`;
  return `${origin}${route ? `, on ${route},` : ""} reaches ${label}. ${harm}`;
}
