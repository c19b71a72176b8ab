import { setMaxListeners } from "node:events";
import type { z } from "zod";
import type { AgentEventBody, RunResult } from "../bus/events.js";
import { abortable, type Deferred, deadline, deferred, ignore } from "../contracts/async.js";
import { asTroupeError, TroupeError } from "../contracts/errors.js";
import { digest } from "../contracts/hash.js";
import { type Message, textOf } from "../contracts/message.js";
import { NO_USAGE } from "../contracts/usage.js";
import type { Step } from "../conversation/step.js";
import { MAX_REPAIRS, type Reading, readAnswer, repairRequest, withSchema } from "../engine/structured.js";
import { Activations } from "./activations.js";
import { compact } from "./compaction.js";
import { appendExchange, said } from "./exchange.js";
import { newId } from "./ids.js";
import { commit, type RunState, save, takeNotes } from "./run-state.js";
import type { Self, SendOptions } from "./scope.js";
import { type Progress, type Talk, wholeOf } from "./talk.js";

export interface RunOptions extends SendOptions {
  /** False for the runs that write a compaction's summary. */
  compacts?: boolean;
  /** Takes all that `schema` takes, and more. An answer that only fits this one is accepted once repairs have run out. */
  lastResort?: z.ZodType;
}

/** One message in a mailbox, from the time it is queued to its one terminal event. */
export class Run {
  readonly agentId: string;
  readonly runId: string = newId("run");
  readonly outcome: Deferred<RunResult> = deferred();
  readonly #controller = new AbortController();
  readonly #timer: NodeJS.Timeout | undefined;
  #state: RunState | undefined;
  #phase: "queued" | "running" | "ended" = "queued";
  #reading: { reply: Step; result: Promise<Reading> } | undefined;

