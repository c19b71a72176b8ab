// Watches Redis and the workers for a coordinator, and tells the user what they should know.
import { setTimeout as sleep } from "node:timers/promises";
import type { Settings } from "../config/settings.js";
import { TroupeError } from "../contracts/errors.js";
import { counted } from "../contracts/format.js";
import type { Connection } from "./connection.js";
import { BEAT_MS, type Card, type Profile } from "./protocol.js";
import { chooseProfile, describeWorkers, listWorkers, serves } from "./roster.js";

/** Workers take a moment to come back after Redis does, which is not worth a warning. */
const RETURN_MS = 2 * BEAT_MS;

export type LookoutSettings = Pick<Settings, "provider" | "model" | "maxConcurrent" | "clusterWaitSec">;

export interface Watcher {
  notice(message: string): void;
  /** Called at each look that finds workers, with the slots that they have together. */
  slots(count: number): void;
}

export class Lookout {
  /** Why nothing can be sent, once that has lasted for `cluster_wait_sec`. */
  stranded: string | undefined;
  #profile: Profile | undefined;
  #workers: readonly Card[] = [];
  /** Workers whose last request failed on their own endpoint or credential. */
  readonly #faulty = new Set<string>();
  readonly #told = new Set<string>();
  #troubleSince: number | undefined;
  #redisMissedAt = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly connection: Connection,
    private readonly settings: LookoutSettings,
    private readonly watcher: Watcher,
  ) {}

  /** Waits for the first workers, and gives what they serve. */
  async waitForWorkers(signal?: AbortSignal): Promise<Profile> {
    for (;;) {
      await this.look();
      if (this.#profile) return this.#profile;
      if (this.stranded) throw new TroupeError("service", this.stranded);
      await sleep(BEAT_MS / 4);
      signal?.throwIfAborted();
    }
  }

  async look(): Promise<void> {
    const { redis, address } = this.connection;
    const cards = await listWorkers(redis).catch(() => undefined);
    if (!cards) {
      this.#redisMissedAt = performance.now();
      this.#trouble("redis", `Redis at ${address.shown} does not answer.`);
      return;
    }
    if (cards.length > 0) this.#profile ??= chooseProfile(cards, this.settings);
    const profile = this.#profile;
    this.#workers = cards.filter((card) => profile && serves(card, profile));
    for (const card of cards) {
      if (!this.#workers.includes(card) && !this.#told.has("others"))
        this.#tell("others", `Some workers are set up differently, and are left out: ${describeWorkers([card])}.`);
    }
    if (this.#workers.length > 0) this.#ready();
    else if (performance.now() > this.#redisMissedAt + RETURN_MS)
      this.#trouble("nobody", `No worker is connected. Start one with "troupe worker --redis ${address.shown}".`);
  }

  served(worker: string): void {
    this.#faulty.delete(worker);
  }

  /** Says whether another worker could take the request. */
  failed(worker: string, error: TroupeError): boolean {
    this.#faulty.add(worker);
    const others = this.#workers.some(({ id }) => !this.#faulty.has(id));
    if (others) this.#tell(`faulty ${worker}`, `${error.message} The other workers take its requests.`);
    return others;
  }

  lost(worker: string): void {
    this.#tell(`lost ${worker}`, `Worker ${worker} was lost. Its requests are charged in full and sent again.`);
  }

  #ready(): void {
    const { maxConcurrent } = this.settings;
    const slots = this.#workers.reduce((sum, worker) => sum + worker.slots, 0);
    this.watcher.slots(slots);
    this.stranded = undefined;
    this.#troubleSince = undefined;
    // After trouble the cluster's size is told again, and so is the next trouble.
    if (this.#told.has("redis") || this.#told.has("nobody")) this.#told.delete("ready");
    this.#told.delete("redis");
    this.#told.delete("nobody");
    this.#tell("ready", `The cluster has ${counted(this.#workers.length, "worker")} with ${counted(slots, "slot")}.`);
    if (maxConcurrent === 0 || maxConcurrent === "auto" || maxConcurrent >= slots) return;
    const limit = `max_concurrent is ${maxConcurrent} for the whole cluster, so some of its ${slots} slots stay idle`;
    this.#tell("starved", `${limit}. Give --max-concurrent ${slots} if the service allows it.`);
  }

  #trouble(topic: "redis" | "nobody", problem: string): void {
    const { clusterWaitSec } = this.settings;
    this.#troubleSince ??= performance.now();
    if (performance.now() - this.#troubleSince < clusterWaitSec * 1000)
      this.#tell(topic, `${problem} Waiting up to ${clusterWaitSec} s.`);
    else this.stranded = `${problem} Gave up after ${clusterWaitSec} s (cluster_wait_sec).`;
  }

  #tell(topic: string, message: string): void {
    if (!this.#told.has(topic)) this.watcher.notice(message);
    this.#told.add(topic);
  }
}
