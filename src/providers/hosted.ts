// The vendors' own services.
import { TroupeError } from "../contracts/errors.js";
import type { CacheRules } from "../contracts/provider.js";
import { openClient } from "./client.js";
import { holdLogin, loginPath } from "./codex-login.js";
import { type Connection, DEFAULT_CLAUDE_MODEL, FIVE_MINUTES_MS, type Setup } from "./connection.js";
import { type Credential, credentialFor } from "./discovery.js";
import { claudeCacheMinimum, takesBreakpoints } from "./families.js";
import { publishedFacts } from "./models.js";
import { showUrl } from "./network.js";
import { listModels } from "./presets.js";

const OAUTH_BETA = { "anthropic-beta": "oauth-2025-04-20" };
const LIST_TIMEOUT_MS = 10_000;
const CODEX_WINDOW = 272_000;

export function openAiCache(model: string): CacheRules {
  return {
    minTokens: 1024,
    ttlMs: takesBreakpoints(model) ? 6 * FIVE_MINUTES_MS : FIVE_MINUTES_MS,
    readable: "finished",
  };
}

function required(credential: Credential | undefined, cure: string): Credential {
  if (credential) return credential;
  throw new TroupeError("auth", `The provider has no credential. ${cure}.`);
}

export async function openAnthropic({ settings, proxies }: Setup, oauth: boolean): Promise<Connection> {
  const { secret, origin } = required(
    credentialFor(oauth ? "anthropic-oauth" : "anthropic-api-key", settings),
    `Set ANTHROPIC_API_KEY, or give ${oauth ? "--oauth-token" : "--llm-api-key"}`,
  );
  const { baseUrl = "https://api.anthropic.com" } = settings;
  const client = await openClient({ vendor: "anthropic", baseUrl, secret, proxies, headers: oauth ? OAUTH_BETA : {} });
  const endpoint = await client.endpoint("/v1/messages");
  return {
    transport: { wire: "anthropic" },
    defaultModel: DEFAULT_CLAUDE_MODEL,
    nativeTools: true,
    facts: { endpoint: showUrl(baseUrl), credential: origin },
    endpoint: async () => endpoint,
    countInput: async (history) => (await import("./count.js")).countInput(client, "anthropic", history),
    listModels: async () => (await listModels(client, "/v1/models?limit=1000", LIST_TIMEOUT_MS)).map(({ id }) => id),
    describe: async (model) => ({
      ...publishedFacts(model),
      cache: { minTokens: claudeCacheMinimum(model), ttlMs: FIVE_MINUTES_MS, readable: "begun" },
      takesReplyCap: true,
    }),
  };
}

export async function openOpenAi({ settings, proxies }: Setup): Promise<Connection> {
  const { secret, origin } = required(
    credentialFor("openai-api-key", settings),
    "Set OPENAI_API_KEY, or give --llm-api-key",
  );
  const { baseUrl = "https://api.openai.com/v1" } = settings;
  const client = await openClient({ vendor: "openai", baseUrl, secret, proxies });
  const endpoint = await client.endpoint("/responses");
  return {
    transport: { wire: "responses" },
    defaultModel: "gpt-5.5",
    nativeTools: true,
    facts: { endpoint: showUrl(baseUrl), credential: origin },
    endpoint: async () => endpoint,
    countInput: async (history) => (await import("./count.js")).countInput(client, "openai", history),
    listModels: async () => (await listModels(client, "/models", LIST_TIMEOUT_MS)).map(({ id }) => id),
    describe: async (model) => ({ ...publishedFacts(model), cache: openAiCache(model), takesReplyCap: true }),
  };
}

export async function openCodex({ settings, proxies }: Setup): Promise<Connection> {
  const { baseUrl = "https://chatgpt.com/backend-api/codex" } = settings;
  const login = await holdLogin(settings, proxies, async ({ accessToken: secret, accountId }) => {
    const headers: Record<string, string> = accountId ? { "chatgpt-account-id": accountId } : {};
    return (await openClient({ vendor: "openai", baseUrl, secret, proxies, headers })).endpoint("/responses");
  });
  return {
    transport: { wire: "codex" },
    defaultModel: "gpt-6.2-sol",
    nativeTools: true,
    facts: { endpoint: showUrl(baseUrl), credential: loginPath(settings) },
    ...login,
    async describe(model) {
      const facts = publishedFacts(model);
      const contextWindow = Math.min(facts.contextWindow ?? CODEX_WINDOW, CODEX_WINDOW);
      return { ...facts, contextWindow, cache: openAiCache(model), takesReplyCap: false };
    },
  };
}
