// The trail's log: lines of JSON, each of which holds the hash of the one before, and a head that is kept apart.
import { createHash, createHmac } from "node:crypto";
import { createReadStream, existsSync } from "node:fs";
import { appendFile, mkdir, readFile, rename, stat, truncate, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import lockfile from "proper-lockfile";
import { z } from "zod";
import { ignore } from "../contracts/async.js";
import { readJson } from "../contracts/data.js";
import { newerFormat, TroupeError } from "../contracts/errors.js";

const TRAIL_FORMAT = 1;
const LOG_FILE_BYTES = 10 * 1024 * 1024;
const LOG_FILES = 5;
const STALE_LOCK_MS = 5000;
const HEAD_FILE = "trail-head.json";
/** A line's text before its hash, and the hash. */
const SEALED = /^(\{.*),"hash":"([\da-f]{64})"\}$/s;

const linkSchema = z.object({ seq: z.int(), prev: z.string() });
const headSchema = z.object({
  version: z.literal(TRAIL_FORMAT),
  keyed: z.boolean(),
  /** The last entry. */
  seq: z.int(),
  last: z.string(),
  /** The newest file's length, and the first entry of each file that is kept, oldest first. */
  size: z.int(),
  starts: z.array(z.int()),
});

type Head = z.output<typeof headSchema>;

interface LogFile {
  file: string;
  lines: string[];
  /** Its last line has no end. */
  torn: boolean;
}

export interface Verification {
  ok: boolean;
  /** The entries that were found sound. */
  entries: number;
  detail: string;
}

export class Chain {
  readonly file: string;
  readonly #logs: string;
  readonly #headFile: string;

  constructor(
    private readonly folder: string,
    private readonly key?: string,
    private readonly fileBytes: number = LOG_FILE_BYTES,
  ) {
    this.#logs = join(folder, "logs");
    this.file = join(this.#logs, "events.jsonl");
    this.#headFile = join(folder, HEAD_FILE);
  }

  get integrity(): "sha256" | "hmac-sha256" {
    return this.key ? "hmac-sha256" : "sha256";
  }

  get exists(): boolean {
    return existsSync(this.#headFile) || this.#files().some((file) => existsSync(file));
  }

  /** Any number of processes may append. After damage the chain goes on from its head, so the damage stays visible. */
  append(entries: readonly object[]): Promise<void> {
    return this.#locked(async () => {
      const head = await this.#resume();
      let text = "";
      const write = async (): Promise<void> => {
        await appendFile(this.file, text, { mode: 0o600 });
        await this.#save(head);
        text = "";
      };
      for (const entry of entries) {
        const { line, hash } = this.#seal({ seq: head.seq + 1, ...entry, prev: head.last });
        const bytes = Buffer.byteLength(line);
        if (head.size > 0 && head.size + bytes > this.fileBytes) {
          await write();
          await this.#rotate(head);
        }
        head.seq += 1;
        head.last = hash;
        head.size += bytes;
        text += line;
      }
      await write();
    });
  }

  async verify(): Promise<Verification> {
    const { headText, logs } = await this.#locked(async () => ({
      headText: await contentOf(this.#headFile),
      logs: await this.#read(),
    }));
    let entries = 0;
    const broken = (detail: string): Verification => ({ ok: false, entries, detail });
    if (headText === undefined) return broken(`${this.#headFile} is missing.`);
    const head = this.#headIn(headText);
    if (typeof head === "string") return broken(`${this.#headFile} ${head}.`);
    let last: { seq: number; hash: string } | undefined;
    for (const { file, lines, torn } of logs) {
      for (const [index, line] of lines.entries()) {
        const place = `${file}:${index + 1}`;
        const link = this.#unseal(line, linkSchema);
        // A crash in mid-write leaves part of a line after the head's last entry. The next append clears it.
        const isUnfinished = torn && file === this.file && index === lines.length - 1;
        const isPastHead = (last?.seq ?? 0) >= head.seq;
        if (!link && isUnfinished && isPastHead) break;
        if (!link) return broken(`${place}: this entry was changed.`);
        const expected = last ? last.seq + 1 : Math.min(link.seq, head.starts[0] ?? 1);
        if (link.seq !== expected)
          return broken(
            `${place}: entry ${link.seq} stands where ${expected} should. Entries were dropped or reordered.`,
          );
        if ((last && link.prev !== last.hash) || (link.seq === head.seq && link.hash !== head.last))
          return broken(`${place}: this entry is not the one that the chain recorded.`);
        last = link;
        entries++;
      }
    }
    if ((last?.seq ?? 0) < head.seq)
      return broken(`The log ends at entry ${last?.seq ?? 0}, but ${head.seq} were written. Its tail was cut off.`);
    return { ok: true, entries, detail: `The ${this.integrity} chain is whole, up to entry ${last?.seq ?? 0}.` };
  }

  /** The log as it is, oldest entry first. */
  async lines(): Promise<string[]> {
    return (await this.#locked(() => this.#read())).flatMap(({ lines }) => lines);
  }

  /** Newest first. */
  #files(): string[] {
    return Array.from({ length: LOG_FILES }, (_, age) => (age === 0 ? this.file : `${this.file}.${age}`));
  }

  #read(): Promise<LogFile[]> {
    const read = async (file: string): Promise<LogFile> => {
      const text = (await contentOf(file)) ?? "";
      return { file, lines: text ? text.replace(/\n$/, "").split("\n") : [], torn: !text.endsWith("\n") };
    };
    return Promise.all(this.#files().reverse().map(read));
  }

  async #locked<T>(work: () => Promise<T>): Promise<T> {
    await mkdir(this.#logs, { recursive: true, mode: 0o700 });
    const retries = { retries: 400, minTimeout: 5, maxTimeout: 50, randomize: true };
    const options = { realpath: false, stale: STALE_LOCK_MS, retries, onCompromised: ignore };
    const release = await lockfile.lock(this.#headFile, options);
    try {
      return await work();
    } finally {
      await release().catch(ignore);
    }
  }

  /** The head to go on from, with any entries that a crash kept it from recording. */
  async #resume(): Promise<Head> {
    const text = await contentOf(this.#headFile);
    if (text === undefined) return this.#begin();
    if (this.key && this.#isSoundWithoutKey(text)) return this.#beginKeyed();
    const head = this.#headIn(text);
    if (typeof head === "string") {
      const cure = `Give the key that it was kept with, or move ${this.folder} away to start a new one.`;
      throw new TroupeError("config", `The audit trail's head ${head}. ${cure}`);
    }
    const size = await sizeOf(this.file);
    if (size <= head.size) return { ...head, size };
    const tail = await buffer(createReadStream(this.file, { start: head.size }));
    const whole = tail.lastIndexOf("\n") + 1;
    for (const line of tail.subarray(0, whole).toString().split("\n")) {
      const link = this.#unseal(line, linkSchema);
      if (link?.prev === head.last) Object.assign(head, { seq: link.seq, last: link.hash });
    }
    await truncate(this.file, head.size + whole);
    return { ...head, size: head.size + whole };
  }

  #isSoundWithoutKey(headText: string): boolean {
    const unkeyed = new Chain(this.folder);
    return typeof unkeyed.#headIn(headText) !== "string";
  }

  /** Starts at entry 1 even if a log is there: going on from its last line would hide that its end was cut off. */
  async #begin(): Promise<Head> {
    const size = await sizeOf(this.file);
    const head: Head = { version: TRAIL_FORMAT, keyed: Boolean(this.key), seq: 0, last: "", size, starts: [1] };
    await this.#save(head);
    return head;
  }

  /** A key cannot vouch for what was written without it, so that is set aside. */
  async #beginKeyed(): Promise<Head> {
    const aside = join(this.folder, `unkeyed-${Date.now()}`);
    await mkdir(aside);
    await rename(this.#logs, join(aside, "logs"));
    await rename(this.#headFile, join(aside, HEAD_FILE));
    await mkdir(this.#logs, { mode: 0o700 });
    return this.#begin();
  }

  /** Starts a new log file, and drops the oldest. The steps are ordered so that a crash leaves a sound chain. */
  async #rotate(head: Head): Promise<void> {
    head.starts = head.starts.slice(1 - LOG_FILES);
    await this.#save(head);
    const files = this.#files();
    const free = files.findIndex((file, age) => age === LOG_FILES - 1 || !existsSync(file));
    for (let age = free; age > 0; age--) await rename(files[age - 1] as string, files[age] as string);
    head.starts.push(head.seq + 1);
    head.size = 0;
    await this.#save(head);
  }

  async #save(head: Head): Promise<void> {
    await writeFile(`${this.#headFile}.new`, this.#seal(head).line, { mode: 0o600 });
    await rename(`${this.#headFile}.new`, this.#headFile);
  }

  /** The head, or what is wrong with it. Throws for a newer format, whose seal this version cannot judge. */
  #headIn(text: string): Head | string {
    const format = Number(/^\{"version":(\d+)/.exec(text)?.[1]);
    if (format > TRAIL_FORMAT) throw newerFormat(this.#headFile, format, TRAIL_FORMAT);
    const found = this.#unseal(text.trimEnd(), headSchema);
    if (found) return headSchema.parse(found);
    if (text.includes('"keyed":true'))
      return this.key ? "was changed, or kept with another key" : "is keyed, and TROUPE_AUDIT_KEY is not set";
    return this.key ? "was not kept with a key" : "was changed";
  }

  /** The value as a line that ends with the hash of all the bytes before it. */
  #seal(value: object): { line: string; hash: string } {
    const body = JSON.stringify(value).slice(0, -1);
    const hash = this.#hash(body);
    return { line: `${body},"hash":"${hash}"}\n`, hash };
  }

  #unseal<T extends object>(line: string, schema: z.ZodType<T>): (T & { hash: string }) | undefined {
    const [, body, hash] = SEALED.exec(line) ?? [];
    if (body === undefined || hash !== this.#hash(body)) return undefined;
    const value = readJson(schema, line);
    return value && { ...value, hash };
  }

  #hash(text: string): string {
    return (this.key ? createHmac("sha256", this.key) : createHash("sha256")).update(text).digest("hex");
  }
}

function unlessMissing(error: NodeJS.ErrnoException): undefined {
  if (error.code !== "ENOENT") throw error;
}

function contentOf(file: string): Promise<string | undefined> {
  return readFile(file, "utf8").catch(unlessMissing);
}

async function sizeOf(file: string): Promise<number> {
  return (await stat(file).catch(unlessMissing))?.size ?? 0;
}
