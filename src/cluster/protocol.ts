// What a coordinator and its workers put in Redis, and when. Each side validates what it reads.
import { z } from "zod";
import type { ErrorKind } from "../contracts/errors.js";
import { type Frame, type Message, REASONING_EFFORTS, STOP_REASONS } from "../contracts/message.js";
import type { ModelInfo, Reply } from "../contracts/provider.js";

/** Raised whenever the shapes below change. Each version has queues of its own. */
export const PROTOCOL = 2;

/** Each side repeats what it has to say this often, so a message that Redis drops costs only time. */
export const BEAT_MS = 1000;
/** A side that is silent for this many beats, while Redis is there, is given up. */
export const SILENT_BEATS = 10;

export const KEYS = {
  queues: "troupe:queue",
  roster: "troupe:workers",
  prefix: (coordinator: string, hash: string): string => `troupe:prefix:${coordinator}:${hash}`,
  /** A channel, on which a coordinator or a worker listens. */
  inbox: (id: string): string => `troupe:inbox:${id}`,
};

const name = z.string().min(1).max(256);
const amount = z.number().nonnegative();
const replay = z.unknown().optional();

const assistantSchema = z.object({
  role: z.literal("assistant"),
  parts: z.array(
    z.discriminatedUnion("type", [
      z.object({ type: z.literal("text"), text: z.string(), replay }),
      z.object({ type: z.literal("thinking"), text: z.string(), replay }),
      z.object({
        type: z.literal("tool-call"),
        id: z.string(),
        name: z.string(),
        args: z.string(),
        problem: z.string().optional(),
        replay,
      }),
    ]),
  ),
  stopReason: z.enum(STOP_REASONS),
  refusal: z.string().optional(),
  correction: z.string().optional(),
});

const bodySchema = z.object({
  content: z.string(),
  parts: z
    .array(
      z.discriminatedUnion("type", [
        z.object({ type: z.literal("text"), text: z.string() }),
        z.object({ type: z.literal("file"), mediaType: name, base64: z.string(), hash: name, tokens: amount }),
      ]),
    )
    .optional(),
});

export const messageSchema: z.ZodType<Message> = z.discriminatedUnion("role", [
  bodySchema.extend({ role: z.literal("user") }),
  assistantSchema,
  z.object({
    role: z.literal("tool"),
    results: z.array(bodySchema.extend({ callId: z.string(), name: z.string(), isError: z.boolean() })),
  }),
]);

export const frameSchema: z.ZodType<Frame> = z.object({
  model: name,
  system: z.string(),
  tools: z.array(z.object({ name, description: z.string(), parameters: z.record(z.string(), z.unknown()) })),
  reasoningEffort: z.enum(REASONING_EFFORTS),
  temperature: amount,
  setsTemperature: z.boolean().optional(),
  cacheKey: z.string(),
});

const tokensSchema = z
  .object({ inputTokens: amount, outputTokens: amount, cacheReadTokens: amount, cacheWriteTokens: amount })
  .optional();

/** What an attempt used, whether it ended in a reply or a failure. */
const meteringSchema = z.object({
  tokens: tokensSchema,
  receipt: z
    .object({
      chargedUsd: amount.optional(),
      tier: z.enum(["batch", "flex", "priority"]).optional(),
      partial: tokensSchema,
    })
    .optional(),
});

export const replySchema: z.ZodType<Reply> = meteringSchema.extend({ message: assistantSchema });

const ratesSchema = z.object({ input: amount, output: amount, cacheRead: amount, cacheWrite: amount });

export const modelSchema: z.ZodType<ModelInfo> = z.object({
  name,
  contextWindow: amount.optional(),
  maxOutputTokens: amount.optional(),
  price: ratesSchema.extend({ tiers: z.array(ratesSchema.extend({ aboveTokens: amount })).optional() }).optional(),
  cache: z.object({ minTokens: amount, ttlMs: amount, readable: z.enum(["begun", "finished"]) }).optional(),
  takesReplyCap: z.boolean(),
  takesImages: z.boolean().optional(),
  limitsOwnReplies: z.boolean().optional(),
  hosted: z.boolean().optional(),
  truncation: z.object({ fromTokens: amount, cure: z.string() }).optional(),
});

/** What workers must agree on to share a queue, since any of them may carry on what another began. */
export const profileSchema = z.object({
  protocol: z.number(),
  provider: name,
  model: modelSchema,
  codec: z.enum(["native", "json", "react", "custom"]),
  /** It has a `base_url`, so its model may be a stand-in for the one whose name it takes. */
  ownEndpoint: z.boolean(),
});
export type Profile = z.output<typeof profileSchema>;

export const cardSchema = z.object({ id: name, slots: z.number().int().positive(), profile: profileSchema });
export type Card = z.output<typeof cardSchema>;

export const workSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("describe"), model: name }),
  z.object({
    type: z.literal("request"),
    /** The hashes of the segments that other requests share, then the rest of the conversation. */
    prefix: z.array(z.hash("sha256")).min(1),
    tail: z.string(),
    places: z.object({ forkPoint: amount.optional(), previousRequest: amount.optional(), more: z.boolean() }),
    maxTokens: amount.optional(),
  }),
]);
export type JobOrder = z.output<typeof workSchema>;

/** A BullMQ job's data. `work` is checked apart, so that a worker can say that it cannot read it. */
export const jobSchema = z.object({ coordinator: name, work: z.unknown() });

/** What can go wrong with one request. A worker cannot end a run as cancelled or out of budget. */
export const FAILURE_KINDS = [
  "config",
  "auth",
  "quota",
  "context",
  "refused",
  "service",
] as const satisfies ErrorKind[];

const failureSchema = z.object({
  kind: z.enum(FAILURE_KINDS),
  message: z.string(),
  fault: meteringSchema
    .extend({
      retry: z.enum(["again", "throttle", "connect"]).optional(),
      retryAfterMs: amount.optional(),
      overloaded: z.boolean().optional(),
      free: z.boolean().optional(),
    })
    .optional(),
});
export type JobFailure = z.output<typeof failureSchema>;

/** Nothing was bought, and another worker, with its own endpoint and credential, may do better. */
export function isWorkersOwn({ kind, fault }: JobFailure): boolean {
  return fault?.free === true && (kind === "auth" || kind === "quota" || fault.retry === "connect");
}

const outcomeSchema = z.union([z.object({ failure: failureSchema }), z.object({ value: z.unknown() })]);
export type JobOutcome = z.output<typeof outcomeSchema>;

/** One delivery of a job, as the worker that holds it sees it. The first such status asks for permission to begin. */
const statusSchema = z.object({ job: name, delivery: name, begun: z.boolean(), outcome: outcomeSchema.optional() });
export type Status = z.output<typeof statusSchema>;

/** From a worker to a coordinator. */
export const reportSchema = z.object({ worker: name, statuses: z.array(statusSchema) });
export type Report = z.output<typeof reportSchema>;

/** From a coordinator to a worker: the deliveries that may go on, and those that are over. */
export const ordersSchema = z.object({ coordinator: name, go: z.array(name), stop: z.array(name) });
export type Orders = z.output<typeof ordersSchema>;
