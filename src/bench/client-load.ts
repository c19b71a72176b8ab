import { monitorEventLoopDelay, performance } from "node:perf_hooks";
import type { Worker } from "node:worker_threads";
import type { ClientLoad } from "./result.js";

/** Slow enough that watching costs next to nothing. */
const LAG_SAMPLE_MS = 25;
const MEMORY_SAMPLE_MS = 100;

/** Watches this process, with the threads that start from now until `close`. */
export class ClientWatch {
  readonly #workers = new Set<Worker>();
  readonly #add = (worker: Worker): void => {
    this.#workers.add(worker);
    worker.once("exit", () => this.#workers.delete(worker));
  };

  constructor() {
    process.on("worker", this.#add);
  }

  /** Does the work, and says how long it took and what was used meanwhile. */
  async during<T>(work: () => Promise<T>): Promise<{ value: T; wallMs: number; client: ClientLoad }> {
    const delays = monitorEventLoopDelay({ resolution: LAG_SAMPLE_MS });
    let peakRssBytes = 0;
    const sampleMemory = (): void => {
      peakRssBytes = Math.max(peakRssBytes, process.memoryUsage.rss());
    };
    const sampler = setInterval(sampleMemory, MEMORY_SAMPLE_MS);
    delays.enable();
    const before = { at: performance.now(), cpu: process.cpuUsage(), busyMs: this.#busyMs() };
    try {
      const value = await work();
      const wallMs = performance.now() - before.at;
      const { user, system } = process.cpuUsage(before.cpu);
      const busyMs = [...this.#busyMs()].map(([thread, ms]) => ms - (before.busyMs.get(thread) ?? 0));
      const loopBusy = Math.min(1, Math.max(...busyMs) / wallMs);
      const loopLagMs = Math.max(0, delays.percentile(99) / 1e6 - LAG_SAMPLE_MS);
      sampleMemory();
      return { value, wallMs, client: { cpuMs: (user + system) / 1000, peakRssBytes, loopBusy, loopLagMs } };
    } finally {
      clearInterval(sampler);
      delays.disable();
    }
  }

  close(): void {
    process.off("worker", this.#add);
  }

  /** How long each thread has had work in hand. Unlike its CPU time, this includes waiting for a core. */
  #busyMs(): Map<object, number> {
    const threads = [performance, ...[...this.#workers].map((worker) => worker.performance)];
    return new Map(threads.map((thread) => [thread, thread.eventLoopUtilization().active]));
  }
}
