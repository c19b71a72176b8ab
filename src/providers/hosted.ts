// The vendors' own services.
import type { CacheRules } from "../contracts/provider.js";
import { ANTHROPIC_VERSION } from "./anthropic.js";
import { bearer, type Client, openClient } from "./client.js";
import { holdLogin, loginPath } from "./codex-login.js";
import {
  type Connection,
  DEFAULT_CLAUDE_MODEL,
  FIVE_MINUTES_MS,
  type ModelDescription,
  type ProviderContext,
} from "./connection.js";
import { requiredCredential } from "./discovery.js";
import { claudeCacheMinimum, claudeVersion, takesBreakpoints } from "./families.js";
import { publishedFacts } from "./models.js";
import { showUrl } from "./network.js";
import { listModels } from "./presets.js";

const OAUTH_BETA = { "anthropic-beta": "oauth-2025-04-20" };
export const LIST_TIMEOUT_MS = 10_000;
const CODEX_WINDOW = 272_000;

function openAiCache(model: string): CacheRules {
  return {
    minTokens: 1024,
    ttlMs: takesBreakpoints(model) ? 6 * FIVE_MINUTES_MS : FIVE_MINUTES_MS,
    readable: "finished",
  };
}

export function claudeFacts(model: string): ModelDescription {
  const facts = publishedFacts(model);
  return {
    ...facts,
    cache: { minTokens: claudeCacheMinimum(model), ttlMs: FIVE_MINUTES_MS, readable: "begun" },
    takesReplyCap: true,
    // The API demands a cap. Where the model's limit is unknown, the driver sends one that every model takes.
    limitsOwnReplies: facts.maxOutputTokens === undefined,
    hosted: true,
  };
}

export function openAiFacts(model: string, baseUrl?: string): ModelDescription {
  const facts = publishedFacts(model, baseUrl);
  return { ...facts, cache: openAiCache(model), takesReplyCap: true, limitsOwnReplies: true, hosted: true };
}

/** A service that speaks Chat Completions may have any vendor's model behind it. */
export function chatFacts(model: string, baseUrl: string): ModelDescription {
  const facts = openAiFacts(model, baseUrl);
  if (claudeVersion(model) === 0) return facts;
  // A gateway may send its first event before Claude has begun.
  return { ...facts, cache: { minTokens: claudeCacheMinimum(model), ttlMs: FIVE_MINUTES_MS, readable: "finished" } };
}

async function modelNames(client: Client, path: string): Promise<string[]> {
  const listed = await listModels(client, path, LIST_TIMEOUT_MS);
  return listed.map(({ id }) => id.replace(/^models\//, ""));
}

export function openAnthropic(context: ProviderContext, oauth: boolean): Connection {
  const { secret, origin } = requiredCredential(oauth ? "anthropic-oauth" : "anthropic-api-key", context.settings);
  const { baseUrl = "https://api.anthropic.com" } = context.settings;
  const headers = { ...bearer(secret), "anthropic-version": ANTHROPIC_VERSION, ...(oauth && OAUTH_BETA) };
  const client = openClient(context, baseUrl, headers);
  const endpoint = client.endpoint("/v1/messages");
  return {
    transport: { wire: "anthropic" },
    defaultModel: DEFAULT_CLAUDE_MODEL,
    nativeTools: true,
    facts: { endpoint: showUrl(baseUrl), credential: origin },
    endpoint: async () => endpoint,
    countInput: async (history) => (await import("./count.js")).countInput(client, "anthropic", history),
    listModels: () => modelNames(client, "/v1/models?limit=1000"),
    batches: async () => (await import("./batches/anthropic.js")).anthropicBatches(client.endpoint("")),
    describe: async (model) => claudeFacts(model),
  };
}

export function openOpenAi(context: ProviderContext): Connection {
  const { secret, origin } = requiredCredential("openai-api-key", context.settings);
  const { baseUrl = "https://api.openai.com/v1" } = context.settings;
  const client = openClient(context, baseUrl, bearer(secret));
  const endpoint = client.endpoint("/responses");
  return {
    transport: { wire: "responses" },
    defaultModel: "gpt-5.5",
    nativeTools: true,
    facts: { endpoint: showUrl(baseUrl), credential: origin },
    endpoint: async () => endpoint,
    countInput: async (history) => (await import("./count.js")).countInput(client, "openai", history),
    batches: async () => (await import("./batches/openai.js")).openAiBatches(client.endpoint("")),
    listModels: () => modelNames(client, "/models"),
    describe: async (model) => openAiFacts(model),
  };
}

export function openGemini(context: ProviderContext): Connection {
  const { secret, origin } = requiredCredential("gemini", context.settings);
  const { baseUrl = "https://generativelanguage.googleapis.com/v1beta/openai" } = context.settings;
  const client = openClient(context, baseUrl, bearer(secret));
  const endpoint = client.endpoint("/chat/completions");
  return {
    transport: { wire: "chat", dialect: "gemini" },
    defaultModel: "gemini-3.5-flash",
    nativeTools: true,
    facts: { endpoint: showUrl(baseUrl), credential: origin },
    endpoint: async () => endpoint,
    listModels: () => modelNames(client, "/models"),
    describe: async (model) => ({
      ...openAiFacts(model),
      cache: { minTokens: model.includes("gemini-2") ? 2048 : 4096, ttlMs: FIVE_MINUTES_MS, readable: "finished" },
    }),
  };
}

export async function openCodex(context: ProviderContext): Promise<Connection> {
  const { settings, proxies } = context;
  const { baseUrl = "https://chatgpt.com/backend-api/codex" } = settings;
  const login = await holdLogin(settings, proxies, async ({ accessToken, accountId }) => {
    const headers = {
      ...bearer(accessToken),
      originator: "troupe",
      ...(accountId && { "chatgpt-account-id": accountId }),
    };
    return openClient(context, baseUrl, headers).endpoint("/responses");
  });
  return {
    transport: { wire: "codex" },
    defaultModel: "gpt-6.2-sol",
    nativeTools: true,
    facts: { endpoint: showUrl(baseUrl), credential: loginPath(settings) },
    ...login,
    async describe(model) {
      const facts = openAiFacts(model);
      return {
        ...facts,
        contextWindow: Math.min(facts.contextWindow ?? CODEX_WINDOW, CODEX_WINDOW),
        takesReplyCap: false,
      };
    },
  };
}
