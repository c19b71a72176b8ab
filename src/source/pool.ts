import { availableParallelism } from "node:os";
import type { MessagePort } from "node:worker_threads";
import { Piscina } from "piscina";
import { abortable, ignore } from "../contracts/async.js";
import { poolPath } from "../contracts/package.js";
import type { SurveyOptions } from "./types.js";
import type * as tasks from "./worker.js";

const MAX_DEFAULT_THREADS = 8;
/** The stack is large because following imports is recursive. */
const THREAD_LIMITS = { stackSizeMb: 32, maxYoungGenerationSizeMb: 24 };
/**
 * A heap's limit also sets how much garbage V8 lets it hold: half of what is alive at the lower of these, and three
 * times what is alive at 2 GiB or more.
 */
const HEAP_MB = { least: 768, most: 1536 };
/** Linking keeps about ten times the code's size alive where the code is densest, so this leaves room for three times that. */
const HEAP_MB_PER_CODE_MB = 32;
const HEAP_MB_WITHOUT_CODE = 256;

type Tasks = typeof tasks;
export type RunOnThread = <Name extends keyof Tasks>(
  name: Name,
  task: Parameters<Tasks[Name]>[0],
  transferList?: MessagePort[],
) => Promise<Awaited<ReturnType<Tasks[Name]>>>;

/** The threads of one survey. */
export interface Threads {
  run: RunOnThread;
  /**
   * Ends the threads, which must be idle, and so gives back at once the memory that their tasks left. Later tasks get
   * new ones. With `codeBytes`, those have no larger a heap than so much code needs.
   */
  renew(codeBytes?: number): Promise<void>;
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
  let heapMb = HEAP_MB.most;
  let isOver = false;
  let fail: (error: unknown) => void = ignore;
  const broken = new Promise<never>((_, reject) => {
    fail = reject;
  });
  const run: RunOnThread = async (name, task, transferList) => {
    if (isOver) throw new Error("The survey has ended.");
    pool ??= newPool(workers, heapMb).on("error", fail);
    return pool.run(task, { name, transferList });
  };
  const renew = async (codeBytes: number = Number.POSITIVE_INFINITY): Promise<void> => {
    heapMb = heapMbFor(codeBytes);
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

function heapMbFor(codeBytes: number): number {
  const wanted = HEAP_MB_WITHOUT_CODE + Math.ceil((HEAP_MB_PER_CODE_MB * codeBytes) / 2 ** 20);
  return Math.min(Math.max(wanted, HEAP_MB.least), HEAP_MB.most);
}

function newPool(workers: number | undefined, heapMb: number): Piscina {
  return new Piscina({
    filename: poolPath("source"),
    minThreads: 1,
    maxThreads: workers || Math.min(availableParallelism(), MAX_DEFAULT_THREADS),
    idleTimeout: Number.POSITIVE_INFINITY,
    recordTiming: false,
    execArgv: [],
    resourceLimits: { ...THREAD_LIMITS, maxOldGenerationSizeMb: heapMb },
  });
}
