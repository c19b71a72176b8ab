// Puts agents to work on the real runtime, and times them.
import { setMaxListeners } from "node:events";
import type { TroupeEvent } from "../bus/events.js";
import { ignore } from "../contracts/async.js";
import { TroupeError } from "../contracts/errors.js";
import type { ModelInfo } from "../contracts/provider.js";
import { type Job, openJob } from "../runtime/job.js";
import type { Account } from "../supervisor/account.js";
import { Supervisor } from "../supervisor/supervisor.js";
import type { ClientWatch } from "./client-load.js";
import { stepOf } from "./figures.js";
import type { Series, Shape, Step, TurnFailure } from "./result.js";
import { type Turn, TurnTimer } from "./turns.js";
import { greeting, type NextPrompt, promptsOf } from "./workloads.js";

/** After one of these, no further request could tell anything about the service's speed. */
const FATAL: ReadonlySet<TurnFailure["kind"]> = new Set(["budget", "cancelled", "auth", "quota", "config"]);

/** `concurrency` agents work side by side, until each has had `turnsEach` turns. */
export interface Load {
  workload: Series;
  concurrency: number;
  turnsEach: number;
}

/** Its methods throw a `TroupeError` if the sweep cannot go on. */
export class Rig {
  constructor(
    private readonly supervisor: Supervisor,
    private readonly model: ModelInfo,
    private readonly account: Account,
    private readonly shape: Shape,
    private readonly watch: ClientWatch,
    private readonly signal: AbortSignal,
  ) {
    setMaxListeners(0, signal);
  }

  /** Starts the threads and opens a connection for each agent. */
  warmUp(concurrency: number): Promise<void> {
    return this.#inJob(concurrency, async (job) => {
      const turns = await this.#drive(greeting(job), concurrency, 1);
      const failed = turns.filter((turn) => !turn.ok);
      if (failed[0] && failed.length === turns.length) throw new TroupeError(failed[0].kind, failed[0].message);
    });
  }

  measure({ workload, concurrency, turnsEach }: Load, onTurn: () => void): Promise<Step> {
    return this.#inJob(concurrency, async (job, { defaultLane: { gate }, bus }) => {
      const { account } = job.scope;
      const nextPrompt = promptsOf(workload, job, this.shape);
      // Not measured. For forks, this turn writes the prefix to the service's cache.
      if (workload !== "fork-cold") await this.#drive(nextPrompt, 1, 1);

      const spentBefore = account.spent.usd;
      let throttledTo = gate.limit < concurrency ? gate.limit : null;
      const refusals = bus.events$.subscribe((event) => {
        const lowered = event.type === "gate-limit" && (event.pausedMs > 0 || event.limit < concurrency);
        if (lowered) throttledTo = Math.min(throttledTo ?? concurrency, event.limit);
      });
      const { value: turns, ...watched } = await this.watch
        .during(() => this.#drive(nextPrompt, concurrency, turnsEach, onTurn))
        .finally(() => refusals.unsubscribe());
      return stepOf({
        ...watched,
        workload,
        concurrency,
        turns,
        throttledTo,
        chargedUsd: this.model.price ? account.spent.usd - spentBefore : null,
      });
    });
  }

  /**
   * Each job has a new gate, so that a refusal in one step does not slow the next. Under a rate limit of the user's
   * they share one, which has to remember the last minute.
   */
  async #inJob<T>(maxConcurrent: number, work: (job: Job, gated: Supervisor) => Promise<T>): Promise<T> {
    const { settings, threads } = this.supervisor;
    const { service } = this.supervisor.defaultLane;
    const rated = settings.requestsPerMinute !== undefined || settings.tokensPerMinute !== undefined;
    const gated = rated ? this.supervisor : new Supervisor({ ...settings, maxConcurrent }, service, threads);
    await gated.describe();
    const job = await openJob(gated, { workdir: ".", parentAccount: this.account });
    try {
      return await work(job, gated);
    } finally {
      await job.close();
    }
  }

  /** Requests under way are left to finish even after a fatal failure, since they are paid for. */
  async #drive(nextPrompt: NextPrompt, agents: number, turnsEach: number, onTurn?: () => void): Promise<Turn[]> {
    let fatal: TurnFailure | undefined;
    const work = async (): Promise<Turn[]> => {
      const timer = new TurnTimer(onTurn);
      const { turns } = timer;
      while (turns.length < turnsEach && !fatal) {
        const { agent, prompt } = nextPrompt(Math.min(this.shape.turns, turnsEach - turns.length));
        const onEvent = (event: TroupeEvent): void => timer.see(event, performance.now());
        await agent.send(prompt, { signal: this.signal, compacts: false, onEvent }).catch(ignore);
        const last = turns.at(-1);
        if (last && !last.ok && FATAL.has(last.kind)) fatal ??= last;
      }
      return turns;
    };
    const turns = await Promise.all(Array.from({ length: agents }, work));
    if (fatal) throw new TroupeError(fatal.kind, fatal.message);
    return turns.flat();
  }
}
