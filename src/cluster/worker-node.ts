// `troupe worker`: takes jobs from the queue of its profile, as many at once as it has slots.

import { setMaxListeners } from "node:events";
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import type { Job } from "bullmq";
import type { Settings } from "../config/settings.js";
import { mostSlots } from "../config/slots.js";
import { ignore } from "../contracts/async.js";
import { messageOf, TroupeError } from "../contracts/errors.js";
import type { Service } from "../contracts/provider.js";
import type { RedisAddress } from "./address.js";
import { everyBeat } from "./beat.js";
import { Connection } from "./connection.js";
import { Deliveries } from "./deliveries.js";
import { Performer } from "./performer.js";
import { BEAT_MS, type Card, isWorkersOwn, jobSchema, KEYS, PROTOCOL, type Profile } from "./protocol.js";
import { announce, queueOf, withdraw } from "./roster.js";

/** A dead worker's jobs are delivered again this long after it last renewed their locks. */
const LOCK_MS = 4 * BEAT_MS;
/** A worker that fails at once would otherwise take most of the jobs, so the slot stays empty for a while. */
const REST_MS = 10 * BEAT_MS;
/** What `max_concurrent: 0` comes to, since BullMQ wants a number. */
const MOST_SLOTS = 1024;

export interface WorkerNode {
  id: string;
  slots: number;
  /** Takes no more jobs, and resolves once those under way are delivered. */
  close(): Promise<void>;
}

export interface WorkerOptions {
  address: RedisAddress;
  log(message: string): void;
}

export async function joinCluster(
  settings: Settings,
  service: Service,
  { address, log }: WorkerOptions,
): Promise<WorkerNode> {
  const profile = await profileOf(settings, service);
  const machine = hostname().replace(/[^\w.-]/g, "");
  const connection = await Connection.open(address, machine.slice(0, 64));
  const { id, redis, bullmq } = connection;
  const card: Card = { id, slots: mostSlots(settings.maxConcurrent) || MOST_SLOTS, profile };
  const deliveries = new Deliveries(connection);
  const performer = new Performer(redis, service, log);
  const leaving = new AbortController();
  setMaxListeners(0, leaving.signal);

  async function take({ id: jobId, data }: Job<unknown>): Promise<void> {
    const job = jobSchema.safeParse(data).data;
    const act = job && (await performer.prepare(job.coordinator, job.work));
    if (!job || !act || !jobId) return;
    const outcome = await deliveries.hold(job.coordinator, jobId, act);
    if (outcome && "failure" in outcome && isWorkersOwn(outcome.failure))
      await sleep(REST_MS, undefined, { signal: leaving.signal }).catch(ignore);
  }

  const worker = new bullmq.Worker(queueOf(profile), take, {
    connection: connection.patientOptions,
    prefix: KEYS.queues,
    concurrency: card.slots,
    lockDuration: LOCK_MS,
    stalledInterval: BEAT_MS,
    runRetryDelay: BEAT_MS,
  });
  // These are lost connections and lapsed locks, which the coordinator makes good.
  worker.on("error", ignore);
  try {
    await worker.waitUntilReady();
    await announce(redis, card);
  } catch (error) {
    await worker.close(true);
    connection.close();
    throw new TroupeError("service", `Cannot use Redis at ${address.shown}: ${messageOf(error)}`);
  }

  let wasUp = true;
  const stopReporting = everyBeat(() => {
    if (connection.up !== wasUp)
      log(`Redis at ${address.shown} ${wasUp ? "does not answer. Waiting for it" : "is back"}.`);
    wasUp = connection.up;
    deliveries.beat();
  });
  const stopAnnouncing = everyBeat(() => announce(redis, card));
  return {
    id,
    slots: card.slots,
    async close() {
      leaving.abort();
      // Without Redis nothing can be delivered, and BullMQ would wait for it for ever.
      const drained = worker.close(!connection.up);
      await stopAnnouncing();
      await withdraw(redis, card).catch(ignore);
      await drained;
      await stopReporting();
      connection.close();
    },
  };
}

async function profileOf({ baseUrl }: Settings, service: Service): Promise<Profile> {
  const { name: provider, defaultModel, facts } = service;
  const model = await service.describe(defaultModel);
  return { protocol: PROTOCOL, provider, model, codec: facts.codec, ownEndpoint: baseUrl !== undefined };
}
