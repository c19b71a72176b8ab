// The coordinator's half of a job. BullMQ may deliver one any number of times; only one delivery may send it.
import type { Queue } from "bullmq";
import { type Deferred, deferred, ignore } from "../contracts/async.js";
import { readJson } from "../contracts/data.js";
import { TroupeError } from "../contracts/errors.js";
import type { Connection } from "./connection.js";
import { SegmentStore } from "./conversations.js";
import type { Lookout } from "./lookout.js";
import {
  isWorkersOwn,
  type JobFailure,
  type JobOrder,
  type JobOutcome,
  KEYS,
  type Orders,
  reportSchema,
  SILENT_BEATS,
  type Status,
} from "./protocol.js";

/** A lock also lapses while Redis is down, so a second delivery ends the first only if its worker is this quiet too. */
const QUIET_BEATS = 3;
/** Nothing reads BullMQ's stream of events. */
const KEPT_EVENTS = 10;

export interface JobRequest {
  work: JobOrder;
  /** What `work` names by hash. */
  segments?: readonly Uint8Array[];
  /** The service has begun to answer. */
  begin?(): void;
}

interface Pending extends JobRequest {
  /** Its job's id, which changes when a worker hands it back. */
  job: string;
  answer: Deferred<unknown>;
  /** A write to the queue is under way. */
  offering?: boolean;
  /** Absent until a worker has permission, and until then nothing can have been bought. */
  holder?: { worker: string; delivery: string; silentBeats: number; begun: boolean };
}

export class Dispatcher {
  readonly segments: SegmentStore;
  readonly #queue: Queue;
  readonly #pending = new Map<string, Pending>();
  /** Writes that closing waits for. */
  readonly #chores = new Set<Promise<unknown>>();
  #jobs = 0;

