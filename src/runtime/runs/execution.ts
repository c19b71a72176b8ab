import { setMaxListeners } from "node:events";
import { unsurveyedFiles } from "../../analysis/file-states.js";
import { SecretMask } from "../../analysis/masking.js";
import { type RunOutcome, reportOf } from "../../analysis/outcome.js";
import { standing } from "../../analysis/report/finding-parts.js";
import type { RunRecord, RunReport, RunState, TaskError } from "../../analysis/result.js";
import { loadRunReport, saveRunRecord, saveRunReport } from "../../analysis/stored.js";
import { ignore } from "../../contracts/async.js";
import { asTroupeError, TroupeError } from "../../contracts/errors.js";
import { counted } from "../../contracts/format.js";
import { budgetFlags } from "../../contracts/usage.js";
import type { Session } from "../../store/session.js";
import { spendOf } from "../../swarm/run.js";
import type { Job } from "../job.js";
import type { Work } from "../work/work.js";
import { largerCaps } from "./budget.js";
import { EventLog } from "./event-log.js";
import { RunFiles } from "./files.js";

export interface ExecutionOptions {
  job: Job;
  work: Work;
  record: RunRecord;
  notices: readonly string[];
  signal?: AbortSignal;
  /** What the command that continues the run needs beside its id, such as `--config FILE`. */
  resumeFlags?: readonly string[];
  logsEverything?: boolean;
}

/** A reason to abort a run that nobody asked to cancel. It ends as `incomplete`, with this message. */
export class Shutdown extends TroupeError {
  constructor(message: string) {
    super("cancelled", message);
  }
}

/** One execution of a run: from its start, or from a resume, to its report. It closes the job. */
export class RunExecution {
  readonly eventLog: EventLog;
  readonly #notices: string[] = [];
  readonly #session: Session;
  readonly #files: RunFiles;
  #mask = new SecretMask([]);

  constructor(readonly options: ExecutionOptions) {
    const { session, bus } = options.job.scope;
    this.#session = session as Session;
    this.#files = new RunFiles(this.#session.dir, this.#notice);
    this.eventLog = new EventLog(this.#session.dir, options.logsEverything);
    bus.events$.subscribe((event) => {
      this.#files.record(event);
      this.eventLog.add(event);
    });
  }

  /** Never rejects: whatever goes wrong makes the report incomplete. */
  async run(): Promise<RunReport> {
    const { job, record, notices } = this.options;
    const { bus, account } = job.scope;
    const beganAt = Date.now();
    const { plan: _, ...options } = record.request;
    const { id, project, provider, model, settings, startedAt, allow, parent } = record;
    const config = { version: 1, id, project, provider, model, startedAt, options, settings, allow, parent };
    this.#files.write("session-config.json", JSON.stringify(config, null, 2));
    for (const message of notices) this.#notice(message);
    const outcome = await this.#perform().catch((error: unknown) => this.#stoppedEarly(this.#stopOf(error)));
    if (outcome.stop?.kind === "budget") outcome.rest ??= await this.#priceRest();
    this.#noteOpenBatches();
    outcome.periods = [...(record.periods ?? []), { from: beganAt, to: Date.now() }];
    const report = await this.#save(outcome).catch((error: unknown) =>
      this.#report({ ...outcome, stop: this.#stopOf(error) }),
    );
    const ending = { state: this.#stateOf(report), findings: report.findings.length, spend: spendOf(account) };
    bus.emit({ type: "swarm-done", session: id, at: Date.now(), ...ending });
    await this.#files.close();
    await job.close().catch(ignore);
    // Only the live page reads the log, and it shows an ended run from its report.
    await this.eventLog.close().catch(ignore);
    return report;
  }

  #perform(): Promise<RunOutcome> {
    const { job, work, record } = this.options;
    const { id, model, request } = record;
    const { bus, account } = job.scope;
    const known = new Set(request.baseline);
    // A signal of the run's own, since every open task listens to it.
    const signal = AbortSignal.any(this.options.signal ? [this.options.signal] : []);
    setMaxListeners(0, signal);
    return work.perform({
      id,
      job,
      model,
      signal,
      notice: this.#notice,
      begin(outline) {
        const about = { kind: request.kind, plan: work.name, model, budget: account.budget, spend: spendOf(account) };
        bus.emit({ type: "swarm-start", session: id, at: Date.now(), ...about, ...outline });
      },
      conceal: (secrets) => {
        this.#mask = this.#mask.with(secrets);
      },
      found: (finding) => {
        if (known.has(finding.fingerprint)) return;
        bus.emit({ type: "finding", session: id, at: Date.now(), finding: this.#mask.finding(finding) });
      },
      view: (name, content) => this.#files.write(name, this.#mask.text(content)),
    });
  }

  #noteOpenBatches(): void {
    const { job, record } = this.options;
    const open = job.scope.batches?.records.batches.length;
    if (!open) return;
    const state = `The results of ${counted(open, "batch", "batches")} are not collected, and count as lost attempts until they are.`;
    this.#notice(`${state} A resume collects them, and "troupe session cancel ${record.id}" cancels what has not run.`);
  }

  /** For the command that continues the run. Nothing if that cannot be priced, as when the run is out of time. */
  async #priceRest(): Promise<RunOutcome["rest"]> {
    const { job, work, record, signal = new AbortController().signal } = this.options;
    if (job.scope.account.deadline <= Date.now()) return undefined;
    return work.estimate({ job, model: record.model, signal, notice: ignore }).catch(() => undefined);
  }

