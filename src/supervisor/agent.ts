import { setMaxListeners } from "node:events";
import { isDeepStrictEqual } from "node:util";
import type { Observable } from "rxjs";
import type { RunResult, TroupeEvent } from "../bus/events.js";
import { EventQueue } from "../bus/queue.js";
import { DEFAULT_MAX_TURNS } from "../config/settings.js";
import { ignore } from "../contracts/async.js";
import { TroupeError } from "../contracts/errors.js";
import type { Budget } from "../contracts/usage.js";
import type { Step } from "../conversation/step.js";
import { Account } from "./account.js";
import { newId } from "./ids.js";
import { assertSameFrame, equip } from "./kit.js";
import { forkPointIn } from "./relatives.js";
import { Run, type RunOptions } from "./run.js";
import type { AgentOptions, BranchOptions, Kit, Rights, Scope, Self, SendOptions } from "./scope.js";
import type { Talk } from "./talk.js";
import { currentCall } from "./tool-calls.js";

export const MAILBOX_SIZE = 1024;
/** The options that an agent is bound by for as long as it lives. */
const TERMS = ["budget", "only", "readOnly", "system", "model"] as const;

/** Where a conversation starts. */
interface Origin {
  kit: Kit;
  start: Step;
}

/** The agents of one scope: those at work, which a stop has to reach, and those with names, which can be asked for again. */
export class Cast {
  readonly active = new Set<Agent>();
  /** Agents whose `lifetime` something is waiting on. */
  readonly watched = new Map<Agent, AbortController>();
  closed = false;
  readonly #named = new Map<string, WeakRef<Agent>>();
  /** In a session, the budgets of named agents: one that is asked for again has spent what it had. */
  readonly #accounts = new Map<string, Account>();
  readonly #forget = new FinalizationRegistry<string>((id) => {
    if (!this.#named.get(id)?.deref()) this.#named.delete(id);
  });

  constructor(readonly scope: Scope) {}

  spawn(options: AgentOptions = {}, parent?: Agent, depth: number = 0): Agent {
    return this.enlist(
      options,
      () => new Agent(this, options, () => equip(this.scope.shared, options), { parent, depth }),
    );
  }

  /**
   * One id is one mailbox: while an agent of that name is held and not stopped, it is the one that is given. Asked for
   * on other terms, it is stopped and made anew.
   */
  enlist(options: AgentOptions, create: () => Agent): Agent {
    const { id } = options;
    const held = id === undefined ? undefined : this.#named.get(id)?.deref();
    if (held?.keepsTo(options) && (held.busy || !held.stopped)) return held;
    if (held?.busy)
      throw new TroupeError("config", `Agent "${id}" is at work with other options. Wait for it, or use another id.`);
    void held?.stop();
    const agent = create();
    if (id !== undefined) {
      this.#named.set(id, new WeakRef(agent));
      this.#forget.register(agent, id);
    }
    return agent;
  }

  openAccount(id: string, named: boolean, budget: Budget, parent: Account): Account {
    const account = new Account(`agent:${id}`, budget, parent);
    account.spent = this.#accounts.get(id)?.spent ?? account.spent;
    if (named && this.scope.journal) this.#accounts.set(id, account);
    return account;
  }

  /** Ends the work of the agents that pass the test, and resolves when their runs have ended. */
  async stop(chosen: (agent: Agent) => boolean): Promise<void> {
    const reason = new TroupeError("cancelled", "The agent was stopped.");
    for (const [agent, lifetime] of this.watched) {
      if (chosen(agent) && this.watched.delete(agent)) lifetime.abort(reason);
    }
    await Promise.all(
      [...this.active]
        .filter(chosen)
        .reverse()
        .map((agent) => agent.abortRuns(reason)),
    );
  }

  close(): Promise<void> {
    this.closed = true;
    return this.stop(() => true);
  }
}

interface Lineage {
  parent?: Agent;
  depth: number;
  forked?: boolean;
  /** Ends the agent's work when it aborts: the tool call that made it, or made an ancestor. */
  owner?: AbortSignal;
}

/** A mailbox and a conversation. It has a thread only while it works, and nothing holds it while it is idle. */
export class Agent implements Self {
  readonly id: string;
  readonly label: string | undefined;
  readonly parent: Agent | undefined;
  readonly account: Account;
  readonly rights: Rights;
  readonly maxTurns: number;
  readonly maxTokens: number;
  readonly expectsAnotherTurn: BranchOptions["expectsAnotherTurn"];
  readonly depth: number;
  declare notes?: string[];
  declare children?: Map<string, Self>;
  readonly #cast: Cast;
  readonly #options: AgentOptions;
  readonly #lineage: Lineage;
  readonly #origin: Origin | (() => Promise<Origin>);
  #waking: Promise<{ kit: Kit; talk: Talk; start: Step }> | undefined;
  #awake: { kit: Kit; talk: Talk } | undefined;
  #mailbox: Run[] | undefined;
  #stopped = false;

  constructor(cast: Cast, options: AgentOptions, origin: Origin | (() => Promise<Origin>), lineage: Lineage) {
    const { parent } = lineage;
    const { scope } = cast;
    const account = options.account ?? parent?.account ?? scope.account;
    this.id = options.id ?? newId("agent");
    this.label = options.label;
    this.parent = parent;
    this.account = options.budget
      ? cast.openAccount(this.id, this.id === options.id, options.budget, account)
      : account;
    this.rights = narrow(parent?.rights ?? {}, options);
    this.maxTurns = options.maxTurns ?? parent?.maxTurns ?? scope.shared.settings.maxTurns ?? DEFAULT_MAX_TURNS;
    this.expectsAnotherTurn = options.expectsAnotherTurn;
    this.maxTokens = options.maxTokens ?? parent?.maxTokens ?? scope.shared.settings.maxTokens;
    this.depth = lineage.depth;
    this.#cast = cast;
    this.#options = options;
    this.#lineage = lineage;
    this.#origin = origin;
  }

