/** Collects a stream's bytes within a limit, keeping its start and its end. */
export class BoundedOutput {
  readonly #head: Buffer[] = [];
  readonly #tail: Buffer[] = [];
  #headBytes = 0;
  #tailBytes = 0;
  #dropped = 0;

  constructor(private readonly limit: number) {}

  get truncated(): boolean {
    return this.#dropped > 0;
  }

  add(chunk: Buffer): void {
    const room = Math.ceil(this.limit / 2) - this.#headBytes;
    if (room > 0) {
      this.#head.push(chunk.subarray(0, room));
      this.#headBytes += Math.min(room, chunk.length);
    }
    if (chunk.length <= room) return;
    this.#tail.push(chunk.subarray(room));
    this.#tailBytes += chunk.length - room;
    let over = this.#headBytes + this.#tailBytes - this.limit;
    while (over > 0) {
      const first = this.#tail.shift() as Buffer;
      const cut = Math.min(over, first.length);
      if (cut < first.length) this.#tail.unshift(first.subarray(cut));
      this.#tailBytes -= cut;
      this.#dropped += cut;
      over -= cut;
    }
  }

  toString(): string {
    const marker = this.truncated ? [Buffer.from(`\n[${this.#dropped} bytes left out]\n`)] : [];
    return Buffer.concat([...this.#head, ...marker, ...this.#tail]).toString();
  }
}
