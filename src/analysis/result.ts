import type { Settings } from "../config/settings.js";
import type { Severity } from "../contracts/severity.js";
import type { Budget, LostAttempts, Usage } from "../contracts/usage.js";
import type { RunEdits } from "../edits/types.js";
import type { InputReport, InputSummary } from "../rows/types.js";
import type { SkillSources } from "../skills/discover.js";
import type { Route } from "../source/types.js";
import type { CostShare, FileReport, PhaseReport, TaskError, TaskReport } from "../swarm/types.js";
import type { RunKind } from "./kinds.js";
import type { SourceOverview } from "./overview.js";
import type { RunRequest } from "./request.js";
import type { Triage } from "./triage/alerts.js";

export type * from "../swarm/types.js";
export type { Severity };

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

/** Epoch milliseconds. */
export interface Period {
  from: number;
  to: number;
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

/** The `--json` object. Paths are relative to the folder that was examined. */
export interface RunReport {
  version: 1;
  /** `null` for a static pass, which keeps none. */
  session: string | null;
  kind: RunKind;
  /** The plan's name. */
  plan: string;
  /** The name of the folder that was examined. */
  project: string;
  /** `null` if only the static pass ran. */
  model: string | null;
  complete: boolean;
  /** There when `complete` is false: the chief cause, and the command that continues the run. */
  incomplete?: TaskError & { resume: string };
  /** ISO 8601. */
  startedAt: string;
  endedAt: string;
  /** When it was at work: a period for its start and for each resume, but for those that were killed. */
  periods?: Period[];
  /** Over all of the session's resumes. */
  usage: Usage;
  /** There if any attempt was lost. What they were charged is not in `usage`, and counts against the budget too. */
  lost?: LostAttempts;
  budget: Budget;
  /** What the provider's prompt cache saved, and what the reused tasks once cost. `null` where the price is unknown. */
  cacheSavedUsd: number | null;
  reuseSavedUsd: number | null;
  /** What the tasks that worked on files cost, the dearest first. There if the run is a plan. */
  byFolder?: CostShare[];
  byRole?: CostShare[];
  /** Things that the reader should know, such as that no model was set up or that the default cap was dropped. */
  notices: string[];
  files: FileReport[];
  /** There if the plan went over rows. What became of each is not in the report: see `RowResult`. */
  inputs?: InputReport[];
  routes: Route[];
  /** What the static pass saw of the code. */
  source?: SourceOverview;
  /** Gravest first, refuted ones last. It leaves out those that are dismissed or in the baseline. */
  findings: ReportedFinding[];
  /** Findings that `.troupe/dismissed.yaml` sets aside, each with its `dismissal`. */
  dismissed?: ReportedFinding[];
  /** There if the run had a baseline. The new findings are in `findings`. */
  comparison?: Comparison;
  /** By path: a digest of the file, and then of each function in it if a model read it. `troupe compare` uses them. */
  codeDigests?: Record<string, string>;
  /** For a triage: every alert, with the state that it ended in. */
  triage?: Triage;
  /** For a plan that edits, once its patches are merged. Secrets are masked here, but not in what is applied. */
  edits?: RunEdits;
  /** Findings left out because the baseline has them. */
  baselined: number;
  /** The request's `failOn`, and whether a finding that is not refuted reaches it. */
  failOn?: { severity: Severity; reached: boolean };
  /** The text of the plan's last phase, if that is one task that answers in prose. */
  summary?: string;
  /**
   * By phase: a task's text or validated answer, or a fan-out's `ItemOutcome[]`. A single task that did not succeed
   * has no entry. `plans/analyze.yaml` gives the shapes of `explore`, `routes`, `auth` and `risks`.
   */
  outputs: Record<string, unknown>;
  phases: PhaseReport[];
  timeline: TaskReport[];
}

/** A run that was killed stays `running` until it is resumed. */
export type RunState = "running" | "done" | "incomplete" | "cancelled";

/** What a session keeps of its run, apart from the report. It holds no secret. */
export interface RunRecord {
  id: string;
  state: RunState;
  /** With `dir` as a real path. */
  request: RunRequest;
  /** The real path of the folder that is examined. */
  project: string;
  provider: string;
  model: string;
  /** The settings that shape the answers and where they come from, which a resume takes up again. */
  settings?: Partial<Settings>;
  /** Its `base_url` may hold a credential, so it is not among those settings, and a resume must be given it again. */
  endpointWithheld?: boolean;
  /** The Redis, without its password, through which workers made its requests. */
  cluster?: string;
  /** Where its skills come from, if that was chosen for it. */
  skills?: SkillSources;
  /** The tools that the user allowed it with `--allow`. */
  allow?: readonly string[];
  /** The run that started it, as its preparation or as a scan. */
  parent?: string;
  /** The inputs, of which the session holds copies. */
  inputs?: readonly InputSummary[];
  /** The YAML of the plan that runs. */
  plan?: string;
  /** ISO 8601. */
  startedAt: string;
  endedAt?: string;
  /** As in its report. */
  periods?: Period[];
  /** The process that last ran it. */
  pid: number;
  /** There if it stopped short: the caps to raise so that it finishes, as new totals. Empty if none would help. */
  needs?: Budget;
  /** Enough for a list of runs, so that it need not read the reports. */
  totals?: { usage: Usage; lost?: LostAttempts; findings: number };
}
