import { isDeepStrictEqual } from "node:util";
import { findingCounts } from "../analysis/report/finding-counts.js";
import type { RunRequest } from "../analysis/request.js";
import type { Estimate, RunRecord, RunReport } from "../analysis/result.js";
import { stateOf } from "../analysis/sessions.js";
import { type FoundRun, findRun, withExactPatch } from "../analysis/stored.js";
import { removeDismissal } from "../analysis/tracking/dismissal-file.js";
import { dismissFinding } from "../analysis/tracking/project-findings.js";
import type { Settings } from "../config/settings.js";
import { deferred, ignore } from "../contracts/async.js";
import { messageOf, TroupeError } from "../contracts/errors.js";
import { formatUsage } from "../contracts/format.js";
import type { Budget } from "../contracts/usage.js";
import { type EventLog, readEvents } from "../runtime/runs/event-log.js";
import { Shutdown } from "../runtime/runs/execution.js";
import { estimateRun, type Run, type RunOptions, resumeRun, startRun } from "../runtime/runs/runs.js";
import { sessionDir } from "../store/session.js";
import type { Gate } from "../supervisor/gate.js";
import type { Supervisor } from "../supervisor/supervisor.js";
import type { Roots } from "./access.js";
import { currentFindings } from "./current-findings.js";
import { dismissalsNow } from "./dismissals.js";
import type { Metrics } from "./metrics.js";
import { refusal } from "./refusal.js";
import { RunList } from "./run-list.js";
import type { AgentTranscript, ListQuery, RunSummary, RunView, Status } from "./schemas.js";
import { ServerAccount } from "./server-account.js";
import { NO_MODEL, SharedSupervisor } from "./setup.js";
import { readTranscript } from "./transcript.js";

export interface RunsOptions {
  roots: Roots;
  budget: Budget;
  maxRuns: number;
  allowChecks?: boolean;
  metrics: Metrics;
  log(line: string): void;
}

/** One of the `maxRuns` places, held by a run or an estimate. */
interface Place {
  supervisor: Supervisor;
  options: RunOptions;
  cancel(reason: TroupeError): void;
  /** Resolves once it has been left. */
  vacated: Promise<void>;
  leave(): Promise<void>;
}

function slotsOf({ inFlight, limit }: Gate): Status["slots"] {
  return { busy: inFlight, limit: Number.isFinite(limit) ? limit : null };
}

/** The server's runs. What it knows of those that have ended is in their sessions, so a restart loses none. */
export class Runs {
  readonly #account: ServerAccount;
  readonly #list: RunList;
  readonly #places = new Set<Place>();
  readonly #live = new Map<string, { place: Place; events: EventLog }>();
  readonly #sessionsDir: string;
  #closing = false;

  constructor(
    private shared: SharedSupervisor,
    private readonly options: RunsOptions,
  ) {
    this.#account = new ServerAccount(options.budget);
    this.#sessionsDir = shared.supervisor.settings.sessionsDir;
    this.#list = new RunList(this.#sessionsDir, options.roots);
  }

