// Gathers one job's requests to one service into batches, as many as the budget holds at a time.
import { randomBytes } from "node:crypto";
import { setMaxListeners } from "node:events";
import type { Bus } from "../../bus/bus.js";
import { abortable, type Deferred, deferred, ignore, once } from "../../contracts/async.js";
import type { BatchApi, BatchResult, BatchResults } from "../../contracts/batch.js";
import { type Clock, sleep } from "../../contracts/clock.js";
import { TroupeError } from "../../contracts/errors.js";
import { type Admission, Gate, type Ticket } from "../gate.js";
import type { Lane } from "../lane.js";
import { Delivery, type DeliveryContext } from "./delivery.js";
import { requestId } from "./doubt.js";
import type { BatchRecords, OpenAttempt, StoredBatch, StoredRequest } from "./records.js";

/** A batch leaves once no request has come for `quietMs` and none is expected, or after `longestMs` in any case. */
const GATHERING = { quietMs: 200, longestMs: 60_000 };
/** How long a job that is closing waits for the answer to a submission. */
const SUBMIT_GRACE_MS = 3000;
/** What a batch adds round each request's body, at most. */
const WRAPPING_BYTES = 160;

/** A request that is ready to leave. */
export interface ReadyRequest {
  /** The key of its turn. */
  key: string;
  model: string;
  body: readonly Uint8Array[];
  ticket: Ticket;
  attempt: OpenAttempt;
  signal: AbortSignal;
}

interface Queued extends ReadyRequest {
  bytes: number;
  result: Deferred<BatchResult>;
}

/** Cuts requests into batches of one model each, within a vendor's limits. */
export function splitIntoBatches<Item extends { model: string; bytes: number }>(
  items: readonly Item[],
  limits: BatchApi["limits"],
): Item[][] {
  const batches: Item[][] = [];
  const filling = new Map<string, { items: Item[]; bytes: number }>();
  for (const item of items) {
    let batch = filling.get(item.model);
    if (!batch || batch.items.length >= limits.requests || batch.bytes + item.bytes > limits.bytes) {
      batch = { items: [], bytes: 0 };
      filling.set(item.model, batch);
      batches.push(batch.items);
    }
    batch.items.push(item);
    batch.bytes += item.bytes;
  }
  return batches;
}

export class BatchQueue {
  /** A batch takes no slot and no rate, so this gate decides only about money. It opens just before a batch leaves. */
  readonly gate: Gate;
  readonly #context: () => Promise<DeliveryContext>;
  readonly #queued: Queued[] = [];
  /** By name, the batches of an earlier process that a run has asked for. */
  readonly #collecting = new Map<string, Promise<BatchResults | undefined>>();
  readonly #deliveries = new Set<Delivery>();
  readonly #closing = new AbortController();
  readonly #submissions = new AbortController();
  /** Runs that are at work, and may soon have a request. */
  #expected = 0;
  #atGate = 0;
  #lastNewsAt = 0;
  #gathering = false;
  #cancelled = false;

