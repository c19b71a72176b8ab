import { basename } from "node:path";
import { counted } from "../contracts/format.js";
import { shellWord } from "../contracts/text.js";
import { type Budget, NO_USAGE } from "../contracts/usage.js";
import type { SourceFile } from "../source/types.js";
import type { Totals } from "../supervisor/account.js";
import { withModelRoutes } from "./described-routes.js";
import { reaches } from "./findings.js";
import { isUnread } from "./read-state.js";
import type { RunRequest } from "./request.js";
import type { Finding, Pricing, RunReport, Severity, TaskError } from "./result.js";
import { FindingTracker } from "./tracking/tracker.js";
import { noAlertFound, triageOf, uncheckedAlerts } from "./triage/alert-states.js";
import { noticesOn, type PlacedAlert } from "./triage/place-alerts.js";

/** What any kind of run produces. `findings` may be in any order, and includes those that the baseline has. */
export type RunOutcome = Partial<
  Pick<
    RunReport,
    | "files"
    | "routes"
    | "source"
    | "dismissed"
    | "summary"
    | "outputs"
    | "phases"
    | "timeline"
    | "reuseSavedUsd"
    | "edits"
    | "inputs"
    | "periods"
    | "byFolder"
    | "byRole"
  >
> & {
  findings?: Finding[];
  /** The files as the work saw them, by which its findings are anchored. */
  surveyed?: readonly SourceFile[];
  /** For a triage. */
  alerts?: readonly PlacedAlert[];
  /** Why the work is not complete. */
  stop?: TaskError;
  /** What it would take to complete it, where the work has priced that. */
  rest?: Pricing;
};

/** What is known of a run apart from its outcome. */
export interface Circumstances {
  request: RunRequest;
  plan: string;
  startedAt: string;
  notices: readonly string[];
  /** Absent for a static pass that keeps no session. */
  run?: { session: string; model: string | null; budget: Budget; spent: Totals; resume(stop: TaskError): string };
}

export function reportOf(outcome: RunOutcome, { request, plan, startedAt, notices, run }: Circumstances): RunReport {
  const { files = [], routes = [], outputs = {}, phases = [], timeline = [], reuseSavedUsd = 0 } = outcome;
  const model = run?.model ?? null;
  const stop = outcome.stop ?? unreadIn(files) ?? noAlertFound(outcome.alerts);
  const tracker = new FindingTracker(request, outcome.surveyed ?? []);
  const found = [...(outcome.findings ?? []), ...(outcome.dismissed ?? [])];
  const tracked = tracker.track(found, { kind: request.kind, model, complete: !stop, files });
  const triage = request.scan && triageOf(request.scan, outcome.alerts, tracked, tracker.code);
  const isReached = (severity: Severity): boolean =>
    reaches(tracked.findings, severity) || uncheckedAlerts(triage, severity).length > 0;
  const usage = run?.spent.usage ?? NO_USAGE;
  return {
    version: 1,
    session: run?.session ?? null,
    kind: request.kind,
    plan,
    project: basename(request.dir),
    model,
    complete: !stop,
    incomplete: stop && { ...stop, resume: run?.resume(stop) ?? staticCommand(request) },
    startedAt,
    endedAt: new Date().toISOString(),
    periods: outcome.periods,
    usage,
    lost: run?.spent.lost.attempts ? run.spent.lost : undefined,
    budget: run?.budget ?? {},
    cacheSavedUsd: usage.costUsd === null ? null : (run?.spent.cacheSavedUsd ?? 0),
    reuseSavedUsd,
    byFolder: outcome.byFolder,
    byRole: outcome.byRole,
    notices: [...new Set([...notices, ...(request.scan ? noticesOn(request.scan, outcome.alerts) : [])])],
    files,
    inputs: outcome.inputs,
    routes: withModelRoutes(routes, outputs),
    source: outcome.source,
    ...tracked,
    triage,
    edits: outcome.edits,
    failOn: request.failOn && { severity: request.failOn, reached: isReached(request.failOn) },
    summary: outcome.summary,
    outputs,
    phases,
    timeline,
  };
}

/** A static pass keeps no session, so it goes on by being run again. */
function staticCommand({ dir, include = [], exclude = [] }: RunRequest): string {
  const globs = [...include.flatMap((glob) => ["--include", glob]), ...exclude.flatMap((glob) => ["--exclude", glob])];
  return ["troupe", "analyze", "--static", dir, ...globs].map(shellWord).join(" ");
}

function unreadIn(files: RunReport["files"]): TaskError | undefined {
  const unread = files.filter(isUnread);
  const [first] = unread;
  if (!first) return undefined;
  const cure = "Make it readable, or leave it out with --exclude.";
  return {
    kind: "storage",
    message: `${counted(unread.length, "file")} not read, first ${first.path} (${first.reason}). ${cure}`,
  };
}
