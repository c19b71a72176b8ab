import type { MessagePort } from "node:worker_threads";
import {
  type Activation,
  type ActivationCalls,
  HEARTBEAT_MS,
  type SupervisorSide,
  type ToolRequest,
  type WorkerSide,
} from "../actors/protocol.js";
import { Link } from "../bus/link.js";
import { deferred, ignore } from "../contracts/async.js";
import { type Clock, every, type Timer } from "../contracts/clock.js";
import { messageOf, TroupeError } from "../contracts/errors.js";
import type { MessageBody } from "../contracts/message.js";
import type { ToolContext } from "../contracts/tool.js";
import type { LoopResult } from "../engine/loop.js";

/** How long a thread has to acknowledge a cancel before the work is written off. */
const CANCEL_GRACE_MS = 1000;
const BOOT_TIMEOUT_MS = 60_000;

/** Runs `actors/worker.ts` on threads. */
export interface WorkerHost {
  /** `ended` rejects if the thread dies, or once `signal` has ended it. */
  start(signal: AbortSignal): { port: MessagePort; ended: Promise<unknown> };
  /** For a thread that could not load its entry file, and would otherwise be waited for in vain. */
  onBootError(listener: (error: unknown) => void): void;
  close(): Promise<void>;
}

export type ActivationResult = LoopResult | { kind: "thread-died"; death: TroupeError };

interface WorkerCall {
  context: ToolContext;
  /** By path, and in order of asking: releases each lock that the call holds or waits for. */
  locks: Map<string, (() => void)[]>;
}

/** One engine thread, for as long as it has work: a piscina task, the link to it, and a watch on its heartbeat. */
export class EngineThread {
  /** Set, before anything that waits on the thread is rejected with it, once the thread has died. */
  death: TroupeError | undefined;
  /** It has run its entry file. */
  booted = false;
  readonly #link: Link<WorkerSide>;
  readonly #hosts = new Map<number, ActivationCalls>();
  readonly #calls = new Map<number, WorkerCall>();
  /** Ends an activation or a tool call, by its id, with an error. */
  readonly #failers = new Map<unknown, (error: unknown) => void>();
  readonly #killer = new AbortController();
  #missedBeats = 0;
  #ids = 0;

  constructor(
    host: WorkerHost,
    hungMs: number,
    private readonly clock: Clock,
  ) {
    const { port, ended } = host.start(this.#killer.signal);
    const onFault = (error: unknown, [id]: readonly unknown[]): void => this.#failers.get(id)?.(error);
    this.#link = new Link(port, this.#side(), onFault, clock);
    // Ticks are counted, not time: if this thread stalls, the other has not had the chance to be heard.
    const countBeat = (): void => {
      this.#missedBeats += 1;
      const allowedMs = this.booted ? hungMs + HEARTBEAT_MS : BOOT_TIMEOUT_MS;
      if (this.#missedBeats * HEARTBEAT_MS > allowedMs) this.kill(`it hung for ${hungMs / 1000} s`);
    };
    const watchdog = every(clock, HEARTBEAT_MS, countBeat, true);
    const closed = deferred();
    port.once("close", closed.resolve);
    ended
      .catch(async (error: unknown) => {
        // What the thread sent before it died, a paid reply perhaps, arrives before its port closes.
        const grace = clock.after(CANCEL_GRACE_MS, closed.resolve, true);
        await closed.promise;
        grace.cancel();
        const cause = this.#killer.signal.aborted ? this.#killer.signal.reason : error;
        this.death = new TroupeError("crashed", `The agent's thread died: ${messageOf(cause)}`);
        this.#link.close(this.death);
      })
      .finally(watchdog.cancel);
  }

  async activate(activation: Activation, host: ActivationCalls, signal: AbortSignal): Promise<ActivationResult> {
    const id = ++this.#ids;
    signal.throwIfAborted();
    this.#hosts.set(id, host);
    try {
      return await this.#cancellable(id, this.#link.call("activate", id, activation), signal);
    } catch (error) {
      if (this.death && error === this.death) return { kind: "thread-died", death: this.death };
      throw error;
    } finally {
      this.#hosts.delete(id);
    }
  }

  async execute(request: ToolRequest, context: ToolContext): Promise<MessageBody> {
    const id = ++this.#ids;
    const locks: WorkerCall["locks"] = new Map();
    context.signal.throwIfAborted();
    this.#calls.set(id, { context, locks });
    try {
      return await this.#cancellable(id, this.#link.call("execute", id, request), context.signal);
    } finally {
      this.#calls.delete(id);
      for (const release of [...locks.values()].flat()) release();
    }
  }

  retire(): void {
    this.#link.tell("retire");
  }

  kill(reason: string): void {
    this.#killer.abort(new Error(reason));
  }

  #cancellable<T>(id: number, work: Promise<T>, signal: AbortSignal): Promise<T> {
    const ended = deferred<T>();
    let grace: Timer | undefined;
    const cancel = (): void => {
      this.#link.tell("cancel", id);
      this.#link.flush();
    };
    const onAbort = (): void => {
      cancel();
      grace = this.clock.after(CANCEL_GRACE_MS, () => ended.reject(signal.reason));
    };
    this.#failers.set(id, (error) => {
      cancel();
      ended.reject(error);
    });
    signal.addEventListener("abort", onAbort, { once: true });
    work.then(ended.resolve, ended.reject);
    return ended.promise.finally(() => {
      grace?.cancel();
      this.#failers.delete(id);
      signal.removeEventListener("abort", onAbort);
    });
  }

  #side(): SupervisorSide {
    const live = <T>(entries: Map<number, T>, id: number): T => {
      const entry = entries.get(id);
      if (!entry) throw new TroupeError("cancelled", "The run has ended.");
      return entry;
    };
    const host = (id: number): ActivationCalls => live(this.#hosts, id);
    return {
      admit: (id, checkWindow) => host(id).admit(checkWindow),
      relay: (id) => host(id).relay(),
      begin: (id) => host(id).begin(),
      delta: (id, type, text) => host(id).delta(type, text),
      commit: (id, reply, turn) => host(id).commit(reply, turn),
      backOff: (id, error) => host(id).backOff(error),
      runTools: (id, anotherTurn) => host(id).runTools(anotherTurn),
      checkAnswer: (id, lastChance) => host(id).checkAnswer(lastChance),
      askForRepair: (id, problem, repair) => host(id).askForRepair(problem, repair),
      learnWindow: (id) => host(id).learnWindow(),
      compact: (id) => host(id).compact(),
      context: (id, method, args) => Reflect.apply(live(this.#calls, id).context[method], undefined, args),
      lock: (id, path) =>
        new Promise((granted) => {
          const { context, locks } = live(this.#calls, id);
          const held = deferred();
          locks.set(path, [...(locks.get(path) ?? []), held.resolve]);
          context
            .lock(path, () => {
              granted();
              return held.promise;
            })
            .catch(ignore);
        }),
      unlock: (id, path) => this.#calls.get(id)?.locks.get(path)?.shift()?.(),
      heartbeat: () => {
        this.booted = true;
        this.#missedBeats = 0;
      },
    };
  }
}
