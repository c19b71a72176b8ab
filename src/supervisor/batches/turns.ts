// The attempts of one run that travel in batches. The run waits for each here, on no thread, and its next activation
// is handed the reply as if it had just been streamed.
import { ignore } from "../../contracts/async.js";
import type { BatchResult } from "../../contracts/batch.js";
import { asTroupeError, TroupeError } from "../../contracts/errors.js";
import { digest } from "../../contracts/hash.js";
import type { Reply, ReplySink } from "../../contracts/provider.js";
import type { Grant } from "../../engine/loop.js";
import type { ActiveRun } from "../active-run.js";
import { admissionOf, grantOf, historyOf } from "../admission.js";
import type { Ticket } from "../gate.js";
import type { JobBatches } from "./job-batches.js";
import type { BatchQueue } from "./queue.js";

const SILENT: ReplySink = { begin: ignore, text: ignore, thinking: ignore };
const NEVER_RAN: BatchResult = { kind: "cancelled" };

/** An attempt that has come back, and that the loop has yet to act on. */
export interface Arrival {
  ticket: Ticket;
  grant: Grant;
  /** It has settled. */
  reply: Promise<Reply>;
}

export class BatchedTurns {
  arrival: Arrival | undefined;
  #stopExpecting: (() => void) | undefined;

  constructor(
    private readonly run: ActiveRun,
    private readonly batches: JobBatches,
  ) {
    this.#expect();
  }

  /** Whether the run's next request goes in a batch. One that is in a batch already does, whatever was asked for since. */
  get travelsNext(): boolean {
    return this.run.options.batch === true || this.batches.records.request(this.#key()) !== undefined;
  }

  /** Sends the run's next request, or takes up the one that an earlier process sent, and waits until it is back. */
  async travel(): Promise<void> {
    const { run } = this;
    const { signal, setup, conversation } = run;
    const queue = this.#queue();
    const key = this.#key();
    let earlier = this.batches.records.request(key);
    const { admission, canGrow } = admissionOf(run, { inBatch: true });
    this.#release();
    const ticket = earlier ? queue.gate.readmit(admission, earlier) : await queue.admit(admission, signal);
    const usual = grantOf(run, ticket, admission, canGrow);
    const { lowered, capCanGrow } = earlier ?? usual;
    const grant = { ...usual, lowered, capCanGrow };
    const attempt = { chargeId: ticket.chargeId, reserved: ticket.reserved, lowered, capCanGrow };

    // A run that no longer batches only collects. What its old batch left unanswered is retried live.
    const mayBatch = run.options.batch === true;
    let isBack = false;
    const sendInBatch = async (body: Uint8Array[]): Promise<unknown> => {
      isBack = false;
      const collected = earlier && (await queue.collect(earlier, signal));
      earlier = undefined;
      const parcel = { key, model: setup.model.name, body, ticket, attempt, signal };
      const result = collected ?? (mayBatch ? await queue.send(parcel) : NEVER_RAN);
      isBack = true;
      return answerIn(result);
    };
    const request = { ...grant, frame: conversation.head.frame, history: historyOf(run), sendInBatch };
    const sent = setup.lane.service.driver.send(request, SILENT, signal);
    const reply = mayBatch ? sent.catch(withoutRetry) : sent;
    await reply.catch(ignore);
    this.arrival = { ticket: this.#settling(ticket, key, isBack), grant, reply };
    this.#expect();
  }

  /** To be called however the run ends. */
  close(): void {
    this.arrival?.ticket.fail(new TroupeError("cancelled", "The run has ended."));
    this.#release();
  }

  /** The ticket, made to drop the request's record in the same write that settles it. */
  #settling(ticket: Ticket, key: string, isBack: boolean): Ticket {
    const { records } = this.batches;
    return {
      ...ticket,
      succeed: (reply) => {
        this.arrival = undefined;
        records.remove(key);
        return ticket.succeed(reply);
      },
      fail: (error) => {
        this.arrival = undefined;
        const wasSent = records.request(key) !== undefined;
        if (wasSent && (!isBack || error.kind === "cancelled" || this.run.signal.aborted)) return void ticket.leave();
        records.remove(key);
        return ticket.fail(wasSent ? error : new TroupeError(error.kind, error.message, { fault: { free: true } }));
      },
    };
  }

  /** Names the agent's next turn, in this process and any later one. */
  #key(): string {
    const { head } = this.run.conversation;
    return `${this.run.agent.id}/${head.length}/${digest(JSON.stringify(head.message))}`;
  }

  #queue(): BatchQueue {
    return this.batches.queueFor(this.run.setup.lane);
  }

  #expect(): void {
    if (this.run.options.batch) this.#stopExpecting = this.#queue().expect();
  }

  #release(): void {
    this.#stopExpecting?.();
    this.#stopExpecting = undefined;
  }
}

function answerIn(result: BatchResult): unknown {
  if (result.kind === "answered") return result.answer;
  if (result.kind === "failed") throw result.error;
  const what = result.kind === "expired" ? "expired" : "was cancelled";
  throw new TroupeError("batch", `Its batch ${what} before it ran. A resume sends it again.`, {
    fault: { free: true, retry: "again" },
  });
}

/** Another try could take another day, so that is left to a resume. */
function withoutRetry(cause: unknown): never {
  const { kind, message, fault } = asTroupeError(cause, "service");
  throw new TroupeError(kind, message, { fault: fault && { ...fault, retry: undefined } });
}
