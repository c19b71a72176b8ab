import type { Observable } from "rxjs";
import { z } from "zod";
import type { RunResult, TroupeEvent } from "../../bus/events.js";
import { budgetSchema, validated } from "../../config/settings.js";
import type { Content, Prompt } from "../../contracts/content.js";
import { encodeContent } from "../../contracts/encode-content.js";
import { TroupeError } from "../../contracts/errors.js";
import type { Budget } from "../../contracts/usage.js";
import type { Agent as Actor } from "../../supervisor/agent.js";
import { type MapOptions, mapOver, type Outcome } from "../../supervisor/map.js";
import type { Isolation } from "../edits/isolation.js";
import type { RouteOptions, Skills } from "../skills/skills.js";
import { type HistoryEntry, historyOf } from "./history.js";

export interface ForkOptions {
  /** In a session, reattaches to the agent of this name. */
  id?: string;
  /** Shown to people in place of the id. */
  label?: string;
  /** A name from the setting `services`. A fork on another service or model starts from its parent's written answers. */
  service?: string;
  model?: string;
  /** Counts against its ancestors' budgets too. */
  budget?: Budget;
  /** The tools that this branch may run. The model still sees them all, or it would miss the cache. */
  tools?: readonly string[];
  /** Refuse every tool call that is not read-only. */
  readOnly?: boolean;
  /** It changes files in a tree of its own, and each result has the `patch`. So do its forks. */
  isolate?: boolean;
}

export interface SendOptions<Output = undefined> {
  schema?: z.ZodType<Output>;
  signal?: AbortSignal;
  /** Names the message in a session. Sent again, it gives the stored result, or continues if it was interrupted. */
  key?: string;
  /** With skills on: has this skill's agent answer. */
  skill?: string;
  /** With skills on: has a skill's agent answer if the prompt holds one of its keywords. */
  route?: boolean;
}

/** An event whose `output`, if it is `run-done`, has the type of the run's schema. */
type EventOfRun<Output> =
  Exclude<TroupeEvent, { type: "run-done" }> | (Extract<TroupeEvent, { type: "run-done" }> & RunResult<Output>);

export interface Agent {
  readonly id: string;
  readonly events$: Observable<TroupeEvent>;
  /** Queues a message. Rejects with a `TroupeError`. */
  send<Output = undefined>(prompt: Content, options?: SendOptions<Output>): Promise<RunResult<Output>>;
  /** The same run as events, ending with one `run-done` or `error`. Leaving early cancels it. */
  stream<Output = unknown>(prompt: Content, options?: SendOptions<Output>): AsyncIterableIterator<EventOfRun<Output>>;
  /** Says yes or no to one of this agent's calls that wait for approval, and carries its run on. */
  answer<Output = undefined>(
    approvalId: string,
    approved: boolean,
    options?: Pick<SendOptions<Output>, "schema" | "signal">,
  ): Promise<RunResult<Output>>;
  /** A branch of the conversation as the last finished run left it. */
  fork(options?: ForkOptions): Agent;
  /** One fork for each item, in completion order. Leaving early cancels the rest. */
  map<Item, Output = undefined>(
    items: Iterable<Item> | AsyncIterable<Item>,
    prompt: (item: Item) => Content | Promise<Content>,
    options?: MapOptions<Item, Output>,
  ): AsyncGenerator<Outcome<Item, Output>, void, undefined>;
  /** The prompts and answers up to the last finished run, in the form that `history` takes. */
  messages(): Promise<HistoryEntry[]>;
  /** Ends this agent and its children. */
  stop(): Promise<void>;
}

export const identitySchema = z.strictObject({
  id: z.string().min(1).optional(),
  label: z.string().optional(),
  service: z.string().min(1).optional(),
  model: z.string().min(1).optional(),
  budget: budgetSchema.optional(),
  readOnly: z.boolean().optional(),
});
const forkSchema = identitySchema.extend({ tools: z.array(z.string()).optional(), isolate: z.boolean().optional() });
const NO_OPTIONS: z.output<typeof forkSchema> = {};
const runSchema = z.strictObject({ schema: z.unknown().optional(), signal: z.instanceof(AbortSignal).nullish() });
const sendSchema = runSchema.extend({
  key: z.union([z.string(), z.number()]).optional(),
  skill: z.string().optional(),
  route: z.boolean().optional(),
});
const answerSchema = z.object({ approvalId: z.string(), approved: z.boolean(), options: runSchema });
const ofItem = z.custom((given) => typeof given === "function", "Expected a function of the item");
const mapSchema = z.object({
  items: z.custom(
    (items) => typeof items === "object" && items && (Symbol.iterator in items || Symbol.asyncIterator in items),
    "Expected a list or another iterable",
  ),
  prompt: ofItem,
  options: runSchema.extend({
    budget: budgetSchema.optional(),
    key: ofItem.optional(),
    isolate: z.boolean().optional(),
    concurrency: z.number().int().positive().optional(),
  }),
});

