import type { Frame, Message } from "../contracts/message.js";
import type { EncodedHistory, Encoder, Fragment } from "../contracts/provider.js";

/** The bytes of some consecutive steps. `marks` has one entry a step: where a cache mark fits in `bytes`, or -1. */
export interface Segment {
  bytes: Uint8Array;
  marks: ArrayLike<number>;
}

/** One activation's request body: a prefix that is shared between threads, then what this thread has added. */
export class HistoryBytes implements EncodedHistory {
  length: number;
  #buffer: Buffer = Buffer.allocUnsafe(0);
  #used = 0;
  readonly #marks: number[] = [];

  constructor(
    private readonly encoder: Encoder,
    private readonly frame: Frame,
    private readonly prefix: readonly Segment[],
    messages: Iterable<Message>,
  ) {
    this.length = prefix.reduce((steps, segment) => steps + segment.marks.length, -1);
    if (prefix.length === 0) this.#write(encoder.opening(frame));
    for (const message of messages) this.append(message);
  }

  append(message: Message): void {
    this.#write(this.encoder.message(message, this.length, this.frame));
  }

  /** What has been added to the prefix. */
  get tail(): Segment {
    return { bytes: this.#buffer.subarray(0, this.#used), marks: this.#marks };
  }

  chunks(places: readonly number[] = [], mark?: Uint8Array): Uint8Array[] {
    const segments = [...this.prefix, this.tail];
    if (!mark) return segments.map((segment) => segment.bytes);
    const cuts = segments.map(() => new Set<number>());
    for (const place of places) {
      const spot = spotAt(segments, place);
      if (spot) cuts[spot.segment]?.add(spot.offset);
    }
    return segments.flatMap(({ bytes }, index) => {
      const chunks: Uint8Array[] = [];
      let from = 0;
      for (const offset of [...(cuts[index] ?? [])].sort((a, b) => a - b)) {
        chunks.push(bytes.subarray(from, offset), mark);
        from = offset;
      }
      return [...chunks, bytes.subarray(from)];
    });
  }

  #write({ text, markAt }: Fragment): void {
    const size = Buffer.byteLength(text);
    if (this.#used + size > this.#buffer.length) {
      const grown = Buffer.allocUnsafe(Math.max(this.#used + size, this.#buffer.length * 2));
      this.#buffer.copy(grown, 0, 0, this.#used);
      this.#buffer = grown;
    }
    this.#used += this.#buffer.write(text, this.#used);
    this.#marks.push(markAt === undefined ? -1 : this.#used - Buffer.byteLength(text.slice(markAt)));
    this.length += 1;
  }
}

/** The last spot at or before a place where a mark fits. */
function spotAt(segments: readonly Segment[], place: number): { segment: number; offset: number } | undefined {
  let first = segments.reduce((steps, segment) => steps + segment.marks.length, 0);
  for (let segment = segments.length - 1; segment >= 0; segment--) {
    const marks = segments[segment]?.marks ?? [];
    first -= marks.length;
    for (let index = Math.min(place - first, marks.length - 1); index >= 0; index--) {
      const offset = marks[index] ?? -1;
      if (offset >= 0) return { segment, offset };
    }
  }
  return undefined;
}

/** Copies segments into one that every thread can read without a further copy. */
export function share(segments: readonly Segment[]): Segment {
  const steps = segments.reduce((sum, segment) => sum + segment.marks.length, 0);
  const size = segments.reduce((sum, segment) => sum + segment.bytes.length, 0);
  const memory = new SharedArrayBuffer(steps * Int32Array.BYTES_PER_ELEMENT + size);
  const marks = new Int32Array(memory, 0, steps);
  const bytes = new Uint8Array(memory, marks.byteLength);
  let step = 0;
  let offset = 0;
  for (const segment of segments) {
    for (const mark of Array.from(segment.marks)) marks[step++] = mark < 0 ? -1 : mark + offset;
    bytes.set(segment.bytes, offset);
    offset += segment.bytes.length;
  }
  return { bytes, marks };
}