  /** With no prompt, the run only compacts the conversation. */
  constructor(
    private readonly agent: Self,
    private readonly prompt: string | undefined,
    private readonly options: RunOptions,
  ) {
    this.agentId = agent.id;
    this.#timer = deadline(agent.account.deadline - Date.now(), () => this.abort(outOfTime()));
    options.signal?.addEventListener("abort", this.#cancel);
    if (options.signal?.aborted) this.#cancel();
  }

  get ended(): boolean {
    return this.#phase === "ended";
  }

  readonly abort = (reason: Error): void => {
    this.#controller.abort(reason);
    if (this.#phase === "queued") this.#fail(reason);
  };

  /** Settles `outcome`, and never rejects. */
  async start(): Promise<void> {
    if (this.ended) return;
    this.#phase = "running";
    try {
      if (this.agent.account.deadline <= Date.now()) throw outOfTime();
      const result = await this.#execute();
      this.#end({ type: "run-done", ...result });
      this.outcome.resolve(result);
    } catch (error) {
      const { signal } = this.#controller;
      const reason: unknown = signal.aborted ? signal.reason : error;
      // Whatever the run's tools and children are still doing ends with it.
      this.#controller.abort(reason);
      if (this.#state) save(this.#state);
      await this.agent.scope.journal?.durable().catch(ignore);
      this.#fail(reason);
    }
  }

  async #execute(): Promise<RunResult> {
    const { agent, agentId, runId, abort, emit } = this;
    const { schema, key, compacts = true } = this.options;
    const { signal } = this.#controller;
    const { journal } = agent.scope;
    setMaxListeners(0, signal);
    const { kit, talk: main } = await abortable(agent.wake(), signal);
    const { prompt = "" } = this;
    const promptHash = key === undefined ? undefined : digest(prompt);
    emit({
      type: "run-start",
      prompt,
      model: kit.model.name,
      parentId: agent.parent?.id,
      forked: !!main.forkPoint,
      label: agent.label,
    });

    const stored = key === undefined ? undefined : await journal?.loadRun(agentId, key);
    const mayBeAside = key !== undefined && !stored && main.hasAsides && main.open?.key !== key;
    const talk = (mayBeAside && (await journal?.loadTalk(agentId, main.head, key))) || main;
    const open = key !== undefined && talk.open?.key === key ? talk.open : undefined;
    const earlier = stored ?? open;
    if (earlier && earlier.promptHash !== promptHash) {
      throw new TroupeError(
        "session-mismatch",
        `The key "${key}" was used for another prompt. Use a new key or session.`,
      );
    }
    if (stored)
      return { text: stored.text, output: await this.#outputOf(stored.text, "session-mismatch"), usage: stored.usage };

    const progress: Progress = open ?? { key, promptHash, turns: 0, repairs: 0, usage: NO_USAGE };
    const state: RunState = { agent, agentId, runId, kit, talk, progress, signal, emit, abort };
    const request = schema ? withSchema(prompt, schema) : prompt;
    const before = open ? undefined : wholeOf(talk);
    if (before) journal?.setAside(agentId, talk);
    this.#state = state;
    talk.open = progress;
    if (before) talk.head = before;
    if (this.prompt === undefined) {
      await compact(state, undefined);
      return this.#finish(state, "", undefined);
    }
    if (before) commit(state, [...bridge(state), ...takeNotes(agent), { role: "user", content: request }]);

    try {
      await new Activations(state, {
        request,
        compacts,
        review: schema && (() => this.#review(state, schema)),
      }).untilAnswered();
      const last = talk.head.message;
      const text = progress.answer ?? (last?.role === "assistant" ? textOf(last) : "");
      const read = progress.answer === undefined ? await this.#reading?.result : undefined;
      const output = read?.ok ? read.output : await this.#outputOf(text, "invalid-output");
      if (talk !== main) appendExchange(agent, main, request, text);
      return await this.#finish(state, text, output);
    } catch (error) {
      if (!signal.aborted) readyForRetry(talk, progress, asTroupeError(error), before);
      throw error;
    }
  }

  async #finish(state: RunState, text: string, output: unknown): Promise<RunResult> {
    const { talk, progress } = state;
    const { key, promptHash, usage } = progress;
    const { journal } = this.agent.scope;
    talk.settled = talk.head;
    talk.open = undefined;
    save(state);
    if (key !== undefined) journal?.saveRun(this.agentId, key, { promptHash, text, usage });
    await journal?.durable();
    return { text, output, usage };
  }

  async #review(state: RunState, schema: z.ZodType): Promise<Message | undefined> {
    const reply = state.talk.head.findLast((step) => step.message?.role === "assistant");
    if (reply?.message?.role !== "assistant") return undefined;
    // An actor that restarts asks again about the same reply, and must not add a second request for repair.
    if (this.#reading?.reply !== reply) this.#reading = { reply, result: readAnswer(textOf(reply.message), schema) };
    const reading = await this.#reading.result;
    if (reading.ok) return undefined;
    state.signal.throwIfAborted();
    if (state.talk.head !== reply) return state.talk.head.message;
    if (state.progress.repairs >= MAX_REPAIRS) {
      const { lastResort } = this.options;
      if (lastResort && (await readAnswer(textOf(reply.message), lastResort)).ok) return undefined;
      throw new TroupeError(
        "invalid-output",
        `The answer was still invalid after ${MAX_REPAIRS} repairs:\n${reading.problem}`,
      );
    }
    const repair: Message = { role: "user", content: repairRequest(reading.problem) };
    state.progress.repairs += 1;
    commit(state, [repair]);
    return repair;
  }

  async #outputOf(text: string, kind: "invalid-output" | "session-mismatch"): Promise<unknown> {
    const schema = this.options.lastResort ?? this.options.schema;
    const reading = schema && (await readAnswer(text, schema));
    if (reading?.ok === false) throw new TroupeError(kind, `The answer does not fit the schema:\n${reading.problem}`);
    return reading?.output;
  }

  private readonly emit = (body: AgentEventBody): void => {
    if (this.ended) return;
    const event = this.agent.scope.bus.emit(body, this);
    this.options.onEvent?.(event);
  };

  readonly #cancel = (): void => this.abort(new TroupeError("cancelled", "The run was cancelled."));

  #fail(reason: unknown): void {
    const { kind, message, cause } = asTroupeError(reason);
    const error = new TroupeError(kind, message, {
      usage: this.#state?.progress.usage,
      ...(cause !== undefined && { cause }),
    });
    this.#end({ type: "error", error: error.toJSON(), kind, message });
    this.outcome.reject(error);
  }

  #end(terminal: AgentEventBody): void {
    this.#phase = "ended";
    clearTimeout(this.#timer);
    this.options.signal?.removeEventListener("abort", this.#cancel);
    const event = this.agent.scope.bus.emit(terminal, this);
    this.options.onEvent?.(event);
  }
}

/** The chat templates of many small models refuse a prompt that follows one which got no answer. */
function bridge({ agent, talk: { head, settled } }: RunState): Message[] {
  const unanswered = head !== settled && head.message?.role !== "assistant";
  return unanswered && agent.scope.shared.service.facts.codec !== "native" ? [said("(I was interrupted.)")] : [];
}

export function outOfTime(): TroupeError {
  return new TroupeError("budget", "The budget of minutes has run out.");
}

/** Leaves a failed run so that its key can be tried again from its last good step, and another prompt can follow. */
function readyForRetry(talk: Talk, progress: Progress, { kind }: TroupeError, before: Step | undefined): void {
  const badReply = kind === "refused" || kind === "truncated" || kind === "invalid-output";
  if (badReply && talk.head.message?.role === "assistant") talk.head = talk.head.parent ?? talk.head;
  if (before && progress.turns === 0) {
    // Nothing was bought, and a prompt that the service will not take must not block the next one.
    talk.head = before;
    talk.open = undefined;
  }
  if (badReply || kind === "max-turns") Object.assign(progress, { turns: 0, repairs: 0, answer: undefined });
}