  async start(request: RunRequest): Promise<string> {
    const dir = await this.options.roots.locate(request.dir);
    return this.#follow(this.#enter(request), (supervisor, options) =>
      startRun(supervisor, { ...request, dir }, options),
    );
  }

  async resume(idOrLast: string, budget: Budget | undefined): Promise<string> {
    const { record, state } = await this.#readOwn(idOrLast);
    if (state === "running" || state === "done")
      throw refusal(409, `The run is ${state}, so there is nothing to resume.`);
    if (record.cluster) throw refusal(409, `The run is a cluster's. Use "troupe resume ${record.id}".`);
    const changed = this.shared.changedSince(record);
    if (changed) {
      const cure = `Set it back, or use "troupe resume ${record.id}", which takes up the run's own settings`;
      throw refusal(
        409,
        `The server's ${changed} is not the run's, so its finished work would be bought again. ${cure}.`,
      );
    }
    await this.#live.get(record.id)?.place.vacated;
    return this.#follow(this.#enter(record.request), (supervisor, options) =>
      resumeRun(supervisor, record.id, { ...options, budget }),
    );
  }

  async estimate(request: RunRequest): Promise<Estimate> {
    const dir = await this.options.roots.locate(request.dir);
    const place = this.#enter(request);
    return estimateRun(place.supervisor, { ...request, dir }, place.options).finally(place.leave);
  }

  async cancel(idOrLast: string): Promise<RunView> {
    const { record, state } = await this.#readOwn(idOrLast);
    const place = this.#live.get(record.id)?.place;
    if (!place) throw refusal(409, `The run is ${state === "running" ? "running in another process" : state}.`);
    place.cancel(new TroupeError("cancelled", "It was cancelled."));
    await place.vacated;
    return this.get(record.id);
  }

  /** The newest first, without those that another run started, whose agents are shown as that one's. */
  async list(query: ListQuery): Promise<RunSummary[]> {
    const wasLive = new Set(this.#live.keys());
    const summaries: RunSummary[] = [];
    for (const record of await this.#list.page(query)) {
      summaries.push({ ...this.#summaryOf(record, wasLive), findings: await this.#list.openFindings(record) });
    }
    return summaries;
  }

  /** The same report, with a patch in which no secret is masked. */
  withExactPatch(report: RunReport): Promise<RunReport> {
    return withExactPatch(report, this.#sessionsDir);
  }

  async get(idOrLast: string): Promise<RunView> {
    const { record, report, ...summary } = await this.#read(idOrLast);
    // While a resumed run goes on, and after it was killed, the stored report is the one from before the resume.
    if (record.state === "running" || !report) return { ...summary, result: null };
    const dismissals = await dismissalsNow(this.#sessionsDir, record.id, record.project);
    const findings = findingCounts(currentFindings(report, dismissals)).open;
    return { ...summary, findings, needs: record.needs, dismissals, result: report };
  }

  async dismiss(idOrLast: string, finding: string, why: { reason: string; until?: string }): Promise<RunView> {
    const { id, project, state } = await this.#read(idOrLast);
    if (state === "running") throw refusal(409, "The run is running. Dismiss its findings once it has ended.");
    await dismissFinding({ dir: project, sessionsDir: this.#sessionsDir, session: id }, finding, why);
    return this.get(id);
  }

  async restore(idOrLast: string, finding: string): Promise<RunView> {
    const { id, project } = await this.#read(idOrLast);
    await removeDismissal(project, finding);
    return this.get(id);
  }

  async events(idOrLast: string, afterId: number, signal: AbortSignal): Promise<ReturnType<typeof readEvents>> {
    const { id } = await this.#read(idOrLast);
    return readEvents(sessionDir(this.#sessionsDir, id), afterId, this.#live.get(id)?.events, signal);
  }

  async transcript(idOrLast: string, agentId: string): Promise<AgentTranscript> {
    return readTranscript(this.#sessionsDir, (await this.#read(idOrLast)).id, agentId);
  }

  status(): Status {
    const { hasModel, supervisor } = this.shared;
    return {
      at: Date.now(),
      provider: hasModel ? supervisor.defaultLane.service.name : null,
      model: hasModel ? supervisor.defaultLane.service.defaultModel : null,
      slots: slotsOf(supervisor.defaultLane.gate),
      lanes: [...supervisor.namedGates].map(([service, gate]) => ({ service, slots: slotsOf(gate) })),
      running: this.#live.size,
      budget: this.options.budget,
      usage: this.#account.spent.usage,
    };
  }

  /** New runs take these settings, and all runs their limits on requests. If it throws, nothing has changed. */
  async reload(settings: Settings): Promise<void> {
    if (settings.sessionsDir !== this.#sessionsDir) {
      throw new TroupeError("config", "sessions_dir cannot change while the server is up. Restart it.");
    }
    const old = this.shared;
    if (old.hasModel && isDeepStrictEqual(settings, old.supervisor.settings)) return;
    this.shared = await SharedSupervisor.open(settings, this.options.budget);
    this.shared.supervisor.takeOverFrom(old.supervisor);
    await old.release();
  }

  /** Stops every run, keeping what it has finished. */
  async close(): Promise<void> {
    if (this.#closing) return;
    this.#closing = true;
    for (const place of this.#places) place.cancel(new Shutdown("The server stopped."));
    await Promise.all([...this.#places].map(({ vacated }) => vacated));
    await this.shared.release();
  }

  #enter(request: RunRequest): Place {
    const { maxRuns, roots, allowChecks } = this.options;
    if (this.#closing) throw refusal(503, "The server is stopping.");
    if (!this.shared.hasModel && !request.static) throw refusal(503, NO_MODEL);
    if (this.#places.size >= maxRuns)
      throw refusal(429, `The server has its limit of ${maxRuns} under way. Try again later.`);
    const shared = this.shared.hold();
    const controller = new AbortController();
    const vacated = deferred();
    const place: Place = {
      supervisor: shared.supervisor,
      options: {
        signal: controller.signal,
        logsEverything: true,
        parentAccount: request.static ? undefined : this.#account,
        roots: roots.paths,
        allowChecks,
      },
      cancel: (reason) => controller.abort(reason),
      vacated: vacated.promise,
      leave: () => {
        this.#places.delete(place);
        return shared.release().catch(ignore).then(vacated.resolve);
      },
    };
    this.#places.add(place);
    return place;
  }

  async #follow(place: Place, begin: (supervisor: Supervisor, options: RunOptions) => Promise<Run>): Promise<string> {
    const { metrics, log } = this.options;
    const { id, events$, eventLog, result } = await begin(place.supervisor, place.options).catch(
      async (error: unknown) => {
        await place.leave();
        throw error;
      },
    );
    this.#live.set(id, { place, events: eventLog });
    events$.subscribe((event) => metrics.observe(event));
    log(`${id}: started`);
    void result
      .then(({ incomplete, usage }) =>
        log(`${id}: ${incomplete ? `incomplete. ${incomplete.message}` : `done, ${formatUsage(usage)}`}`),
      )
      .catch((error: unknown) => log(`${id}: ${messageOf(error)}`))
      .finally(() => {
        this.#live.delete(id);
        return place.leave();
      });
    return id;
  }

  /** A run outside the roots does not exist for this server. */
  async #read(idOrLast: string): Promise<RunSummary & FoundRun> {
    const wasLive = new Set(this.#live.keys());
    const [newest] = idOrLast === "last" ? await this.#list.page({ limit: 1, offset: 0, search: "" }) : [];
    const id = newest?.id ?? idOrLast;
    const found = await findRun(this.#sessionsDir, id);
    if (!found || !this.options.roots.hold(found.record.project)) throw refusal(404, `There is no run ${idOrLast}.`);
    return { ...found, ...this.#summaryOf(found.record, wasLive) };
  }

  /** A run that another started spends that one's budget, so it stops and goes on only with it. */
  async #readOwn(idOrLast: string): Promise<RunSummary & { record: RunRecord }> {
    const found = await this.#read(idOrLast);
    if (found.record.parent)
      throw refusal(409, `The run is part of ${found.record.parent}. Cancel or resume that one.`);
    return found;
  }

  /** `wasLive` is from before the record was read: a run that has ended since must not look killed. */
  #summaryOf(record: RunRecord, wasLive: ReadonlySet<string>): RunSummary {
    const { id, request, project, model, startedAt, endedAt, totals, parent: owner = id } = record;
    const isOwn = wasLive.has(owner) || this.#live.has(owner);
    const state = isOwn ? record.state : stateOf(record);
    const elsewhere = (state === "running" && !isOwn) || undefined;
    return { id, kind: request.kind, state, elsewhere, project, model, startedAt, endedAt, ...totals };
  }
}
