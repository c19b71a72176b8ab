// Which provider and which credential. Nothing here calls a service.
import type { LoadedSettings } from "../config/load.js";
import type { ProviderName, Settings } from "../config/settings.js";
import { TroupeError } from "../contracts/errors.js";
import { loginPath, readLogin } from "./codex-login.js";
import { familyName } from "./families.js";

export const NO_PROVIDER_ADVICE: string =
  'Set ANTHROPIC_API_KEY or OPENAI_API_KEY, run "codex login", or name a local server, as in --provider ollama.';

export interface Credential {
  secret: string;
  /** Where it came from, in words that are safe to show. */
  origin: string;
}

/** The provider that these settings name or whose credential is found first. Nothing if there is no credential. */
export async function findProvider(settings: Settings): Promise<ProviderName | undefined> {
  if (settings.provider) return settings.provider;
  // A guess could send a discovered credential to a stranger, or a key to the wrong vendor.
  if (settings.baseUrl) throw needsProvider("base_url", "openai-compatible");
  if (settings.oauthToken) return "anthropic-oauth";
  if (settings.oauthCredPath) return "openai-codex-oauth";
  if (settings.llmApiKey) {
    if (settings.llmApiKey.startsWith("sk-ant-")) return anthropicFor(settings.llmApiKey);
    if (/^sk-(proj|svcacct)-/.test(settings.llmApiKey)) return "openai-api-key";
    throw needsProvider("This llm_api_key", "openai-api-key");
  }
  if (await readLogin(loginPath(settings)).catch(() => undefined)) return "openai-codex-oauth";
  const anthropic = fromEnvironment("ANTHROPIC_API_KEY");
  if (anthropic) return anthropicFor(anthropic.secret);
  return fromEnvironment("OPENAI_API_KEY") && "openai-api-key";
}

/** The variables that each provider reads when no setting gives it a credential. No other provider reads them. */
const VARIABLES: Partial<Record<ProviderName, string[]>> = {
  "anthropic-api-key": ["ANTHROPIC_API_KEY"],
  "anthropic-oauth": ["ANTHROPIC_API_KEY"],
  "openai-api-key": ["OPENAI_API_KEY"],
  openrouter: ["OPENROUTER_API_KEY"],
  gemini: ["GEMINI_API_KEY", "GOOGLE_API_KEY"],
  "azure-openai": ["AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"],
  bedrock: ["AWS_BEARER_TOKEN_BEDROCK"],
  vertex: ["CLOUDSDK_AUTH_ACCESS_TOKEN", "GOOGLE_OAUTH_ACCESS_TOKEN"],
};

/** These take the setting `oauth_token` before `llm_api_key`. */
const TAKE_TOKENS: readonly ProviderName[] = ["anthropic-oauth", "azure-openai", "vertex"];

/** These cannot be opened without one. */
const NEED_A_KEY: readonly ProviderName[] = [
  "anthropic-api-key",
  "anthropic-oauth",
  "openai-api-key",
  "openrouter",
  "gemini",
  "azure-openai",
];

/** The key that a provider sends. */
export function credentialFor(provider: ProviderName, settings: Settings): Credential | undefined {
  return (
    (TAKE_TOKENS.includes(provider) ? fromSetting("oauth_token", settings.oauthToken) : undefined) ??
    fromSetting("llm_api_key", settings.llmApiKey) ??
    fromEnvironment(...(VARIABLES[provider] ?? []))
  );
}

export function requiredCredential(provider: ProviderName, settings: Settings): Credential {
  const credential = credentialFor(provider, settings);
  if (credential) return credential;
  const flag = provider === "anthropic-oauth" ? "--oauth-token" : "--llm-api-key";
  throw new TroupeError("auth", `The provider has no credential. Set ${VARIABLES[provider]?.[0]}, or give ${flag}.`);
}

/** The settings with the provider and the credential that a run would discover, and where those were found. */
export async function withDiscovered(loaded: LoadedSettings): Promise<LoadedSettings> {
  const provider = await findProvider(loaded.settings).catch(() => undefined);
  if (!provider) return loaded;
  const settings = { ...loaded.settings, provider };
  const origins = { provider: "the first credential found", ...loaded.origins };
  const credential = credentialFor(provider, settings);
  if (credential?.origin.startsWith("$")) {
    const key = provider === "anthropic-oauth" ? "oauthToken" : "llmApiKey";
    settings[key] = credential.secret;
    origins[key] = credential.origin;
  } else if (provider === "openai-codex-oauth") settings.oauthCredPath = loginPath(settings);
  return { ...loaded, settings, origins };
}

function anthropicFor(secret: string): ProviderName {
  return secret.startsWith("sk-ant-oat") ? "anthropic-oauth" : "anthropic-api-key";
}

function needsProvider(what: string, example: ProviderName): TroupeError {
  return new TroupeError("config", `${what} needs an explicit provider, as in --provider ${example}.`);
}

/** The first of these variables that is set. */
export function fromEnvironment(...names: string[]): Credential | undefined {
  return names.map((name) => fromSetting(`$${name}`, process.env[name])).find(Boolean);
}

/** Whitespace round a credential comes from the file or the clipboard that it was taken from. */
function fromSetting(origin: string, value: string | undefined): Credential | undefined {
  const secret = value?.trim();
  return secret ? { secret, origin } : undefined;
}

/** An estimate calls no model, so it need not wait until the user has a key. */
export async function settingsForPricing(settings: Settings, notice: (message: string) => void): Promise<Settings> {
  if (settings.strict) return settings;
  const found = await findProvider(settings);
  const provider =
    found ?? (familyName(settings.model ?? "")?.startsWith("gpt-") ? "openai-api-key" : "anthropic-api-key");
  if (!found) notice(`No model service is set up, so this prices the run on ${provider}.`);
  const services = Object.entries(settings.services).map(([name, own]) => [name, withAnyKey(own, own.provider)]);
  return { ...withAnyKey(settings, provider), services: Object.fromEntries(services) };
}

function withAnyKey<Given extends Pick<Settings, "llmApiKey">>(settings: Given, provider: ProviderName): Given {
  if (!NEED_A_KEY.includes(provider)) return settings;
  return { ...settings, provider, llmApiKey: settings.llmApiKey ?? "no-key-for-an-estimate" };
}

/** Refuses a named service that would send a discovered credential, which is meant for its vendor, to a `base_url`. */
export function assertOwnCredential(settings: Settings): void {
  const { provider, baseUrl, oauthCredPath } = settings;
  if (provider === undefined || baseUrl === undefined) return;
  const origin = credentialFor(provider, settings)?.origin;
  const refusal = (cure: string): TroupeError =>
    new TroupeError("config", `A service with its own base_url needs its own credential. Give it ${cure}.`);
  if (origin?.startsWith("$")) throw refusal(`llm_api_key, which may be "\${${origin.slice(1)}}"`);
  if (provider === "openai-codex-oauth" && oauthCredPath === undefined) throw refusal("oauth_cred_path");
}
