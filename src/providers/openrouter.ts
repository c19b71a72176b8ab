// OpenRouter speaks Chat Completions for every vendor, and lists each model's price itself.
import { z } from "zod";
import { ignore, once } from "../contracts/async.js";
import { bearer, type Client, openClient } from "./client.js";
import type { Connection, ProviderContext } from "./connection.js";
import { requiredCredential } from "./discovery.js";
import { cacheWriteShare } from "./families.js";
import { chatFacts, LIST_TIMEOUT_MS } from "./hosted.js";
import type { ModelFacts } from "./models.js";
import { showUrl } from "./network.js";

const OPENROUTER_URL = "https://openrouter.ai/api/v1";

/** Dollars a token, as text. A router, whose price depends on its choice, has -1. */
const rate = z
  .union([z.string().min(1), z.number()])
  .transform((usd) => Number((Number(usd) * 1e6).toPrecision(12)))
  .pipe(z.number().nonnegative())
  .optional()
  .catch(undefined);
const size = z.number().int().positive().optional().catch(undefined);
const modelSchema = z.object({
  id: z.string(),
  context_length: size,
  pricing: z.object({ prompt: rate, completion: rate, input_cache_read: rate, input_cache_write: rate }).optional(),
  architecture: z
    .object({ input_modalities: z.array(z.string()) })
    .optional()
    .catch(undefined),
  top_provider: z.object({ max_completion_tokens: size }).optional().catch(undefined),
});

type ListedModel = z.output<typeof modelSchema>;

export function openOpenRouter(context: ProviderContext): Connection {
  const { secret, origin } = requiredCredential("openrouter", context.settings);
  const { baseUrl = OPENROUTER_URL } = context.settings;
  const client = openClient(context, baseUrl, bearer(secret));
  const endpoint = client.endpoint("/chat/completions");
  const listed = once(() => listModels(client));
  return {
    transport: { wire: "chat", dialect: "openrouter" },
    defaultModel: "anthropic/claude-opus-4.7",
    nativeTools: true,
    facts: { endpoint: showUrl(baseUrl), credential: origin },
    endpoint: async () => endpoint,
    async listModels() {
      // Anyone may have the list, so it does not prove the key.
      await client.call("/key", LIST_TIMEOUT_MS);
      return (await listed()).map(({ id }) => id);
    },
    async describe(name) {
      const models = (await listed().catch(ignore)) ?? [];
      // A suffix such as `:nitro` chooses among a model's hosts. Others, such as `:free`, are models of their own.
      const model = models.find(({ id }) => id === name) ?? models.find(({ id }) => name.startsWith(`${id}:`));
      const takesImages = model?.architecture?.input_modalities.includes("image");
      const published = chatFacts(name, OPENROUTER_URL);
      return { ...published, ...(model && factsOf(model, published)), takesImages };
    },
  };
}

async function listModels(client: Client): Promise<ListedModel[]> {
  const list = z.object({ data: z.array(z.unknown()) }).safeParse(await client.call("/models", LIST_TIMEOUT_MS));
  return list.data?.data.flatMap((model) => modelSchema.safeParse(model).data ?? []) ?? [];
}

/** The list goes first. What it leaves out, a limit or the higher rates for a long prompt, comes from `published`. */
function factsOf(listed: ListedModel, published: ModelFacts): ModelFacts {
  const { id, pricing = {} } = listed;
  const { prompt: input, completion: output, input_cache_read: read, input_cache_write: write } = pricing;
  const limits = {
    contextWindow: listed.context_length ?? published.contextWindow,
    maxOutputTokens: listed.top_provider?.max_completion_tokens ?? published.maxOutputTokens,
  };
  if (input === undefined || output === undefined) return { ...limits, price: undefined };
  const rates = { input, output, cacheRead: read ?? input, cacheWrite: write ?? input * cacheWriteShare(id) };
  // At another price, such as that of a `:free` variant, the published tiers do not apply.
  const tiers = published.price?.input === input ? published.price.tiers : undefined;
  return { ...limits, price: { ...rates, tiers } };
}
