import type { Settings } from "../config/settings.js";
import { TroupeError } from "../contracts/errors.js";
import { familyName } from "./families.js";

type Maker = "Anthropic" | "OpenAI" | "Google";

const OWN_PROVIDER: Record<Maker, string> = {
  Anthropic: "anthropic-api-key",
  OpenAI: "openai-api-key",
  Google: "gemini",
};

/** The providers that serve one maker's models and no other's. */
const SERVES_ONLY: Record<string, Maker> = {
  "anthropic-api-key": "Anthropic",
  "anthropic-oauth": "Anthropic",
  "anthropic-cli": "Anthropic",
  bedrock: "Anthropic",
  vertex: "Anthropic",
  "openai-api-key": "OpenAI",
  "openai-codex-oauth": "OpenAI",
  gemini: "Google",
};

function makerOf(model: string): Maker | undefined {
  const family = familyName(model);
  if (family === undefined) return undefined;
  if (family.startsWith("claude-")) return "Anthropic";
  return family.startsWith("gemini-") ? "Google" : "OpenAI";
}

/** Refuses one vendor's model on another's own service. A `base_url` may be a gateway, which can serve anything. */
export function assertServes(provider: string, { baseUrl }: Pick<Settings, "baseUrl">, model: string): void {
  const served = SERVES_ONLY[provider];
  const maker = makerOf(model);
  if (baseUrl !== undefined || !served || !maker || maker === served) return;
  const cure = `Choose another model, or a service whose provider is ${OWN_PROVIDER[maker]}`;
  throw new TroupeError("config", `${provider} cannot serve ${model}, which is ${maker}'s. ${cure}.`);
}
