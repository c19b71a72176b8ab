// The shapes of a finding: as it is reported, and as a later run remembers it.
import type { Severity } from "../contracts/severity.js";

/** A verifier that fails, or is not sure, leaves a finding `unverified`. */
export type FindingStatus = "confirmed" | "refuted" | "unverified";

/** Lines of one file that a finding points at. */
export interface FindingPlace {
  file: string;
  /** Where the evidence begins and ends, from 1. */
  line: number;
  endLine: number;
  /** A quotation that was found in the file. */
  evidence: string;
  /** The evidence's lines with a few on each side. */
  code: { startLine: number; lines: string[] };
  /** What recognises this place in a later run. It is added when the report is made. */
  anchor?: CodeAnchor;
}

/** A place in the code, described without its file or line numbers. All but `symbol` are digests. */
export interface CodeAnchor {
  /** The enclosing function, such as `Orders.cancel`. Empty at the top of a file. */
  symbol: string;
  /** Of that function's code, apart from spacing and comments. */
  body: string;
  /** Of the whole file, which tells whether anything in it has changed. */
  file: string;
  /** One for each quoted line. A line that is quoted in part has its columns too, as in `3fa9c1d2:4-20`. */
  quoted: string[];
  /** The rest of the statement, and the statements beside it that give it a value or take one from it. */
  linked: string[];
}

/** One step on the way from a route to the flaw. */
export interface TraceStep {
  file: string;
  line: number;
  /** What happens there, such as `req.query.id is read`. */
  note?: string;
}

/** A line of a diff. A removed line has the number of the line that now follows it. */
export interface DiffLine {
  mark: "+" | "-" | " ";
  line: number;
  text: string;
}

/** Why a team has set a finding aside. */
export interface DismissalNote {
  reason: string;
  /** The last day on which it holds, as `2027-03-31`. */
  until?: string;
  /** Why it no longer holds: its date has passed, or its function has changed. */
  lapsed?: "expired" | "changed";
}

/** A finding that was merged into another. */
export type MergedPlace = FindingPlace & Pick<Finding, "fingerprint" | "title" | "cwe" | "source" | "rule">;

export interface Finding extends FindingPlace {
  /** Survives moved lines, a new title and another checkout. */
  fingerprint: string;
  title: string;
  severity: Severity;
  description: string;
  /** Empty if none was given. */
  remediation: string;
  /** Such as `CWE-89`. */
  cwe: string | null;
  confidence: "high" | "medium" | "low";
  status: FindingStatus;
  /** What reported it: the static pass, or another scanner. Absent if a model did. */
  source?: "static" | "scanner";
  /** The id of the static rule or the scanner's rule. */
  rule?: string;
  /** In a review: the edit of its file that is nearest to it. */
  diff?: DiffLine[];
  /** From the route to the flaw. */
  trace?: TraceStep[];
  /** Where else the same flaw was reported. */
  otherPlaces?: MergedPlace[];
  /** The ids of the tasks that reported and judged it. Each is also its agent's id. */
  foundBy?: string;
  verifiedBy?: string;
  /** The verifier's reasons, or why it gave none. */
  verification?: string;
  /** A verifier examined it and could not decide. Its status is then `unverified`. */
  undecided?: boolean;
  /** The severity that was first reported, if a verifier changed it. */
  reportedSeverity?: Severity;
  /** There if it is dismissed, or was until the dismissal lapsed. */
  dismissal?: DismissalNote;
}

/** A finding as a report holds it. */
export interface ReportedFinding extends Finding {
  /** Short, and unique in its report. A finding that a baseline or a dismissal knows keeps the id that it has there. */
  id: string;
  /** There if the run had a baseline. */
  baselineState?: "new";
}

/** A place of a finding from an earlier run. Reports of the first release have its code in place of an anchor. */
export type KnownPlace = Omit<MergedPlace, "endLine" | "evidence" | "code"> &
  Partial<Pick<FindingPlace, "evidence" | "code">>;

/** As much of a finding as it takes to recognise and name it. Every `Finding` is one. */
export interface KnownFinding extends KnownPlace, Pick<Finding, "severity" | "status"> {
  id?: string;
  otherPlaces?: KnownPlace[];
}

/** What became of the findings of an earlier run. */
export interface Comparison {
  /** Reported again, or their code is as it was. */
  stillThere: KnownFinding[];
  /** Their code has changed and was read, and they were not reported again. */
  fixed: KnownFinding[];
  notLookedAt: (KnownFinding & { reason: string })[];
}
