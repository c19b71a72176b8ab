// `troupe.run` and `troupe.estimate`. What does the work is loaded on first use, so that other programs start quickly.
import { catchError, EMPTY, from, mergeMap, type Observable } from "rxjs";
import type { RunRequestInput } from "../../analysis/request.js";
import type { Estimate, RunReport } from "../../analysis/result.js";
import { newRunId } from "../../analysis/stored.js";
import type { TroupeEvent } from "../../bus/events.js";
import { GuardedObservable } from "../../bus/guarded.js";
import { readNamedFile } from "../../config/text-file.js";
import { ignore } from "../../contracts/async.js";
import { TroupeError } from "../../contracts/errors.js";
import type { InputSource, RowResult } from "../../rows/types.js";
import type { Supervisor } from "../../supervisor/supervisor.js";
import type { PlanFile } from "../../swarm/plan-file.js";
import type { Job } from "../job.js";

const BUILT_IN = ["analyze", "audit", "review"] as const;

/** A built-in plan's name, the path of a plan file, its YAML text, or the same as an object. */
export type PlanSource = (typeof BUILT_IN)[number] | (string & {}) | PlanFile;

export interface PlanOptions
  extends Pick<
    RunRequestInput,
    | "dir"
    | "vars"
    | "phases"
    | "base"
    | "include"
    | "exclude"
    | "read"
    | "budget"
    | "fresh"
    | "batch"
    | "baseline"
    | "baselineFindings"
    | "refuted"
    | "failOn"
  > {
  /** What `inputs.NAME` means in the plan: a CSV, JSON Lines or JSON file, or the rows themselves. */
  inputs?: Readonly<Record<string, InputSource>>;
  signal?: AbortSignal;
}

export interface PlanRun {
  /** The name of its session, for `troupe resume` and `troupe report`. */
  id: string;
  events$: Observable<TroupeEvent>;
  /** Rejects only for a wrong plan or option. A run that fails, runs out or is cancelled is `complete: false`. */
  result: Promise<RunReport>;
  /** Waits for the result, and then gives what became of each row of the inputs, in their order. */
  rows<Item = unknown, Outputs = Record<string, unknown>>(): AsyncGenerator<RowResult<Item, Outputs>, void, undefined>;
}

/** The plans of one Troupe. They count against its budget, and end when it closes. */
export class Plans {
  readonly #closing = new AbortController();
  readonly #open = new Set<Promise<unknown>>();

  constructor(
    private readonly supervisor: Supervisor,
    private readonly job: Job,
  ) {}

  estimate(plan: PlanSource, options: PlanOptions = {}): Promise<Estimate> {
    return this.#hold(this.#prepare(plan, options).then(({ runs, given }) => runs.estimateRun(...given)));
  }

  run(plan: PlanSource, options: PlanOptions = {}): PlanRun {
    const id = newRunId(BUILT_IN.find((name) => name === plan) ?? "swarm");
    const started = this.#prepare(plan, options).then(({ runs, given: [supervisor, request, rest] }) =>
      runs.startRun(supervisor, request, { ...rest, session: id }),
    );
    const events$ = from(started).pipe(
      mergeMap((run) => run.events$),
      catchError(() => EMPTY),
    );
    const result = this.#hold(started.then((run) => run.result));
    const { sessionsDir } = this.supervisor.settings;
    return {
      id,
      events$: new GuardedObservable((subscriber) => events$.subscribe(subscriber)),
      result,
      async *rows<Item, Outputs>() {
        const { readRowResults } = await import("../../rows/results.js");
        yield* readRowResults(sessionsDir, await result) as AsyncGenerator<RowResult<Item, Outputs>>;
      },
    };
  }

  async close(): Promise<void> {
    this.#closing.abort(new TroupeError("cancelled", "The Troupe was closed."));
    await Promise.all(this.#open);
  }

  async #prepare(
    plan: PlanSource,
    { signal, inputs, ...options }: PlanOptions,
  ): Promise<{
    runs: typeof import("../runs/runs.js");
    given: Parameters<typeof import("../runs/runs.js").estimateRun>;
  }> {
    this.#closing.signal.throwIfAborted();
    const { account, workspace, onAsk } = this.job.scope;
    const request = { ...options, dir: options.dir ?? workspace.workdir, ...(await requestFor(plan)) };
    const signals = signal ? [signal, this.#closing.signal] : [this.#closing.signal];
    const { sources } = this.job.skills;
    const skills = sources === "project" ? { calledFrom: workspace.workdir } : sources;
    const rest = { signal: AbortSignal.any(signals), parentAccount: account, onAsk, skills, inputs, allowChecks: true };
    return { runs: await import("../runs/runs.js"), given: [this.supervisor, request, rest] };
  }

  #hold<T>(work: Promise<T>): Promise<T> {
    const settled: Promise<unknown> = work.catch(ignore).finally(() => this.#open.delete(settled));
    this.#open.add(settled);
    return work;
  }
}

async function requestFor(plan: PlanSource): Promise<Pick<RunRequestInput, "kind" | "plan" | "planName">> {
  const kind = BUILT_IN.find((name) => name === plan);
  if (kind) return { kind };
  if (typeof plan !== "string") return { kind: "swarm", plan: JSON.stringify(plan, null, 2) };
  return /^\s*\{|\n/.test(plan)
    ? { kind: "swarm", plan }
    : { kind: "swarm", plan: await readNamedFile(plan), planName: plan };
}
