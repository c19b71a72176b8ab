import { availableParallelism } from "node:os";
import type { MessagePort } from "node:worker_threads";
import { Piscina } from "piscina";
import { abortable, ignore } from "../contracts/async.js";
import { poolPath } from "../contracts/package.js";
import type { SurveyOptions } from "./types.js";
import type * as tasks from "./worker.js";

const MAX_DEFAULT_THREADS = 8;
/** Following imports is recursive. With a limit of 2 GiB or more, V8 lets a heap grow to four times what is alive in it. */
const THREAD_LIMITS = { stackSizeMb: 32, maxOldGenerationSizeMb: 1536, maxYoungGenerationSizeMb: 24 };

type Tasks = typeof tasks;
export type RunOnThread = <Name extends keyof Tasks>(
  name: Name,
  task: Parameters<Tasks[Name]>[0],
  transferList?: MessagePort[],
) => Promise<Awaited<ReturnType<Tasks[Name]>>>;

/** The threads of one survey. */
export interface Threads {
  run: RunOnThread;
  /** Ends the threads, which must be idle, and so gives back at once the memory that their tasks left. Later tasks get new ones. */
  renew(): Promise<void>;
}

/**
 * Parsing has a pool of its own, so that it never holds up an agent. Threads after the first start only when work is
 * waiting, and an abort ends them all at once.
 */
export async function withPool<T>(
  { workers, signal }: SurveyOptions,
  work: (threads: Threads) => Promise<T>,
): Promise<T> {
  let pool: Piscina | undefined;
  let isOver = false;
  let fail: (error: unknown) => void = ignore;
  const broken = new Promise<never>((_, reject) => {
    fail = reject;
  });
  const run: RunOnThread = async (name, task, transferList) => {
    if (isOver) throw new Error("The survey has ended.");
    pool ??= newPool(workers).on("error", fail);
    return pool.run(task, { name, transferList });
  };
  const renew = async (): Promise<void> => {
    await pool?.destroy();
    pool = undefined;
  };
  try {
    const result = Promise.race([work({ run, renew }), broken]);
    return await (signal ? abortable(result, signal) : result);
  } finally {
    isOver = true;
    await renew();
  }
}

function newPool(workers: number | undefined): Piscina {
  return new Piscina({
    filename: poolPath("source"),
    minThreads: 1,
    maxThreads: workers || Math.min(availableParallelism(), MAX_DEFAULT_THREADS),
    idleTimeout: Number.POSITIVE_INFINITY,
    recordTiming: false,
    execArgv: [],
    resourceLimits: THREAD_LIMITS,
  });
}
