import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { MessageChannel } from "node:worker_threads";
import type { Piscina } from "piscina";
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
import type { Clock, Timer } from "../contracts/clock.js";
import { messageOf, TroupeError } from "../contracts/errors.js";
import type { ToolContext } from "../contracts/tool.js";
import type { LoopResult } from "../engine/loop.js";

/** How long a thread has to acknowledge a cancel before the work is written off. */
const CANCEL_GRACE_MS = 1000;
const BOOT_TIMEOUT_MS = 60_000;

export type Pool = Pick<Piscina, "run" | "on" | "destroy">;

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
  readonly #watchdog: NodeJS.Timeout;
  #missedBeats = 0;
  #ids = 0;

  constructor(
    pool: Pool,
    hungMs: number,
    private readonly clock: Clock,
  ) {
    const { port1: port, port2 } = new MessageChannel();
    this.#link = new Link(port, this.#side(), (error, [id]) => this.#failers.get(id)?.(error));
    // Ticks are counted, not time: if this thread stalls, the other has not had the chance to be heard.
    this.#watchdog = setInterval(() => {
      const silentMs = ++this.#missedBeats * HEARTBEAT_MS;
      if (silentMs > (this.booted ? hungMs + HEARTBEAT_MS : BOOT_TIMEOUT_MS))
        this.kill(`it hung for ${hungMs / 1000} s`);
    }, HEARTBEAT_MS).unref();
    const closed = once(port, "close");
    pool
      .run(port2, { transferList: [port2], signal: this.#killer.signal })
      .catch(async (error: unknown) => {
        // What the thread sent before it died, a paid reply perhaps, arrives before its port closes.
        await Promise.race([closed, sleep(CANCEL_GRACE_MS, undefined, { ref: false })]);
        const cause = this.#killer.signal.aborted ? this.#killer.signal.reason : error;
        this.death = new TroupeError("crashed", `The agent's thread died: ${messageOf(cause)}`);
        this.#link.close(this.death);
      })
      .finally(() => clearInterval(this.#watchdog));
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

  async execute(request: ToolRequest, context: ToolContext): Promise<string> {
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

  /** Aborting a piscina task terminates its thread, even one that spins. */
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
