import type { Observable } from "rxjs";
import type { RunRequest, RunRequestInput } from "../../analysis/request.js";
import type { Estimate, RunReport } from "../../analysis/result.js";
import { childAgentId, type FoundRun, findRun, newRunId } from "../../analysis/stored.js";
import type { TroupeEvent } from "../../bus/events.js";
import { digest } from "../../contracts/hash.js";
import type { Budget } from "../../contracts/usage.js";
import type { Session } from "../../store/session.js";
import { Account } from "../../supervisor/account.js";
import type { SkillSources } from "../skills/skills.js";
import type { RunContext } from "../work/work.js";
import { budgetWithin } from "./budget.js";

interface Inherited {
  signal: AbortSignal;
  parentAccount?: Account;
  skills: SkillSources;
}

interface Started {
  events$: Observable<TroupeEvent>;
  result: Promise<RunReport>;
}

/** The functions of `runs.ts`, handed to work that starts runs of its own. */
export interface RunStarter {
  start(request: RunRequestInput, options: Inherited & { session: string; parent: string }): Promise<Started>;
  resume(id: string, options: Inherited & { budget: Budget }): Promise<Started>;
  estimate(request: RunRequestInput, options: Inherited): Promise<Estimate>;
}

export interface ChildOptions {
  signal: AbortSignal;
  /** How much of what is left of the budget it may spend, from 0 to 1. */
  share: number;
  onEvent?(event: TroupeEvent): void;
}

interface Child {
  session: string;
  request: RunRequestInput;
  /** The parent has received its complete report. It has not if the user finished the child with its own `troupe resume`. */
  heard?: boolean;
}

/** What a run's children take over from its request. */
export function childRequest(parent: RunRequest, own: RunRequestInput): RunRequestInput {
  const { dir, exclude, read, ownFiles, context, baseline, baselineFindings, dismissals, fresh, batch } = parent;
  const findings = { context, baseline, baselineFindings, dismissals };
  return { ...own, ...findings, dir, exclude, read, ownFiles, fresh, batch, audit: false };
}

/**
 * The runs that one task of a run starts. Each has a session of its own, spends `account`, and goes on when its parent
 * does. Its agents appear in the parent's events, under the task.
 */
export class ChildRuns {
  readonly #open = new Map<string, Promise<RunReport>>();
  /** The last report of each one that ran since the parent started or was resumed. */
  readonly #reports = new Map<string, RunReport>();

  constructor(
    private readonly starter: RunStarter,
    private readonly context: RunContext,
    private readonly task: string,
    private readonly account: Account,
  ) {}

  get #kind(): string {
    return `children of ${this.task}`;
  }

  get incomplete(): RunReport[] {
    return [...this.#reports.values()].filter(({ complete }) => !complete);
  }

  /** Goes on with the same request's run if that is unfinished. Rejects only for a wrong request. */
  run(request: RunRequestInput, options: ChildOptions): Promise<RunReport> {
    // A resume may write its report elsewhere, and still means the same child.
    const key = digest(JSON.stringify({ ...request, ownFiles: undefined }));
    const report = this.#open.get(key) ?? this.#run(key, request, options).finally(() => this.#open.delete(key));
    this.#open.set(key, report);
    return report;
  }

  /** The requests of those that were unfinished when the parent was resumed, and have not been tried again. */
  async leftOver(): Promise<RunRequestInput[]> {
    const { store } = this.context.job.scope.session as Session;
    const requests: RunRequestInput[] = [];
    for (const { key, value } of await store.list<Child>(this.#kind)) {
      if (!value.heard && !this.#reports.has(key) && (await this.#read(value.session))) requests.push(value.request);
    }
    return requests;
  }

  /** Waits for those that are open, since a cancelled one still has charges to write into its parent's session. */
  async close(): Promise<void> {
    await Promise.allSettled(this.#open.values());
  }

  async #run(key: string, request: RunRequestInput, { signal, share, onEvent }: ChildOptions): Promise<RunReport> {
    const { job, id: parent } = this.context;
    const { store } = job.scope.session as Session;
    const earlier = (await store.get<Child>(this.#kind, key))?.session;
    const state = earlier && (await this.#read(earlier))?.record.state;
    const resumed = state && state !== "done" ? earlier : undefined;
    const session = resumed ?? newRunId(request.kind);
    store.put(this.#kind, key, { session, request } satisfies Child);
    await store.durable();

    const parentAccount = new Account(`run:${session}`, {}, this.account);
    const budget = budgetWithin(parentAccount, request.budget, share);
    const inherited = { signal, parentAccount, skills: job.skills.sources };
    // Even a fresh run does not pay again for a child that it has itself finished.
    const fresh = request.fresh && state !== "done";
    const { events$, result } = await (resumed
      ? this.starter.resume(resumed, { ...inherited, budget })
      : this.starter.start({ ...request, budget, fresh }, { ...inherited, session, parent }));
    events$.subscribe((event) => {
      onEvent?.(event);
      if (event.agentId) job.scope.bus.relay(this.#asOwn(event, session));
    });
    const report = await result;
    this.#reports.set(key, report);
    store.put(this.#kind, key, { session, request, heard: report.complete } satisfies Child);
    return report;
  }

  #asOwn(event: TroupeEvent, session: string): TroupeEvent {
    const agentId = childAgentId(session, event.agentId);
    if (event.type !== "run-start") return { ...event, agentId };
    // A branch's parent may have come from the reuse store, and then has no events to hang under.
    return { ...event, agentId, parentId: this.task };
  }

  /** Nothing for a child that was killed before it began, or whose session the user has removed. */
  #read(id: string): Promise<FoundRun | undefined> {
    return findRun(this.context.job.scope.shared.settings.sessionsDir, id);
  }
}
