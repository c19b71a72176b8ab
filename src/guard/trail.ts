import type { Subscription } from "rxjs";
import type { Bus } from "../bus/bus.js";
import type { TroupeEvent } from "../bus/events.js";
import { ignore } from "../contracts/async.js";
import { asTroupeError, TroupeError } from "../contracts/errors.js";
import { withhold } from "../process/environment.js";
import type { Store } from "../store/store.js";
import { Chain } from "./chain.js";
import { addAuditRecord, assertSound, isAudited, openProjectStore, projectFolder, type TrailEntry } from "./project.js";
import { redact } from "./redact.js";

const FLUSH_MS = 200;

/** Gets each redacted entry, in order, in place of the chained log. */
export interface EventSink {
  write(entry: TrailEntry): unknown;
  close?(): unknown;
}

export interface TrailOptions {
  /** Keys the chain. Defaults to `$TROUPE_AUDIT_KEY`. */
  auditKey?: string;
  /** `false` keeps no log. Verdicts can be queried either way. */
  eventSink?: EventSink | EventSink["write"] | false;
  /** Replaces the built-in redaction. It gets a copy of each event. */
  eventRedactor?: (event: TroupeEvent) => TroupeEvent;
}

type Delta = Extract<TroupeEvent, { delta: string }>;

/** Records one job's events, in batches. After a batch has failed it records nothing more, and `flush` rejects. */
export class Trail {
  readonly folder: string;
  /** Absent where the log is off or goes to the user's sink. */
  readonly chain: Chain | undefined;
  readonly sink: EventSink | undefined;
  /** That of the project's store, once `check` has run. */
  integrity: { ok: boolean; detail: string } = { ok: false, detail: "not checked" };
  readonly #redact: (event: TroupeEvent) => TroupeEvent;
  readonly #subscription: Subscription;
  /** Each run's latest deltas, joined, because a secret can be split between two. */
  readonly #deltas = new Map<string, Delta>();
  #pending: { entry: TrailEntry; audited: boolean }[] = [];
  #written: Promise<void> = Promise.resolve();
  #failure: TroupeError | undefined;
  #timer: NodeJS.Timeout | undefined;
  #store: Promise<Store> | undefined;

  constructor(
    private readonly job: { workdir: string; sessionId: string; bus: Bus; everyEvent: boolean },
    { auditKey = process.env.TROUPE_AUDIT_KEY, eventSink, eventRedactor }: TrailOptions = {},
  ) {
    if (auditKey) withhold(auditKey);
    this.folder = projectFolder(job.workdir);
    this.chain = eventSink === undefined ? new Chain(this.folder, auditKey) : undefined;
    this.sink = typeof eventSink === "function" ? { write: eventSink } : eventSink || undefined;
    this.#redact = eventRedactor ? (event) => eventRedactor(JSON.parse(JSON.stringify(event))) : redact;
    this.#subscription = job.bus.events$.subscribe((event) => {
      if (job.everyEvent || isAudited(event)) this.#take(event);
    });
  }

  /** The project's store. */
  store(): Promise<Store> {
    this.#store ??= openProjectStore(this.folder);
    return this.#store;
  }

  /** Rejects if the project's store is damaged, or if the log cannot be added to. */
  async check(): Promise<void> {
    this.integrity = await assertSound(await this.store());
    await this.chain?.append([]);
  }

  /** Resolves once all that has happened so far is kept. */
  async flush(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#written = this.#written.then(() => this.#write()).catch((error: unknown) => this.#fail(error));
    await this.#written;
    if (this.#failure) throw this.#failure;
  }

  async close(): Promise<void> {
    this.#subscription.unsubscribe();
    for (const delta of this.#deltas.values()) this.#add(delta);
    try {
      await this.flush();
    } finally {
      await this.sink?.close?.();
    }
  }

  async closeStore(): Promise<void> {
    const store = await this.#store?.catch(ignore);
    await store?.close();
  }

  #take(event: TroupeEvent): void {
    const open = this.#deltas.get(event.runId);
    if (open?.type === event.type) {
      open.delta += event.delta;
      return;
    }
    if (open) {
      this.#deltas.delete(event.runId);
      this.#add(open);
    }
    if (event.type === "text-delta" || event.type === "thinking-delta") this.#deltas.set(event.runId, { ...event });
    else this.#add(event);
  }

  #add(event: TroupeEvent): void {
    if (this.#failure) return;
    try {
      const entry = { time: new Date().toISOString(), sessionId: this.job.sessionId, event: this.#redact(event) };
      this.#pending.push({ entry, audited: isAudited(event) });
      this.#timer ??= setTimeout(() => this.flush().catch(ignore), FLUSH_MS);
    } catch (error) {
      this.#fail(error);
    }
  }

  async #write(): Promise<void> {
    const batch = this.#pending.splice(0);
    if (batch.length === 0 || this.#failure) return;
    const store = await this.store();
    for (const { entry, audited } of batch) if (audited) addAuditRecord(store, entry);
    await this.chain?.append(batch.map(({ entry }) => entry));
    if (this.sink) for (const { entry } of batch) await this.sink.write(entry);
    await store.durable();
  }

  #fail(error: unknown): void {
    const { kind, message } = asTroupeError(error, "storage");
    this.#failure = new TroupeError(kind, `The audit trail cannot be kept: ${message}`, { cause: error });
    this.job.bus.emit({ type: "notice", message: this.#failure.message });
  }
}
