import { MessageChannel } from "node:worker_threads";
import { Piscina } from "piscina";
import { poolPath } from "../contracts/package.js";
import type { WorkerHost } from "./engine-thread.js";

const POOL_IDLE_MS = 30_000;

/** Each engine thread is one long piscina task. Aborting the task terminates its thread, even one that spins. */
export function piscinaHost(maxThreads: number): WorkerHost {
  const pool = new Piscina({
    filename: poolPath("actors"),
    minThreads: 0,
    maxThreads,
    idleTimeout: POOL_IDLE_MS,
    // With atomics, an idle worker's timers stop.
    atomics: "disabled",
    recordTiming: false,
    // What a stream allocates dies at once, so a larger nursery would only cost memory.
    resourceLimits: { maxYoungGenerationSizeMb: 12 },
    // Loaders are inherited, for tools written in TypeScript, but a worker cannot start under --input-type.
    ...(process.execArgv.some((flag) => flag.startsWith("--input-type")) && { execArgv: [] }),
  });
  return {
    start(signal) {
      const { port1: port, port2 } = new MessageChannel();
      return { port, ended: pool.run(port2, { transferList: [port2], signal }) };
    },
    onBootError: (listener) => void pool.on("error", listener),
    close: () => pool.destroy(),
  };
}