/** An agent as programs hold it: its arguments are checked, and nothing of the supervisor shows. */
export class AgentHandle implements Agent {
  readonly #actor: Actor;
  readonly #skills: Skills;
  readonly #isolation: Isolation;

  constructor(actor: Actor, skills: Skills, isolation: Isolation) {
    this.#isolation = isolation;
    this.#actor = actor;
    this.#skills = skills;
  }

  /** The agents behind the handles in `handoffs`. */
  static targetsOf(handoffs: unknown): Actor[] {
    return validated(z.array(z.unknown()), handoffs, "handoffs").map((handle) => {
      if (handle instanceof AgentHandle && handle.#actor.canTakeHandoffs) return handle.#actor;
      throw new TroupeError(
        "config",
        'Each of handoffs must be an agent that was spawned with an id, such as "billing".',
      );
    });
  }

  get id(): string {
    return this.#actor.id;
  }

  get events$(): Observable<TroupeEvent> {
    return this.#actor.events$;
  }

  async send<Output>(prompt: Content, options?: SendOptions<Output>): Promise<RunResult<Output>> {
    return this.#skills.send(this.#actor, checked(prompt), this.#routing(options));
  }

  stream<Output>(prompt: Content, options?: SendOptions<Output>): AsyncIterableIterator<EventOfRun<Output>> {
    const events = this.#skills.stream(this.#actor, checked(prompt), this.#routing(options));
    return events as AsyncIterableIterator<EventOfRun<Output>>;
  }

  async answer<Output>(
    approvalId: string,
    approved: boolean,
    options: Pick<SendOptions<Output>, "schema" | "signal"> = {},
  ): Promise<RunResult<Output>> {
    validated(answerSchema, { approvalId, approved, options }, "arguments for answer");
    const { journal } = this.#actor.scope;
    if (!journal) throw new TroupeError("config", "Calls wait for approval only in a session.");
    const { prompt, key } = await journal.approvals.decide(approvalId, this.id, approved);
    return this.#actor.send(prompt, { ...options, key, exactSchema: true });
  }

  fork(options?: ForkOptions): Agent {
    const { tools: only, isolate, ...rest } = options ? validated(forkSchema, options, "options for fork") : NO_OPTIONS;
    const ownTree = this.#treesForForks(isolate)?.(rest.id);
    const fork = this.#actor.fork({ ...rest, only, ...ownTree });
    return new AgentHandle(fork, this.#skills, this.#isolation);
  }

  map<Item, Output>(
    items: Iterable<Item> | AsyncIterable<Item>,
    prompt: (item: Item) => Content | Promise<Content>,
    options: MapOptions<Item, Output> = {},
  ): AsyncGenerator<Outcome<Item, Output>, void, undefined> {
    validated(mapSchema, { items, prompt, options }, "arguments for map");
    return mapOver(
      this.#actor,
      items,
      async (item) => checked(await prompt(item)),
      options,
      this.#treesForForks(options.isolate),
    );
  }

  async messages(): Promise<HistoryEntry[]> {
    const { conversation } = await this.#actor.wake();
    return historyOf(conversation.settled.messages());
  }

  stop(): Promise<void> {
    return this.#actor.stop();
  }

  /** A fork of an isolated agent is isolated too. Otherwise it could write to the user's own files. */
  #treesForForks(isolate: boolean | undefined): ReturnType<Isolation["forksOf"]> | undefined {
    const { scope } = this.#actor;
    return isolate || this.#isolation.covers(scope) ? this.#isolation.forksOf(scope) : undefined;
  }

  /** Routing by keyword is off unless the program asks for it, since its prompts often quote data. */
  #routing<Output>(options: SendOptions<Output> | undefined): RouteOptions<Output> {
    if (options) validated(sendSchema, options, "options for send");
    if ((options?.skill || options?.route) && this.#isolation.covers(this.#actor.scope))
      throw new TroupeError(
        "config",
        'An isolated agent takes neither "skill" nor "route". It can load a skill itself.',
      );
    return { ...options, route: options?.route === true, exactSchema: true };
  }
}

function checked(prompt: Content): Prompt {
  if (typeof prompt === "string" && /\S/.test(prompt)) return prompt;
  const body = Array.isArray(prompt) ? encodeContent(prompt) : undefined;
  if (body?.content) return body;
  throw new TroupeError("config", "A prompt must be a string with some text in it, or a list of text and file parts.");
}
