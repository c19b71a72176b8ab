import type { DeltaType } from "../actors/protocol.js";
import { sleep } from "../contracts/clock.js";
import { asTroupeError, type ErrorData, reviveError, TroupeError } from "../contracts/errors.js";
import type { Reply } from "../contracts/provider.js";
import { approximateTokens } from "../contracts/text.js";
import { addUsage, promptTokens, totalTokens } from "../contracts/usage.js";
import { noteTokens, noteTokensAtMost, reportedTokens } from "../conversation/token-counts.js";
import type { Grant } from "../engine/loop.js";
import type { ActiveRun } from "./active-run.js";
import { admissionOf, grantOf, historyOf } from "./admission.js";
import type { Failures } from "./back-off.js";
import type { BatchedTurns } from "./batches/turns.js";
import type { Ticket } from "./gate.js";

interface Attempt {
  ticket: Ticket;
  grant: Grant;
  /** Present for one that is back from a batch. */
  reply?: Promise<Reply>;
  relay?: AbortController;
}

/** One activation's model requests: each takes a ticket from the gate and gives it back, however it ends. */
export class Attempts {
  #current: Attempt | undefined;
  #failures: Failures | undefined;
  #closed = false;

  constructor(
    private readonly run: ActiveRun,
    private readonly batched: BatchedTurns | undefined,
  ) {}

  async admit(): Promise<Grant> {
    const { gate, service } = this.run.setup.lane;
    this.#assertOpen();
    const askedAt = performance.now();
    const arrival = this.batched?.arrival;
    if (arrival) return this.#start({ ...arrival, grant: { ...arrival.grant, arrived: true } }, askedAt);
    const { admission, canGrow } = admissionOf(this.run, { isRetry: this.#failures !== undefined });
    const ticket = await gate.admit(admission, this.run.signal);
    try {
      const journalled = ticket.journal();
      if (journalled) await journalled;
      const endpoint = await service.endpoint?.();
      this.run.signal.throwIfAborted();
      this.#assertOpen();
      return this.#start({ ticket, grant: { ...grantOf(this.run, ticket, admission, canGrow), endpoint } }, askedAt);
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

  /** Makes the admitted attempt here, for a driver that cannot run on a worker, or gives the reply that a batch brought. */
  relay(): Promise<Reply> {
    const current = this.#current;
    if (!current) throw new TroupeError("cancelled", "The attempt has ended.");
    if (current.reply) return current.reply;
    const { service } = this.run.setup.lane;
    const { head } = this.run.conversation;
    const history = historyOf(this.run);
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
    // A reply from a batch is still in hand, for the next activation.
    if (this.#current?.reply) this.#current = undefined;
    const ticket = this.#take();
    ticket?.fail(new TroupeError("crashed", "The attempt was lost."));
    return ticket !== undefined;
  }

  #start(attempt: Attempt, askedAt: number): Grant {
    this.#current = attempt;
    this.run.emit({ type: "turn-start", turn: this.run.progress.turns + 1, waitedMs: performance.now() - askedAt });
    return attempt.grant;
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
