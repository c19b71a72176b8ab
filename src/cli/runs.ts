// What the commands that start, price or resume a run do. They load it only when they run.

import { resolve } from "node:path";
import type { Command } from "commander";
import { EMPTY, merge, Subject } from "rxjs";
import { forkPointOf, readProjectFile, touchedSince } from "../analysis/base-commit.js";
import { readBaseline } from "../analysis/baseline.js";
import { fixAfter } from "../analysis/fix/after-review.js";
import { isQuestion, KINDS, takes } from "../analysis/kinds.js";
import { isRowFormat } from "../analysis/report/formats.js";
import { editTally } from "../analysis/report/sections/edits.js";
import { pathsWithin, type RunRequestInput, withExcludeSetting } from "../analysis/request.js";
import type { RunRecord, RunReport } from "../analysis/result.js";
import { readRun } from "../analysis/stored.js";
import { keepStaticFindings } from "../analysis/tracking/project-findings.js";
import type { TroupeEvent } from "../bus/events.js";
import { existingFolder } from "../config/folder.js";
import type { SettingKey } from "../config/keys.js";
import { PROJECT_FILE } from "../config/load.js";
import type { Settings } from "../config/settings.js";
import { resumeSettings } from "../config/task-settings.js";
import { ignore } from "../contracts/async.js";
import { messageOf, TroupeError } from "../contracts/errors.js";
import { formatUsage } from "../contracts/format.js";
import { shellWord } from "../contracts/text.js";
import { chargedUsage } from "../contracts/usage.js";
import type { TaskEdit } from "../edits/types.js";
import { settingsForPricing } from "../providers/discovery.js";
import { findProvider, NO_PROVIDER_ADVICE, serviceLine } from "../providers/service.js";
import type { Run, RunOptions } from "../runtime/runs/runs.js";
import { staticRun } from "../runtime/work/static-work.js";
import type { Supervisor } from "../supervisor/supervisor.js";
import { commenterFor } from "./comment.js";
import { EXIT, interruption, note } from "./exit.js";
import { openOutput, type ResultWriter } from "./output.js";
import { showProgress } from "./progress.js";
import { budgetOf, checkOf, type RunFlags } from "./run-flags.js";
import { settingsFor } from "./settings.js";

type Runs = typeof import("../runtime/runs/runs.js");

/** What a cluster has to say while progress is on show. */
const notices$ = new Subject<TroupeEvent>();

/** Runs or prices a request, which the command's shared flags complete. */
export async function runCommand(command: Command, own: RunRequestInput): Promise<void> {
  const flags = command.optsWithGlobals<RunFlags>();
  if (KINDS[own.kind].reviewsChange && Boolean(flags.fix) !== (flags.check !== undefined))
    throw new TroupeError("config", "In a review, --fix and --check go together.");
  const comment = flags.estimate ? undefined : await commenterFor(command);
  const where = await whereOf(own);
  const { settings: loaded } = await settingsFor(command, await settingsAtBase(where));
  const settings = { ...loaded, context: flags.context ?? loaded.context };
  const output = await openOutput(flags);
  if (!flags.estimate) output.assertFits({ hasRows: flags.input !== undefined });
  const { include, exclude, read, fresh, failOn, audit, session, var: vars } = flags;
  const dir = own.dir ?? ".";
  const known = flags.baseline === undefined ? undefined : await readBaseline(flags.baseline, where);
  const ownFiles = await pathsWithin(dir, [flags.output, flags.baseline]);
  const request = {
    include,
    exclude,
    read,
    ownFiles,
    fresh,
    failOn,
    audit,
    vars,
    batch: flags.batch,
    phases: flags.phase,
    budget: budgetOf(flags),
    ...known,
    ...own,
  };
  if (request.static && flags.estimate)
    throw new TroupeError("config", "--static calls no model, so it costs nothing.");

  const { cluster } = flags;
  const needsModel = failOn || flags.estimate || cluster !== undefined;
  const modelless = takes(request.kind, "static") && !request.static && !needsModel && !(await findProvider(settings));
  if (request.static || modelless) {
    const notices = modelless ? [`No model is set up, so only the static pass ran. ${NO_PROVIDER_ADVICE}`] : [];
    const progress = showProgress(EMPTY);
    const report = staticRun(withExcludeSetting(request, settings), {
      workers: settings.workers,
      flowRules: settings.flowRules,
      signal: interruption(),
      notices,
    });
    await finish(await report.finally(progress.stop), output);
    // Only "troupe findings" reads it, so a home that cannot be written must not fail the run.
    return keepStaticFindings(dir, await report).catch(ignore);
  }
  const options = { ...optionsFor(command), inputs: flags.input, skills: { calledFrom: process.cwd() } };
  if (!flags.estimate) {
    return withSupervisor(settings, cluster, async (supervisor, runs) => {
      const run = await runs.startRun(supervisor, request, { ...options, session });
      await follow(run, supervisor, output);
      const report = await run.result;
      const fix = flags.fix && !interruption().aborted ? fixAfter(report) : undefined;
      const fixRequest = fix && { ...fix, ...checkOf(flags), dir, exclude, ownFiles, fresh };
      const fixes =
        fixRequest && (await followFix(runs.startRun(supervisor, fixRequest, { ...options, resumeFlags: [] })));
      await comment?.(report, dir, fixes);
    });
  }
  await withSupervisor(
    cluster === undefined ? await settingsForPricing(settings, note) : settings,
    cluster,
    async (supervisor, runs) => output.estimate(await runs.estimateRun(supervisor, request, options)),
  );
}

