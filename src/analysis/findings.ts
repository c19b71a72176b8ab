import { z } from "zod";
import { sha256 } from "../contracts/hash.js";
import { gravity, rankOf, SEVERITIES } from "../contracts/severity.js";
import { shortened } from "../contracts/text.js";
import { withoutSpace } from "./identity/file-anchors.js";
import type { Finding, FindingStatus, Severity } from "./result.js";
import { findQuotation, type SourceText } from "./source-text.js";

const CONTEXT_LINES = 3;
const MAX_CODE_LINE_LENGTH = 400;
const MAX_EVIDENCE_LENGTH = 4000;

export const FINDING_STATUSES = ["confirmed", "refuted", "unverified"] as const satisfies FindingStatus[];

/** A finding as a model reports it. */
export const claimSchema = z.object({
  title: z.string().trim().min(1).max(300).describe("The flaw and where it is, in one line."),
  severity: z.enum(SEVERITIES),
  description: z.string().trim().min(1).describe("Who can trigger it, with what input, and what they gain."),
  remediation: z.string().nullish().describe("The smallest change that removes it."),
  cwe: z.union([z.string(), z.number()]).nullish().describe("Such as CWE-89."),
  file: z.string().min(1).describe("The path from the top folder."),
  line: z.number().nonnegative().describe("Where the evidence begins."),
  evidence: z
    .string()
    .trim()
    .min(3)
    .max(MAX_EVIDENCE_LENGTH)
    .describe("One to five consecutive lines, copied exactly from that file, without line numbers."),
  confidence: z.enum(["high", "medium", "low"]).optional(),
});

export type Claim = z.output<typeof claimSchema>;

/** Checks a claim against its file, and corrects its line from the evidence. Throws what the model should be told. */
export function checkClaim(claim: Claim, source: SourceText): Finding {
  const { path, text, lines } = source.read(claim.file);
  const quotation = findQuotation(text, claim.evidence, claim.line);
  if (!quotation)
    throw new Error(`The evidence is not in ${path}. Copy it exactly from that file, or leave this finding out.`);
  return findingAt({ path, lines }, quotation, claim);
}

/** What is said of a flaw, apart from where it is. */
export type FindingWords = Omit<Claim, "file" | "line" | "evidence"> & Pick<Finding, "source" | "rule" | "trace">;

/** An unverified finding on lines of a file. Without `text`, its evidence is those lines. */
export function findingAt(
  { path, lines }: { path: string; lines: readonly string[] },
  { line, endLine = line, text }: { line: number; endLine?: number; text?: string },
  words: FindingWords,
): Finding {
  const { source, rule, trace } = words;
  const number = /\d+/.exec(String(words.cwe ?? ""))?.[0];
  const cwe = number === undefined ? null : `CWE-${Number(number)}`;
  const startLine = Math.max(1, line - CONTEXT_LINES);
  const wholeLines = lines.slice(line - 1, endLine).join("\n");
  return {
    fingerprint: fingerprintOf(path, lines, line, cwe),
    title: words.title,
    severity: words.severity,
    description: words.description,
    remediation: words.remediation ?? "",
    cwe,
    file: path,
    line,
    endLine,
    evidence: text ?? shortened(wholeLines.trim(), MAX_EVIDENCE_LENGTH),
    confidence: words.confidence ?? "medium",
    status: "unverified",
    code: {
      startLine,
      lines: lines.slice(startLine - 1, endLine + CONTEXT_LINES).map((each) => shortened(each, MAX_CODE_LINE_LENGTH)),
    },
    ...(source && { source }),
    ...(rule && { rule }),
    ...(trace && { trace }),
  };
}

/** The file, the kind of flaw, the text of its first line, and which of that file's identical lines it is. */
function fingerprintOf(path: string, lines: readonly string[], line: number, cwe: string | null): string {
  const bare = lines.slice(0, line).map(withoutSpace);
  const text = bare.at(-1);
  const ordinal = bare.filter((other) => other === text).length;
  return sha256(JSON.stringify([path, cwe, text, ordinal])).slice(0, 32);
}

/** Gravest first, refuted ones last. */
export function sortFindings<T extends Finding>(findings: Iterable<T>): T[] {
  return [...findings].sort(
    (a, b) =>
      rankOf(a) - rankOf(b) ||
      a.file.localeCompare(b.file, "en") ||
      a.line - b.line ||
      a.fingerprint.localeCompare(b.fingerprint, "en"),
  );
}

/** Whether a finding that is not refuted is at least this grave. */
export function reaches(findings: readonly Finding[], severity: Severity): boolean {
  return findings.some((finding) => finding.status !== "refuted" && gravity(finding.severity) <= gravity(severity));
}
