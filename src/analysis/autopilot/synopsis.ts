import { oneLine } from "../../contracts/text.js";
import type { Usage } from "../../contracts/usage.js";
import { countsByState } from "../report/sections/accounting.js";
import type { Finding, RunReport, TaskError } from "../result.js";

const LISTED_FINDINGS = 50;
const TITLE_WIDTH = 160;

export interface Synopsis {
  session: string | null;
  plan: string;
  complete: boolean;
  incomplete?: TaskError;
  usage: Usage;
  /** How many ended in each state. */
  files: Record<string, number>;
  notices: string[];
  summary?: string;
  findingCount: number;
  /** The gravest. `list_findings` has all of them, in full. */
  findings: Pick<Finding, "title" | "severity" | "status" | "cwe" | "file" | "line">[];
}

/** A report, short enough for a model to read. */
export function synopsisOf(report: Omit<RunReport, "findings"> & { findings: Finding[] }): Synopsis {
  const { session, plan, complete, incomplete, usage, notices, findings, summary, outputs } = report;
  return {
    session,
    plan,
    complete,
    incomplete: incomplete && { kind: incomplete.kind, message: incomplete.message },
    usage,
    files: Object.fromEntries(countsByState(report.files)),
    notices,
    summary: summary ?? (typeof outputs.explore === "string" ? outputs.explore : undefined),
    findingCount: findings.length,
    findings: findings.slice(0, LISTED_FINDINGS).map(({ title, severity, status, cwe, file, line }) => ({
      title: oneLine(title, TITLE_WIDTH),
      severity,
      status,
      cwe,
      file,
      line,
    })),
  };
}