/** The folder of a request, and for a review its base commit. */
async function whereOf({ dir = ".", base }: RunRequestInput): Promise<{ dir: string; base?: string }> {
  return { dir, base: base && (await forkPointOf(await existingFolder(dir), base)) };
}

/** The base commit's text of the settings file, if the change under review touches that file. */
async function settingsAtBase({ dir, base }: { dir: string; base?: string }): Promise<string | undefined> {
  if (!base || !(await touchedSince(dir, base))(resolve(PROJECT_FILE))) return undefined;
  return (await readProjectFile({ dir: process.cwd(), base }, PROJECT_FILE)) ?? "";
}

/** A run goes on with the service that it began with, unless a flag names another. */
async function earlierRun(command: Command, id: string): Promise<{ record: RunRecord; settings: Settings }> {
  const { settings: present, origins } = await settingsFor(command);
  const { record } = await readRun(present.sessionsDir, id);
  const { provider, config } = command.optsWithGlobals<Partial<Settings> & { config?: string }>();
  const elsewhere = provider !== undefined && provider !== record.provider;
  if (record.configFile && config === undefined) {
    const flag = `--config ${shellWord(record.configFile)}`;
    note(`${record.id} ran with ${flag}. Give that again if the file holds a key or headers: a session keeps neither.`);
  }
  const isFlag = (key: SettingKey): boolean => origins[key]?.startsWith("--") === true;
  return { record, settings: elsewhere ? present : resumeSettings(present, record, isFlag) };
}

export async function cancelCommand(command: Command, id: string): Promise<void> {
  const { record, settings } = await earlierRun(command, id);
  const { cancelBatches } = await import("../runtime/runs/cancel.js");
  await withSupervisor(settings, undefined, async (supervisor, runs) => {
    runs.assertHasEndpoint(record, supervisor);
    const cancellations = await cancelBatches(supervisor, record.id, interruption());
    if (cancellations.length === 0) return note(`${record.id} has no batch to cancel.`);
    for (const { message } of cancellations) note(message);
    note(`"troupe resume ${record.id}" collects what has been answered.`);
    if (cancellations.some(({ stopped }) => !stopped)) process.exitCode = EXIT.incomplete;
  });
}

export async function resumeCommand(command: Command, id: string): Promise<void> {
  const flags = command.optsWithGlobals<RunFlags & Partial<Settings>>();
  const { provider, maxTurns, batch } = flags;
  const { record, settings } = await earlierRun(command, id);
  const output = await openOutput(flags);
  if (!flags.estimate) output.assertFits({ hasRows: record.inputs !== undefined });
  const cluster = flags.cluster ?? (provider === undefined ? record.cluster : undefined);
  const needsNoKey = flags.estimate && cluster === undefined;
  await withSupervisor(
    needsNoKey ? await settingsForPricing(settings, note) : settings,
    cluster,
    async (supervisor, runs) => {
      const ownFiles = await pathsWithin(record.project, [flags.output]);
      const anew = { ownFiles, budget: budgetOf(flags), maxTurns, batch, allow: flags.allow ?? record.allow };
      const options = { ...optionsFor(command), ...anew };
      if (flags.estimate) return output.estimate(await runs.estimateResume(supervisor, record.id, options));
      await follow(await runs.resumeRun(supervisor, record.id, options), supervisor, output);
    },
  );
}

function optionsFor(command: Command): RunOptions {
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
  // Or the file would go on holding the incomplete report.
  if (output && output !== "-")
    resumeFlags.push(...(format ? ["--format", format] : []), "--output", shellWord(output));
  else if (isRowFormat(format)) resumeFlags.push("--format", format);
  return { signal: interruption(), resumeFlags, configFile, allow, allowChecks: true };
}

async function withSupervisor(
  settings: Settings,
  cluster: string | undefined,
  work: (supervisor: Supervisor, runs: Runs) => Promise<void>,
): Promise<void> {
  const runs = await import("../runtime/runs/runs.js");
  const supervisor = await supervisorFor(settings, cluster);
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

async function follow(run: Run, supervisor: Supervisor, output: ResultWriter): Promise<void> {
  note(serviceLine(supervisor.defaultLane.service));
  const progress = showProgress(merge(run.events$, notices$));
  const report = await run.result.finally(() => progress.stop());
  await finish(report, output, supervisor.settings.sessionsDir);
  // A query's text is its answer alone.
  if (isQuestion(report.kind) && report.complete) note(`Used ${formatUsage(chargedUsage(report))}.`);
}

/** The fixes that follow a review. The review's report and exit code stand, whatever becomes of them. */
async function followFix(starting: Promise<Run>): Promise<TaskEdit[] | undefined> {
  const run = await starting.catch((error: unknown) => note(`troupe: Nothing was fixed. ${messageOf(error)}`));
  if (!run) return undefined;
  const progress = showProgress(run.events$);
  const report = await run.result.finally(() => progress.stop());
  const tally = editTally(report) ?? `Nothing was fixed. ${report.incomplete?.message}`;
  note(`${tally} ("troupe report ${run.id}" shows the run). Used ${formatUsage(chargedUsage(report))}.`);
  return report.edits?.tasks;
}

async function finish(report: RunReport, output: ResultWriter, sessionsDir?: string): Promise<void> {
  await output.report(report, sessionsDir);
  if (report.incomplete) process.exitCode = report.incomplete.kind === "config" ? EXIT.usage : EXIT.incomplete;
  else process.exitCode = report.failOn?.reached ? EXIT.findings : EXIT.done;
}
