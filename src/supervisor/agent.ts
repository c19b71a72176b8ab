import { setMaxListeners } from "node:events";
import { isDeepStrictEqual } from "node:util";
import type { Observable } from "rxjs";
import type { RunResult, TroupeEvent } from "../bus/events.js";
import { EventQueue } from "../bus/queue.js";
import { DEFAULT_MAX_TURNS } from "../config/settings.js";
import { ignore } from "../contracts/async.js";
import type { Prompt } from "../contracts/content.js";
import { TroupeError } from "../contracts/errors.js";
import { Conversation } from "../conversation/conversation.js";
import type { Step } from "../conversation/step.js";
import type { Account } from "./account.js";
import type { RunControl } from "./active-run.js";
import type { AgentRegistry } from "./agent-registry.js";
import { type AgentOrigin, assertSameFrame, forkOrigin, setUpAgent, setupFor } from "./agent-setup.js";
import { answerPrompt, compactConversation } from "./answer.js";
import { newId } from "./ids.js";
import { forkPointIn } from "./relatives.js";
import { AgentRun } from "./run.js";
import type {
  AgentOptions,
  AgentRef,
  AgentRunOptions,
  AwakeAgent,
  BranchOptions,
  Rights,
  Scope,
  SendOptions,
} from "./scope.js";
import { currentCall } from "./tool-calls.js";

export const MAILBOX_SIZE = 1024;
/** The options that an agent is bound by for as long as it lives. */
const TERMS = [
  ...["budget", "only", "readOnly", "system", "service", "model"],
  ...["maxTurns", "maxTokens", "temperature", "reasoningEffort"],
] as const;
const NO_LIMITS: Rights = {};

interface Lineage {
  parent?: Agent;
  depth: number;
  forked?: boolean;
  /** Ends the agent's work when it aborts: the tool call that made it, or made an ancestor. */
  owner?: AbortSignal;
}

/** A mailbox and a conversation. It has a thread only while it works, and nothing holds it while it is idle. */
export class Agent implements AgentRef {
  readonly id: string;
  readonly label: string | undefined;
  readonly parent: Agent | undefined;
  readonly account: Account;
  readonly original: Agent;
  readonly expectsAnotherTurn: BranchOptions["expectsAnotherTurn"];
  readonly depth: number;
  /** The service that it, or the agent that it was forked from, chose. */
  readonly service: string | undefined;
  declare notes?: string[];
  declare children?: Map<string, AgentRef>;
  readonly #registry: AgentRegistry<Agent>;
  readonly #scope: Scope;
  readonly #rights: Rights;
  /** The limits that the forks between `original` and this agent added. They still apply after a hand-off. */
  readonly #forkRights: Rights;
  readonly #maxTurns: number;
  readonly #maxTokens: number;
  readonly #options: AgentOptions;
  readonly #lineage: Lineage;
  readonly #origin: AgentOrigin | (() => Promise<AgentOrigin>);
  #waking: Promise<AwakeAgent> | undefined;
  #awake: AwakeAgent | undefined;
  /** Where the conversation stood on waking, which is where forks that were made before then begin. */
  #firstSettled: Step | undefined;
  #mailbox: AgentRun[] | undefined;
  #seenVersions: Map<string, string> | undefined;
  /** The agent that its conversation has been passed to. */
  #speaker: Agent | undefined;
  #stopped = false;

