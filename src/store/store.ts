import { type Deferred, deferred, ignore } from "../contracts/async.js";
import { type Clock, systemClock, type Timer } from "../contracts/clock.js";
import { asTroupeError, type TroupeError } from "../contracts/errors.js";
import type { ListOptions, RawValue, StepRow, StoreMode, Write } from "./protocol.js";
import { callStore } from "./thread.js";

export interface StoredValue<T> {
  seq: number;
  key: string;
  value: T;
}

/** How long a write that nobody waits for is held, so that later writes can share its transaction. */
const LINGER_MS = 5;
const PAGE_SIZE = 1000;

/** Where a store's calls go, and its time. A simulation gives its own. */
export interface StoreWorld {
  call: typeof callStore;
  clock: Clock;
}

const REAL_WORLD: StoreWorld = { call: callStore, clock: systemClock };

let handles = 0;

/**
 * One SQLite file: conversations' steps, and records by kind and key. Writes return at once and commit in order, in
 * groups; reads see every earlier write. After one write fails no later one is made, so what is stored stays whole.
 */
export class Store {
  /** Why writing stopped. */
  failure: TroupeError | undefined;
  #queued: Write[] = [];
  /** Settles when the writes now queued are committed. */
  #next: Deferred<void> | undefined;
  #writing: Promise<void> | undefined;
  #linger: Timer | undefined;
  /** The queued writes are to be committed as soon as can be. */
  #due = false;
  #closing: Promise<void> | undefined;

  private constructor(
    readonly file: string,
    private readonly handle: number,
    private lastStep: number,
    private readonly world: StoreWorld,
  ) {}

  /** With `lockFile`, fails at once if another store holds that lock, in this process or any other. */
  static async open(file: string, mode: StoreMode, lockFile?: string, world: StoreWorld = REAL_WORLD): Promise<Store> {
    const handle = ++handles;
    return new Store(file, handle, await world.call("open", handle, file, mode, lockFile), world);
  }

  /** Gives the new step's id. */
  addStep(parent: number | undefined, body: unknown, tokens: number | undefined): number {
    this.lastStep += 1;
    this.#write(["step", this.lastStep, parent ?? null, JSON.stringify(body), tokens ?? null]);
    return this.lastStep;
  }

  /** Bytes are stored as they are, anything else as JSON. */
  put(kind: string, key: string, value: unknown): void {
    this.#write(["put", kind, key, value instanceof Uint8Array ? value : JSON.stringify(value)]);
  }

  delete(kind: string, key: string): void {
    this.#write(["delete", kind, key]);
  }

  /** Resolves once SQLite holds every write made so far. */
  durable(): Promise<void> {
    if (this.failure) return Promise.reject(this.failure);
    this.#hurry();
    return this.#next?.promise ?? this.#writing ?? Promise.resolve();
  }

  async get<T>(kind: string, key: string): Promise<T | undefined> {
    await this.durable().catch(ignore);
    const value = await this.world.call("get", this.handle, kind, key);
    return value === undefined ? undefined : decode<T>(value);
  }

  /** In the order in which the keys were first written. */
  async list<T>(kind: string, options: ListOptions = {}): Promise<StoredValue<T>[]> {
    await this.durable().catch(ignore);
    const rows = await this.world.call("list", this.handle, kind, options);
    return rows.map(({ seq, key, value }) => ({ seq, key, value: decode<T>(value) }));
  }

  /** The same, a page at a time, for a kind that may have very many records. */
  async *each<T>(kind: string): AsyncGenerator<StoredValue<T>> {
    for (let afterSeq: number | undefined = 0; afterSeq !== undefined; ) {
      const page: StoredValue<T>[] = await this.list<T>(kind, { afterSeq, limit: PAGE_SIZE });
      yield* page;
      afterSeq = page.length === PAGE_SIZE ? page.at(-1)?.seq : undefined;
    }
  }

  async chain(id: number, limit: number): Promise<StepRow[]> {
    await this.durable().catch(ignore);
    return this.world.call("chain", this.handle, id, limit);
  }

  async integrity(): Promise<{ ok: boolean; detail: string }> {
    const detail = await this.world.call("check", this.handle);
    return { ok: detail === "ok", detail };
  }

  /** Commits what is queued, and rejects if that could not be done. */
  close(): Promise<void> {
    this.#closing ??= this.durable().finally(() => this.world.call("close", this.handle));
    return this.#closing;
  }

  #write(write: Write): void {
    if (this.failure || this.#closing) return;
    this.#queued.push(write);
    if (this.#next) return;
    this.#next = deferred();
    this.#next.promise.catch(ignore);
    this.#linger = this.world.clock.after(LINGER_MS, this.#hurry);
  }

  readonly #hurry = (): void => {
    if (!this.#next || this.#due) return;
    this.#due = true;
    this.#linger?.cancel();
    if (!this.#writing) this.world.clock.soon(() => this.#commit());
  };

  async #commit(): Promise<void> {
    while (this.#next && this.#due) {
      this.#due = false;
      const group = this.#next;
      const writes = this.#queued;
      this.#next = undefined;
      this.#queued = [];
      this.#writing = group.promise;
      try {
        if (this.failure) throw this.failure;
        await this.world.call("write", this.handle, writes);
        group.resolve();
      } catch (error) {
        this.failure = asTroupeError(error, "storage");
        group.reject(this.failure);
      }
    }
    this.#writing = undefined;
  }
}

function decode<T>(value: RawValue): T {
  return (typeof value === "string" ? JSON.parse(value) : value) as T;
}
