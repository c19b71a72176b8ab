import { availableParallelism } from "node:os";
import { type Settings, validated } from "../config/settings.js";
import { TroupeError } from "../contracts/errors.js";
import { packageVersion } from "../contracts/package.js";
import { mergeBudgets } from "../runtime/runs/budget.js";
import { startSupervisor } from "../runtime/start.js";
import { Account } from "../supervisor/account.js";
import type { Supervisor } from "../supervisor/supervisor.js";
import { ClientWatch } from "./client-load.js";
import { kneesOf, maxConcurrentOf } from "./knee.js";
import { ceilingFor, loadsOf, type Sweep, shapeOf, sweepSchema } from "./plan.js";
import type { BenchReport, Step, TurnFailure } from "./result.js";
import { type Load, Rig } from "./rig.js";
import { startSimulatedService } from "./simulated.js";
import { warningsOf } from "./warnings.js";

export type Subject = Pick<BenchReport, "simulated" | "provider" | "model" | "budget">;

export type SweepProgress =
  /** Comes before any request is sent. */
  | { type: "start"; subject: Subject; loads: readonly Load[] }
  | { type: "step-start"; load: Load }
  /** A measured turn has ended, well or badly. */
  | { type: "turn" }
  | { type: "step-done"; step: Step }
  /** Comes in place of the `step-done` of a step that could not be finished. */
  | { type: "stopped" };

export interface BenchOptions {
  /** Measure the simulator, and take nothing but `workers` from the settings. */
  simulated: boolean;
  signal: AbortSignal;
  onProgress(progress: SweepProgress): void;
}

/** A sweep that is stopped gives the steps that it finished. It throws only if there are none. */
export async function runBench(settings: Settings, asked: unknown, options: BenchOptions): Promise<BenchReport> {
  const sweep = validated(sweepSchema, asked, "options for bench");
  const simulator = options.simulated ? await startSimulatedService(settings.workers, options.signal) : undefined;
  const watch = new ClientWatch();
  try {
    // Reasoning would use up a short reply before its first token could be seen.
    const own = { maxConcurrent: 0, reasoningEffort: "minimal" } as const;
    const supervisor = await startSupervisor({ ...(simulator?.settings ?? settings), ...own });
    return await runSweep(supervisor, watch, sweep, options).finally(() => supervisor.close());
  } finally {
    watch.close();
    await simulator?.close();
  }
}

async function runSweep(
  supervisor: Supervisor,
  watch: ClientWatch,
  sweep: Sweep,
  options: BenchOptions,
): Promise<BenchReport> {
  const { simulated, signal, onProgress } = options;
  const startedAt = new Date().toISOString();
  const model = await supervisor.describe();
  const budget = simulated ? mergeBudgets(sweep.budget) : ceilingFor(sweep.budget, model);
  const subject = {
    simulated,
    provider: simulated ? "simulator" : supervisor.defaultLane.service.name,
    model: model.name,
    budget,
  };
  const account = new Account("bench", budget);
  const shape = shapeOf(sweep, model);
  const loads = loadsOf(sweep);
  const rig = new Rig(supervisor, model, account, shape, watch, signal);
  const steps: Step[] = [];
  let stopped: TurnFailure | null = null;

  onProgress({ type: "start", subject, loads });
  // A thread without work retires, and no step should pay for starting another.
  const lease = supervisor.threads.shared();
  try {
    for (const load of loads) {
      onProgress({ type: "step-start", load });
      if (load.concurrency !== steps.at(-1)?.concurrency) await rig.warmUp(load.concurrency);
      const step = await rig.measure(load, () => onProgress({ type: "turn" }));
      steps.push(step);
      onProgress({ type: "step-done", step });
    }
  } catch (error) {
    onProgress({ type: "stopped" });
    if (!(error instanceof TroupeError) || steps.length === 0) throw error;
    stopped = { kind: error.kind, message: error.message };
  } finally {
    lease.release();
  }

  const knees = kneesOf(steps);
  const { usage, usd, tokens } = account.spent;
  return {
    version: 1,
    complete: stopped === null && knees.length > 0,
    stopped,
    ...subject,
    startedAt,
    host: { troupe: packageVersion(), node: process.versions.node, cores: availableParallelism() },
    shape,
    usage,
    charged: { usd: model.price ? usd : null, tokens },
    steps,
    knees,
    maxConcurrent: maxConcurrentOf(steps, knees),
    warnings: warningsOf(steps),
  };
}
