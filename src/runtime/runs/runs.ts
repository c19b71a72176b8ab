// The one entry for every kind of run, from the command line, the library, the server and MCP alike.

import { existsSync } from "node:fs";
import { basename } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { Observable } from "rxjs";
import { readProjectFile, touchedSince } from "../../analysis/base-commit.js";
import { KINDS, takes } from "../../analysis/kinds.js";
import { checkRequest, type RunRequest, type RunRequestInput, withExcludeSetting } from "../../analysis/request.js";
import type { Estimate, RunRecord, RunReport } from "../../analysis/result.js";
import { newRunId, readRun, saveRunRecord } from "../../analysis/stored.js";
import { readContextFiles } from "../../analysis/threat-model.js";
import type { TroupeEvent } from "../../bus/events.js";
import type { Settings } from "../../config/settings.js";
import { changedSetting, type RecordedSettings, recordSettings } from "../../config/task-settings.js";
import { ignore } from "../../contracts/async.js";
import { TroupeError } from "../../contracts/errors.js";
import type { AskHandler } from "../../contracts/tool.js";
import type { Budget } from "../../contracts/usage.js";
import { PROJECT_RULES_FILE } from "../../guard/layers.js";
import { InputCopies } from "../../rows/copies.js";
import type { InputSource } from "../../rows/types.js";
import { type Session, sessionDir } from "../../store/session.js";
import type { Account } from "../../supervisor/account.js";
import type { Supervisor } from "../../supervisor/supervisor.js";
import { type Job, openJob } from "../job.js";
import type { SkillSources } from "../skills/skills.js";
import { AutopilotWork } from "../work/autopilot-work.js";
import { planWork } from "../work/plan-work.js";
import { preparedWork } from "../work/prepared-work.js";
import { staticWork } from "../work/static-work.js";
import type { Work } from "../work/work.js";
import { budgetFor, budgetToFinish, mergeBudgets } from "./budget.js";
import type { RunStarter } from "./child-runs.js";
import type { EventLog } from "./event-log.js";
import { RunExecution } from "./execution.js";

const CHECKS_NOT_ALLOWED =
  'The plan has a check, which is a command. Run it with "troupe swarm", or on a server started with --allow-checks.';

export interface RunOptions {
  signal?: AbortSignal;
  /** What the run's spend also counts against. */
  parentAccount?: Account;
  /** Real paths. The folder must lie in one of them, and a relative one starts at the first. */
  roots?: readonly string[];
  onAsk?: AskHandler;
  /** In place of all the skills that the folder and the user have. */
  skills?: SkillSources;
  /** Tools that autopilot may use without a rule. It is no part of a request, so that no client can grant itself one. */
  allow?: readonly string[];
  /** Whether a plan may run its `check` commands. Like `allow`, it is no part of a request. */
  allowChecks?: boolean;
  /** What the command that continues the run needs beside its id, as words for a shell. */
  resumeFlags?: readonly string[];
  /** The path that `--config` names, so that a resume without that flag can ask for it. */
  configFile?: string;
  /** Whether the run's event log keeps streamed text and every agent, however many. It is for runs that are watched. */
  logsEverything?: boolean;
}

export interface StartOptions extends RunOptions {
  /** What `inputs.NAME` means in a plan. It is no part of a request, so that no client can name a file. */
  inputs?: Readonly<Record<string, InputSource>>;
}

export interface ResumeOptions extends RunOptions {
  budget?: Budget;
  maxTurns?: number;
  /** For the requests that are not in a batch yet. */
  batch?: boolean;
  ownFiles?: readonly string[];
}

export interface Run {
  /** The name of its session. */
  id: string;
  /** Its agents' events and its own. Nothing is emitted before the caller has had the chance to subscribe. */
  events$: Observable<TroupeEvent>;
  /** The `--json` object. A run that fails, runs out or is cancelled resolves too, as incomplete. */
  result: Promise<RunReport>;
  /** The same events as they are stored, for readers who come late or fall behind. */
  eventLog: EventLog;
}

