// What starting and resuming a run share: its options, its supervisor, and showing its progress and report.

import { resolve } from "node:path";
import type { Command } from "commander";
import { merge, Subject } from "rxjs";
import { isQuestion } from "../analysis/kinds.js";
import { isRowFormat } from "../analysis/report/formats.js";
import type { RunReport } from "../analysis/result.js";
import type { TroupeEvent } from "../bus/events.js";
import type { Settings } from "../config/settings.js";
import { formatUsage } from "../contracts/format.js";
import { shellWord } from "../contracts/text.js";
import { chargedUsage } from "../contracts/usage.js";
import { settingsForPricing } from "../providers/discovery.js";
import { serviceLine } from "../providers/service.js";
import type { Run, RunOptions } from "../runtime/runs/runs.js";
import type { Supervisor } from "../supervisor/supervisor.js";
import { EXIT, interruption, note } from "./exit.js";
import type { ResultWriter } from "./output.js";
import { showProgress } from "./progress.js";
import type { RunFlags } from "./run-flags.js";

type Runs = typeof import("../runtime/runs/runs.js");

/** What a cluster has to say while progress is on show. */
const notices$ = new Subject<TroupeEvent>();

export function optionsFor(command: Command): RunOptions {
  const {
    config,
    allow,
    maxConcurrent,
    output,
    json,
    format = json ? "json" : undefined,
  } = command.optsWithGlobals<RunFlags & Partial<Settings> & { config?: string }>();
  const configFile = config && resolve(config);
  const resumeFlags = configFile ? ["--config", shellWord(configFile)] : [];
  if (maxConcurrent !== undefined) resumeFlags.push("--max-concurrent", String(maxConcurrent));
  // Without --output, a resume would leave the incomplete report in the file.
  if (output && output !== "-")
    resumeFlags.push(...(format ? ["--format", format] : []), "--output", shellWord(output));
  else if (isRowFormat(format)) resumeFlags.push("--format", format);
  return { signal: interruption(), resumeFlags, configFile, allow, allowChecks: true };
}

export async function withSupervisor(
  settings: Settings,
  { cluster, estimate }: Pick<RunFlags, "cluster" | "estimate">,
  work: (supervisor: Supervisor, runs: Runs) => Promise<void>,
): Promise<void> {
  const runs = await import("../runtime/runs/runs.js");
  const needsNoKey = estimate && cluster === undefined;
  const supervisor = await supervisorFor(needsNoKey ? await settingsForPricing(settings, note) : settings, cluster);
  await work(supervisor, runs).finally(() => supervisor.close());
}

async function supervisorFor(settings: Settings, cluster: string | undefined): Promise<Supervisor> {
  if (cluster === undefined) return (await import("../runtime/start.js")).startSupervisor(settings);
  const notice = (message: string): void =>
    notices$.observed
      ? notices$.next({ type: "notice", message, agentId: "", runId: "", seq: 0, at: Date.now() })
      : note(message);
  return (await import("../runtime/cluster.js")).startCoordinator(settings, cluster, {
    notice,
    signal: interruption(),
  });
}

export async function follow(run: Run, supervisor: Supervisor, output: ResultWriter): Promise<RunReport> {
  note(serviceLine(supervisor.defaultLane.service));
  const progress = showProgress(merge(run.events$, notices$));
  const report = await run.result.finally(() => progress.stop());
  await finish(report, output, supervisor.settings.sessionsDir);
  // A query's text is its answer alone.
  if (isQuestion(report.kind) && report.complete) note(`Used ${formatUsage(chargedUsage(report))}.`);
  return report;
}

/** Writes the report and sets the exit code. */
export async function finish(report: RunReport, output: ResultWriter, sessionsDir?: string): Promise<void> {
  await output.report(report, sessionsDir);
  if (report.incomplete) process.exitCode = report.incomplete.kind === "config" ? EXIT.usage : EXIT.incomplete;
  else process.exitCode = report.failOn?.reached ? EXIT.findings : EXIT.done;
}
