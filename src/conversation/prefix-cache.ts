import { LRUCache } from "lru-cache";
import type { Encoder } from "../contracts/provider.js";
import { HistoryBytes, type Segment, share } from "./encoded.js";
import type { Step } from "./step.js";

/** A conversation that grew over more runs than this is joined into one segment, to keep its writes few. */
const MAX_SEGMENTS = 16;
const MAX_CACHED_BYTES = 512 * 1024 * 1024;

/** Encodes each conversation once, into memory that the threads share. */
export class PrefixCache {
  readonly #cache: LRUCache<number, readonly Segment[]> | undefined;

  constructor(
    private readonly encoder: Encoder,
    size: number,
  ) {
    if (size === 0) return;
    this.#cache = new LRUCache({
      max: size,
      maxSize: MAX_CACHED_BYTES,
      sizeCalculation: (segments) => 1 + (segments.at(-1)?.bytes.length ?? 0),
    });
  }

  /** The bytes up to and including `step`. Only what follows the nearest encoded step is encoded now. */
  of(step: Step): readonly Segment[] {
    const known = step.findLast(({ serial }) => this.#cache?.has(serial) === true);
    const prefix = (known && this.#cache?.get(known.serial)) ?? [];
    if (known === step) return prefix;
    const { tail } = new HistoryBytes(this.encoder, step.frame, prefix, step.messages(known?.length));
    const segments = prefix.length < MAX_SEGMENTS ? [...prefix, share([tail])] : [share([...prefix, tail])];
    this.#cache?.set(step.serial, segments);
    return segments;
  }
}
