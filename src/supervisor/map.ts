import { setMaxListeners } from "node:events";
import type { z } from "zod";
import type { RunResult } from "../bus/events.js";
import { settingsOfService } from "../config/services.js";
import { mostSlots, type SlotSetting } from "../config/slots.js";
import { abortable, type Deferred, deferred, ignore } from "../contracts/async.js";
import type { Prompt } from "../contracts/content.js";
import { asTroupeError, TroupeError } from "../contracts/errors.js";
import type { Budget } from "../contracts/usage.js";
import { Account } from "./account.js";
import type { Agent } from "./agent.js";
import { newId } from "./ids.js";
import type { BranchOptions } from "./scope.js";

const OPEN_WHEN_UNLIMITED = 256;

export interface MapOptions<Item, Output> {
  schema?: z.ZodType<Output>;
  signal?: AbortSignal;
  /** For all the items together. */
  budget?: Budget;
  /** The most items that are open at once. By default twice `maxConcurrent`. */
  concurrency?: number;
  /** In a session, an item whose key has a stored result makes no call. */
  key?: (item: Item) => string;
  /** Each item changes files in a tree of its own, and its outcome has the `patch`. */
  isolate?: boolean;
}

export type Outcome<Item, Output> = { item: Item } & (
  | ({ ok: true } & RunResult<Output>)
  | { ok: false; error: TroupeError }
);

/** How many branches are worth having open: enough to keep every slot busy while the others run tools. */
export function fanOutWidth(maxConcurrent: SlotSetting): number {
  const slots = mostSlots(maxConcurrent);
  return slots === 0 ? OPEN_WHEN_UNLIMITED : 2 * slots;
}

/**
 * Does `work` for each item, `width` at a time, and yields in completion order. A result counts as open until it is
 * taken, so the input is read no faster than the consumer reads. Leaving early aborts what is open and waits for it.
 */
export async function* fanOut<Item, Result>(
  items: Iterable<Item> | AsyncIterable<Item>,
  width: number,
  work: (item: Item, signal: AbortSignal) => Promise<Result>,
  signal?: AbortSignal,
): AsyncGenerator<Result, void, undefined> {
  const input = Symbol.asyncIterator in items ? items[Symbol.asyncIterator]() : items[Symbol.iterator]();
  const controller = new AbortController();
  const cancel = (): void => {
    controller.abort(new TroupeError("cancelled", "The fan-out was cancelled."));
    changed.resolve();
  };
  const running = new Set<Promise<void>>();
  const ready: Result[] = [];
  let changed: Deferred<void> = deferred();
  let reading = false;
  let exhausted = false;
  let failure: { error: unknown } | undefined;
  const fail = (error: unknown): void => {
    failure ??= { error };
  };

  // Reads beside the consumer, so that a slow input does not hold back finished results.
  async function fill(): Promise<void> {
    reading = true;
    try {
      while (!exhausted && !failure && !controller.signal.aborted && running.size + ready.length < width) {
        const next = await input.next();
        exhausted = next.done === true;
        if (next.done) break;
        const task: Promise<void> = work(next.value, controller.signal)
          .then((result) => void ready.push(result), fail)
          .finally(() => {
            running.delete(task);
            changed.resolve();
          });
        running.add(task);
      }
    } catch (error) {
      fail(error);
    }
    reading = false;
    if (exhausted || failure) changed.resolve();
  }

  setMaxListeners(0, controller.signal, ...(signal ? [signal] : []));
  signal?.addEventListener("abort", cancel);
  if (signal?.aborted) cancel();
  try {
    for (;;) {
      changed = deferred();
      if (!reading && !exhausted && !failure) void fill();
      if (ready.length > 0) yield ready.shift() as Result;
      else if (running.size > 0 || !(exhausted || failure || controller.signal.aborted)) await changed.promise;
      else break;
    }
    if (failure) throw failure.error;
    if (!exhausted) throw controller.signal.reason;
  } finally {
    signal?.removeEventListener("abort", cancel);
    cancel();
    if (!exhausted) Promise.resolve(input.return?.()).catch(ignore);
    await Promise.all(running);
  }
}

/** Forks the agent once for each item, all from where it stands now. */
export function mapOver<Item, Output>(
  agent: Agent,
  items: Iterable<Item> | AsyncIterable<Item>,
  prompt: (item: Item) => Prompt | Promise<Prompt>,
  options: MapOptions<Item, Output>,
  isolation?: (id: string | undefined) => BranchOptions,
): AsyncGenerator<Outcome<Item, Output>, void, undefined> {
  const { schema, signal, budget } = options;
  // Without a session a key has nothing to resume, and would only lead to an earlier map's branch.
  const key = agent.scope.journal && options.key;
  const account = budget ? new Account(key ? `map:${agent.id}` : newId("map"), budget, agent.account) : agent.account;
  const fork = agent.forker();
  const work = async (item: Item, itemSignal: AbortSignal): Promise<Outcome<Item, Output>> => {
    try {
      const name = key?.(item);
      const message = await abortable(Promise.resolve(prompt(item)), itemSignal);
      const id = name === undefined ? undefined : `${agent.id}/${name}`;
      const branch = fork({ id, account, ...isolation?.(id) });
      return {
        item,
        ok: true,
        ...(await branch.send(message, { schema, key: name, signal: itemSignal, final: true, exactSchema: true })),
      };
    } catch (error) {
      return { item, ok: false, error: asTroupeError(error, "config") };
    }
  };
  return fanOut(
    items,
    options.concurrency ?? fanOutWidth(settingsOfService(agent.scope.shared.settings, agent.service).maxConcurrent),
    work,
    signal,
  );
}
