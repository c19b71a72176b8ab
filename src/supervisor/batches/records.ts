// What a session keeps of its batches, so that a crash at any instant neither loses one nor sends it twice.
import type { Store } from "../../store/store.js";
import type { Reserved } from "../funding.js";

const BATCH_KIND = "batch";
const REQUEST_KIND = "batch-request";

/** It is stored before it is submitted. */
export interface StoredBatch {
  /** Troupe's name for it, with which each of its requests' ids begins. */
  name: string;
  /** The lane. Absent for the default service. */
  service?: string;
  requests: number;
  bytes: number;
  submittedAt: number;
  /** The vendor's id. While it is absent, the submission is in doubt. */
  handle?: string;
}

/** An attempt that has been reserved for and not settled: all that is needed to settle it in a later process. */
export interface OpenAttempt {
  chargeId: string;
  reserved: Reserved;
  lowered?: boolean;
  capCanGrow?: boolean;
}

export interface StoredRequest extends OpenAttempt {
  batch: string;
  /** Its id in the batch. */
  id: string;
}

/** The requests that are in batches and have not been settled, by the key of their turn. A batch lasts as long as one does. */
export class BatchRecords {
  readonly #batches = new Map<string, { batch: StoredBatch; open: number }>();
  readonly #requests = new Map<string, StoredRequest>();

  private constructor(private readonly store: Store) {}

  static async open(store: Store): Promise<BatchRecords> {
    const records = new BatchRecords(store);
    for (const { value: batch } of await store.list<StoredBatch>(BATCH_KIND))
      records.#batches.set(batch.name, { batch, open: 0 });
    if (records.isEmpty) return records;
    for (const { key, value } of await store.list<StoredRequest>(REQUEST_KIND)) records.#take(key, value);
    return records;
  }

  get isEmpty(): boolean {
    return this.#batches.size === 0;
  }

  get batches(): StoredBatch[] {
    return [...this.#batches.values()].map(({ batch }) => batch);
  }

  batch(name: string): StoredBatch | undefined {
    return this.#batches.get(name)?.batch;
  }

  request(key: string): StoredRequest | undefined {
    return this.#requests.get(key);
  }

  /** Resolves once the intent to submit the batch is on disk. */
  add(batch: StoredBatch, requests: ReadonlyMap<string, StoredRequest>): Promise<void> {
    this.#batches.set(batch.name, { batch, open: 0 });
    this.store.put(BATCH_KIND, batch.name, batch);
    for (const [key, request] of requests) {
      this.remove(key);
      this.#take(key, request);
      this.store.put(REQUEST_KIND, key, request);
    }
    return this.store.durable();
  }

  noteHandle(batch: StoredBatch, handle: string): Promise<void> {
    batch.handle = handle;
    this.store.put(BATCH_KIND, batch.name, batch);
    return this.store.durable();
  }

  remove(key: string): void {
    const request = this.#requests.get(key);
    if (!request) return;
    this.#requests.delete(key);
    this.store.delete(REQUEST_KIND, key);
    const entry = this.#batches.get(request.batch);
    if (!entry) return;
    entry.open -= 1;
    if (entry.open > 0) return;
    this.#batches.delete(request.batch);
    this.store.delete(BATCH_KIND, request.batch);
  }

  /** Gives up a batch whose results can never be had. Its reservations stay charged, as lost attempts. */
  forget(name: string): void {
    for (const [key, request] of this.#requests) if (request.batch === name) this.remove(key);
  }

  #take(key: string, request: StoredRequest): void {
    this.#requests.set(key, request);
    const entry = this.#batches.get(request.batch);
    if (entry) entry.open += 1;
  }
}
