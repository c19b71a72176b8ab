import { availableParallelism } from "node:os";
import type { Settings } from "../config/settings.js";
import { abortable, type Deferred, deferred } from "../contracts/async.js";
import { type Clock, systemClock, type Timer } from "../contracts/clock.js";
import { messageOf } from "../contracts/errors.js";
import { EngineThread, type WorkerHost } from "./engine-thread.js";
import { piscinaHost } from "./piscina-host.js";

/** Threads save no CPU on streaming, so unless `workers` asks for them, a further one starts only past this load. */
const AGENTS_PER_THREAD = 256;
const MAX_DEFAULT_THREADS = 8;
const MAX_LONE_THREADS = 8;
/** A thread without work is retired after this long, so that it does not keep the process alive. */
const RETIRE_MS = 100;

export interface ThreadLease {
  thread: EngineThread;
  release(): void;
}

interface SharedThread {
  thread: EngineThread;
  load: number;
  retirement?: Timer;
}

/** The engine threads. They start on demand, and a dead one is simply not used again. */
export class ThreadPool {
  readonly #host: WorkerHost;
  readonly #shared = new Set<SharedThread>();
  readonly #lone = new Set<EngineThread>();
  #loneFreed: Deferred<void> = deferred();

  constructor(
    private readonly settings: Pick<Settings, "workers" | "hungThreadSec">,
    openHost: (maxThreads: number) => WorkerHost = piscinaHost,
    private readonly clock: Clock = systemClock,
  ) {
    this.#host = openHost(this.#maxShared + 16 * MAX_LONE_THREADS);
    this.#host.onBootError((error) => {
      for (const thread of this.#all()) if (!thread.booted) thread.kill(messageOf(error));
    });
  }

  get #maxShared(): number {
    return this.settings.workers ?? Math.max(1, Math.min(availableParallelism() - 1, MAX_DEFAULT_THREADS));
  }

  /** A place on the least busy thread. */
  shared(): ThreadLease {
    let shared: SharedThread | undefined;
    for (const other of this.#shared) {
      if (other.thread.death) this.#shared.delete(other);
      else if (!shared || other.load < shared.load) shared = other;
    }
    const busy = shared && shared.load >= (this.settings.workers ? 1 : AGENTS_PER_THREAD);
    const needsAnother = busy && this.#shared.size < this.#maxShared;
    if (shared && !needsAnother) return this.#take(shared);
    return this.#take({ thread: this.#start(), load: 0 });
  }

  /** A whole thread. An agent that others wait for is `urgent` and never queues, since they may hold all the threads. */
  async lone(urgent: boolean, signal: AbortSignal): Promise<ThreadLease> {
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
    for (const shared of this.#shared) shared.retirement?.cancel();
    await this.#host.close();
  }

  #take(shared: SharedThread): ThreadLease {
    this.#shared.add(shared);
    shared.retirement?.cancel();
    shared.load += 1;
    const retireSoon = (): void => {
      shared.retirement = this.clock.after(RETIRE_MS, () => {
        // One that retired while it was booting would still be busy, and the next agent would wait for another.
        if (!shared.thread.booted && !shared.thread.death) return retireSoon();
        this.#shared.delete(shared);
        shared.thread.retire();
      });
    };
    const release = (): void => {
      shared.load -= 1;
      if (shared.load === 0) retireSoon();
    };
    return { thread: shared.thread, release };
  }

  #start(): EngineThread {
    return new EngineThread(this.#host, this.settings.hungThreadSec * 1000, this.clock);
  }

  #all(): EngineThread[] {
    return [...this.#lone, ...[...this.#shared].map((shared) => shared.thread)];
  }
}