  get scope(): Scope {
    return this.#cast.scope;
  }

  get events$(): Observable<TroupeEvent> {
    return this.scope.bus.agent$(this.id);
  }

  get busy(): boolean {
    return this.#mailbox !== undefined;
  }

  get stopped(): boolean {
    return this.#stopped || this.#cast.closed || this.#lineage.owner?.aborted || this.parent?.stopped === true;
  }

  get lifetime(): AbortSignal {
    if (this.stopped) return AbortSignal.abort();
    const controller = this.#cast.watched.get(this) ?? new AbortController();
    setMaxListeners(0, controller.signal);
    this.#cast.watched.set(this, controller);
    return controller.signal;
  }

  /** Whether it was made on those of these terms that are given. */
  keepsTo(options: AgentOptions): boolean {
    if (options.account && options.account !== this.#options.account) return false;
    return TERMS.every((term) => options[term] === undefined || isDeepStrictEqual(options[term], this.#options[term]));
  }

  /** Loads the tools and, in a session, what is stored under this agent's id. */
  wake(): Promise<{ kit: Kit; talk: Talk; start: Step }> {
    this.#waking ??= this.#wake().catch((error: unknown) => {
      this.#waking = undefined;
      throw error;
    });
    return this.#waking;
  }

  send<Output = undefined>(prompt: string, options: SendOptions<Output> & RunOptions = {}): Promise<RunResult<Output>> {
    return this.#post(prompt, options).outcome.promise as Promise<RunResult<Output>>;
  }

  stream(prompt: string, options: SendOptions = {}): AsyncIterableIterator<TroupeEvent> {
    const queue = new EventQueue(() => run.abort(new TroupeError("cancelled", "The stream's reader left.")));
    const run = this.#post(prompt, { ...options, onEvent: (event) => queue.push(event) });
    run.outcome.promise.catch(ignore);
    return queue;
  }

  /** Replaces the conversation with a summary of it, in its turn in the mailbox. */
  compact(options: Pick<SendOptions, "signal"> = {}): Promise<RunResult> {
    return this.#post(undefined, options).outcome.promise;
  }

  /** Branches from the last finished run, or, inside one of this agent's tool calls, from that turn. */
  fork(options: BranchOptions = {}): Agent {
    return this.forker()(options);
  }

  /** Gives forks of the conversation as it stands now, however it goes on. */
  forker(): (options: BranchOptions) => Agent {
    const call = currentCall.getStore();
    const inside = call?.agent === this ? call : undefined;
    const step = inside ? forkPointIn(inside.reply) : this.#awake?.talk.settled;
    const owner = inside?.owned() ?? this.#lineage.owner;
    return (options) => this.#branch(options, step, this.depth + (inside ? 1 : 0), owner);
  }

  child(options: AgentOptions, step?: Step): Agent {
    return step ? this.#branch(options, step, this.depth + 1) : this.#cast.spawn(options, this, this.depth + 1);
  }

  /** Ends this agent and its children for good. Resolves when their runs have ended. */
  stop(): Promise<void> {
    this.#stopped = true;
    return this.#cast.stop((agent) => agent.stopped);
  }

  abortRuns(reason: TroupeError): Promise<unknown> {
    const runs = this.#mailbox ?? [];
    for (const run of runs) run.abort(reason);
    return Promise.allSettled(runs.map((run) => run.outcome.promise));
  }

  #branch(options: BranchOptions, step: Step | undefined, depth: number, owner?: AbortSignal): Agent {
    const kit = this.#awake?.kit;
    const origin = kit && step ? { kit, start: step } : (): Promise<Origin> => this.wake();
    return this.#cast.enlist(
      options,
      () => new Agent(this.#cast, options, origin, { parent: this, depth, forked: true, owner }),
    );
  }

  async #wake(): Promise<{ kit: Kit; talk: Talk; start: Step }> {
    const { kit, start } = typeof this.#origin === "function" ? await this.#origin() : this.#origin;
    const stored = this.#options.id === undefined ? undefined : await this.scope.journal?.loadTalk(this.id, start);
    if (stored) assertSameFrame(this.id, stored.head.frame, start.frame);
    const talk = stored ?? { head: start, settled: start, forkPoint: this.#lineage.forked ? start : undefined };
    this.#awake = { kit, talk };
    return { kit, talk, start: talk.settled };
  }

  #post(prompt: string | undefined, options: RunOptions): Run {
    const { owner } = this.#lineage;
    const signal = owner && options.signal ? AbortSignal.any([owner, options.signal]) : (options.signal ?? owner);
    const run = new Run(this, prompt, { ...options, signal });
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
  async #drain(first: Run): Promise<void> {
    this.#mailbox = [first];
    this.#cast.active.add(this);
    for (; this.#mailbox[0]; this.#mailbox.shift()) await this.#mailbox[0].start();
    this.#mailbox = undefined;
    this.#cast.active.delete(this);
  }
}

function narrow(rights: Rights, { only, readOnly }: BranchOptions): Rights {
  if (!only && !readOnly) return rights;
  const names = only ? new Set(only.filter((name) => rights.only?.has(name) !== false)) : rights.only;
  return { only: names, readOnly: readOnly || rights.readOnly };
}
