// The worker's half of a job: ask its coordinator for permission, keep it informed, and hold the outcome until it is taken.
import { LRUCache } from "lru-cache";
import { type Deferred, deferred } from "../contracts/async.js";
import { groupBy, readJson } from "../contracts/data.js";
import { TroupeError } from "../contracts/errors.js";
import type { Connection } from "./connection.js";
import { type JobOutcome, ordersSchema, type Report, SILENT_BEATS, type Status } from "./protocol.js";

const MAX_COORDINATORS = 1024;
const STOPPED = new TroupeError("cancelled", "The coordinator has no more use for the request.");

/** Never rejects. */
export type Act = (begin: () => void, signal: AbortSignal) => Promise<JobOutcome>;

interface Delivery {
  coordinator: string;
  status: Status;
  /** Cleared when permission comes, so that it runs only once. */
  act?: Act;
  stop: AbortController;
  over: Deferred<void>;
}

export class Deliveries {
  readonly #held = new Map<string, Delivery>();
  /** Kept after a coordinator is given up, so that the rest of its jobs are not each waited for as long. */
  readonly #silentBeats = new LRUCache<string, number>({ max: MAX_COORDINATORS });
  #count = 0;

  constructor(private readonly connection: Connection) {
    connection.onMessage = (text) => this.#obey(text);
  }

  /** Acts if the coordinator allows it. Resolves once it has taken the outcome, has said stop, or is gone. */
  async hold(coordinator: string, job: string, act: Act): Promise<JobOutcome | undefined> {
    const status: Status = { job, delivery: `${this.connection.id}-${++this.#count}`, begun: false };
    const delivery: Delivery = { coordinator, status, act, stop: new AbortController(), over: deferred() };
    this.#held.set(status.delivery, delivery);
    void this.#report(coordinator, [delivery]);
    await delivery.over.promise;
    return status.outcome;
  }

  beat(): void {
    if (!this.connection.up) return;
    for (const [coordinator, deliveries] of groupBy(this.#held.values(), (delivery) => delivery.coordinator)) {
      const silentBeats = (this.#silentBeats.get(coordinator) ?? 0) + 1;
      this.#silentBeats.set(coordinator, silentBeats);
      if (silentBeats <= SILENT_BEATS) void this.#report(coordinator, deliveries);
      else for (const delivery of deliveries) this.#end(delivery);
    }
  }

  async #report(coordinator: string, deliveries: readonly Delivery[]): Promise<void> {
    const report: Report = { worker: this.connection.id, statuses: deliveries.map(({ status }) => status) };
    if ((await this.connection.send(coordinator, report)) !== false) return;
    // Nobody listens. Requests that have been sent are kept for now, in case the coordinator is only reconnecting.
    for (const delivery of deliveries) if (delivery.act) this.#end(delivery);
  }

  #obey(text: string): void {
    const orders = readJson(ordersSchema, text);
    if (!orders) return;
    this.#silentBeats.delete(orders.coordinator);
    const held = (ids: readonly string[]): Delivery[] => ids.flatMap((id) => this.#held.get(id) ?? []);
    for (const delivery of held(orders.stop)) this.#end(delivery);
    for (const delivery of held(orders.go)) void this.#start(delivery);
  }

  async #start(delivery: Delivery): Promise<void> {
    const { coordinator, status, act, stop } = delivery;
    if (!act) return;
    delivery.act = undefined;
    const tell = (news: Partial<Status>): void => {
      if (stop.signal.aborted) return;
      Object.assign(status, news);
      void this.#report(coordinator, [delivery]);
    };
    const outcome = await act(() => tell({ begun: true }), stop.signal);
    tell({ outcome });
  }

  #end({ status, stop, over }: Delivery): void {
    this.#held.delete(status.delivery);
    stop.abort(STOPPED);
    over.resolve();
  }
}