  /** The work gave no outcome, as when the static pass is cut short. What was finished before a resume still stands. */
  async #stoppedEarly(stop: TaskError): Promise<RunOutcome> {
    const earlier = await loadRunReport(this.#session.store).catch(() => undefined);
    if (earlier?.files.length) return { ...earlier, stop };
    return { stop, files: stop.kind === "budget" ? unsurveyedFiles(this.options.record.request, stop.message) : [] };
  }

  async #save(outcome: RunOutcome): Promise<RunReport> {
    const { store } = this.#session;
    const report = this.#report(outcome);
    const totals = { usage: report.usage, lost: report.lost, findings: standing(report.findings).length };
    const needs = report.incomplete && largerCaps(this.options.job.scope.account, report.incomplete, outcome.rest);
    const ending = { state: this.#stateOf(report), endedAt: report.endedAt, totals, needs };
    saveRunReport(store, report);
    saveRunRecord(store, { ...this.options.record, ...ending, periods: report.periods });
    await store.durable();
    return report;
  }

  #report(outcome: RunOutcome): RunReport {
    const { job, work, record, resumeFlags = [] } = this.options;
    const { id, request, startedAt } = record;
    const { account } = job.scope;
    const resume = (stop: TaskError): string =>
      ["troupe resume", id, ...budgetFlags(largerCaps(account, stop, outcome.rest)), ...resumeFlags].join(" ");
    const model = work.models ? record.model : null;
    const run = { session: id, model, budget: account.budget, spent: account.spent, resume };
    const stop = outcome.stop?.kind === "cancelled" && this.#shutdown ? this.#stopOf(this.#shutdown) : outcome.stop;
    const report = reportOf(
      { ...outcome, stop, inputs: work.inputs },
      { request, plan: work.name, startedAt, notices: this.#notices, run },
    );
    return this.#mask.report(report);
  }

  get #shutdown(): Shutdown | undefined {
    const reason: unknown = this.options.signal?.reason;
    return reason instanceof Shutdown ? reason : undefined;
  }

  #stateOf({ incomplete }: RunReport): Exclude<RunState, "running"> {
    if (!incomplete) return "done";
    return incomplete.kind === "cancelled" && !this.#shutdown ? "cancelled" : "incomplete";
  }

  #stopOf(error: unknown): TaskError {
    const { kind, message } = asTroupeError(error, this.options.signal?.aborted ? "cancelled" : "crashed");
    return { kind, message };
  }

  readonly #notice = (message: string): void => {
    this.#notices.push(message);
    this.options.job.scope.bus.emit({ type: "notice", message });
  };
}
