// The only file that loads the cluster's packages, which are optional.
import { randomBytes } from "node:crypto";
import type { Redis } from "ioredis";
import { ignore } from "../contracts/async.js";
import { messageOf, TroupeError } from "../contracts/errors.js";
import type { RedisAddress } from "./address.js";
import { KEYS } from "./protocol.js";

const RECONNECT_MS = 250;
const TIMEOUT_MS = 10_000;

type Packages = [typeof import("bullmq"), { Redis: typeof Redis }];

async function loadPackages(): Promise<Packages> {
  try {
    return await Promise.all([import("bullmq"), import("ioredis")]);
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code !== "ERR_MODULE_NOT_FOUND") throw cause;
    const cure = 'Install them beside Troupe with "npm install bullmq@6 ioredis@6", with -g if Troupe is global';
    throw new TroupeError("config", `A cluster needs the packages bullmq and ioredis. ${cure}.`, { cause });
  }
}

/** One process's link to Redis. It reconnects for ever, and meanwhile commands fail at once instead of piling up. */
export class Connection {
  /** Called with each message for this process. */
  onMessage: (text: string) => void = ignore;

  private constructor(
    readonly id: string,
    readonly address: RedisAddress,
    readonly bullmq: Packages[0],
    readonly redis: Redis,
    private readonly listener: Redis,
  ) {
    listener.on("message", (_channel, text) => this.onMessage(text));
  }

  /** Fails at once if Redis is not there or turns the password down. */
  static async open(address: RedisAddress, name: string): Promise<Connection> {
    const [bullmq, { Redis }] = await loadPackages();
    const redis = new Redis({
      ...address.options,
      lazyConnect: true,
      enableOfflineQueue: false,
      maxRetriesPerRequest: 0,
      commandTimeout: TIMEOUT_MS,
      keepAlive: TIMEOUT_MS,
      retryStrategy: () => RECONNECT_MS,
    });
    const id = `${name}-${randomBytes(6).toString("hex")}`;
    const listener = redis.duplicate({ autoResubscribe: false });
    const connection = new Connection(id, address, bullmq, redis, listener);
    const listen = (): Promise<unknown> => listener.subscribe(KEYS.inbox(id));
    try {
      await Promise.all([redis, listener].map(connect));
      await listen();
    } catch (cause) {
      connection.close();
      throw refusal(address, cause);
    }
    listener.on("ready", () => listen().catch(ignore));
    return connection;
  }

  get up(): boolean {
    return this.redis.status === "ready" && this.listener.status === "ready";
  }

  /** For a BullMQ worker, whose commands block and have to outlast a restart. */
  get patientOptions(): RedisAddress["options"] & { keepAlive: number; retryStrategy(): number } {
    return { ...this.address.options, keepAlive: TIMEOUT_MS, retryStrategy: () => RECONNECT_MS };
  }

  /** Says whether anyone was listening, or nothing if Redis was not there to ask. */
  send(to: string, message: object): Promise<boolean | undefined> {
    return this.redis.publish(KEYS.inbox(to), JSON.stringify(message)).then(
      (listeners) => listeners > 0,
      () => undefined,
    );
  }

  close(): void {
    this.redis.disconnect();
    this.listener.disconnect();
  }
}

/** The cause of a failure comes as an event. The listener stays, since later errors only mean another reconnection. */
function connect(redis: Redis): Promise<void> {
  return new Promise((resolve, reject) => {
    redis.on("error", reject).connect().then(resolve, reject);
  });
}

function refusal({ shown }: RedisAddress, cause: unknown): TroupeError {
  const said = messageOf(cause) || (cause as NodeJS.ErrnoException).code || "no answer";
  return /^(NOAUTH|WRONGPASS)/.test(said)
    ? new TroupeError("config", `Redis at ${shown} wants another password, in the URL or in TROUPE_REDIS_PASSWORD.`)
    : new TroupeError("service", `Cannot use Redis at ${shown} (${said}). Check the URL, and that it is running.`);
}