  constructor(
    private readonly connection: Connection,
    queue: string,
    private readonly lookout: Lookout,
  ) {
    this.segments = new SegmentStore(connection.redis, connection.id);
    this.#queue = new connection.bullmq.Queue(queue, {
      connection: connection.redis,
      prefix: KEYS.queues,
      // Either would leave the queue broken for good if Redis went away just now. The workers check the version.
      skipVersionCheck: true,
      skipWaitingForReady: true,
      streams: { events: { maxLen: KEPT_EVENTS } },
      defaultJobOptions: { removeOnComplete: true, removeOnFail: true },
    }).on("error", ignore);
    connection.onMessage = (text) => this.#hear(text);
  }

  /** Has a worker do this at most once, and gives its answer, not yet validated. */
  async run(request: JobRequest, signal?: AbortSignal): Promise<unknown> {
    signal?.throwIfAborted();
    if (this.lookout.stranded) throw unsent(this.lookout.stranded);
    const pending: Pending = { ...request, job: "", answer: deferred() };
    const cancel = (): void => this.#abandon(pending, signal?.reason);
    signal?.addEventListener("abort", cancel, { once: true });
    this.#enqueue(pending);
    return pending.answer.promise.finally(() => signal?.removeEventListener("abort", cancel));
  }

  /** Gives up on silent workers, and queues again what Redis has lost. */
  async beat(): Promise<void> {
    const { stranded } = this.lookout;
    const { up, redis } = this.connection;
    for (const pending of this.#pending.values()) {
      const { holder } = pending;
      if (up && holder) holder.silentBeats += 1;
      if (!holder && stranded) this.#abandon(pending, unsent(stranded));
      else if (!up && stranded) this.#abandon(pending, new TroupeError("service", stranded));
      else if (up && holder && holder.silentBeats > SILENT_BEATS) this.#lose(pending, holder.worker);
    }
    if (!up) return;
    const waiting = [...this.#pending.values()].filter(this.#isWaiting);
    const queued = await Promise.all(waiting.map(({ job }) => redis.exists(this.#queue.toKey(job))));
    const lost = waiting.filter((pending, index) => !queued[index] && this.#isWaiting(pending));
    if (lost.length > 0) this.segments.forgetStored();
    for (const pending of lost) this.#offer(pending);
  }

  async close(): Promise<void> {
    const closed = new TroupeError("cancelled", "The run has ended.");
    for (const pending of this.#pending.values()) this.#abandon(pending, closed);
    await Promise.all(this.#chores);
    await Promise.allSettled([this.segments.removeAll(), this.#queue.close()]);
  }

  readonly #isWaiting = ({ job, holder, offering }: Pending): boolean => this.#pending.has(job) && !holder && !offering;

  #enqueue(pending: Pending): void {
    this.#pending.delete(pending.job);
    pending.job = `${this.connection.id}-${++this.#jobs}`;
    pending.holder = undefined;
    this.#pending.set(pending.job, pending);
    this.#offer(pending);
  }

  /** If the connection fails, the next beat finds the job missing. If Redis says no, as when it is full, so does the attempt. */
  #offer(pending: Pending): void {
    const { job, work, segments = [] } = pending;
    const add = async (): Promise<void> => {
      await Promise.all(segments.map((segment) => this.segments.store(segment)));
      if (this.#pending.has(job))
        await this.#queue.add(work.type, { coordinator: this.connection.id, work }, { jobId: job });
    };
    pending.offering = true;
    const refused = (error: Error): void => {
      if (error.name !== "ReplyError") return;
      this.segments.forgetStored();
      const fault = { free: true, retry: "again" } as const;
      this.#abandon(pending, new TroupeError("service", `Redis refused a request: ${error.message}`, { fault }));
    };
    const done = (): void => {
      pending.offering = false;
    };
    this.#chore(add().catch(refused).finally(done));
  }

  #hear(text: string): void {
    const report = readJson(reportSchema, text);
    if (!report) return;
    const orders: Orders = { coordinator: this.connection.id, go: [], stop: [] };
    for (const status of report.statuses) {
      const order = this.#judge(report.worker, status);
      orders[order].push(status.delivery);
    }
    this.#chore(this.connection.send(report.worker, orders));
  }

  #judge(worker: string, { job, delivery, begun, outcome }: Status): "go" | "stop" {
    const pending = this.#pending.get(job);
    if (!pending) return "stop";
    pending.holder ??= { worker, delivery, silentBeats: 0, begun: false };
    const { holder } = pending;
    if (holder.delivery !== delivery) {
      if (holder.silentBeats >= QUIET_BEATS) this.#lose(pending, holder.worker);
      return "stop";
    }
    holder.silentBeats = 0;
    if (begun && !holder.begun) pending.begin?.();
    holder.begun ||= begun;
    if (outcome) this.#conclude(pending, worker, outcome);
    return outcome ? "stop" : "go";
  }

  #conclude(pending: Pending, worker: string, outcome: JobOutcome): void {
    if ("value" in outcome) {
      this.lookout.served(worker);
      this.#pending.delete(pending.job);
      pending.answer.resolve(outcome.value);
      return;
    }
    const error = errorOf(worker, outcome.failure);
    const own = isWorkersOwn(outcome.failure);
    if (own && this.lookout.failed(worker, error)) {
      this.#enqueue(pending);
      return;
    }
    this.#abandon(pending, error);
    // Every worker has failed on its own endpoint or credential, so the queued requests would fail too.
    if (own) for (const other of this.#pending.values()) if (!other.holder) this.#abandon(other, error);
  }

  /** The request may have been bought, so the gate charges it in full and reserves anew for the next attempt. */
  #lose(pending: Pending, worker: string): void {
    this.lookout.lost(worker);
    const message = `Worker ${worker} was lost in the middle of a request.`;
    this.#abandon(pending, new TroupeError("service", message, { fault: { retry: "again" } }));
  }

  #abandon({ job, holder, answer }: Pending, reason: unknown): void {
    if (!this.#pending.delete(job)) return;
    answer.reject(reason);
    const orders: Orders = { coordinator: this.connection.id, go: [], stop: holder ? [holder.delivery] : [] };
    this.#chore(holder ? this.connection.send(holder.worker, orders) : this.#queue.remove(job));
  }

  #chore(work: Promise<unknown>): void {
    const chore: Promise<unknown> = work.catch(ignore).then(() => this.#chores.delete(chore));
    this.#chores.add(chore);
  }
}

function errorOf(worker: string, { kind, message, fault }: JobFailure): TroupeError {
  return new TroupeError(kind, `Worker ${worker}: ${message}`, { fault });
}

function unsent(message: string): TroupeError {
  return new TroupeError("service", message, { fault: { free: true } });
}
