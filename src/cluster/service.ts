// The cluster as a model service. It stands under the coordinator's gate, so each job is one admitted attempt.
import type { z } from "zod";
import type { Settings } from "../config/settings.js";
import { TroupeError } from "../contracts/errors.js";
import type { Driver, Service } from "../contracts/provider.js";
import { withSettings } from "../providers/models.js";
import type { RedisAddress } from "./address.js";
import { everyBeat } from "./beat.js";
import { Connection } from "./connection.js";
import { neutralEncoder } from "./conversations.js";
import { Dispatcher } from "./dispatcher.js";
import { Lookout, type Watcher } from "./lookout.js";
import { type JobOrder, modelSchema, replySchema } from "./protocol.js";
import { queueOf } from "./roster.js";

export interface ClusterOptions extends Watcher {
  address: RedisAddress;
  /** Ends the wait for the first worker. */
  signal?: AbortSignal;
}

/** Resolves once there is a worker, from which it learns the provider, the model and its price. */
export async function openCluster(settings: Settings, options: ClusterOptions): Promise<Service> {
  const { address, signal } = options;
  const connection = await Connection.open(address, "coordinator");
  const lookout = new Lookout(connection, settings, options);
  const profile = await lookout.waitForWorkers(signal).catch((error: unknown) => {
    connection.close();
    throw error;
  });
  const dispatcher = new Dispatcher(connection, queueOf(profile), lookout);
  const stopBeating = everyBeat(() => lookout.look().then(() => dispatcher.beat()));
  const { provider, model, codec, ownEndpoint } = profile;
  return {
    name: provider,
    defaultModel: settings.model ?? model.name,
    facts: {
      endpoint: address.shown,
      credential: "each worker",
      discovered: false,
      nativeTools: codec === "native",
      codec,
      tokenizer: "approximate",
    },
    cluster: { ownEndpoints: ownEndpoint },
    driver: relayTo(dispatcher),
    async describe(name) {
      const work: JobOrder = { type: "describe", model: name };
      const known = name === model.name ? model : checked(modelSchema, await dispatcher.run({ work }, signal));
      return { ...known, ...withSettings(name, settings, known), name };
    },
    async close() {
      await stopBeating();
      await dispatcher.close();
      connection.close();
    },
  };
}

function relayTo(dispatcher: Dispatcher): Driver {
  return {
    ...neutralEncoder,
    async send({ history, places, maxTokens }, sink, signal) {
      const segments = history.chunks();
      const tail = new TextDecoder().decode(segments.pop());
      const prefix = segments.map((segment) => dispatcher.segments.hash(segment));
      const work: JobOrder = { type: "request", prefix, tail, places, maxTokens };
      const reply = checked(replySchema, await dispatcher.run({ work, segments, begin: () => sink.begin() }, signal));
      // A reply crosses whole. Its text is still announced, since the session's log is written from the deltas.
      for (const part of reply.message.parts) if (part.type !== "tool-call" && part.text) sink[part.type](part.text);
      return reply;
    },
  };
}

function checked<Value>(schema: z.ZodType<Value>, answer: unknown): Value {
  const parsed = schema.safeParse(answer);
  if (parsed.success) return parsed.data;
  throw new TroupeError("service", "A worker's answer cannot be read.", { fault: { retry: "again" } });
}
