import type { MessagePort } from "node:worker_threads";
import { expose, type Remote, releaseProxy, wrap } from "comlink";
import { type Deferred, deferred, ignore } from "../contracts/async.js";
import { type Clock, systemClock, type Timer } from "../contracts/clock.js";
import { asTroupeError, type ErrorData, reviveError, type TroupeError } from "../contracts/errors.js";
import { batchingEndpoint } from "./endpoint.js";

type Methods<T> = { [Name in keyof T]: (...args: never[]) => unknown };

type LinkMessage =
  | [kind: "call", id: number, method: PropertyKey, args: unknown[]]
  | [kind: "value", id: number, value: unknown]
  | [kind: "error", id: number, error: ErrorData];

/** The id of a call whose answer nobody waits for. */
const UNANSWERED = 0;
/** How long `tellLater` waits for more messages. Waking the other thread costs far more than one more message does. */
const LINGER_MS = 5;

function crash(error: unknown): void {
  process.nextTick(() => {
    throw error;
  });
}

type Deliver = (batch: LinkMessage[]) => void;

/**
 * Typed calls between two threads. All that one side says in a tick travels, in order, as one Comlink call: a call
 * for each would cost several times as much. Errors keep their kind, and nothing waits on a side that has gone.
 */
export class Link<Far extends Methods<Far>> {
  readonly #deliver: Remote<Deliver>;
  readonly #pending = new Map<number, Deferred<unknown>>();
  #batch: LinkMessage[] = [];
  /** The batch leaves at the end of this tick. */
  #due = false;
  #linger: Timer | undefined;
  #ids = 0;
  #open = true;
  #failure: TroupeError | undefined;

  /** `onFault` gets what goes wrong with a call that nobody waits for, on either side, with that call's arguments. */
  constructor(
    private readonly port: MessagePort,
    private readonly near: object,
    private readonly onFault: (error: unknown, args: readonly unknown[]) => void = crash,
    private readonly clock: Clock = systemClock,
  ) {
    const endpoint = batchingEndpoint(port);
    this.#deliver = wrap<Deliver>(endpoint);
    expose((batch: LinkMessage[]) => {
      for (const message of batch) this.#receive(message);
    }, endpoint);
    port.once("close", () => {
      this.#open = false;
      this.#deliver[releaseProxy]();
    });
  }

  call<Name extends keyof Far>(method: Name, ...args: Parameters<Far[Name]>): Promise<Awaited<ReturnType<Far[Name]>>> {
    if (this.#failure) return Promise.reject(this.#failure);
    const answer = deferred<unknown>();
    const id = ++this.#ids;
    this.#pending.set(id, answer);
    this.#push(["call", id, method, args]);
    return answer.promise as Promise<Awaited<ReturnType<Far[Name]>>>;
  }

  /** A call whose answer nobody waits for. Returns its arguments, which the caller may change while `isLast` is true. */
  tell<Name extends keyof Far>(method: Name, ...args: Parameters<Far[Name]>): Parameters<Far[Name]> {
    this.#push(["call", UNANSWERED, method, args]);
    return args;
  }

  /** Like `tell`, but it leaves with the next thing said, or after a few milliseconds. Order is kept. */
  tellLater<Name extends keyof Far>(method: Name, ...args: Parameters<Far[Name]>): Parameters<Far[Name]> {
    if (this.#failure) return args;
    this.#batch.push(["call", UNANSWERED, method, args]);
    if (!this.#due) this.#linger ??= this.clock.after(LINGER_MS, this.flush);
    return args;
  }

  /** Whether these are the arguments of the newest message, and it has not been sent yet. */
  isLast(args: readonly unknown[]): boolean {
    return this.#batch.at(-1)?.[3] === args;
  }

  /** Sends now what would have gone at the end of the tick. */
  readonly flush = (): void => {
    const batch = this.#batch;
    this.#due = false;
    this.#linger?.cancel();
    this.#linger = undefined;
    if (batch.length === 0 || this.#failure || !this.#open) return;
    this.#batch = [];
    this.#deliver(batch).catch(() => this.#resend(batch));
  };

  /** Rejects every call that is waiting, and every later one. */
  close(failure: TroupeError): void {
    this.#failure ??= failure;
    for (const answer of this.#pending.values()) answer.reject(failure);
    this.#pending.clear();
    this.port.close();
  }

  /** A batch is refused whole if one value in it cannot be cloned, so that message fails alone. */
  #resend(batch: LinkMessage[]): void {
    if (!this.#open) return;
    for (const message of batch) {
      this.#deliver([message]).catch((cause: unknown) => {
        const failed: LinkMessage = ["error", message[1], asTroupeError(cause, "config").toJSON()];
        if (message[0] !== "call") this.#push(failed);
        else if (message[1] === UNANSWERED) this.onFault(cause, message[3]);
        else this.#receive(failed);
      });
    }
  }

  #push(message: LinkMessage): void {
    if (this.#failure) return;
    this.#batch.push(message);
    if (!this.#due) this.clock.soon(this.flush);
    this.#due = true;
  }

  #receive(message: LinkMessage): void {
    const id = message[1];
    if (message[0] !== "call") {
      const answer = this.#pending.get(id);
      this.#pending.delete(id);
      if (message[0] === "value") answer?.resolve(message[2]);
      else answer?.reject(reviveError(message[2]));
      return;
    }
    const [, , method, args] = message;
    const succeed = id === UNANSWERED ? ignore : (value: unknown): void => this.#push(["value", id, value]);
    const fail = (error: unknown): void =>
      id === UNANSWERED ? this.onFault(error, args) : this.#push(["error", id, asTroupeError(error).toJSON()]);
    try {
      const value: unknown = Reflect.apply(Reflect.get(this.near, method), this.near, args);
      if (value instanceof Promise) value.then(succeed, fail);
      else succeed(value);
    } catch (error) {
      fail(error);
    }
  }
}
