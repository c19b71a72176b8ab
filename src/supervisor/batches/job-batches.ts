import type { Bus } from "../../bus/bus.js";
import type { Clock } from "../../contracts/clock.js";
import type { Store } from "../../store/store.js";
import type { Lane } from "../lane.js";
import { BatchQueue } from "./queue.js";
import { BatchRecords } from "./records.js";

/** The batches of one job: its session's records of them, and a queue for each lane that it sends some to. */
export class JobBatches {
  readonly #queues = new Map<Lane, BatchQueue>();

  private constructor(
    readonly records: BatchRecords,
    private readonly bus: Bus,
    private readonly clock: Clock,
  ) {}

  static async open(store: Store, bus: Bus, clock: Clock): Promise<JobBatches> {
    return new JobBatches(await BatchRecords.open(store), bus, clock);
  }

  queueFor(lane: Lane): BatchQueue {
    const queue = this.#queues.get(lane) ?? new BatchQueue(lane, this.records, this.bus, this.clock);
    this.#queues.set(lane, queue);
    return queue;
  }

  async close(): Promise<void> {
    await Promise.all([...this.#queues.values()].map((queue) => queue.close()));
  }
}
