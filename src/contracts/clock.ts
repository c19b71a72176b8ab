export interface Timer {
  cancel(): void;
}

/** Time and chance. The core takes both from here, so that a test can replay a seed exactly. */
export interface Clock {
  /** Epoch milliseconds. */
  now(): number;
  /** Calls `expire` once, `ms` from now. An infinite wait never expires. A `background` timer keeps no process alive. */
  after(ms: number, expire: () => void, background?: boolean): Timer;
  /** Calls `act` once the events that are now waiting have been handled. */
  soon(act: () => void): void;
  /** From 0 up to, but not including, 1. */
  random(): number;
}

/** `setTimeout` fires at once when it is given more than this. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;
const NEVER: Timer = { cancel() {} };

export const systemClock: Clock = {
  now: () => Date.now(),
  after(ms, expire, background) {
    if (!(ms <= LONGEST_TIMER_MS)) return NEVER;
    const timeout = setTimeout(expire, Math.max(0, ms));
    if (background) timeout.unref();
    return { cancel: () => clearTimeout(timeout) };
  },
  soon: (act) => void setImmediate(act),
  random: () => Math.random(),
};

/** Calls `act` again and again, `ms` apart. */
export function every(clock: Clock, ms: number, act: () => void, background?: boolean): Timer {
  const tick = (): void => {
    timer = clock.after(ms, tick, background);
    act();
  };
  let timer = clock.after(ms, tick, background);
  return { cancel: () => timer.cancel() };
}

/** Rejects with the signal's reason if that aborts first. */
export function sleep(clock: Clock, ms: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const abort = (): void => {
      timer.cancel();
      reject(signal.reason);
    };
    const timer = clock.after(ms, () => {
      signal.removeEventListener("abort", abort);
      resolve();
    });
    signal.addEventListener("abort", abort, { once: true });
  });
}
