import { surveyedFiles } from "../../analysis/file-states.js";
import { SecretMask } from "../../analysis/masking.js";
import { type RunOutcome, reportOf } from "../../analysis/outcome.js";
import { overviewOf } from "../../analysis/overview.js";
import { type LookOptions, lookAt, type Repository } from "../../analysis/repository.js";
import { checkRequest, type RunRequest, type RunRequestInput } from "../../analysis/request.js";
import type { Pricing, RunReport } from "../../analysis/result.js";
import { staticFindings } from "../../analysis/static-findings.js";
import { systemClock } from "../../contracts/clock.js";
import type { Survey } from "../../source/index.js";
import { outOfTime } from "../../supervisor/run.js";
import type { Work, WorkContext } from "./work.js";

const NO_FORECAST = { tasks: 0, tokens: 0, usd: 0, minutes: 0 };

export const NOTHING_TO_PAY: Pricing = {
  expected: NO_FORECAST,
  ceiling: NO_FORECAST,
  likely: { low: NO_FORECAST, high: NO_FORECAST },
  enough: { usd: 0, tokens: 0 },
  reusedTasks: 0,
  reuseSavedUsd: 0,
  cacheSavedUsd: 0,
  phases: [],
  assumptions: [],
};

/** The static pass alone. It needs no provider and keeps no session. */
export async function staticRun(
  input: RunRequestInput,
  options: LookOptions & { notices?: readonly string[] } = {},
): Promise<RunReport> {
  const request = await checkRequest(input);
  const startedAt = new Date().toISOString();
  const notices = [...(options.notices ?? [])];
  const { survey } = await lookAt(request, options);
  notices.push(...survey.notices);
  const report = reportOf(outcomeOf(survey), { request, plan: request.kind, startedAt, notices });
  return new SecretMask(survey.secrets).report(report);
}

/** The static pass as a run with a session, for a server that lists its runs. */
export function staticWork(request: RunRequest): Work {
  return {
    name: request.kind,
    estimate: async () => NOTHING_TO_PAY,
    async perform({ job, signal, notice, conceal, begin }) {
      const { workers, flowRules } = job.scope.shared.settings;
      const { survey } = await lookAt(request, { workers, flowRules, signal });
      conceal?.(survey.secrets);
      for (const message of survey.notices) notice(message);
      begin({ files: survey.files.length, phases: [] });
      return outcomeOf(survey);
    },
  };
}

/** The static pass as a model may see it: without the files that the job's rules hide. A run's minutes limit it. */
export async function lookAtFor(
  request: RunRequest,
  { job, signal, notice, conceal }: WorkContext,
  wishes: Pick<LookOptions, "read" | "withFileDiffs" | "withReach"> = {},
): Promise<Repository> {
  const { shared, guard, account, session } = job.scope;
  const visible = (paths: string[]): Promise<string[]> | string[] => guard.visible(paths, "read_file");
  const late = new AbortController();
  // An estimate has no session, and the minutes are those of the run that it prices.
  const timer = session && systemClock.after(account.deadline - Date.now(), () => late.abort(outOfTime()));
  const options = {
    ...wishes,
    workers: shared.settings.workers,
    flowRules: shared.settings.flowRules,
    signal: AbortSignal.any([signal, late.signal]),
    visible,
  };
  const repository = await lookAt(request, options).finally(() => timer?.cancel());
  conceal?.(repository.survey.secrets);
  for (const message of repository.survey.notices) notice(message);
  return repository;
}

function outcomeOf(survey: Survey): RunOutcome {
  return {
    files: surveyedFiles(survey),
    routes: survey.routes,
    source: overviewOf(survey),
    findings: staticFindings(survey),
    surveyed: survey.files,
  };
}
