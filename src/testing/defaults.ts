import type { Rates } from "../contracts/price.js";
import type { SimulatedProvider, SimulatorOptions, WireFormat } from "./types.js";

export const API_KEY = "simulated-key";
/** Bedrock also takes a request that is signed with these. */
export const AWS_KEYS = { accessKeyId: "SIMULATEDKEYID", secretAccessKey: "simulated-secret-key" } as const;
const LOCAL_MODEL = "qwen3";
const GPT_5_5 = { model: "gpt-5.5", price: { input: 5, output: 30, cacheRead: 0.5, cacheWrite: 5 } } as const;

/** Each format's provider, with a model and its published price. */
export const DEFAULTS = {
  anthropic: {
    provider: "anthropic-api-key",
    path: "",
    model: "claude-opus-4-7",
    price: { input: 5, output: 25, cacheRead: 0.5, cacheWrite: 6.25 },
  },
  chat: { provider: "openai-compatible", path: "/v1", ...GPT_5_5 },
  responses: { provider: "openai-api-key", path: "/v1", ...GPT_5_5 },
  codex: {
    provider: "openai-codex-oauth",
    path: "/backend-api/codex",
    model: "gpt-6.2-sol",
    price: { input: 2, output: 10, cacheRead: 0.1, cacheWrite: 2.5 },
  },
} as const;

const GEMINI_PRICE = { input: 1.5, output: 9, cacheRead: 0.15, cacheWrite: 1.5 };
const { price: CLAUDE_PRICE } = DEFAULTS.anthropic;

/** The same for each gateway and cloud. */
export const PROVIDERS: Record<SimulatedProvider, { format: WireFormat; path: string; model: string; price: Rates }> = {
  openrouter: { format: "chat", path: "/api/v1", model: "anthropic/claude-opus-4.7", price: CLAUDE_PRICE },
  gemini: { format: "chat", path: "/v1beta/openai", model: "gemini-3.5-flash", price: GEMINI_PRICE },
  "azure-openai": { format: "responses", path: "", ...GPT_5_5 },
  bedrock: { format: "anthropic", path: "", model: "global.anthropic.claude-opus-4-7", price: CLAUDE_PRICE },
  vertex: { format: "anthropic", path: "/v1", model: "claude-opus-4-7", price: CLAUDE_PRICE },
};

export function formatOf({ runtime, provider, format = "anthropic" }: SimulatorOptions): WireFormat {
  if (provider) return PROVIDERS[provider].format;
  return runtime ? "chat" : format;
}

export function modelOf(options: SimulatorOptions): string {
  const { model, runtime, provider } = options;
  return model ?? (runtime ? LOCAL_MODEL : (provider ? PROVIDERS[provider] : DEFAULTS[formatOf(options)]).model);
}

export function priceOf({ price, provider }: SimulatorOptions, format: WireFormat): Rates {
  return price ?? (provider ? PROVIDERS[provider] : DEFAULTS[format]).price;
}
