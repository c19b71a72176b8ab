// Anthropic's Message Batches.
import Anthropic from "@anthropic-ai/sdk";
import type { MessageBatch } from "@anthropic-ai/sdk/resources/messages/batches";
import { z } from "zod";
import type { BatchApi, BatchResult, BatchStatus } from "../../contracts/batch.js";
import { TroupeError } from "../../contracts/errors.js";
import type { Endpoint } from "../../contracts/provider.js";
import { streamError, withoutSecrets } from "../faults.js";
import { jsonLines, listedSince, sdkCall, sdkOptions } from "./sdk.js";

const lineSchema = z.object({
  custom_id: z.string(),
  result: z.object({ type: z.string(), message: z.unknown().optional(), error: z.unknown().optional() }),
});

export function anthropicBatches(base: Endpoint): BatchApi {
  const client = new Anthropic({ ...sdkOptions(base), authToken: null });
  const { batches } = client.messages;
  return {
    limits: { requests: 100_000, bytes: 256_000_000 },
    keepsNames: false,
    submit: (_name, given, signal) =>
      sdkCall(base, signal, async () => {
        const requests = given.map(({ id, body }) => ({
          custom_id: id,
          params: JSON.parse(Buffer.concat(body).toString()) as Anthropic.MessageCreateParamsNonStreaming,
        }));
        return z.string().parse((await batches.create({ requests }, { signal })).id);
      }),
    status: (handle, signal) =>
      sdkCall(base, signal, async () => statusOf(await batches.retrieve(handle, {}, { signal }))),
    results: (handle, signal) =>
      sdkCall(base, signal, async () => {
        // Not by the batch's `results_url`, which would take the credential past a gateway.
        const path = `/v1/messages/batches/${encodeURIComponent(handle)}/results`;
        const byId = new Map<string, BatchResult>();
        for await (const line of jsonLines(await client.get(path, { signal }).asResponse())) {
          const { custom_id: id, result } = lineSchema.parse(line);
          byId.set(id, resultOf(result, base));
        }
        return { byId };
      }),
    madeSince: (time, signal) =>
      sdkCall(base, signal, () => listedSince(time, batches.list({ limit: 100 }, { signal }), statusOf)),
    cancel: (handle, signal) => sdkCall(base, signal, async () => void (await batches.cancel(handle, {}, { signal }))),
  };
}

function statusOf(batch: MessageBatch): BatchStatus {
  const { processing, succeeded, errored, canceled, expired } = batch.request_counts;
  const done = succeeded + errored + canceled + expired;
  return {
    handle: batch.id,
    createdAt: Date.parse(batch.created_at),
    requests: processing + done,
    done,
    ended: batch.processing_status === "ended",
    cancelled: batch.processing_status === "canceling" || canceled > 0 || Boolean(batch.cancel_initiated_at),
  };
}

function resultOf({ type, message, error }: z.output<typeof lineSchema>["result"], base: Endpoint): BatchResult {
  if (type === "succeeded") return { kind: "answered", answer: message };
  if (type === "expired") return { kind: "expired" };
  if (type === "canceled") return { kind: "cancelled" };
  const said = streamError(withoutSecrets(error ?? type, base.headers), false);
  // The vendor bills no request that has errored.
  const fault = { ...said.fault, free: type === "errored" };
  return { kind: "failed", error: new TroupeError(said.kind, said.message, { fault }) };
}
