// What a worker does for a job, with its own service.
import type { Redis } from "ioredis";
import { ignore } from "../contracts/async.js";
import { asTroupeError, TroupeError } from "../contracts/errors.js";
import type { Endpoint, Service } from "../contracts/provider.js";
import { withoutSecrets } from "../process/environment.js";
import { damaged, MissingSegment, SegmentCache } from "./conversations.js";
import type { Act } from "./deliveries.js";
import { FAILURE_KINDS, type JobFailure, workSchema } from "./protocol.js";

type Step = (begin: () => void, signal: AbortSignal) => Promise<unknown>;

export class Performer {
  readonly #segments: SegmentCache;

  constructor(
    redis: Redis,
    private readonly service: Service,
    /** Gets each failure whole, before anything is left out of it. */
    private readonly log: (message: string) => void,
  ) {
    this.#segments = new SegmentCache(redis, service.driver);
  }

  /** Gets a job ready, which buys nothing. Gives nothing if it has to be queued again first. */
  async prepare(coordinator: string, work: unknown): Promise<Act | undefined> {
    try {
      return this.#reporting(await this.#stepFor(coordinator, work));
    } catch (error) {
      return error instanceof MissingSegment ? undefined : this.#reporting(() => Promise.reject(unsent(error)));
    }
  }

  async #stepFor(coordinator: string, given: unknown): Promise<Step> {
    const work = workSchema.safeParse(given).data;
    if (!work) throw damaged();
    if (work.type === "describe") return () => this.service.describe(work.model);
    const { prefix, tail, places, maxTokens } = work;
    const conversation = await this.#segments.conversation(coordinator, prefix, tail);
    return async (begin, signal) => {
      const endpoint = await this.#endpoint();
      signal.throwIfAborted();
      const sink = { begin, text: ignore, thinking: ignore };
      return this.service.driver.send({ ...conversation, places, maxTokens, endpoint }, sink, signal);
    };
  }

  async #endpoint(): Promise<Endpoint | undefined> {
    try {
      return await this.service.endpoint?.();
    } catch (error) {
      throw unsent(error);
    }
  }

  #reporting(step: Step): Act {
    return async (begin, signal) => {
      try {
        return { value: await step(begin, signal) };
      } catch (cause) {
        const error = asTroupeError(cause, "service");
        if (!signal.aborted) this.log(error.message);
        return { failure: shareable(error, this.service.facts.endpoint) };
      }
    };
  }
}

function unsent(cause: unknown): TroupeError {
  const { kind, message, fault } = asTroupeError(cause, "service");
  return new TroupeError(kind, message, { fault: { ...fault, free: true } });
}

/** The failure without the worker's endpoint and credential. A refused login is not quoted at all: it may hold part of a key. */
export function shareable({ kind, message, fault }: TroupeError, endpoint: string | undefined): JobFailure {
  const known = FAILURE_KINDS.find((name) => name === kind) ?? "service";
  if (kind === "auth") return { kind, fault, message: "Its credential was turned down. Its own log says more." };
  if (fault?.retry === "connect")
    return { kind: known, fault, message: "It cannot reach its model service. Its own log says more." };
  const { href, origin, host, hostname } = endpoint ? new URL(endpoint) : ({} as Partial<URL>);
  let text = withoutSecrets(message, "***");
  for (const part of [href, origin, host, hostname]) if (part) text = text.replaceAll(part, "(its endpoint)");
  return { kind: known, fault, message: text };
}
