import { TroupeError } from "../contracts/errors.js";
import { bodiesOf, callsOf, type Frame, type Message, type ToolResult } from "../contracts/message.js";
import type { Usage } from "../contracts/usage.js";
import {
  type AgentRunProgress,
  Conversation,
  type ConversationState,
  type ConversationStore,
} from "../conversation/conversation.js";
import { Step } from "../conversation/step.js";
import { noteTokens, reportedTokens } from "../conversation/token-counts.js";
import type { StepRow } from "../store/protocol.js";
import type { Store } from "../store/store.js";
import { addCharge, type Charge, type Ledger, NO_TOTALS, type Totals } from "./account.js";
import { Approvals } from "./approvals.js";
import { StoredFiles } from "./stored-files.js";

/** A branch's own steps are few, and the prefix above them is usually loaded already. */
const FIRST_PAGE = 16;

interface AgentRecord {
  head: number;
  settled: number;
  forkPoint?: number;
  open?: AgentRunProgress;
  hasAsides?: boolean;
}

export interface StoredRun {
  promptHash: string | undefined;
  schemaHash?: string;
  answeredBy?: string;
  text: string;
  usage: Usage;
}

/** What the supervisor keeps in a session's store: steps, agents, finished runs, mutating calls and charges. */
export class Journal implements Ledger, ConversationStore {
  readonly #rows = new WeakMap<Step, number>();
  /** Steps read back, so that reattached forks share their prefix again. */
  readonly #loaded = new Map<number, WeakRef<Step>>();
  readonly #forget = new FinalizationRegistry<number>((id) => {
    if (!this.#loaded.get(id)?.deref()) this.#loaded.delete(id);
  });

  readonly #files: StoredFiles;
  readonly approvals: Approvals;

  private constructor(
    private readonly store: Store,
    private readonly totals: ReadonlyMap<string, Totals>,
    /** By the id of each charge that had no usage then, its accounts. */
    private readonly lost: ReadonlyMap<string, readonly string[]>,
  ) {
    this.#files = new StoredFiles(store);
    this.approvals = new Approvals(store, this.#files);
  }

  static async open(store: Store): Promise<Journal> {
    const totals = new Map<string, Totals>();
    const lost = new Map<string, readonly string[]>();
    for await (const { key, value } of store.each<Charge & { accounts: string[] }>("charge")) {
      for (const id of value.accounts) totals.set(id, addCharge(totals.get(id) ?? NO_TOTALS, value));
      if (!value.usage && value.tokens > 0) lost.set(key, value.accounts);
    }
    return new Journal(store, totals, lost);
  }

  earlier(accountId: string): Totals {
    return this.totals.get(accountId) ?? NO_TOTALS;
  }

  countsAsLost(accountId: string, chargeId: string): boolean {
    return this.lost.get(chargeId)?.includes(accountId) === true;
  }

  charge(id: string, accounts: readonly string[], charge: Charge): void {
    this.store.put("charge", id, { ...charge, accounts });
  }

  durable(): Promise<void> {
    return this.store.durable();
  }

  /** Throws if the store has stopped taking writes, since what is bought from now on could not be kept. */
  assertWritable(): void {
    if (this.store.failure) throw this.store.failure;
  }

  saveConversation(agentId: string, { head, settled, forkPoint, open, hasAsides, aside }: ConversationState): void {
    const record: AgentRecord = {
      settled: this.#saveStep(settled),
      head: this.#saveStep(head),
      forkPoint: forkPoint && this.#saveStep(forkPoint),
      open,
      hasAsides,
    };
    this.store.put(...placeOf(agentId, aside), record);
  }

  /** The agent's conversation, or the run set aside under a key. It probably runs through the step `near`. */
  async loadConversation(agentId: string, near?: Step, aside?: string): Promise<Conversation | undefined> {
    const record = await this.store.get<AgentRecord>(...placeOf(agentId, aside));
    if (!record) return undefined;
    const nearRow = this.rowOf(near);
    if (near && nearRow !== undefined) this.#remember(nearRow, near);
    const head = await this.#loadStep(record.head);
    const results = new Map<number, ToolResult>();
    for (const index of callsOf(head.message).keys()) {
      const result = await this.store.get<ToolResult>("call", `${record.head}/${index}`);
      if (!result) continue;
      await this.#files.attach(result);
      results.set(index, result);
    }
    const settled = await this.#loadStep(record.settled);
    const forkPoint = record.forkPoint === undefined ? undefined : await this.#loadStep(record.forkPoint);
    const { open, hasAsides } = record;
    return new Conversation(agentId, { head, settled, forkPoint, open, hasAsides, aside, results }, this);
  }

  /** The step's row, once it has been stored. */
  rowOf(step: Step | undefined): number | undefined {
    return step && this.#rows.get(step);
  }

  saveCall(reply: Step, index: number, result: ToolResult): void {
    this.store.put("call", `${this.#saveStep(reply)}/${index}`, this.#files.detachBody(result));
  }

  saveRun(agentId: string, key: string, run: StoredRun): void {
    this.store.put("run", JSON.stringify([agentId, key]), run);
  }

  loadRun(agentId: string, key: string): Promise<StoredRun | undefined> {
    return this.store.get("run", JSON.stringify([agentId, key]));
  }

  #saveStep(last: Step): number {
    const unsaved: Step[] = [];
    for (let step: Step | undefined = last; step && !this.#rows.has(step); step = step.parent) unsaved.push(step);
    for (const step of unsaved.reverse()) {
      const body = step.message ? this.#files.detach(step.message) : step.frame;
      const row = this.store.addStep(this.rowOf(step.parent), body, reportedTokens(step));
      this.#rows.set(step, row);
    }
    return this.rowOf(last) as number;
  }

  async #loadStep(id: number): Promise<Step> {
    const rows: StepRow[] = [];
    let step: Step | undefined;
    for (let next: number | null = id; next !== null; ) {
      step = this.#loaded.get(next)?.deref();
      if (step) break;
      const page: StepRow[] = await this.store.chain(next, rows.length > 0 ? -1 : FIRST_PAGE);
      if (!page[0]) throw new TroupeError("storage", `${this.store.file} is damaged: step ${next} is missing.`);
      const known = page.findLastIndex((row) => this.#loaded.get(row.id)?.deref());
      rows.unshift(...page.slice(known + 1));
      next = known < 0 ? page[0].parent : (page[known] as StepRow).id;
    }
    for (const row of rows) {
      const content = await this.#contentOf(row);
      step = this.#loaded.get(row.id)?.deref() ?? this.#revive(row, content, step);
    }
    return step as Step;
  }

  async #contentOf({ parent, body }: StepRow): Promise<Message | Frame> {
    if (parent === null) return JSON.parse(body) as Frame;
    const message = JSON.parse(body) as Message;
    for (const said of bodiesOf(message)) await this.#files.attach(said);
    return message;
  }

  #revive(row: StepRow, content: Message | Frame, parent: Step | undefined): Step {
    const step = parent ? parent.append(content as Message) : Step.start(content as Frame);
    this.#rows.set(step, row.id);
    noteTokens(step, row.tokens ?? undefined);
    this.#remember(row.id, step);
    return step;
  }

  #remember(id: number, step: Step): void {
    if (this.#loaded.get(id)?.deref()) return;
    this.#loaded.set(id, new WeakRef(step));
    this.#forget.register(step, id);
  }
}

function placeOf(agentId: string, aside: string | undefined): [kind: string, key: string] {
  return aside === undefined ? ["agent", agentId] : ["aside", JSON.stringify([agentId, aside])];
}
