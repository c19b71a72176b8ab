import type { Settings } from "../config/settings.js";
import type { Severity } from "../contracts/severity.js";
import type { Budget, LostAttempts, Usage } from "../contracts/usage.js";
import type { RunEdits } from "../edits/types.js";
import type { InputReport, InputSummary } from "../rows/types.js";
import type { SkillSources } from "../skills/discover.js";
import type { Route } from "../source/types.js";
import type { CostShare, FileReport, PhaseReport, TaskError, TaskReport } from "../swarm/types.js";
import type { Comparison, ReportedFinding } from "./finding-types.js";
import type { RunKind } from "./kinds.js";
import type { SourceOverview } from "./overview.js";
import type { RunRequest } from "./request.js";
import type { Triage } from "./triage/alerts.js";

export type * from "../swarm/types.js";
export type * from "./finding-types.js";
export type { Severity };

/** Epoch milliseconds. */
export interface Period {
  from: number;
  to: number;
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
  /** The path that `--config` last named. It may hold what the session does not keep, such as the key. */
  configFile?: string;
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
