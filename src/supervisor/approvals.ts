// Tool calls that wait in a session until someone answers them, perhaps in another process.
import { TroupeError } from "../contracts/errors.js";
import { digest } from "../contracts/hash.js";
import type { MessageBody } from "../contracts/message.js";
import type { Store } from "../store/store.js";
import type { StoredFiles } from "./stored-files.js";

const APPROVAL_KIND = "approval";

/** A tool call that waits for a yes or a no. */
export interface Approval {
  id: string;
  agentId: string;
  /** Of the message that led to the call. One that was sent with no key is given one. */
  key: string;
  toolName: string;
  args: unknown;
}

interface ApprovalRecord extends Approval {
  prompt: MessageBody;
  approved?: boolean;
}

export class Approvals {
  /** The decisions of this process. Two answers that come together would each find none in the store. */
  readonly #decisions = new Map<string, boolean>();

  constructor(
    private readonly store: Store,
    private readonly files: StoredFiles,
  ) {}

  /** The same call of the same stored reply always has the same id. */
  static idOf(agentId: string, replyRow: number | undefined, callIndex: number): string {
    return `approval-${digest(JSON.stringify([agentId, replyRow, callIndex])).slice(0, 12)}`;
  }

  /** Nothing if it has not been asked for, or not answered. */
  async decisionOn(id: string): Promise<boolean | undefined> {
    return (await this.store.get<ApprovalRecord>(APPROVAL_KIND, id))?.approved;
  }

  add(approval: Approval, prompt: MessageBody): void {
    this.store.put(APPROVAL_KIND, approval.id, { ...approval, prompt: this.files.detachBody(prompt) });
  }

  /** Oldest first. */
  async waiting(): Promise<Approval[]> {
    const entries = await this.store.list<ApprovalRecord>(APPROVAL_KIND);
    return entries.flatMap(({ value: { prompt: _prompt, approved, ...approval } }) =>
      approved === undefined ? approval : [],
    );
  }

  /** Keeps the decision, and gives the message to send again. The same decision may be given twice. */
  async decide(id: string, agentId: string, approved: boolean): Promise<{ prompt: MessageBody; key: string }> {
    const record = await this.store.get<ApprovalRecord>(APPROVAL_KIND, id);
    if (!record) throw new TroupeError("config", `This session has no approval ${JSON.stringify(id)}.`);
    if (record.agentId !== agentId)
      throw new TroupeError(
        "config",
        `${id} belongs to the agent "${record.agentId}". Spawn or fork one with that id.`,
      );
    const earlier = this.#decisions.get(id) ?? record.approved;
    if (earlier !== undefined && earlier !== approved)
      throw new TroupeError("config", `${id} has already been ${earlier ? "approved" : "declined"}.`);
    this.#decisions.set(id, approved);
    this.store.put(APPROVAL_KIND, id, { ...record, approved });
    await this.store.durable();
    await this.files.attach(record.prompt);
    return record;
  }
}
