// Time that passes only when nothing is left to do, so that what happens, and in which order, follows from the seed.
import { setImmediate as afterMicrotasks } from "node:timers/promises";

export class VirtualTime {
  now = 0;
  /** The next to expire is last. */
  #timers = [];

  constructor(private readonly random: () => number) {}

  /** A clock whose timers stop for good once `isDead` says so, as those of a thread or a process do. */
  clock(isDead = () => false) {
    const after = (ms: number, expire: () => void) => {
      const timer = { at: this.now + Math.max(0, ms), expire: () => isDead() || expire() };
      if (Number.isFinite(ms)) this.#timers.splice(this.#timers.findLastIndex(({ at }) => at > timer.at) + 1, 0, timer);
      return { cancel: () => this.#remove(timer) };
    };
    return { now: () => this.now, after, soon: (act) => void after(0, act), random: this.random };
  }

  /** Runs timers until the work is done. False if it was not done by `limitMs`, or can no longer be. */
  async run(work: Promise<unknown>, limitMs: number) {
    let done = false;
    const ended = work.finally(() => {
      done = true;
    });
    ended.catch(() => {});
    for (await afterMicrotasks(); !done; await afterMicrotasks()) {
      const timer = this.#timers.pop();
      if (!timer || timer.at > limitMs) return false;
      this.now = timer.at;
      timer.expire();
    }
    await ended;
    return true;
  }

  #remove(timer) {
    const index = this.#timers.indexOf(timer);
    if (index >= 0) this.#timers.splice(index, 1);
  }
}

/** Runs each act after a short delay of chance, and never before one that was given earlier. */
export function inOrder(clock, mostMs: number) {
  let lastAt = 0;
  return (act: () => void) => {
    lastAt = Math.max(lastAt, clock.now() + Math.floor(clock.random() * (mostMs + 1)));
    clock.after(lastAt - clock.now(), act);
  };
}