/** Checks a request and begins it in a new session. A wrong request rejects before any call, and leaves no session. */
export async function startRun(
  supervisor: Supervisor,
  input: RunRequestInput,
  options: StartOptions & { session?: string; parent?: string } = {},
): Promise<Run> {
  const { settings, service } = supervisor.defaultLane;
  const request = await newRequest(input, settings, options);
  const { session: id = newRunId(request.kind), skills, parent } = options;
  if (id === "last" || existsSync(sessionDir(settings.sessionsDir, id)))
    throw new TroupeError("config", `The name "${id}" is taken. Choose another, or go on with "troupe resume ${id}".`);
  const model = settings.model ?? service.defaultModel;
  const startedAt = new Date().toISOString();
  const record = { id, request, project: request.dir, model, startedAt, skills, parent };
  const open = (copies: InputCopies | undefined): Promise<RunExecution> =>
    openExecution(supervisor, { ...record, inputs: copies?.summaries }, options, copies);
  return begin(await InputCopies.during(options, open));
}

/** Goes on with a run, by its id or `last`, repeating nothing that was paid for. `budget` replaces the caps it names. */
export async function resumeRun(supervisor: Supervisor, id: string, options: ResumeOptions = {}): Promise<Run> {
  return begin(await openExecution(supervisor, await recordToResume(supervisor, id, options), options));
}

/** Prices the rest of a run. It calls no model. */
export async function estimateResume(
  supervisor: Supervisor,
  id: string,
  options: ResumeOptions = {},
): Promise<Estimate> {
  return price(supervisor, await recordToResume(supervisor, id, options), options);
}

/** The provider's default endpoint was never meant to see the source or the key of a run that had its own. */
export function assertHasEndpoint(record: RunRecord, { defaultLane: { settings, service } }: Supervisor): void {
  if (record.endpointWithheld && record.provider === service.name && settings.baseUrl === undefined)
    throw new TroupeError("config", `The base_url of ${record.id} may hold a key, and was not stored. Give it again.`);
}

async function recordToResume(supervisor: Supervisor, id: string, options: ResumeOptions): Promise<RunRecord> {
  const { settings, service } = supervisor.defaultLane;
  const { record } = await readRun(settings.sessionsDir, id);
  assertHasEndpoint(record, supervisor);
  const budget = mergeBudgets(record.request.budget, options.budget);
  const maxTurns = takes(record.request.kind, "maxTurns") ? (options.maxTurns ?? record.request.maxTurns) : undefined;
  const ownFiles = [...new Set([...(record.request.ownFiles ?? []), ...(options.ownFiles ?? [])])];
  const batch = options.batch ?? record.request.batch;
  const request = await checkRequest({ ...record.request, budget, maxTurns, ownFiles, batch }, options.roots);
  const model = settings.model ?? (record.provider === service.name ? record.model : service.defaultModel);
  return { ...record, request, model, endedAt: undefined, needs: undefined };
}

/** Prices a request. It calls no model and makes no session. */
export async function estimateRun(
  supervisor: Supervisor,
  input: RunRequestInput,
  options: StartOptions = {},
): Promise<Estimate> {
  const request = await newRequest(input, supervisor.settings, options);
  const model = supervisor.settings.model ?? supervisor.defaultLane.service.defaultModel;
  return InputCopies.during(options, (copies) =>
    price(supervisor, { request, model, skills: options.skills }, options, copies),
  );
}

async function price(
  supervisor: Supervisor,
  run: Parameters<typeof assemble>[1],
  options: RunOptions,
  newCopies?: InputCopies,
): Promise<Estimate> {
  const { signal = new AbortController().signal } = options;
  const { model } = run;
  // An estimate runs no check.
  const { work, job, notices } = await assemble(
    supervisor,
    run,
    { ...options, allowChecks: true, estimates: true },
    newCopies,
  );
  const { account, session } = job.scope;
  try {
    const pricing = await work.estimate({ job, model, signal, notice: (message) => notices.push(message) });
    const spent = session && {
      usd: pricing.expected.usd === null ? null : account.spent.usd,
      tokens: account.spent.tokens,
    };
    const enough = budgetToFinish(account, pricing);
    const about = { plan: work.name, project: basename(run.request.dir), date: new Date().toISOString(), model };
    return { version: 1, ...about, budget: account.budget, ...pricing, enough, spent, notices };
  } finally {
    await job.close();
  }
}

/** The settings `audit`, `batch` and `maxTurns` are read once, here, so that a resume does as the start did. */
async function newRequest(
  input: RunRequestInput,
  settings: Settings,
  { roots, inputs = {} }: StartOptions,
): Promise<RunRequest> {
  const request = await checkRequest(withExcludeSetting(input, settings), roots);
  if (settings.context && !request.static)
    request.context ??= await readContextFiles([settings.context].flat(), request);
  if (settings.batch) request.batch ??= true;
  if (takes(request.kind, "maxTurns")) request.maxTurns ??= settings.maxTurns;
  const isPrepared = settings.audit && takes(request.kind, "audit") && Object.keys(inputs).length === 0;
  return isPrepared ? { ...request, audit: request.audit ?? true } : request;
}

