import { type Clock, systemClock } from "./clock.js";
import { messageOf } from "./errors.js";

export interface Deferred<T> {
  promise: Promise<T>;
  resolve(value: T): void;
  reject(reason: unknown): void;
}

/** `Promise.withResolvers`, which Node 20 lacks. */
export function deferred<T = void>(): Deferred<T> {
  const settlers = {} as Deferred<T>;
  settlers.promise = new Promise<T>((resolve, reject) => {
    settlers.resolve = resolve;
    settlers.reject = reject;
  });
  return settlers;
}

/** Stops waiting, with the signal's reason, once it aborts. The work itself has to watch the signal. */
export function abortable<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise<T>((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort, { once: true });
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

/** Gives `work` a signal that aborts with `signal`, or with what `expired` gives once the time is up. */
export async function withinTime<T>(
  ms: number,
  expired: () => Error,
  signal: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
  clock: Clock = systemClock,
): Promise<T> {
  signal.throwIfAborted();
  const controller = new AbortController();
  const cancel = (): void => controller.abort(signal.reason);
  const timer = clock.after(ms, () => controller.abort(expired()));
  signal.addEventListener("abort", cancel);
  try {
    return await work(controller.signal);
  } finally {
    timer.cancel();
    signal.removeEventListener("abort", cancel);
  }
}

/** Does the work on the first call and shares its result. If it fails, the next call tries again. */
export function once<T>(work: () => Promise<T>): () => Promise<T> {
  let result: Promise<T> | undefined;
  return () => {
    result ??= work().catch((error: unknown) => {
      result = undefined;
      throw error;
    });
    return result;
  };
}

/** Runs every step in order, then throws one flat `AggregateError` of whatever failed. */
export async function closeAll(steps: readonly (() => unknown)[]): Promise<void> {
  const errors: unknown[] = [];
  for (const step of steps) {
    try {
      await step();
    } catch (error) {
      errors.push(...(error instanceof AggregateError ? error.errors : [error]));
    }
  }
  if (errors.length > 0) throw new AggregateError(errors, errors.map(messageOf).join("\n"));
}

export function ignore(): void {}

/** Maps in the items' order, working on up to `width` of them before the first is taken. A width of 1 reads none ahead. */
export async function* inOrder<Item, Result>(
  items: AsyncIterable<Item>,
  width: number,
  work: (item: Item) => Promise<Result>,
): AsyncGenerator<Result> {
  const open: Promise<Result>[] = [];
  for await (const item of items) {
    const result = work(item);
    // A failure is thrown in its turn.
    result.catch(ignore);
    open.push(result);
    if (open.length >= width) yield await (open.shift() as Promise<Result>);
  }
  for (const result of open) yield await result;
}
