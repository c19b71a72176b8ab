// The vendors count a request's input for nothing, which lets a small budget reserve less for it.
import { z } from "zod";
import type { EncodedHistory } from "../contracts/provider.js";
import type { Client } from "./client.js";

const COUNT_TIMEOUT_MS = 10_000;

/** Where each vendor counts, and the fields of a request that it takes there. */
const COUNTERS = {
  anthropic: { path: "/v1/messages/count_tokens", fields: ["model", "system", "tools", "messages"] },
  openai: { path: "/responses/input_tokens", fields: ["model", "tools", "input", "reasoning"] },
};

const answerSchema = z.object({ input_tokens: z.number().int().positive() });

/** Rejects if the service does not count, as many gateways do not. */
export async function countInput(
  client: Client,
  vendor: keyof typeof COUNTERS,
  history: EncodedHistory,
): Promise<number> {
  const { path, fields } = COUNTERS[vendor];
  // An encoded history ends inside its list of messages.
  const request = JSON.parse(`${Buffer.concat(history.chunks())}]}`) as Record<string, unknown>;
  const body = Object.fromEntries(fields.map((field) => [field, request[field]]));
  return answerSchema.parse(await client.call(path, COUNT_TIMEOUT_MS, body)).input_tokens;
}