async function workFor(
  supervisor: Supervisor,
  { request, plan }: Pick<RunRecord, "request" | "plan">,
  { allow, allowChecks }: RunOptions,
  copies: InputCopies | undefined,
): Promise<Work> {
  if (request.static) return staticWork(request);
  const starter: RunStarter = {
    start: (child, options) => startRun(supervisor, child, { ...options, allowChecks }),
    resume: (id, options) => resumeRun(supervisor, id, { ...options, allowChecks }),
    estimate: (...given) => estimateRun(supervisor, ...given),
  };
  const work =
    KINDS[request.kind].plan === "none"
      ? new AutopilotWork(request, starter, supervisor.settings, allow)
      : await planWork(request, plan, copies);
  return request.audit ? preparedWork(work, request, starter) : work;
}

async function assemble(
  supervisor: Supervisor,
  run: Pick<RunRecord, "request" | "model" | "plan" | "skills" | "inputs"> & RecordedSettings & { id?: string },
  { parentAccount, onAsk, allow, allowChecks, estimates }: RunOptions & { estimates?: boolean },
  newCopies: InputCopies | undefined,
): Promise<{ work: Work; job: Job; notices: string[] }> {
  const { request, model, plan, skills, id, inputs } = run;
  const copies =
    id && inputs ? InputCopies.inSession(sessionDir(supervisor.settings.sessionsDir, id), inputs) : newCopies;
  const work = await workFor(supervisor, { request, plan }, { allow, allowChecks }, copies);
  if (work.runsCommands && !allowChecks) throw new TroupeError("config", CHECKS_NOT_ALLOWED);
  const models = await Promise.all(
    (work.models ? [{ model }, ...work.models] : []).map((choice) => supervisor.describe(choice)),
  );
  await work.check?.(supervisor);
  const { budget, notices } = budgetFor(mergeBudgets(work.budget, request.budget), models, parentAccount);
  const changed = work.models && changedSetting(run, supervisor.settings);
  if (changed) notices.push(`${changed} is not what the run began with, so finished tasks may be bought again.`);
  const projectRules =
    request.base === undefined ? undefined : { text: await readProjectFile(request, PROJECT_RULES_FILE) };
  const policy = { namedHostsOnly: true, projectRules };
  const touched = request.base === undefined ? undefined : await touchedSince(request.dir, request.base);
  const where = { workdir: request.dir, session: id, hideSecrets: true, policy, touched };
  const given = { budget, parentAccount, onAsk, estimates, ...(skills && { skills }) };
  const job = await openJob(supervisor, { ...where, ...work.job, ...given });
  return { work, job, notices: [...notices, ...(newCopies?.notices ?? []), ...job.skills.warnings] };
}

async function openExecution(
  supervisor: Supervisor,
  given: Omit<RunRecord, "state" | "provider" | "pid">,
  options: RunOptions,
  newCopies?: InputCopies,
): Promise<RunExecution> {
  const { work, job, notices } = await assemble(supervisor, given, options, newCopies);
  const { store, dir } = job.scope.session as Session;
  const now = {
    provider: supervisor.defaultLane.service.name,
    ...recordSettings(supervisor.settings),
    configFile: options.configFile ?? given.configFile,
    pid: process.pid,
  };
  const cluster = supervisor.defaultLane.service.cluster && supervisor.defaultLane.service.facts.endpoint;
  const record: RunRecord = { ...given, ...now, cluster, state: "running", plan: work.plan, allow: options.allow };
  try {
    await newCopies?.saveInSession(dir);
    saveRunRecord(store, record);
    await store.durable();
  } catch (error) {
    await job.close().catch(ignore);
    throw error;
  }
  return new RunExecution({ ...options, job, work, record, notices });
}

function begin(execution: RunExecution): Run {
  const { record, job, work } = execution.options;
  const traced = (): Promise<RunReport> =>
    job.tracer?.workflow({ name: work.name, session: record.id }, () => execution.run()) ?? execution.run();
  return {
    id: record.id,
    events$: job.scope.bus.events$,
    result: nextTurn().then(traced),
    eventLog: execution.eventLog,
  };
}
