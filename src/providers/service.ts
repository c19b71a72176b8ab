// Turns settings into the service that they name.
import type { ProviderName, Settings } from "../config/settings.js";
import { TroupeError } from "../contracts/errors.js";
import { isModuleRef, portable } from "../contracts/module.js";
import type { DriverSpec, ModuleRef, Provider, Service } from "../contracts/provider.js";
import { openCompatible, openPreset } from "./compatible.js";
import type { Connection, ProviderContext } from "./connection.js";
import { findProvider, NO_PROVIDER_ADVICE } from "./discovery.js";
import { createDriver } from "./drivers.js";
import { type Extensions, loadEstimator, loadProvider } from "./extensions.js";
import { openAnthropic, openCodex, openGemini, openOpenAi } from "./hosted.js";
import { assertServes } from "./model-fit.js";
import { withSettings } from "./models.js";
import { proxiesFromEnvironment } from "./network.js";
import { providerDriver } from "./own.js";

export { type Extensions, findProvider, NO_PROVIDER_ADVICE };

/** OpenAI's tier, and the services that pass it on. */
const HAVE_FLEX: readonly ProviderName[] = ["openai-api-key", "azure-openai", "openrouter", "openai-compatible"];

export async function openService(settings: Settings, extensions: Extensions = {}): Promise<Service> {
  const { name, connection } = await connect(settings, extensions);
  const { transport, nativeTools: usuallyNative, facts, describe, ...rest } = connection;
  const nativeTools = name !== "anthropic-cli" && (settings.nativeTools ?? usuallyNative);
  const named = settings.codec === "auto" ? (nativeTools ? "native" : "json") : settings.codec;
  if (name === "anthropic-cli" && named === "native" && !extensions.codec)
    throw new TroupeError("config", "anthropic-cli carries tools in text. Set codec to auto, json or react.");
  const codec = extensions.codec ?? (named === "native" ? undefined : named);
  const { tokenEstimator } = extensions;
  const countTokens = tokenEstimator ? await loadEstimator(tokenEstimator) : connection.countTokens;
  return {
    ...rest,
    ...(await driverFor(transport, codec, settings)),
    name,
    defaultModel: settings.model ?? connection.defaultModel,
    countTokens,
    facts: {
      ...facts,
      discovered: !settings.provider && !extensions.provider,
      nativeTools,
      codec: extensions.codec ? "custom" : named,
      tokenizer: countTokens ? "exact" : "approximate",
    },
    async describe(model, thorough) {
      assertServes(name, settings, model);
      const known = await describe(model, thorough);
      return { ...known, ...withSettings(model, settings, known), name: model };
    },
  };
}

/** Which provider, model and credential a run uses, in one line. */
export function serviceLine({ name, defaultModel, facts }: Service): string {
  const credential = facts.credential && `credential from ${facts.credential}`;
  return [name, defaultModel, credential].filter(Boolean).join(", ");
}

async function connect(settings: Settings, extensions: Extensions): Promise<{ name: string; connection: Connection }> {
  const { provider, direct, probeTimeoutMs } = extensions;
  if (provider) return { name: "custom", connection: await openOwn(provider) };
  const name = await findProvider(settings);
  if (!name) throw new TroupeError("config", `No model service is set up. ${NO_PROVIDER_ADVICE}`);
  // Errors further down would quote the whole URL.
  if (settings.baseUrl && new URL(settings.baseUrl).password)
    throw new TroupeError("config", "base_url must not hold a password. Give the key with --llm-api-key.");
  if (settings.serviceTier === "flex" && !HAVE_FLEX.includes(name))
    throw new TroupeError("config", `${name} has no flex tier. Remove service_tier, or use ${HAVE_FLEX.join(", ")}.`);
  const proxies = direct ? undefined : proxiesFromEnvironment();
  return { name, connection: await openNamed(name, { settings, proxies, probeTimeoutMs }) };
}

async function openNamed(name: ProviderName, context: ProviderContext): Promise<Connection> {
  switch (name) {
    case "anthropic-api-key":
    case "anthropic-oauth":
      return openAnthropic(context, name === "anthropic-oauth");
    case "anthropic-cli":
      return (await import("./claude-cli.js")).openClaudeCli(context);
    case "openai-api-key":
      return openOpenAi(context);
    case "openai-codex-oauth":
      return openCodex(context);
    case "gemini":
      return openGemini(context);
    case "openrouter":
      return (await import("./openrouter.js")).openOpenRouter(context);
    case "azure-openai":
      return (await import("./clouds.js")).openAzure(context);
    case "bedrock":
      return (await import("./clouds.js")).openBedrock(context);
    case "vertex":
      return (await import("./clouds.js")).openVertex(context);
    case "openai-compatible":
      return openCompatible(context);
    default:
      return openPreset(context, name);
  }
}

async function openOwn(given: Provider | ModuleRef): Promise<Connection> {
  const provider = await loadProvider(given);
  const { nativeTools = true, contextWindow, maxOutputTokens } = provider.capabilities;
  return {
    transport: isModuleRef(given) ? { wire: "module", provider: portable(given) } : { own: provider },
    defaultModel: "custom",
    nativeTools,
    facts: {},
    describe: async () => ({ contextWindow, maxOutputTokens, takesReplyCap: true }),
  };
}

/** Only plain data reaches the workers. A driver with a closure in it stays on this thread. */
async function driverFor(
  transport: Connection["transport"],
  codec: DriverSpec["codec"] | Extensions["codec"],
  { promptCache, temperature, serviceTier, deployments }: Settings,
): Promise<Pick<Service, "driver" | "spec">> {
  const choices = { promptCache, temperatureIsSet: temperature !== undefined, serviceTier, deployments };
  if ("wire" in transport && (typeof codec !== "object" || isModuleRef(codec))) {
    const spec = { ...transport, ...choices, codec: isModuleRef(codec) ? portable(codec) : codec };
    return { spec, driver: await createDriver(spec) };
  }
  const driver = "own" in transport ? providerDriver(transport.own) : await createDriver({ ...transport, ...choices });
  return { driver: codec ? await (await import("./codecs/driver.js")).withCodec(driver, codec) : driver };
}
