// The routes of Anthropic's Message Batches, and of OpenAI's Batch API with its files.
import { randomUUID } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { z } from "zod";
import { anthropicFormat } from "./anthropic.js";
import type { BatchResult, HeldBatch, SimulatedBatches } from "./batches.js";
import type { HttpAnswer } from "./errors.js";
import { responsesFormat } from "./responses.js";
import { portableName } from "./rules.js";

const DAY_MS = 86_400_000;
const PAGE_SIZE = 20;
const NOT_FOUND: HttpAnswer = [
  404,
  { type: "error", error: { type: "not_found_error", message: "There is no such thing." } },
];

const anthropicSubmission = z.strictObject({
  requests: z
    .array(z.strictObject({ custom_id: portableName, params: z.looseObject({}) }))
    .min(1)
    .max(100_000),
});
const openAiSubmission = z.looseObject({
  input_file_id: z.string(),
  endpoint: z.literal("/v1/responses"),
  completion_window: z.literal("24h"),
  metadata: z.record(z.string().max(64), z.string().max(512)).optional(),
});
const openAiLines = z
  .array(
    z.strictObject({
      custom_id: z.string(),
      method: z.literal("POST"),
      url: z.literal("/v1/responses"),
      body: z.looseObject({ model: z.string() }),
    }),
  )
  .min(1)
  .max(50_000)
  .refine((lines) => new Set(lines.map(({ body }) => body.model)).size === 1, "A batch may have only one model.");

export class BatchRoutes {
  readonly #files = new Map<string, string>();

  constructor(private readonly batches: SimulatedBatches) {}

  /** Nothing if the path is not one of these. */
  async answer(incoming: IncomingMessage, body: Buffer): Promise<HttpAnswer | undefined> {
    const url = new URL(incoming.url ?? "", `http://${incoming.headers.host}`);
    const [, resource, id, action] =
      /^\/v1\/(messages\/batches|batches|files)(?:\/([\w-]+))?(?:\/(\w+))?$/.exec(url.pathname) ?? [];
    if (!resource) return undefined;
    if (resource === "files") return id ? this.#file(incoming, id) : this.#upload(incoming, body);
    const isAnthropic = resource !== "batches";
    const show = (batch: HeldBatch): object => (isAnthropic ? anthropicBatch(batch, url.origin) : openAiBatch(batch));
    const held = this.batches.all.filter(({ format }) => (format === "anthropic") === isAnthropic);
    if (!id && incoming.method === "GET") return [200, pageOf(held, url.searchParams, show)];
    if (!id) {
      const made = await (isAnthropic ? this.#submitToAnthropic(incoming, body) : this.#submitToOpenAi(incoming, body));
      return Array.isArray(made) ? made : [200, show(made)];
    }
    const batch = held.find((each) => each.id === id);
    if (!batch) return NOT_FOUND;
    if (action === "cancel" && batch.state === "running") batch.cancelled.abort();
    if (action !== "results") return [200, show(batch)];
    return [
      200,
      jsonLines([...batch.results].map(([custom_id, result]) => ({ custom_id, result: anthropicResult(result) }))),
    ];
  }

  async #submitToAnthropic({ headers }: IncomingMessage, body: Buffer): Promise<HeldBatch | HttpAnswer> {
    const { data, error } = anthropicSubmission.safeParse(JSON.parse(body.toString()));
    if (error) return anthropicFormat.error("invalid", z.prettifyError(error));
    const requests = data.requests.map(({ custom_id: id, params }) => ({ id, body: params }));
    return this.batches.submit({ format: anthropicFormat, requests, headers });
  }

