import type { Preparation } from "../../analysis/autopilot/preparation.js";
import type { RunOutcome } from "../../analysis/outcome.js";
import type { Finding, Pricing, RunReport } from "../../analysis/result.js";
import type { PhaseOutline } from "../../bus/events.js";
import type { ModelChoice } from "../../config/services.js";
import type { Budget } from "../../contracts/usage.js";
import type { Secret } from "../../source/index.js";
import type { SharedResources } from "../../supervisor/scope.js";
import type { Job, JobOptions } from "../job.js";

/** What work is given, whether it is performed or only priced. */
export interface WorkContext {
  /** For the estimate of a new run, it has no session. */
  job: Job;
  /** The model of whatever names none. */
  model: string;
  signal: AbortSignal;
  /** There if the analysis ran first. */
  preparation?: Preparation;
  /** Tells the user now, and again in the report. */
  notice(message: string): void;
  /** Keeps these out of the report, and out of the findings and views from now on. An estimate has none of those. */
  conceal?(secrets: readonly Secret[]): void;
}

export interface RunContext extends WorkContext {
  /** The session's name. */
  id: string;
  /** Emits `swarm-start`. To be called once, before any task or finding. */
  begin(outline: { files: number; rows?: number; phases: PhaseOutline[] }): void;
  /** Announces a finding that is new or has changed. */
  found(finding: Finding): void;
  /** Writes a file for people into the session's folder. */
  view(name: string, content: string): void;
}

/**
 * One kind of run, with its request already checked. Budgets, the session and its files, the baseline, the report and
 * resuming are the same for all kinds, and are not its concern. A resume performs it again on the same session.
 */
export interface Work {
  /** What reports call it. */
  name: string;
  /** The YAML that it runs, which the session keeps so that a resume runs the same. */
  plan?: string;
  /** The models that it calls, beside the configured one. Absent if it calls none at all. */
  models?: readonly ModelChoice[];
  /** The inputs that it goes over. */
  inputs?: RunReport["inputs"];
  /** Its own caps, which the request's override. */
  budget?: Budget;
  /** Its plan has a `check`. */
  runsCommands?: boolean;
  job?: Partial<JobOptions>;
  /** Throws if the services cannot do what is asked. It is called before there is a session. */
  check?(shared: SharedResources): Promise<void>;
  /** A throw makes the run incomplete. */
  perform(context: RunContext): Promise<RunOutcome>;
  estimate(context: WorkContext): Promise<Pricing>;
}
