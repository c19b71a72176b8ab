import { setTimeout as sleep } from "node:timers/promises";
import type { DeltaType } from "../actors/protocol.js";
import { asTroupeError, type ErrorData, reviveError, TroupeError } from "../contracts/errors.js";
import type { Reply } from "../contracts/provider.js";
import { approximateTokens } from "../contracts/text.js";
import { addUsage, promptTokens, totalTokens } from "../contracts/usage.js";
import { History } from "../conversation/encoded.js";
import type { Step } from "../conversation/step.js";
import { replyCap } from "../engine/context.js";
import type { Grant } from "../engine/loop.js";
import { suspicionOf } from "../engine/truncation.js";
import { cachePlacesOf } from "./cache-places.js";
import type { Ticket } from "./gate.js";
import { commit, type RunState } from "./run-state.js";

export function replyCapOf({ agent, kit }: Pick<RunState, "agent" | "kit">): number | undefined {
  if (!kit.model.takesReplyCap) return undefined;
  return kit.exactMaxTokens ? agent.maxTokens : replyCap(kit.model, agent.maxTokens, agent.account.capped);
}

/** The step up to which a run's conversation is worth encoding for every thread. */
export function sharedStep({ head, settled }: RunState["talk"]): Step {
  return head.findLast((step) => step.length <= settled.length) === settled ? settled : head;
}

/** One activation's model requests: each takes a ticket from the gate and gives it back, however it ends. */
export class Attempts {
  #current: { ticket: Ticket; grant: Grant; relay?: AbortController } | undefined;
  #failures = 0;
  #closed = false;

  constructor(private readonly run: RunState) {}

  async admit(): Promise<Grant> {
    const { agent, kit, talk, progress } = this.run;
    const { gate, service, settings } = agent.scope.shared;
    const { head, forkPoint } = talk;
    const askedAt = performance.now();
    const replyCap = replyCapOf(this.run);
    const { countInput } = service;
    const lastReply = head.findLast((step) => step.message?.role === "assistant" || step === forkPoint);
    const cacheable = forkPoint && kit.model.cache && forkPoint.approximateTokens() >= kit.model.cache.minTokens;
    agent.scope.journal?.assertWritable();
    const ticket = await gate.admit(
      {
        account: agent.account,
        model: kit.model,
        underWay: progress.turns > 0 || this.#failures > 0 || agent.depth > 0,
        prefix: settings.promptCache && cacheable && lastReply === forkPoint ? forkPoint : undefined,
        expectedTokens: head.approximateTokens(),
        inputBound: () => head.tokenBound(),
        cachedTokens: settings.promptCache && kit.model.cache ? lastReply?.approximateTokens() : undefined,
        countInput: countInput && (() => countInput(this.#history())),
        replyCap,
        exactReplyCap: kit.exactMaxTokens,
        notice: (message) => agent.scope.bus.emit({ type: "notice", message }),
      },
      this.run.signal,
    );
    try {
      if (ticket.journalled) await ticket.journalled;
      const endpoint = await service.endpoint?.();
      this.run.signal.throwIfAborted();
      if (this.#closed) throw new TroupeError("cancelled", "The activation has ended.");
      const mayGoOn = !forkPoint || lastReply !== forkPoint || (kit.tools.size > 0 && agent.rights.only?.size !== 0);
      const places = cachePlacesOf(head, forkPoint, agent.expectsAnotherTurn?.(progress.turns + 1) ?? mayGoOn);
      const maxTokens = ticket.replyCap;
      const grant = {
        maxTokens,
        lowered: maxTokens !== replyCap,
        places,
        endpoint,
        suspicion: suspicionOf(head, kit.model),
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

  commit({ message, tokens, rateLimits }: Reply): void {
    const { talk, progress } = this.run;
    const ticket = this.#take();
    if (!ticket) return;
    // Known before the ticket goes back, so that followers reserve for the prefix's true size.
    if (tokens) talk.head.tokens ??= promptTokens(tokens);
    if (tokens && talk.forkPoint) talk.forkPoint.tokensAtMost ??= promptTokens(tokens);
    const { usage, cacheSavedUsd } = ticket.succeed(tokens, rateLimits);
    this.#failures = 0;
    progress.turns += 1;
    progress.usage = addUsage(progress.usage, usage);
    commit(this.run, [message], tokens && totalTokens(tokens));
    const contextTokens = talk.head.tokens ?? approximateTokens(talk.head.bytes);
    this.run.emit({ type: "turn-done", usage, stopReason: message.stopReason, cacheSavedUsd, contextTokens });
  }

  async retry(data: ErrorData): Promise<void> {
    const error = reviveError(data);
    const { progress } = this.run;
    const discarded = this.#take()?.fail(error);
    if (discarded) progress.usage = addUsage(progress.usage, discarded);
    this.run.signal.throwIfAborted();
    const waitMs = this.run.agent.scope.shared.gate.backOffMs(error, ++this.#failures);
    // After a compaction the turn is asked again, so what an overflowing reply had streamed is discarded too.
    if (waitMs !== undefined || (error.kind === "context" && !error.fault?.free))
      this.run.emit({ type: "turn-retry", reason: error.message });
    if (waitMs === undefined) throw error;
    await sleep(waitMs, undefined, { signal: this.run.signal });
  }

  /** Makes the admitted attempt here, for a driver that cannot run on a worker. */
  relay(): Promise<Reply> {
    const current = this.#current;
    if (!current) throw new TroupeError("cancelled", "The attempt has ended.");
    const { service } = this.run.agent.scope.shared;
    const { head } = this.run.talk;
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
    const { service, prefixes } = this.run.agent.scope.shared;
    const { head } = this.run.talk;
    const base = sharedStep(this.run.talk);
    return new History(service.driver, head.frame, prefixes.of(base), head.messages(base.length));
  }

  #take(): Ticket | undefined {
    const current = this.#current;
    this.#current = undefined;
    current?.relay?.abort(new TroupeError("cancelled", "The attempt has ended."));
    return current?.ticket;
  }
}