  async #submitToOpenAi({ headers }: IncomingMessage, body: Buffer): Promise<HeldBatch | HttpAnswer> {
    const { data: fields, error } = openAiSubmission.safeParse(JSON.parse(body.toString()));
    if (error) return responsesFormat.error("invalid", z.prettifyError(error));
    const text = this.#files.get(fields.input_file_id) ?? "";
    const lines = openAiLines.safeParse(
      text
        .split("\n")
        .filter(Boolean)
        .map((line): unknown => JSON.parse(line)),
    );
    if (lines.error) return responsesFormat.error("invalid", z.prettifyError(lines.error));
    const requests = lines.data.map((line) => ({ id: line.custom_id, body: line.body }));
    return this.batches.submit({ format: responsesFormat, requests, headers, fields });
  }

  async #upload({ headers }: IncomingMessage, body: Buffer): Promise<HttpAnswer> {
    const form = await new Response(new Uint8Array(body), {
      headers: { "content-type": headers["content-type"] ?? "" },
    }).formData();
    const file = form.get("file");
    if (form.get("purpose") !== "batch" || !(file instanceof Blob))
      return responsesFormat.error("invalid", "Give a file, with the purpose batch.");
    const id = `file-${randomUUID()}`;
    this.#files.set(id, await file.text());
    return [200, { id, object: "file", purpose: "batch", bytes: file.size }];
  }

  /** A batch's results are two files, named after it. */
  #file({ method }: IncomingMessage, id: string): HttpAnswer {
    if (method === "DELETE") return [200, { id, object: "file", deleted: this.#files.delete(id) }];
    const [, kind, batchId] = /^file-(output|error)-(.*)$/.exec(id) ?? [];
    const batch = this.batches.all.find((each) => each.id === batchId);
    if (!batch) return NOT_FOUND;
    const results = [...batch.results].filter(([, result]) => succeeded(result) === (kind === "output"));
    return [200, jsonLines(results.map(([custom_id, result]) => ({ custom_id, ...openAiResult(result) })))];
  }
}

function succeeded(result: BatchResult): boolean {
  return Array.isArray(result) && result[0] === 200;
}

function jsonLines(values: readonly object[]): string {
  return values.map((value) => `${JSON.stringify(value)}\n`).join("");
}

/** Newest first. */
function pageOf(batches: readonly HeldBatch[], query: URLSearchParams, show: (batch: HeldBatch) => object): object {
  const newest = batches.toReversed();
  const from = newest.findIndex(({ id }) => id === (query.get("after_id") ?? query.get("after"))) + 1;
  const page = newest.slice(from, from + Number(query.get("limit") ?? PAGE_SIZE));
  const more = from + page.length < newest.length;
  return {
    object: "list",
    data: page.map(show),
    has_more: more,
    first_id: page[0]?.id ?? null,
    last_id: page.at(-1)?.id ?? null,
  };
}

function anthropicResult(result: BatchResult): { type: string; message?: unknown; error?: unknown } {
  if (!Array.isArray(result)) return { type: result === "expired" ? "expired" : "canceled" };
  return succeeded(result) ? { type: "succeeded", message: result[1] } : { type: "errored", error: result[1] };
}

function anthropicBatch({ id, state, customIds, results, createdAt, cancelled }: HeldBatch, origin: string): object {
  const types = [...results.values()].map((result) => anthropicResult(result).type);
  const counts = ["succeeded", "errored", "canceled", "expired"].map((type) => [
    type,
    types.filter((each) => each === type).length,
  ]);
  const running = cancelled.signal.aborted ? "canceling" : "in_progress";
  return {
    id,
    type: "message_batch",
    processing_status: state === "running" ? running : "ended",
    request_counts: { processing: customIds.length - results.size, ...Object.fromEntries(counts) },
    created_at: createdAt.toISOString(),
    expires_at: new Date(createdAt.getTime() + DAY_MS).toISOString(),
    results_url: state === "running" ? null : `${origin}/v1/messages/batches/${id}/results`,
  };
}

function openAiResult(result: BatchResult): object {
  if (Array.isArray(result)) return { response: { status_code: result[0], body: result[1] }, error: null };
  return {
    response: null,
    error: { code: `batch_${result}`, message: `The batch was ${result} before this request ran.` },
  };
}

function openAiBatch({ id, state, customIds, results, createdAt, cancelled, fields }: HeldBatch): object {
  const completed = [...results.values()].filter(succeeded).length;
  const failed = results.size - completed;
  const running = cancelled.signal.aborted ? "cancelling" : "in_progress";
  const ended = [...results.values()].includes("expired") ? "expired" : "completed";
  return {
    ...fields,
    id,
    object: "batch",
    status: { running, ended, cancelled: "cancelled" }[state],
    created_at: Math.floor(createdAt.getTime() / 1000),
    request_counts: { total: customIds.length, completed, failed },
    output_file_id: completed > 0 ? `file-output-${id}` : null,
    error_file_id: failed > 0 ? `file-error-${id}` : null,
  };
}
