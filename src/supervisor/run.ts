import { setMaxListeners } from "node:events";
import type { AgentEventBody, RunResult } from "../bus/events.js";
import { type Deferred, deferred, ignore } from "../contracts/async.js";
import type { Timer } from "../contracts/clock.js";
import { asTroupeError, TroupeError } from "../contracts/errors.js";
import type { AgentRunProgress } from "../conversation/conversation.js";
import type { RunControl } from "./active-run.js";
import { newId } from "./ids.js";
import type { AgentRef, RunTrace, SendOptions } from "./scope.js";

/** One message in a mailbox, from the time it is queued to its one terminal event. `work` is what the message asks. */
export class AgentRun implements RunControl {
  readonly agentId: string;
  readonly runId: string = newId("run");
  readonly result: Deferred<RunResult> = deferred();
  readonly trace: RunTrace | undefined;
  progress: AgentRunProgress | undefined;
  readonly #controller = new AbortController();
  readonly #deadline: Timer;
  #phase: "queued" | "running" | "ended" = "queued";

  constructor(
    readonly agent: AgentRef,
    private readonly work: (run: RunControl) => Promise<RunResult>,
    private readonly options: Pick<SendOptions, "signal" | "onEvent">,
  ) {
    const { clock } = agent.scope.shared;
    this.agentId = agent.id;
    this.trace = agent.scope.tracer?.follow(agent);
    this.#deadline = clock.after(agent.account.deadline - clock.now(), () => this.abort(outOfTime()));
    // Any number of runs may share one signal, and each takes its listener back.
    if (options.signal) setMaxListeners(0, options.signal);
    options.signal?.addEventListener("abort", this.#cancel);
    if (options.signal?.aborted) this.#cancel();
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  get ended(): boolean {
    return this.#phase === "ended";
  }

  readonly abort = (reason: Error): void => {
    this.#controller.abort(reason);
    if (this.#phase === "queued") this.#fail(reason);
  };

  readonly emit = (body: AgentEventBody): void => {
    if (!this.ended) this.#publish(body);
  };

  /** Settles `result`, and never rejects. */
  async start(): Promise<void> {
    if (this.ended) return;
    const { account, scope } = this.agent;
    const { signal } = this;
    this.#phase = "running";
    setMaxListeners(0, signal);
    try {
      if (account.deadline <= scope.shared.clock.now()) throw outOfTime();
      const result = await this.work(this);
      this.#end({ type: "run-done", ...result });
      this.result.resolve(result);
    } catch (error) {
      const reason: unknown = signal.aborted ? signal.reason : error;
      // Whatever the run's tools and children are still doing ends with it.
      this.#controller.abort(reason);
      // A journal that cannot be written has its own error, and the run already has one.
      await scope.journal?.durable().catch(ignore);
      this.#fail(reason);
    }
  }

  readonly #cancel = (): void => this.abort(new TroupeError("cancelled", "The run was cancelled."));

  #fail(reason: unknown): void {
    const { kind, message, cause } = asTroupeError(reason);
    const usage = this.progress?.usage;
    const error = new TroupeError(kind, message, { usage, ...(cause !== undefined && { cause }) });
    this.#end({ type: "error", error: error.toJSON(), kind, message });
    this.result.reject(error);
  }

  #end(terminal: AgentEventBody): void {
    this.#phase = "ended";
    this.#deadline.cancel();
    this.options.signal?.removeEventListener("abort", this.#cancel);
    this.#publish(terminal);
  }

  #publish(body: AgentEventBody): void {
    this.trace?.record(body);
    const event = this.agent.scope.bus.emit(body, this);
    this.options.onEvent?.(event);
  }
}

export function outOfTime(): TroupeError {
  return new TroupeError("budget", "The budget of minutes has run out.");
}
