import { type Observable, Subject } from "rxjs";
import type { TroupeEvent } from "../../bus/events.js";
import { GuardedObservable } from "../../bus/guarded.js";

/** `speaks` marks the agent whose text is the answer to the user. All others work on the side. */
export type ChatEvent = TroupeEvent & { speaks: boolean };

/**
 * Tells the speaker's events from the rest. The speaker is the conversation's agent or, for a routed prompt, a skill's,
 * which is heard through its run and not from the bus, where the drafts that a rubric rejects are too.
 */
export class ChatEvents {
  readonly #subject = new Subject<ChatEvent>();
  readonly events$: Observable<ChatEvent> = new GuardedObservable((subscriber) => this.#subject.subscribe(subscriber));
  #skillAgent: { id?: string } | undefined;
  #turnHadText = false;

  constructor(
    all$: Observable<TroupeEvent>,
    private readonly agentId: string,
  ) {
    all$.subscribe((event) => {
      if (event.type === "run-start" && this.#skillAgent) this.#skillAgent.id ??= event.agentId;
      if (event.agentId === agentId) this.#speak(event);
      else if (event.agentId !== this.#skillAgent?.id) this.#subject.next({ ...event, speaks: false });
    });
  }

  /** Whether the next agent to start is a skill's, which will answer the prompt. */
  routed(routed: boolean): void {
    this.#skillAgent = routed ? {} : undefined;
  }

  /** Takes the events of the run that answers the prompt. */
  hear(event: TroupeEvent): void {
    if (event.agentId !== this.agentId) this.#speak(event);
  }

  #speak(event: TroupeEvent): void {
    const { agentId, runId, seq, at } = event;
    // An answer that a tool gave has not streamed.
    if (event.type === "run-done" && event.text && !this.#turnHadText)
      this.#subject.next({ type: "text-delta", delta: event.text, agentId, runId, seq, at, speaks: true });
    if (event.type === "turn-start" || event.type === "tool-call-start") this.#turnHadText = false;
    if (event.type === "text-delta") this.#turnHadText = true;
    this.#subject.next({ ...event, speaks: true });
  }
}
