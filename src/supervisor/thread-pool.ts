import { availableParallelism } from "node:os";
import { Piscina } from "piscina";
import type { Settings } from "../config/settings.js";
import { abortable, type Deferred, deferred } from "../contracts/async.js";
import { type Clock, systemClock } from "../contracts/clock.js";
import { messageOf } from "../contracts/errors.js";
import { poolPath } from "../contracts/package.js";
import { EngineThread, type Pool } from "./engine-thread.js";

/** Threads save no CPU on streaming, so unless `workers` asks for them, a further one starts only past this load. */
const AGENTS_PER_THREAD = 256;
const MAX_DEFAULT_THREADS = 8;
const MAX_LONE_THREADS = 8;
/** A thread without work is retired after this long, so that it does not keep the process alive. */
const RETIRE_MS = 100;
const POOL_IDLE_MS = 30_000;

export interface Lease {
  thread: EngineThread;
  release(): void;
}

interface Seat {
  thread: EngineThread;
  load: number;
  retirement?: NodeJS.Timeout;
}

function piscinaPool(maxThreads: number): Pool {
  return new Piscina({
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
}

/** The engine threads. They start on demand, and a dead one is simply not used again. */
export class ThreadPool {
  readonly #pool: Pool;
  readonly #shared = new Set<Seat>();
  readonly #lone = new Set<EngineThread>();
  #loneFreed: Deferred<void> = deferred();

  constructor(
    private readonly settings: Pick<Settings, "workers" | "hungThreadSec">,
    openPool: (maxThreads: number) => Pool = piscinaPool,
    private readonly clock: Clock = systemClock,
  ) {
    this.#pool = openPool(this.#maxShared + 16 * MAX_LONE_THREADS);
    // An entry file that cannot load is reported only here, and its task would wait for ever.
    this.#pool.on("error", (error: unknown) => {
      for (const thread of this.#all()) if (!thread.booted) thread.kill(messageOf(error));
    });
  }

  get #maxShared(): number {
    return this.settings.workers ?? Math.max(1, Math.min(availableParallelism() - 1, MAX_DEFAULT_THREADS));
  }

  /** A place on the least busy thread. */
  shared(): Lease {
    let seat: Seat | undefined;
    for (const other of this.#shared) {
      if (other.thread.death) this.#shared.delete(other);
      else if (!seat || other.load < seat.load) seat = other;
    }
    const busy = seat && seat.load >= (this.settings.workers ? 1 : AGENTS_PER_THREAD);
    const chosen = seat && !(busy && this.#shared.size < this.#maxShared) ? seat : { thread: this.#start(), load: 0 };
    return this.#take(chosen);
  }

  /** A whole thread. An agent that others wait for is `urgent` and never queues, since they may hold all the threads. */
  async lone(urgent: boolean, signal: AbortSignal): Promise<Lease> {
    while (!urgent && this.#lone.size >= MAX_LONE_THREADS) await abortable(this.#loneFreed.promise, signal);
    const thread = this.#start();
    this.#lone.add(thread);
    const release = (): void => {
      // Not retired: whatever its tools left running must not meet the next agent.
      thread.kill("its work is done");
      this.#lone.delete(thread);
      this.#loneFreed.resolve();
      this.#loneFreed = deferred();
    };
    return { thread, release };
  }

  async close(): Promise<void> {
    for (const seat of this.#shared) clearTimeout(seat.retirement);
    await this.#pool.destroy();
  }

  #take(seat: Seat): Lease {
    this.#shared.add(seat);
    clearTimeout(seat.retirement);
    seat.load += 1;
    const release = (): void => {
      if (--seat.load > 0) return;
      seat.retirement = setTimeout(() => {
        // One that retired while it was booting would still be busy, and the next agent would wait for another.
        if (!seat.thread.booted && !seat.thread.death) return void seat.retirement?.refresh();
        this.#shared.delete(seat);
        seat.thread.retire();
      }, RETIRE_MS);
    };
    return { thread: seat.thread, release };
  }

  #start(): EngineThread {
    return new EngineThread(this.#pool, this.settings.hungThreadSec * 1000, this.clock);
  }

  #all(): EngineThread[] {
    return [...this.#lone, ...[...this.#shared].map((seat) => seat.thread)];
  }
}
