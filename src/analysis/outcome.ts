import { basename } from "node:path";
import { counted } from "../contracts/format.js";
import { shellWord } from "../contracts/text.js";
import { type Budget, NO_USAGE } from "../contracts/usage.js";
import type { Totals } from "../supervisor/account.js";
import { withModelRoutes } from "./described-routes.js";
import { reaches, sortFindings } from "./findings.js";
import type { RunRequest } from "./request.js";
import type { Finding, Pricing, RunReport, TaskError } from "./result.js";

/** What any kind of run produces. `findings` may be in any order, and includes those that the baseline has. */
export type Outcome = Partial<
  Pick<
    RunReport,
    "files" | "routes" | "source" | "findings" | "summary" | "outputs" | "phases" | "timeline" | "reuseSavedUsd"
  >
> & {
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

export function reportOf(outcome: Outcome, { request, plan, startedAt, notices, run }: Circumstances): RunReport {
  const { files = [], routes = [], outputs = {}, phases = [], timeline = [], reuseSavedUsd = 0 } = outcome;
  const [known, refuted] = [new Set(request.baseline), new Set(request.refuted)];
  // What refuted a finding may since have been removed, so it is hidden only while it stays refuted.
  const isNew = ({ fingerprint, status }: Finding): boolean =>
    !known.has(fingerprint) && !(status === "refuted" && refuted.has(fingerprint));
  const findings = sortFindings((outcome.findings ?? []).filter(isNew));
  const stop = outcome.stop ?? unreadIn(files);
  const usage = run?.spent.usage ?? NO_USAGE;
  return {
    version: 1,
    session: run?.session ?? null,
    kind: request.kind,
    plan,
    project: basename(request.dir),
    model: run?.model ?? null,
    complete: !stop,
    incomplete: stop && { ...stop, resume: run?.resume(stop) ?? staticCommand(request) },
    startedAt,
    endedAt: new Date().toISOString(),
    usage,
    lost: run?.spent.lost.attempts ? run.spent.lost : undefined,
    budget: run?.budget ?? {},
    cacheSavedUsd: usage.costUsd === null ? null : (run?.spent.cacheSavedUsd ?? 0),
    reuseSavedUsd,
    notices: [...new Set(notices)],
    files,
    routes: withModelRoutes(routes, outputs),
    source: outcome.source,
    findings,
    baselined: (outcome.findings?.length ?? 0) - findings.length,
    failOn: request.failOn && { severity: request.failOn, reached: reaches(findings, request.failOn) },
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
  const unread = files.filter(({ state }) => state === "failed" || state === "pending");
  const [first] = unread;
  if (!first) return undefined;
  const cure = "Make it readable, or leave it out with --exclude.";
  return {
    kind: "storage",
    message: `${counted(unread.length, "file")} not read, first ${first.path} (${first.reason}). ${cure}`,
  };
}
