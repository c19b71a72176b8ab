// One batch's life at the vendor: submitted, perhaps in doubt, waited for, and read.
import type { Bus } from "../../bus/bus.js";
import type { BatchState } from "../../bus/events.js";
import type { BatchApi, BatchRequest, BatchResults } from "../../contracts/batch.js";
import { type Clock, sleep } from "../../contracts/clock.js";
import { asTroupeError, TroupeError } from "../../contracts/errors.js";
import { backOffMs } from "../back-off.js";
import { lookFor } from "./doubt.js";
import type { BatchRecords, StoredBatch } from "./records.js";

/** The wait before the next look is this share of the batch's age, within these bounds. */
const POLLING = { share: 0.2, leastMs: 200, mostMs: 60_000 };
/** A submission whose sender has gone may still be on its way into the vendor's list, for longer if it is large. */
const LISTING_LAG = { ms: 10_000, msPerByte: 0.001, certainlyOverMs: 1_800_000 };

export interface DeliveryContext {
  api: BatchApi;
  records: BatchRecords;
  bus: Pick<Bus, "emit">;
  clock: Clock;
  maxRetries: number | undefined;
  /** Ends all waiting. */
  signal: AbortSignal;
  /** Ends a submission too, which leaves it in doubt. */
  submitSignal: AbortSignal;
  onCancelled(): void;
}

/** Where one of its methods rejects, the batch's fate is unknown, and its requests stay reserved for. */
export class Delivery {
  /** Settles once no submission is on the wire. */
  submitting: Promise<unknown> | undefined;
  #shown: string | undefined;

  constructor(
    private readonly batch: StoredBatch,
    private readonly context: DeliveryContext,
  ) {}

  /** Submits the batch, whose intent is on disk, and waits for its results. */
  async send(requests: readonly BatchRequest[]): Promise<BatchResults> {
    const { clock, maxRetries, signal } = this.context;
    const failures = { count: 0, firstAt: clock.now() };
    for (;;) {
      const submitting = this.#submit(requests);
      this.submitting = submitting;
      const error = await submitting;
      const handle = this.batch.handle ?? (error?.fault?.free ? undefined : await this.#resolveDoubt(error));
      if (handle !== undefined || !error) return this.#resultsOf(handle as string);
      failures.count += 1;
      const waitMs = backOffMs(error, failures, clock, { maxRetries, hasAnswered: true });
      if (waitMs === undefined) return this.#refused(error);
      await sleep(clock, waitMs, signal);
    }
  }

  /** Waits for the results of a batch that an earlier process meant to submit. Nothing if it was never made. */
  async collect(): Promise<BatchResults | undefined> {
    const handle = this.batch.handle ?? (await this.#find());
    if (handle !== undefined) return this.#resultsOf(handle);
    this.#show("ended");
    return undefined;
  }

  /** Gives the error, if there is one. */
  async #submit(requests: readonly BatchRequest[]): Promise<TroupeError | undefined> {
    const { api, records, submitSignal } = this.context;
    this.#show("submitting");
    try {
      await records.noteHandle(this.batch, await api.submit(this.batch.name, requests, submitSignal));
      return undefined;
    } catch (error) {
      return asTroupeError(error, "service");
    }
  }

  /** Gives the handle, or nothing if the batch may be submitted again. */
  async #resolveDoubt(error: TroupeError | undefined): Promise<string | undefined> {
    const handle = await this.#find();
    if (handle !== undefined || this.context.api.keepsNames) return handle;
    const doubt = `Its batch got no answer, and is not in the vendor's list. ${error?.message}`;
    throw new TroupeError("batch", `${doubt} A resume looks once more, and sends it again if it is still not there.`);
  }

  async #find(): Promise<string | undefined> {
    const { api, records, clock, signal } = this.context;
    const { bytes, submittedAt } = this.batch;
    const others = new Set<string>();
    const lagMs = LISTING_LAG.ms + bytes * LISTING_LAG.msPerByte;
    const listedBy = Math.min(clock.now() + lagMs, submittedAt + LISTING_LAG.certainlyOverMs);
    this.#show("in-doubt");
    for (;;) {
      const isFinal = clock.now() >= listedBy;
      for (const { handle } of records.batches) if (handle) others.add(handle);
      const sighting = await this.#patiently(() => lookFor(this.batch, api, others, signal));
      if (sighting.kind === "found") {
        await records.noteHandle(this.batch, sighting.handle);
        return sighting.handle;
      }
      if (sighting.kind === "absent" && isFinal) return undefined;
      await this.#pause(isFinal ? undefined : listedBy - clock.now());
    }
  }

  async #resultsOf(handle: string): Promise<BatchResults> {
    const { api, signal, onCancelled } = this.context;
    for (;;) {
      const { ended, done, cancelled } = await this.#patiently(() => api.status(handle, signal));
      if (cancelled) onCancelled();
      if (ended) break;
      this.#show("waiting", done);
      await this.#pause();
    }
    const results = await this.#patiently(() => api.results(handle, signal));
    this.#show("ended", this.batch.requests);
    return results;
  }

  #refused({ kind, message }: TroupeError): BatchResults {
    this.#show("ended");
    // A batch that is too large says nothing about the size of any one conversation.
    const error = new TroupeError(kind === "context" ? "service" : kind, `The batch was not taken. ${message}`, {
      fault: { free: true },
    });
    return { byId: new Map(), rest: { kind: "failed", error } };
  }

  /** The batch is paid for, so a fault that passes is waited out, however long it lasts. */
  async #patiently<Value>(ask: () => Promise<Value>): Promise<Value> {
    const { clock, signal, bus } = this.context;
    for (let tries = 1; ; tries++) {
      signal.throwIfAborted();
      try {
        return await ask();
      } catch (cause) {
        const error = asTroupeError(cause, "service");
        if (!error.fault?.retry) throw unreadable(error);
        if (tries === 3) bus.emit({ type: "notice", message: `${error.message} Troupe keeps asking for its batch.` });
        await sleep(clock, Math.min(POLLING.leastMs * 2 ** tries, POLLING.mostMs), signal);
      }
    }
  }

  #pause(mostMs: number = POLLING.mostMs): Promise<void> {
    const { clock, signal } = this.context;
    const ageMs = clock.now() - this.batch.submittedAt;
    return sleep(clock, Math.max(POLLING.leastMs, Math.min(ageMs * POLLING.share, mostMs)), signal);
  }

  #show(state: BatchState, done: number = 0): void {
    const { name, handle, service, requests, submittedAt } = this.batch;
    if (this.#shown === `${state} ${done}`) return;
    this.#shown = `${state} ${done}`;
    this.context.bus.emit({ type: "batch", batch: name, handle, service, state, requests, done, submittedAt });
  }
}

function unreadable({ kind, message }: TroupeError): TroupeError {
  const cure = 'A resume asks again. If the batch is gone for good, "troupe session cancel" gives it up.';
  return new TroupeError(kind === "auth" ? kind : "batch", `Its batch cannot be read. ${message} ${cure}`);
}
