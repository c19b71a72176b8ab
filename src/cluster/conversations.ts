// A conversation crosses Redis as lines of neutral JSON: its frame, then its messages. What forks share goes by hash.
import type { Redis } from "ioredis";
import { LRUCache } from "lru-cache";
import type { z } from "zod";
import { readJson } from "../contracts/data.js";
import { TroupeError } from "../contracts/errors.js";
import { sha256 } from "../contracts/hash.js";
import type { Frame, Message } from "../contracts/message.js";
import type { Encoder } from "../contracts/provider.js";
import { HistoryBytes, type Segment } from "../conversation/encoded.js";
import { frameSchema, KEYS, messageSchema } from "./protocol.js";

/** How long a segment outlives its last use, if its coordinator dies. */
const SEGMENT_LIFE_MS = 600_000;
const MAX_REMEMBERED_SEGMENTS = 4096;
const MAX_ENCODED_PREFIXES = 128;

export const neutralEncoder: Encoder = {
  opening: (frame) => ({ text: `${JSON.stringify(frame)}\n` }),
  message: (message) => ({ text: `${JSON.stringify(message)}\n` }),
};

/** The coordinator's side: puts each shared segment in Redis once. */
export class SegmentStore {
  readonly #hashes = new WeakMap<Uint8Array, string>();
  readonly #stored = new LRUCache<string, Promise<unknown>>({ max: MAX_REMEMBERED_SEGMENTS, ttl: SEGMENT_LIFE_MS / 2 });
  readonly #keys = new Set<string>();

  constructor(
    private readonly redis: Redis,
    private readonly coordinator: string,
  ) {}

  hash(segment: Uint8Array): string {
    const hash = this.#hashes.get(segment) ?? sha256(segment);
    this.#hashes.set(segment, hash);
    return hash;
  }

  store(segment: Uint8Array): Promise<unknown> {
    const key = KEYS.prefix(this.coordinator, this.hash(segment));
    const known = this.#stored.get(key);
    if (known) return known;
    const storing = this.#write(key, segment);
    this.#stored.set(key, storing);
    this.#keys.add(key);
    return storing;
  }

  /** Has each segment checked again before its next use, since Redis may have lost it or a write may have failed. */
  forgetStored(): void {
    this.#stored.clear();
  }

  async removeAll(): Promise<void> {
    if (this.#keys.size > 0) await this.redis.unlink([...this.#keys]);
  }

  async #write(key: string, segment: Uint8Array): Promise<void> {
    if (await this.redis.pexpire(key, SEGMENT_LIFE_MS)) return;
    await this.redis.set(key, Buffer.from(segment), "PX", SEGMENT_LIFE_MS);
  }
}

/** Redis does not have a segment now. The coordinator will store it again. */
export class MissingSegment extends Error {}

interface Prefix {
  frame: Frame;
  segments: readonly Segment[];
}

/** The worker's side: fetches each shared segment, and encodes it in the worker's own wire format, once. */
export class SegmentCache {
  readonly #prefixes = new LRUCache<string, Promise<Prefix>>({ max: MAX_ENCODED_PREFIXES });

  constructor(
    private readonly redis: Redis,
    private readonly encoder: Encoder,
  ) {}

  async conversation(
    coordinator: string,
    hashes: readonly string[],
    tail: string,
  ): Promise<{ frame: Frame; history: HistoryBytes }> {
    const { frame, segments } = await this.#prefix(coordinator, hashes);
    return { frame, history: new HistoryBytes(this.encoder, frame, segments, messagesOf(linesOf(tail))) };
  }

  #prefix(coordinator: string, hashes: readonly string[]): Promise<Prefix> {
    const key = hashes.join();
    const known = this.#prefixes.get(key);
    if (known) return known;
    const loading = this.#load(coordinator, hashes);
    this.#prefixes.set(key, loading);
    loading.catch(() => this.#prefixes.delete(key));
    return loading;
  }

  async #load(coordinator: string, hashes: readonly string[]): Promise<Prefix> {
    const before = hashes.length > 1 ? await this.#prefix(coordinator, hashes.slice(0, -1)) : undefined;
    const hash = hashes.at(-1) as string;
    const text = await this.redis.get(KEYS.prefix(coordinator, hash)).catch(() => null);
    if (text === null) throw new MissingSegment();
    if (sha256(text) !== hash) throw damaged();
    const lines = linesOf(text);
    const { frame, segments } = before ?? { frame: parsed(frameSchema, lines.shift() ?? ""), segments: [] };
    return { frame, segments: [...segments, new HistoryBytes(this.encoder, frame, segments, messagesOf(lines)).tail] };
  }
}

function linesOf(text: string): string[] {
  return text.split("\n").slice(0, -1);
}

function messagesOf(lines: readonly string[]): Message[] {
  return lines.map((line) => parsed(messageSchema, line));
}

function parsed<Value>(schema: z.ZodType<Value>, line: string): Value {
  const value = readJson(schema, line);
  if (value === undefined) throw damaged();
  return value;
}

export function damaged(): TroupeError {
  return new TroupeError("service", "The request was damaged in Redis, and was not sent.", { fault: { free: true } });
}
