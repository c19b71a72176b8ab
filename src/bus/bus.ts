import { type Observable, Subject } from "rxjs";
import type { EventBody, EventSource, TroupeEvent } from "./events.js";
import { GuardedObservable } from "./guarded.js";

const NO_SOURCE: EventSource = { agentId: "", runId: "" };

/** Routes events by agent id, to one Subject for each agent that is watched and one for all of them. */
export class Bus {
  readonly #all = new Subject<TroupeEvent>();
  readonly #agents = new Map<string, Subject<TroupeEvent>>();
  readonly #counter: { seq: number };
  readonly events$: Observable<TroupeEvent> = new GuardedObservable((subscriber) => this.#all.subscribe(subscriber));

  /** What is emitted here is seen on `parent` too. */
  constructor(private readonly parent?: Bus) {
    this.#counter = parent ? parent.#counter : { seq: 0 };
  }

  agent$(agentId: string): Observable<TroupeEvent> {
    return new GuardedObservable((subscriber) => {
      const subject = this.#agents.get(agentId) ?? new Subject<TroupeEvent>();
      this.#agents.set(agentId, subject);
      const subscription = subject.subscribe(subscriber);
      return () => {
        subscription.unsubscribe();
        if (!subject.observed) this.#agents.delete(agentId);
      };
    });
  }

  /** Changes `body` into the event, to save a copy, and returns it. */
  emit(body: EventBody, source: EventSource = NO_SOURCE): TroupeEvent {
    const event = body as TroupeEvent;
    event.agentId = source.agentId;
    event.runId = source.runId;
    event.seq = ++this.#counter.seq;
    event.at ??= Date.now();
    this.#agents.get(source.agentId)?.next(event);
    for (let bus: Bus | undefined = this; bus; bus = bus.parent) bus.#all.next(event);
    return event;
  }

  /** Shows this bus's subscribers an event from a sibling, which the parent has already seen. */
  relay(event: TroupeEvent): void {
    this.#all.next(event);
  }

  close(): void {
    for (const subject of [...this.#agents.values(), this.#all]) subject.complete();
  }
}
