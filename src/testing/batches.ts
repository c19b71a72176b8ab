// Batches, apart from how either vendor spells them: a list of requests that runs later, for half the price.
import { randomUUID } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";
import { abortable, ignore } from "../contracts/async.js";
import { messageOf } from "../contracts/errors.js";
import { type HttpAnswer, refusalFor, refuses } from "./errors.js";
import type { SimulatedModel } from "./model.js";
import type { Format, SimulatedBatch, SimulatorOptions } from "./types.js";

export type BatchResult = HttpAnswer | "expired" | "cancelled";

export interface HeldBatch extends SimulatedBatch {
  createdAt: Date;
  /** By `custom_id`, once it has ended. */
  results: Map<string, BatchResult>;
  cancelled: AbortController;
  /** What the submission said beside its requests. */
  fields: object;
}

export interface Submission {
  format: Format;
  requests: { id: string; body: unknown }[];
  headers: IncomingHttpHeaders;
  fields?: object;
}

export class SimulatedBatches {
  readonly all: HeldBatch[] = [];
  #submissions = 0;

  constructor(
    private readonly options: SimulatorOptions,
    private readonly model: SimulatedModel,
  ) {}

  /** Gives the refusal instead, if there is one. Throws where the connection is to drop. */
  async submit({ format, requests, headers, fields = {} }: Submission): Promise<HeldBatch | HttpAnswer> {
    const ids = requests.map(({ id }) => id);
    if (new Set(ids).size < ids.length) return format.error("invalid", "Each custom_id must be unique in its batch.");
    const mishap = await this.options.batches?.onSubmit?.(this.#submissions++);
    if (mishap === "lost") throw new Error("The submission is lost.");
    if (typeof mishap === "object") return refusalFor(format, mishap, this.options);
    const batch: HeldBatch = {
      id: `${format.name === "anthropic" ? "msgbatch" : "batch"}_${randomUUID().replaceAll("-", "")}`,
      format: format.name,
      customIds: ids,
      state: "running",
      createdAt: new Date(),
      results: new Map(),
      cancelled: new AbortController(),
      fields,
    };
    this.all.push(batch);
    this.#run(batch, format, requests, headers).catch((error: unknown) => this.model.scriptErrors.push(error));
    if (mishap === "unanswered") throw new Error("The answer to the submission is lost.");
    return batch;
  }

  close(): void {
    for (const { cancelled } of this.all) cancelled.abort();
  }

  async #run(
    batch: HeldBatch,
    format: Format,
    requests: Submission["requests"],
    headers: IncomingHttpHeaders,
  ): Promise<void> {
    const { signal } = batch.cancelled;
    await abortable(Promise.resolve(this.options.batches?.wait?.(batch)), signal).catch(ignore);
    const results: [string, BatchResult][] = [];
    for (const { id, body } of requests)
      results.push([id, signal.aborted ? "cancelled" : await this.#answer(format, body, headers, signal)]);
    // Results come in no promised order.
    batch.results = new Map(results.reverse());
    batch.state = signal.aborted ? "cancelled" : "ended";
  }

  async #answer(
    format: Format,
    body: unknown,
    headers: IncomingHttpHeaders,
    signal: AbortSignal,
  ): Promise<BatchResult> {
    try {
      const question = this.model.read(format, JSON.stringify(body), headers);
      const { request } = question;
      const prompt = this.model.look(question);
      const script = question.fault || prompt.overflows ? {} : await this.model.script(request, signal);
      if (!script) return format.error("invalid", "the simulator's script threw");
      const fault = prompt.overflows ? ({ type: "overflow" } as const) : (question.fault ?? script.fault);
      if (fault?.type === "expired") return "expired";
      if (fault) return refusalFor(format, refuses(fault) ? fault : { type: "server-error" }, this.options);
      const { reply, usage } = this.model.write(question, prompt, script);
      this.model.charge(request);
      prompt.publish();
      return [200, format.whole?.(reply, usage, request)];
    } catch (error) {
      return signal.aborted ? "cancelled" : format.error("invalid", messageOf(error));
    }
  }
}