  constructor(
    private readonly lane: Lane,
    private readonly records: BatchRecords,
    bus: Bus,
    private readonly clock: Clock,
  ) {
    this.gate = new Gate({ maxConcurrent: 0 }, bus, clock);
    this.gate.setCapacity(0);
    setMaxListeners(0, this.#closing.signal, this.#submissions.signal);
    this.#context = once(async () => {
      if (!lane.service.batches) throw new TroupeError("config", `${lane.service.name} takes no batches.`);
      return {
        api: await lane.service.batches(),
        records,
        bus,
        clock,
        maxRetries: lane.settings.maxRetries,
        signal: this.#closing.signal,
        submitSignal: this.#submissions.signal,
        onCancelled: () => {
          this.#cancelled = true;
        },
      };
    });
  }

  /** Holds the next batch back for a run that is at work, until the function that this gives is called. */
  expect(): () => void {
    this.#expected += 1;
    return () => {
      this.#expected -= 1;
      this.#lastNewsAt = this.clock.now();
    };
  }

  /** Waits until the request is reserved for, in the next batch that the budget has room in. */
  async admit(admission: Admission, signal: AbortSignal): Promise<Ticket> {
    this.#atGate += 1;
    this.#gather();
    try {
      return await this.gate.admit(admission, signal);
    } finally {
      this.#atGate -= 1;
    }
  }

  /** Sends the request with the next batch. */
  send(request: ReadyRequest): Promise<BatchResult> {
    const bytes = request.body.reduce((sum, chunk) => sum + chunk.length, WRAPPING_BYTES);
    const result = deferred<BatchResult>();
    this.#queued.push({ ...request, bytes, result });
    this.#gather();
    return abortable(result.promise, request.signal);
  }

  /** The result of a request that an earlier process put in a batch. Nothing if that batch was never made. */
  async collect({ batch: name, id }: StoredRequest, signal: AbortSignal): Promise<BatchResult | undefined> {
    const batch = this.records.batch(name) as StoredBatch;
    const collecting = this.#collecting.get(name) ?? this.#deliver(batch, (delivery) => delivery.collect());
    this.#collecting.set(name, collecting);
    const results = await abortable(collecting, signal);
    return results && takeResult(results, id);
  }

  /** Stops waiting. The batches go on at the vendor, and a submission that is on the wire gets a moment to be answered. */
  async close(): Promise<void> {
    const reason = new TroupeError("cancelled", "The run has ended.");
    this.#closing.abort(reason);
    const grace = this.clock.after(SUBMIT_GRACE_MS, () => this.#submissions.abort(reason));
    await Promise.all([...this.#deliveries].map(({ submitting }) => submitting));
    grace.cancel();
    this.#submissions.abort(reason);
  }

  #gather(): void {
    this.#lastNewsAt = this.clock.now();
    if (this.#gathering) return;
    this.#gathering = true;
    // It rejects only when the job closes, which has ended every run.
    this.#sendWhileNeeded().catch(ignore);
  }

  async #sendWhileNeeded(): Promise<void> {
    const { gate, clock } = this;
    while (this.#atGate + this.#queued.length > 0) {
      await this.#waitWhile(() => this.#expected > 0 || clock.now() - this.#lastNewsAt < GATHERING.quietMs);
      gate.setCapacity(Number.POSITIVE_INFINITY);
      await this.#waitWhile(() => gate.isCounting);
      gate.setCapacity(0);
      const queued = this.#queued.splice(0);
      if (queued.length > 0) await this.#sendAll(queued).catch((error: unknown) => rejectAll(queued, error));
    }
    this.#gathering = false;
  }

  async #waitWhile(isBusy: () => boolean): Promise<void> {
    const { clock } = this;
    const latest = clock.now() + GATHERING.longestMs;
    do await sleep(clock, GATHERING.quietMs / 2, this.#closing.signal);
    while (isBusy() && clock.now() < latest);
  }

  async #sendAll(queued: readonly Queued[]): Promise<void> {
    const { api } = await this.#context();
    if (this.#cancelled) throw new TroupeError("batch", "A batch of this run was cancelled, so no more were sent.");
    const wanted = queued.filter(({ signal }) => !signal.aborted);
    for (const members of splitIntoBatches(wanted, api.limits))
      this.#sendBatch(members).catch((error: unknown) => rejectAll(members, error));
  }

  async #sendBatch(members: readonly Queued[]): Promise<void> {
    const name = `troupe-${randomBytes(12).toString("hex")}`;
    const bytes = members.reduce((sum, member) => sum + member.bytes, 0);
    const batch = { name, service: this.lane.name, requests: members.length, bytes, submittedAt: this.clock.now() };
    const stored = members.map(({ key, attempt }, index): [string, StoredRequest] => [
      key,
      { ...attempt, batch: name, id: requestId(name, index) },
    ]);
    // Written in one tick, so the reservations and the intent reach the disk together.
    await Promise.all([...members.map(({ ticket }) => ticket.journal()), this.records.add(batch, new Map(stored))]);
    const requests = members.map(({ body }, index) => ({ id: requestId(name, index), body }));
    const results = await this.#deliver(batch, (delivery) => delivery.send(requests));
    for (const [index, { result }] of members.entries()) result.resolve(takeResult(results, requestId(name, index)));
  }

  async #deliver<Value>(batch: StoredBatch, follow: (delivery: Delivery) => Promise<Value>): Promise<Value> {
    const delivery = new Delivery(batch, await this.#context());
    this.#deliveries.add(delivery);
    try {
      return await follow(delivery);
    } finally {
      this.#deliveries.delete(delivery);
    }
  }
}

function takeResult({ byId, rest }: BatchResults, id: string): BatchResult {
  const result = byId.get(id) ?? rest;
  byId.delete(id);
  return result ?? { kind: "failed", error: new TroupeError("service", "Its batch ended with no result for it.") };
}

function rejectAll(members: readonly Queued[], error: unknown): void {
  for (const { result } of members) result.reject(error);
}