  constructor(
    registry: AgentRegistry<Agent>,
    options: AgentOptions,
    origin: AgentOrigin | (() => Promise<AgentOrigin>),
    lineage: Lineage,
  ) {
    const { parent } = lineage;
    const { scope } = registry;
    const account = options.account ?? parent?.account ?? scope.account;
    this.id = options.id ?? newId("agent");
    this.label = options.label;
    this.parent = parent;
    this.account = options.budget
      ? registry.openAccount(this.id, this.id === options.id, options.budget, account)
      : account;
    // If the parent has handed off, a fork inherits the parent's own rights and limits, and a child the new speaker's.
    const forked = lineage.forked ? parent : undefined;
    const { settings } = scope.shared;
    this.original = forked?.original ?? this;
    this.#rights = narrow(forked ? forked.#rights : (parent?.rights ?? NO_LIMITS), options);
    this.#forkRights = forked ? narrow(forked.#forkRights, options) : NO_LIMITS;
    this.#maxTurns =
      options.maxTurns ?? (forked ? forked.#maxTurns : parent?.maxTurns) ?? settings.maxTurns ?? DEFAULT_MAX_TURNS;
    this.#maxTokens = options.maxTokens ?? (forked ? forked.#maxTokens : parent?.maxTokens) ?? settings.maxTokens;
    this.expectsAnotherTurn = options.expectsAnotherTurn;
    this.depth = lineage.depth;
    this.service = options.service ?? forked?.service;
    this.#registry = registry;
    this.#scope = options.scope ?? (forked ? forked.#scope : parent?.scope) ?? scope;
    const inherited = forked ? forked.#seenVersions : undefined;
    this.#seenVersions = options.seenVersions ?? (inherited && new Map(inherited));
    this.#options = options;
    this.#lineage = lineage;
    this.#origin = origin;
  }

  /** An agent with a conversation of its own. */
  static spawn(registry: AgentRegistry<Agent>, options: AgentOptions, parent?: Agent): Agent {
    const origin = (): Promise<AgentOrigin> => setUpAgent(registry.scope.shared, options);
    const depth = parent ? parent.depth + 1 : 0;
    return registry.enlist(options, () => new Agent(registry, options, origin, { parent, depth }));
  }

  get scope(): Scope {
    // A fork with a tree of its own stays in it.
    return this.#speaker && this.#scope === this.original.#scope ? this.#speaker.#scope : this.#scope;
  }

  get rights(): Rights {
    if (!this.#speaker) return this.#rights;
    const { only, readOnly } = this.#forkRights;
    return narrow(this.#speaker.#rights, { only: only && [...only], readOnly });
  }

  get maxTurns(): number {
    return (this.#speaker ?? this).#maxTurns;
  }

  get maxTokens(): number {
    return (this.#speaker ?? this).#maxTokens;
  }

  get handoffs(): readonly AgentRef[] {
    return this.#options.handoffs?.() ?? [];
  }

  get description(): string | undefined {
    return this.#options.description;
  }

  /** It was spawned with an id, by which a session can name it in another process. */
  get canTakeHandoffs(): boolean {
    return this.original === this && this.#options.id !== undefined;
  }

  get seenVersions(): Map<string, string> {
    this.#seenVersions ??= new Map();
    return this.#seenVersions;
  }

  get events$(): Observable<TroupeEvent> {
    return this.scope.bus.agent$(this.id);
  }

  get busy(): boolean {
    return this.#mailbox !== undefined;
  }

  get stopped(): boolean {
    return this.#stopped || this.#registry.closed || this.#lineage.owner?.aborted || this.parent?.stopped === true;
  }

  get lifetime(): AbortSignal {
    if (this.stopped) return AbortSignal.abort();
    const controller = this.#registry.watched.get(this) ?? new AbortController();
    setMaxListeners(0, controller.signal);
    this.#registry.watched.set(this, controller);
    return controller.signal;
  }

  /** Whether it was made with these options. One that is left out matches any value. */
  keepsTo(options: AgentOptions): boolean {
    if (options.account && options.account !== this.#options.account) return false;
    if (options.scope && options.scope !== this.#scope) return false;
    return TERMS.every((term) => options[term] === undefined || isDeepStrictEqual(options[term], this.#options[term]));
  }

  actAs(speaker: AgentRef | undefined): void {
    this.#speaker = speaker as Agent | undefined;
  }

  /** Loads the tools and, in a session, what is stored under this agent's id. */
  wake(): Promise<AwakeAgent> {
    this.#waking ??= this.#wake().catch((error: unknown) => {
      this.#waking = undefined;
      throw error;
    });
    return this.#waking;
  }

  send<Output = undefined>(
    prompt: Prompt,
    options: SendOptions<Output> & AgentRunOptions = {},
  ): Promise<RunResult<Output>> {
    return this.#post((run) => answerPrompt(run, prompt, options), options).result.promise as Promise<
      RunResult<Output>
    >;
  }

  stream(prompt: Prompt, options: SendOptions = {}): AsyncIterableIterator<TroupeEvent> {
    const queue = new EventQueue(() => run.abort(new TroupeError("cancelled", "The stream's reader left.")));
    const onEvent = (event: TroupeEvent): void => queue.push(event);
    const run = this.#post((control) => answerPrompt(control, prompt, options), { ...options, onEvent });
    run.result.promise.catch(ignore);
    return queue;
  }

  /** Replaces the conversation with a summary of it, in its turn in the mailbox. */
  compact(options: Pick<SendOptions, "signal"> = {}): Promise<RunResult> {
    return this.#post(compactConversation, options).result.promise;
  }

  /** Branches from the last finished run, or, inside one of this agent's tool calls, from that turn. */
  fork(options: BranchOptions = {}): Agent {
    return this.forker()(options);
  }

  /** Gives forks of the conversation as it stands now, however it goes on. */
  forker(): (options: BranchOptions) => Agent {
    const call = currentCall.getStore();
    const inside = call?.agent === this ? call : undefined;
    const step = inside ? forkPointIn(inside.reply) : this.#awake?.conversation.settled;
    const owner = inside?.owned() ?? this.#lineage.owner;
    return (options) => this.#branch(options, step, this.depth + (inside ? 1 : 0), owner);
  }

  child(options: AgentOptions, step?: Step): Agent {
    return step ? this.#branch(options, step, this.depth + 1) : Agent.spawn(this.#registry, options, this);
  }

  /** Ends this agent and its children for good. Resolves when their runs have ended. */
  stop(): Promise<void> {
    this.#stopped = true;
    return this.#registry.stop((agent) => agent.stopped);
  }

  /** Makes an idle agent go on from another step of the same frame. */
  async moveTo(step: Step): Promise<void> {
    (await this.wake()).conversation.moveTo(step);
    await this.scope.journal?.durable();
  }

  abortRuns(reason: TroupeError): Promise<unknown> {
    const runs = this.#mailbox ?? [];
    for (const run of runs) run.abort(reason);
    return Promise.allSettled(runs.map((run) => run.result.promise));
  }

  #branch(options: BranchOptions, step: Step | undefined, depth: number, owner?: AbortSignal): Agent {
    const setup = this.#awake?.setup;
    const origin = setup && step ? { setup, start: step } : (): Promise<AgentOrigin> => this.#originOfForks();
    return this.#registry.enlist(
      options,
      () => new Agent(this.#registry, options, origin, { parent: this, depth, forked: true, owner }),
    );
  }

  async #originOfForks(): Promise<AgentOrigin> {
    const { setup, conversation } = await this.wake();
    return { setup, start: this.#firstSettled ?? conversation.settled };
  }

  async #wake(): Promise<AwakeAgent> {
    const { journal } = this.scope;
    const { service, model } = this.#options;
    const origin = typeof this.#origin === "function" ? await this.#origin() : this.#origin;
    const chooses = this.#lineage.forked && (service ?? model) !== undefined;
    const { setup, start } = chooses ? await this.#coldOrigin(origin) : origin;
    const stored = this.#options.id === undefined ? undefined : await journal?.loadConversation(this.id, start);
    // The frame of one that has been passed on is checked when it runs.
    if (stored && stored.head.frame.speaker === start.frame.speaker)
      assertSameFrame(this.id, stored.head.frame, start.frame);
    const forkPoint = this.#lineage.forked ? start : undefined;
    const conversation = stored ?? new Conversation(this.id, { head: start, settled: start, forkPoint }, journal);
    this.#firstSettled = conversation.settled;
    this.#awake = { setup, conversation };
    return this.#awake;
  }

  async #coldOrigin({ setup, start }: AgentOrigin): Promise<AgentOrigin> {
    const { service, model } = this.#options;
    return forkOrigin(
      this.scope.shared,
      { setup: await setupFor(this, setup, start.frame), start },
      { service, model },
    );
  }

  #post(work: (run: RunControl) => Promise<RunResult>, options: SendOptions): AgentRun {
    const { owner } = this.#lineage;
    const signal = owner && options.signal ? AbortSignal.any([owner, options.signal]) : (options.signal ?? owner);
    const { aroundRun } = this.#options;
    const wrapped: typeof work = aroundRun
      ? (control) => aroundRun({ signal: control.signal, key: options.key }, () => work(control))
      : work;
    const run = new AgentRun(this, wrapped, { signal, onEvent: options.onEvent });
    if (run.ended) return run;
    if (this.#mailbox && this.#mailbox.length > MAILBOX_SIZE)
      this.#mailbox = this.#mailbox.filter((queued, index) => index === 0 || !queued.ended);
    if (this.stopped) run.abort(new TroupeError("cancelled", "The agent was stopped."));
    else if (!this.#mailbox) this.#drain(run);
    else if (this.#mailbox.length <= MAILBOX_SIZE) this.#mailbox.push(run);
    else
      run.abort(
        new TroupeError(
          "mailbox-full",
          `${MAILBOX_SIZE} messages already wait for this agent. Fork it to work in parallel.`,
        ),
      );
    return run;
  }

  /** One message finishes before the next begins. */
  async #drain(first: AgentRun): Promise<void> {
    this.#mailbox = [first];
    this.#registry.active.add(this);
    // A run stays first in the mailbox until it has ended, so that a stop can reach it.
    while (this.#mailbox[0]) {
      await this.#mailbox[0].start();
      this.#mailbox.shift();
    }
    this.#mailbox = undefined;
    this.#registry.active.delete(this);
  }
}

function narrow(rights: Rights, { only, readOnly }: BranchOptions): Rights {
  if (!only && !readOnly) return rights;
  const names = only ? new Set(only.filter((name) => rights.only?.has(name) !== false)) : rights.only;
  return { only: names, readOnly: readOnly || rights.readOnly };
}
