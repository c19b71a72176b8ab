import { abortable, type Deferred, deferred } from "../contracts/async.js";

/** Lends out at most `size` things at a time, in the order asked. Each is made only when all others are in use. */
export class Pool<Thing> {
  /** `undefined` stands for a thing that has not been made yet. */
  readonly #free: (Thing | undefined)[];
  readonly #waiting: Deferred<Thing | undefined>[] = [];

  constructor(
    size: number,
    private readonly make: () => Promise<Thing>,
  ) {
    this.#free = Array.from({ length: size });
  }

  async use<T>(signal: AbortSignal, work: (thing: Thing) => Promise<T>): Promise<T> {
    let thing = await this.#take(signal);
    try {
      thing ??= await this.make();
      return await work(thing);
    } finally {
      this.#giveBack(thing);
    }
  }

  async #take(signal: AbortSignal): Promise<Thing | undefined> {
    signal.throwIfAborted();
    if (this.#free.length > 0) return this.#free.pop();
    const turn = deferred<Thing | undefined>();
    this.#waiting.push(turn);
    try {
      return await abortable(turn.promise, signal);
    } catch (error) {
      // The caller has left but keeps its place in the queue, so what comes to it is passed on.
      void turn.promise.then((thing) => this.#giveBack(thing));
      throw error;
    }
  }

  #giveBack(thing: Thing | undefined): void {
    const next = this.#waiting.shift();
    if (next) next.resolve(thing);
    else this.#free.push(thing);
  }
}
