// What the commands that start or price a run do. They load it only when they run.

import { resolve } from "node:path";
import type { Command } from "commander";
import { EMPTY } from "rxjs";
import { forkPointOf, readProjectFile, touchedSince } from "../analysis/base-commit.js";
import { readBaseline } from "../analysis/baseline.js";
import { fixAfter } from "../analysis/fix/after-review.js";
import { KINDS, takes } from "../analysis/kinds.js";
import { editTally } from "../analysis/report/sections/edits.js";
import { pathsWithin, type RunRequestInput, withExcludeSetting } from "../analysis/request.js";
import type { RunReport } from "../analysis/result.js";
import { keepStaticFindings } from "../analysis/tracking/project-findings.js";
import { existingFolder } from "../config/folder.js";
import { PROJECT_FILE } from "../config/load.js";
import type { Settings } from "../config/settings.js";
import { ignore } from "../contracts/async.js";
import { messageOf, TroupeError } from "../contracts/errors.js";
import { formatUsage } from "../contracts/format.js";
import { chargedUsage } from "../contracts/usage.js";
import type { TaskEdit } from "../edits/types.js";
import { findProvider, NO_PROVIDER_ADVICE } from "../providers/service.js";
import type { Run } from "../runtime/runs/runs.js";
import { staticRun } from "../runtime/work/static-work.js";
import { commenterFor } from "./comment.js";
import { interruption, note } from "./exit.js";
import { openOutput, type ResultWriter } from "./output.js";
import { showProgress } from "./progress.js";
import { budgetOf, checkOf, type RunFlags } from "./run-flags.js";
import { finish, follow, optionsFor, withSupervisor } from "./running.js";
import { settingsFor } from "./settings.js";

/** The folder of a request, and for a review its base commit. */
interface Where {
  dir: string;
  base?: string;
}

/** Runs or prices a request. `own` is what the command itself gives, and the shared flags complete it. */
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
  const request = { ...(await requestFromFlags(flags, where)), ...own };

  if (request.static) {
    if (flags.estimate) throw new TroupeError("config", "--static calls no model, so it costs nothing.");
    return runStaticPass(request, settings, output, []);
  }
  const needsModel = !takes(request.kind, "static") || flags.failOn || flags.estimate || flags.cluster !== undefined;
  if (!needsModel && !(await findProvider(settings))) {
    const notice = `No model is set up, so only the static pass ran. ${NO_PROVIDER_ADVICE}`;
    return runStaticPass(request, settings, output, [notice]);
  }

  const options = { ...optionsFor(command), inputs: flags.input, skills: { calledFrom: process.cwd() } };
  await withSupervisor(settings, flags, async (supervisor, runs) => {
    if (flags.estimate) return output.estimate(await runs.estimateRun(supervisor, request, options));
    const run = await runs.startRun(supervisor, request, { ...options, session: flags.session });
    const report = await follow(run, supervisor, output);
    const fix = fixRequestAfter(report, request, flags);
    const fixes = fix && (await followFix(runs.startRun(supervisor, fix, { ...options, resumeFlags: [] })));
    await comment?.(report, where.dir, fixes);
  });
}

async function requestFromFlags(flags: RunFlags, where: Where): Promise<Partial<RunRequestInput>> {
  const { include, exclude, read, fresh, failOn, audit, batch, var: vars, phase: phases } = flags;
  const known = flags.baseline === undefined ? undefined : await readBaseline(flags.baseline, where);
  const ownFiles = await pathsWithin(where.dir, [flags.output, flags.baseline]);
  return {
    include,
    exclude,
    read,
    ownFiles,
    fresh,
    failOn,
    audit,
    vars,
    batch,
    phases,
    budget: budgetOf(flags),
    ...known,
  };
}

async function whereOf({ dir = ".", base }: RunRequestInput): Promise<Where> {
  return { dir, base: base && (await forkPointOf(await existingFolder(dir), base)) };
}

/** The base commit's text of the settings file, if the change under review touches that file. */
async function settingsAtBase({ dir, base }: Where): Promise<string | undefined> {
  if (!base || !(await touchedSince(dir, base))(resolve(PROJECT_FILE))) return undefined;
  return (await readProjectFile({ dir: process.cwd(), base }, PROJECT_FILE)) ?? "";
}

async function runStaticPass(
  request: RunRequestInput,
  settings: Settings,
  output: ResultWriter,
  notices: string[],
): Promise<void> {
  const { workers, flowRules } = settings;
  const options = { workers, flowRules, signal: interruption(), notices };
  const progress = showProgress(EMPTY);
  const report = await staticRun(withExcludeSetting(request, settings), options).finally(progress.stop);
  await finish(report, output);
  // Only "troupe findings" reads it, so a home that cannot be written must not fail the run.
  await keepStaticFindings(request.dir ?? ".", report).catch(ignore);
}

/** The run that `review --fix` goes on to, if the review left anything to fix. */
function fixRequestAfter(report: RunReport, review: RunRequestInput, flags: RunFlags): RunRequestInput | undefined {
  if (!flags.fix || interruption().aborted) return undefined;
  const fix = fixAfter(report);
  const { dir = ".", exclude, ownFiles, fresh } = review;
  return fix && { ...fix, ...checkOf(flags), dir, exclude, ownFiles, fresh };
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
