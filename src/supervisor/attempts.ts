import type { DeltaType } from "../actors/protocol.js";
import { sleep } from "../contracts/clock.js";
import { asTroupeError, type ErrorData, reviveError, TroupeError } from "../contracts/errors.js";
import type { Reply } from "../contracts/provider.js";
import { approximateTokens } from "../contracts/text.js";
import { addUsage, promptTokens, totalTokens } from "../contracts/usage.js";
import { History } from "../conversation/encoded.js";
import {
  expectedTokens,
  noteTokens,
  noteTokensAtMost,
  reportedTokens,
  tokenBound,
} from "../conversation/token-counts.js";
import type { Grant } from "../engine/loop.js";
import { suspicionOf } from "../engine/truncation.js";
import type { ActiveRun } from "./active-run.js";
import { answerSchemaOf } from "./answer-format.js";
import type { Failures } from "./back-off.js";
import { cachePlacesOf } from "./cache-places.js";
import type { Ticket } from "./gate.js";
import { capDemandOf } from "./reply-caps.js";

/** One activation's model requests: each takes a ticket from the gate and gives it back, however it ends. */
export class Attempts {
  #current: { ticket: Ticket; grant: Grant; relay?: AbortController } | undefined;
  #failures: Failures | undefined;
  #closed = false;

  constructor(private readonly run: ActiveRun) {}

  async admit(): Promise<Grant> {
    const { agent, setup, conversation, progress } = this.run;
    const { gate, service, settings } = setup.lane;
    const { head, forkPoint } = conversation;
    this.#assertOpen();
    const askedAt = performance.now();
    const { replyCap, leastReplyCap, canGrow } = capDemandOf(this.run);
    const { countInput } = service;
    const lastReply = head.findLast((step) => step.message?.role === "assistant" || step === forkPoint);
    const cacheable = forkPoint && setup.model.cache && expectedTokens(forkPoint) >= setup.model.cache.minTokens;
    agent.scope.journal?.assertWritable();
    const ticket = await gate.admit(
      {
        account: agent.account,
        model: setup.model,
        underWay: progress.turns > 0 || this.#failures !== undefined || agent.depth > 0,
        prefix: settings.promptCache && cacheable && lastReply === forkPoint ? forkPoint : undefined,
        expectedTokens: expectedTokens(head),
        inputBound: () => tokenBound(head),
        cachedTokens: settings.promptCache && setup.model.cache && lastReply ? expectedTokens(lastReply) : undefined,
        countInput: countInput && (() => countInput(this.#history())),
        replyCap,
        leastReplyCap,
        exactReplyCap: setup.exactMaxTokens,
        notice: (message) => agent.scope.bus.emit({ type: "notice", message }),
      },
      this.run.signal,
    );
    try {
      if (ticket.journalled) await ticket.journalled;
      const endpoint = await service.endpoint?.();
      this.run.signal.throwIfAborted();
      this.#assertOpen();
      const mayGoOn = !forkPoint || lastReply !== forkPoint || (setup.tools.size > 0 && agent.rights.only?.size !== 0);
      const places = cachePlacesOf(head, forkPoint, agent.expectsAnotherTurn?.(progress.turns + 1) ?? mayGoOn);
      const maxTokens = ticket.replyCap;
      const grant = {
        maxTokens,
        lowered: maxTokens !== replyCap,
        capCanGrow: canGrow,
        answerSchema: answerSchemaOf(this.run),
        places,
        endpoint,
        suspicion: suspicionOf(head, setup.model),
      };
      this.#current = { ticket, grant };
      this.run.emit({ type: "turn-start", turn: progress.turns + 1, waitedMs: performance.now() - askedAt });
      return grant;
    } catch (cause) {
      const { kind, message, fault } = asTroupeError(cause, "service");
      ticket.fail(new TroupeError(kind, message, { fault: { ...fault, free: true } }));
      throw cause;
    }
  }

  begin(): void {
    this.#current?.ticket.begin();
  }

  delta(type: DeltaType, delta: string): void {
    if (this.#current && !this.run.signal.aborted) this.run.emit({ type, delta });
  }

  commit(reply: Reply, turn: number): void {
    const { message, tokens } = reply;
    const { conversation, progress } = this.run;
    const ticket = this.#take();
    if (!ticket) return;
    // Known before the ticket goes back, so that followers reserve for the prefix's true size.
    if (tokens) noteTokens(conversation.head, promptTokens(tokens));
    if (tokens && conversation.forkPoint) noteTokensAtMost(conversation.forkPoint, promptTokens(tokens));
    const { usage, cacheSavedUsd } = ticket.succeed(reply);
    this.#failures = undefined;
    progress.turns = turn;
    progress.usage = addUsage(progress.usage, usage);
    conversation.append([message], tokens && totalTokens(tokens));
    const contextTokens = reportedTokens(conversation.head) ?? approximateTokens(conversation.head.bytes);
    this.run.emit({ type: "turn-done", usage, stopReason: message.stopReason, cacheSavedUsd, contextTokens });
  }

  /** Gives the ticket back, and waits until the request may be tried again. False if it may not. */
  async backOff(data: ErrorData): Promise<boolean> {
    const error = reviveError(data);
    const { progress } = this.run;
    const discarded = this.#take()?.fail(error);
    if (discarded) progress.usage = addUsage(progress.usage, discarded);
    this.run.signal.throwIfAborted();
    const { clock } = this.run.agent.scope.shared;
    this.#failures ??= { count: 0, firstAt: clock.now() };
    this.#failures.count += 1;
    if (error.fault?.needsLargerCap) progress.wasCutOff = true;
    const waitMs = error.fault?.needsLargerCap ? 0 : this.run.setup.lane.gate.backOffMs(error, this.#failures);
    // After a compaction the turn is asked again, so what an overflowing reply had streamed is discarded too.
    if (waitMs !== undefined || (error.kind === "context" && !error.fault?.free))
      this.run.emit({ type: "turn-retry", reason: error.message });
    if (waitMs === undefined) return false;
    await sleep(clock, waitMs, this.run.signal);
    return true;
  }

  /** Makes the admitted attempt here, for a driver that cannot run on a worker. */
  relay(): Promise<Reply> {
    const current = this.#current;
    if (!current) throw new TroupeError("cancelled", "The attempt has ended.");
    const { service } = this.run.setup.lane;
    const { head } = this.run.conversation;
    const history = this.#history();
    const live = (act: () => void): void => (this.#current === current ? act() : undefined);
    current.relay = new AbortController();
    return service.driver.send(
      { ...current.grant, frame: head.frame, history },
      {
        begin: () => live(() => this.begin()),
        text: (delta) => live(() => this.delta("text-delta", delta)),
        thinking: (delta) => live(() => this.delta("thinking-delta", delta)),
      },
      current.relay.signal,
    );
  }

  /** Gives back the ticket of an attempt that will never report. Says whether there was one. */
  close(): boolean {
    this.#closed = true;
    const ticket = this.#take();
    ticket?.fail(new TroupeError("crashed", "The attempt was lost."));
    return ticket !== undefined;
  }

  #history(): History {
    const { service, prefixes } = this.run.setup.lane;
    const { head, sharedStep } = this.run.conversation;
    return new History(service.driver, head.frame, prefixes.of(sharedStep), head.messages(sharedStep.length));
  }

  #assertOpen(): void {
    if (this.#closed) throw new TroupeError("cancelled", "The activation has ended.");
  }

  #take(): Ticket | undefined {
    const current = this.#current;
    this.#current = undefined;
    current?.relay?.abort(new TroupeError("cancelled", "The attempt has ended."));
    return current?.ticket;
  }
}
