// Servers that speak Chat Completions. They never get a discovered credential.
import { ignore } from "../contracts/async.js";
import { asTroupeError, TroupeError } from "../contracts/errors.js";
import type { Price } from "../contracts/price.js";
import { oneLine } from "../contracts/text.js";
import { bearer, type Client, openClient } from "./client.js";
import { type Connection, FIVE_MINUTES_MS, type ProviderContext } from "./connection.js";
import { credentialFor } from "./discovery.js";
import { chatFacts } from "./hosted.js";
import { isLoopback, showUrl } from "./network.js";
import { type Ask, isNamed, type ListedModel, LOCAL_PRESETS, listModels, type PresetName } from "./presets.js";

const PROBE_TIMEOUT_MS = 3000;
const TOKENIZE_TIMEOUT_MS = 10_000;
/** A lower count of input is taken for a server that counts badly, not for a window. Gateways often do. */
const SMALLEST_WINDOW = { preset: 256, compatible: 2000 };
const FREE: Price = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };

type Common = Pick<Connection, "transport" | "facts" | "endpoint" | "listModels">;

function connect(context: ProviderContext, baseUrl: string): { client: Client; common: Common } {
  const key = credentialFor("openai-compatible", context.settings);
  const client = openClient(context, baseUrl, bearer(key?.secret ?? "local"));
  const endpoint = client.endpoint("/chat/completions");
  const common: Common = {
    transport: { wire: "chat" },
    facts: { endpoint: showUrl(baseUrl), credential: key?.origin },
    endpoint: async () => endpoint,
    listModels: async () => (await listModels(client, "/models", PROBE_TIMEOUT_MS)).map(({ id }) => id),
  };
  return { client, common };
}

export async function openCompatible(context: ProviderContext): Promise<Connection> {
  const { settings, probeTimeoutMs } = context;
  const { baseUrl, model } = settings;
  if (!baseUrl) throw new TroupeError("config", "openai-compatible needs --base-url, which usually ends in /v1.");
  const { client, common } = connect(context, baseUrl);
  // Not every gateway lists its models, so it is asked only when it has to be.
  const listsAtStart = !model || probeTimeoutMs !== undefined;
  const listed = listsAtStart ? await listModels(client, "/models", probeTimeoutMs ?? PROBE_TIMEOUT_MS) : [];
  return {
    ...common,
    defaultModel: model ?? onlyModel(listed, "Give --model"),
    nativeTools: true,
    async describe(name, thorough) {
      const published = chatFacts(name, baseUrl);
      const models = thorough && !listsAtStart ? await listModels(client, "/models", PROBE_TIMEOUT_MS) : listed;
      return {
        ...published,
        contextWindow: models.find(({ id }) => id === name)?.contextWindow ?? published.contextWindow,
        hosted: !settings.strict,
        truncation: { fromTokens: SMALLEST_WINDOW.compatible, cure: "Give the server a larger window" },
      };
    },
  };
}

export async function openPreset(context: ProviderContext, name: PresetName): Promise<Connection> {
  const preset = LOCAL_PRESETS[name];
  const { settings, probeTimeoutMs = PROBE_TIMEOUT_MS } = context;
  const root = showUrl(settings.baseUrl ?? preset.baseUrl).replace(/\/v1$/, "");
  // Users often give the address without `/v1`.
  const baseUrl = new URL(root).pathname === "/" ? `${root}/v1` : (settings.baseUrl as string);
  // A proxy cannot reach this machine's own loopback.
  const { client, common } = connect(isLoopback(baseUrl) ? { ...context, proxies: undefined } : context, baseUrl);
  const listed = await probe(client, name, baseUrl, probeTimeoutMs);
  const asking =
    (timeoutMs: number): Ask =>
    (path, body) =>
      client.call(root + path, timeoutMs, body);
  const defaultModel = settings.model ?? onlyModel(listed, preset.start);
  const entryOf = (model: string): ListedModel | undefined => {
    const entry = listed.find(({ id }) => isNamed(id, model));
    if (entry || preset.anyName) return entry;
    throw new TroupeError("config", `${name} has no model named ${model}. It has ${names(listed)}. ${preset.start}.`);
  };
  // A model that the server lacks is named now, before anything is paid for.
  entryOf(defaultModel);

  const { count } = preset;
  const hasTokenizer = await count?.(asking(probeTimeoutMs), "probe", defaultModel).then(() => true, ignore);
  // Beside other services it counts as free, so that a cap in dollars holds for them. Alone it has no price, so that
  // such a cap, which would limit nothing, is refused.
  const price = Object.keys(settings.services).length > 0 ? FREE : undefined;
  return {
    ...common,
    defaultModel,
    nativeTools: false,
    countTokens: count && hasTokenizer ? (text, model) => count(asking(TOKENIZE_TIMEOUT_MS), text, model) : undefined,
    describe: async (model) => ({
      price,
      // The published table is not asked: its prices and windows are those of whoever hosts a model of that name.
      contextWindow:
        entryOf(model)?.contextWindow ?? (await preset.window?.(asking(probeTimeoutMs), model).catch(() => undefined)),
      cache: {
        minTokens: 256,
        // With no lifetime the prefix never counts as warm, so its forks make their first requests one at a time.
        ttlMs: preset.cachesBySlot ? 0 : FIVE_MINUTES_MS,
        readable: "finished",
        survivesSchema: true,
      },
      takesReplyCap: true,
      truncation: { fromTokens: SMALLEST_WINDOW.preset, cure: preset.widen },
    }),
  };
}

async function probe(client: Client, name: PresetName, baseUrl: string, timeoutMs: number): Promise<ListedModel[]> {
  try {
    return await listModels(client, "/models", timeoutMs);
  } catch (cause) {
    const { kind, message, fault } = asTroupeError(cause);
    if (kind === "auth") throw new TroupeError(kind, `${name} wants a key. Give it with --llm-api-key.`);
    const advice = fault?.retry === "connect" ? ` ${LOCAL_PRESETS[name].start}.` : "";
    throw new TroupeError(kind, `${name} is not ready at ${showUrl(baseUrl)}. ${message}${advice}`);
  }
}

/** With no `model`, a server that has just one needs no choice. */
function onlyModel(listed: readonly ListedModel[], cure: string): string {
  const [first, second] = listed.filter(({ id }) => !/embed/i.test(id));
  if (first && !second) return first.id;
  const problem = first
    ? `Choose a model with --model. The server has ${names(listed)}`
    : `The server has no model. ${cure}`;
  throw new TroupeError("config", `${problem}.`);
}

function names(listed: readonly ListedModel[]): string {
  return oneLine(listed.map(({ id }) => id).join(", "), 400) || "none";
}
