import { TroupeError } from "../contracts/errors.js";
import type { Budget } from "../contracts/usage.js";
import { Account } from "./account.js";
import type { AgentOptions, Scope } from "./scope.js";

interface RegisteredAgent {
  readonly busy: boolean;
  readonly stopped: boolean;
  keepsTo(options: AgentOptions): boolean;
  stop(): Promise<void>;
  abortRuns(reason: TroupeError): Promise<unknown>;
}

/** The agents of one scope: those at work, which a stop has to reach, and those with names, which can be asked for again. */
export class AgentRegistry<Member extends RegisteredAgent> {
  readonly active = new Set<Member>();
  /** Agents whose `lifetime` something is waiting on. */
  readonly watched = new Map<Member, AbortController>();
  closed = false;
  readonly #named = new Map<string, WeakRef<Member>>();
  /** In a session, the budgets of named agents: one that is asked for again has spent what it had. */
  readonly #accounts = new Map<string, Account>();
  readonly #forget = new FinalizationRegistry<string>((id) => {
    if (!this.#named.get(id)?.deref()) this.#named.delete(id);
  });

  constructor(readonly scope: Scope) {}

  /**
   * Returns the live agent with this id, so that one id has one mailbox, or else creates one. If the options differ from
   * the live agent's, that one is stopped and replaced, unless it is busy.
   */
  enlist(options: AgentOptions, create: () => Member): Member {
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
  async stop(chosen: (agent: Member) => boolean): Promise<void> {
    const reason = new TroupeError("cancelled", "The agent was stopped.");
    for (const [agent, lifetime] of this.watched) {
      if (!chosen(agent)) continue;
      this.watched.delete(agent);
      lifetime.abort(reason);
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
