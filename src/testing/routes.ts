// What a server answers besides model requests: its models, its window and its tokenizer.
import { anthropicFormat } from "./anthropic.js";
import { countTokens } from "./cache.js";
import { modelOf, priceOf } from "./defaults.js";
import { responsesFormat } from "./responses.js";
import type { Format, SimulatorOptions } from "./types.js";

export function sideRoute(path: string, source: string, options: SimulatorOptions): [status: number, body: unknown] {
  const { runtime, limits } = options;
  const id = modelOf(options);
  const window = limits?.contextWindow;
  if (path === "/v1/messages/count_tokens") return countInput(anthropicFormat, source, { max_tokens: 1 });
  if (path === "/v1/responses/input_tokens") return countInput(responsesFormat, source, { store: false });
  switch (`${runtime} ${path}`) {
    case "vllm /tokenize":
      return [200, { count: countTokens(JSON.parse(source).prompt), max_model_len: window }];
    case "llama.cpp /tokenize":
      return [200, { tokens: new Array(countTokens(JSON.parse(source).content)).fill(1) }];
    case "llama.cpp /props":
      return [200, { default_generation_settings: { n_ctx: window } }];
    case "lm-studio /api/v0/models":
      return [200, { data: [{ id, loaded_context_length: window }] }];
    case "ollama /api/ps":
      return [200, { models: [{ name: id, context_length: window }] }];
  }
  if (path === "/api/v1/key") return [200, { data: { label: "simulated" } }];
  if (path === "/api/v1/models") return [200, { data: [openRouterModel(options)] }];
  if (path === "/v1beta/openai/models") return [200, { data: [{ id: `models/${id}` }] }];
  if (path !== "/v1/models") return [404, { error: { message: `There is nothing at ${path}.` } }];
  return [
    200,
    { object: "list", data: [{ id, object: "model", ...(runtime === "vllm" && { max_model_len: window }) }] },
  ];
}

/** Counts as the bill does. `rest` is what a real request would have beside the fields that are counted. */
function countInput(format: Format, source: string, rest: object): [status: number, body: unknown] {
  const [_settings, ...blocks] = format.parse(
    { ...JSON.parse(source), stream: true, ...rest },
    { headers: {}, quirks: [] },
  ).blocks;
  return [200, { input_tokens: blocks.reduce((sum, { content }) => sum + countTokens(content), 0) }];
}

function openRouterModel(options: SimulatorOptions): object {
  const { input, output, cacheRead, cacheWrite } = priceOf(options, "chat");
  const rates = { prompt: input, completion: output, input_cache_read: cacheRead, input_cache_write: cacheWrite };
  return {
    id: modelOf(options),
    context_length: options.limits?.contextWindow ?? 1_000_000,
    pricing: Object.fromEntries(Object.entries(rates).map(([name, rate]) => [name, (rate / 1e6).toFixed(12)])),
    top_provider: { max_completion_tokens: null },
  };
}
