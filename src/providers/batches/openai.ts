// OpenAI's Batch API. The requests go up as a file, and the results come back as two.
import OpenAI, { toFile } from "openai";
import type { Batch } from "openai/resources/batches";
import { z } from "zod";
import type { BatchApi, BatchRequest, BatchResult, BatchStatus } from "../../contracts/batch.js";
import { asTroupeError, TroupeError } from "../../contracts/errors.js";
import type { Endpoint } from "../../contracts/provider.js";
import { serviceError, streamError, withoutSecrets } from "../faults.js";
import { jsonLines, listedSince, sdkCall, sdkOptions } from "./sdk.js";

const ROUTE = "/v1/responses";
const ENDED: readonly Batch["status"][] = ["completed", "failed", "expired", "cancelled"];

const lineSchema = z.object({
  custom_id: z.string(),
  response: z.object({ status_code: z.number(), body: z.unknown() }).nullish(),
  error: z.looseObject({ code: z.string().nullish() }).nullish(),
});

export function openAiBatches(base: Endpoint): BatchApi {
  const client = new OpenAI(sdkOptions(base));

  /** A file that may or may not have arrived starts no batch, so a failure here leaves no doubt. */
  async function upload(name: string, requests: readonly BatchRequest[], signal: AbortSignal): Promise<string> {
    const file = await toFile(Buffer.concat(requests.flatMap(lineOf)), `${name}.jsonl`);
    try {
      return (await sdkCall(base, signal, () => client.files.create({ file, purpose: "batch" }, { signal }))).id;
    } catch (cause) {
      const { kind, message, fault } = asTroupeError(cause);
      throw new TroupeError(kind, message, { fault: { ...fault, free: true } });
    }
  }

  return {
    limits: { requests: 50_000, bytes: 200_000_000 },
    keepsNames: true,
    async submit(name, requests, signal) {
      const file = await upload(name, requests, signal);
      const fields = { input_file_id: file, endpoint: ROUTE, completion_window: "24h" } as const;
      return sdkCall(base, signal, async () => {
        const batch = await client.batches.create({ ...fields, metadata: { troupe_batch: name } }, { signal });
        return z.string().parse(batch.id);
      });
    },
    status: (handle, signal) =>
      sdkCall(base, signal, async () => statusOf(await client.batches.retrieve(handle, { signal }))),
    results: (handle, signal) =>
      sdkCall(base, signal, async () => {
        const batch = await client.batches.retrieve(handle, { signal });
        const byId = new Map<string, BatchResult>();
        for (const file of [batch.output_file_id, batch.error_file_id]) {
          if (!file) continue;
          for await (const value of jsonLines(await client.files.content(file, { signal }))) {
            const line = lineSchema.parse(value);
            byId.set(line.custom_id, resultOf(line, base));
          }
        }
        return { byId, rest: resultOfRest(batch) };
      }),
    madeSince: (time, signal) =>
      sdkCall(base, signal, () => listedSince(time, client.batches.list({ limit: 100 }, { signal }), statusOf)),
    cancel: (handle, signal) =>
      sdkCall(base, signal, async () => void (await client.batches.cancel(handle, { signal }))),
  };
}

function lineOf({ id, body }: BatchRequest): Uint8Array[] {
  const opening = `{"custom_id":${JSON.stringify(id)},"method":"POST","url":"${ROUTE}","body":`;
  return [Buffer.from(opening), ...body, Buffer.from("}\n")];
}

function statusOf({ id, metadata, created_at, request_counts: counts, status }: Batch): BatchStatus {
  return {
    handle: id,
    name: metadata?.troupe_batch,
    createdAt: created_at * 1000,
    requests: counts?.total ?? 0,
    done: counts ? counts.completed + counts.failed : 0,
    ended: ENDED.includes(status),
    cancelled: status === "cancelling" || status === "cancelled",
  };
}

function resultOf({ response, error }: z.output<typeof lineSchema>, { headers }: Endpoint): BatchResult {
  if (response?.status_code === 200) return { kind: "answered", answer: response.body };
  if (response)
    return { kind: "failed", error: serviceError(withoutSecrets(response.body ?? "", headers), response.status_code) };
  if (error?.code === "batch_expired") return { kind: "expired" };
  if (error?.code === "batch_cancelled") return { kind: "cancelled" };
  return { kind: "failed", error: streamError(withoutSecrets(error ?? "it gave no reason", headers), false) };
}

function resultOfRest({ status, errors }: Batch): BatchResult | undefined {
  if (status === "expired" || status === "cancelled") return { kind: status };
  if (status !== "failed") return undefined;
  // The batch did not pass validation, as when the account has too many tokens queued, so none of it ran.
  const { kind, message } = streamError(errors?.data?.[0] ?? "it refused the batch", false);
  return {
    kind: "failed",
    error: new TroupeError(kind === "context" ? "service" : kind, message, { fault: { free: true } }),
  };
}
