import { groupBy } from "../../contracts/data.js";
import type { DismissalNote, Finding } from "../result.js";
import { placeOf, type Tone } from "./outline.js";

export function standing<T extends Pick<Finding, "status">>(findings: readonly T[]): T[] {
  return findings.filter(({ status }) => status !== "refuted");
}

/** `1 critical, 2 high`, of findings that come gravest first. */
export function severityCounts(findings: readonly Pick<Finding, "severity">[]): string {
  return [...groupBy(findings, ({ severity }) => severity)].map(([name, { length }]) => `${length} ${name}`).join(", ");
}

/** What stands beside a finding's place. */
export function traitsOf(finding: Finding & { id?: string }): string[] {
  const { id, cwe, confidence, reportedSeverity } = finding;
  const traits = [
    cwe,
    originOf(finding),
    verdictWords(finding),
    reportedSeverity && `the verifier changed the severity from ${reportedSeverity}`,
    `${confidence} confidence`,
    id && `id ${id}`,
  ];
  return traits.filter((trait): trait is string => Boolean(trait));
}

/** What reported it, if that was not a model. */
export function originOf({ source, rule }: Finding): string | undefined {
  return source === "static" ? "static pass" : rule;
}

export function verdictWords({ status, undecided }: Pick<Finding, "status" | "undecided">): string {
  if (status !== "unverified") return status;
  return undecided ? "the verifier could not decide" : "not verified";
}

/** What follows a finding's description, each under its label. */
export function remarksOf(finding: Finding): { label: string; text: string; tone: Tone }[] {
  const { trace = [], otherPlaces = [], remediation, verification = "", dismissal } = finding;
  const steps = trace.map((step, index) => `${index + 1}. ${placeOf(step)} ${step.note ?? ""}`.trimEnd());
  const remarks = [
    { label: "Trace", text: steps.map((step) => `\n${step}`).join(""), tone: "muted" },
    { label: "Also at", text: otherPlaces.map(placeOf).join(", "), tone: "accent" },
    { label: "Fix", text: remediation, tone: "good" },
    { label: "Verifier", text: verification, tone: "muted" },
    { label: dismissal?.lapsed ? "Back" : "Dismissed", text: dismissal ? dismissalWords(dismissal) : "", tone: "warn" },
  ] as const;
  return remarks.filter(({ text }) => text);
}

export function dismissalWords({ reason, until, lapsed }: DismissalNote): string {
  if (lapsed === "changed") return `Its function has changed since it was dismissed. The reason was: ${reason}`;
  if (lapsed === "expired") return `It was dismissed until ${until}. The reason was: ${reason}`;
  return until ? `${reason} (until ${until})` : reason;
}

/** A finding's lines of code, numbered, with those of its evidence marked. */
export function excerptOf({ code, line, endLine }: Finding): { number: number; text: string; marked: boolean }[] {
  return code.lines.map((text, index) => {
    const number = code.startLine + index;
    return { number, text, marked: number >= line && number <= endLine };
  });
}
