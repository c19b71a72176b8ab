import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { TroupeEvent } from "../../bus/events.js";
import { abortable, type Deferred, deferred, ignore } from "../../contracts/async.js";
import { shortened } from "../../contracts/text.js";
import { Store, type StoredValue } from "../../store/store.js";

const FILE = "events.sqlite3";
const KIND = "event";
const FLUSH_MS = 100;
const PAGE_EVENTS = 500;
const FOLLOWED_AGENTS = 2000;

/** Prompts hold whole shards. The journal has them in full, and the transcript is read from there. */
const LONGEST_TEXT = 2000;
const CLIPPED_FIELDS = ["prompt", "result", "text", "progress"];

/** `at` is in epoch milliseconds. */
export type LoggedEvent = TroupeEvent & { at: number };

function logged(event: TroupeEvent): LoggedEvent {
  const copy: LoggedEvent & Record<string, unknown> = { ...event };
  for (const field of CLIPPED_FIELDS) {
    const text = copy[field];
    if (typeof text === "string") copy[field] = shortened(text, LONGEST_TEXT);
  }
  return copy;
}

/**
 * A run's events, kept in its session's folder. The run only appends and readers only pull, so a slow reader holds
 * neither the run nor memory. Readers see an event once it is stored, so its id is still good after a restart.
 */
export class EventLog {
  readonly #store: Promise<Store>;
  #pending: LoggedEvent[] = [];
  /** Each agent's last pending event, which more of the same text is merged into. */
  readonly #last = new Map<string, LoggedEvent>();
  readonly #followed = new Set<string>();
  #timer: NodeJS.Timeout | undefined;
  #stored: Deferred<void> = deferred();
  #closing = false;
  closed = false;

  /** Unless it `keepsEverything`, it leaves out streamed text and all but the first agents, and so stays small. */
  constructor(
    dir: string,
    private readonly keepsEverything: boolean = false,
  ) {
    this.#store = Store.open(join(dir, FILE), "write");
    this.#store.catch(ignore);
  }

  /** Resolves once the file can be read. */
  async opened(): Promise<void> {
    await this.#store;
  }

  /** Resolves when there is more to read, or the log has closed. */
  get grown(): Promise<void> {
    return this.#stored.promise;
  }

  add(event: TroupeEvent): void {
    if (this.#closing || !this.#keeps(event)) return;
    const last = this.#last.get(event.agentId);
    if (last && "delta" in last && "delta" in event && last.type === event.type) {
      last.delta += event.delta;
      return;
    }
    const entry = logged(event);
    this.#pending.push(entry);
    this.#last.set(event.agentId, entry);
    // The last event waits for `close`, so that whoever reads it finds the run's result in place.
    if (event.type === "swarm-done") clearTimeout(this.#timer);
    else this.#timer ??= setTimeout(() => this.#flush().catch(ignore), FLUSH_MS);
  }

  /** Rejects if some events could not be stored. */
  async close(): Promise<void> {
    this.#closing = true;
    clearTimeout(this.#timer);
    try {
      await this.#flush().finally(async () => (await this.#store).close());
    } finally {
      this.closed = true;
      this.#stored.resolve();
    }
  }

  #keeps(event: TroupeEvent): boolean {
    if (this.keepsEverything) return true;
    if ("delta" in event) return false;
    const agent = "task" in event ? event.task : event.agentId;
    if (this.#followed.size < FOLLOWED_AGENTS && agent) this.#followed.add(agent);
    if (!agent || this.#followed.has(agent)) return true;
    // Of other tasks, keep one `task-done` in each write, for the run's totals, and every one that names files.
    return event.type === "task-done" && (this.#pending.length === 0 || Boolean(event.files?.length));
  }

  async #flush(): Promise<void> {
    const events = this.#pending;
    this.#pending = [];
    this.#last.clear();
    this.#timer = undefined;
    const store = await this.#store;
    for (const event of events) store.put(KIND, randomUUID(), event);
    await store.durable();
    this.#stored.resolve();
    this.#stored = deferred();
  }
}

/** The events after an id, in pages. With the run's open log, it goes on until that closes or the signal aborts. */
export async function* readEvents(
  dir: string,
  afterId: number,
  live: EventLog | undefined,
  signal: AbortSignal,
): AsyncGenerator<StoredValue<LoggedEvent>[]> {
  await live?.opened();
  if (!existsSync(join(dir, FILE))) return;
  const store = await Store.open(join(dir, FILE), "read");
  try {
    for (let afterSeq = afterId; !signal.aborted; ) {
      const grown = live && !live.closed ? live.grown : undefined;
      const page: StoredValue<LoggedEvent>[] = await store.list(KIND, { afterSeq, limit: PAGE_EVENTS });
      afterSeq = page.at(-1)?.seq ?? afterSeq;
      if (page.length > 0) yield page;
      if (page.length === PAGE_EVENTS) continue;
      if (!grown) return;
      await abortable(grown, signal).catch(ignore);
    }
  } finally {
    await store.close();
  }
}
