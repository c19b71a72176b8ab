import { join } from "node:path";
import { z } from "zod";
import { TroupeError } from "../contracts/errors.js";
import { REASONING_EFFORTS } from "../contracts/message.js";
import { flowRulesSchema } from "./flow-rules.js";
import { expandHome, troupeHome } from "./home.js";
import { mcpServersSchema } from "./mcp-servers.js";
import { DEFAULT_SLOTS } from "./slots.js";

const PROVIDER_NAMES = [
  "openai-codex-oauth",
  "anthropic-api-key",
  "anthropic-oauth",
  "openai-api-key",
  "anthropic-cli",
  "openrouter",
  "gemini",
  "azure-openai",
  "bedrock",
  "vertex",
  "openai-compatible",
  "ollama",
  "vllm",
  "lm-studio",
  "llama.cpp",
] as const;

export type ProviderName = (typeof PROVIDER_NAMES)[number];

export const DEFAULT_MAX_TOKENS = 1_000_000;
export const DEFAULT_MAX_TURNS = 32;
/** OpenAI advises this deadline for requests that wait for spare capacity. */
const FLEX_CALL_TIMEOUT_SEC = 900;

const text = z.string().min(1);
const path = text.overwrite(expandHome);
const count = z.number().int().positive();
const rate = z.number().nonnegative();

/** It goes into a host's name or a path. */
const addressPart = z.string().regex(/^[a-z\d][a-z\d.:-]*$/i, "Expected only letters, digits and hyphens");

const headersSchema = z.record(
  z
    .string()
    .regex(/^[\w!#$%&'*+.^`|~-]+$/, "Not the name of a header")
    .refine((name) => !/^(host|connection|content-length|transfer-encoding)$/i.test(name), "Troupe sets this header"),
  z.string().regex(/^[\x20-\x7e]*$/, "Expected one line of ASCII"),
);

export const budgetSchema = z.strictObject({
  usd: z.number().nonnegative().optional(),
  tokens: z.number().int().nonnegative().optional(),
  minutes: z.number().positive().optional(),
});

export const resourcesSchema = z.strictObject({
  cpuSeconds: count.nullable().optional(),
  memoryBytes: count.nullable().optional(),
  maxProcesses: count.nullable().optional(),
});

const layer = z.union([text, z.literal(false)]).optional();

const topLevelSchema = z.strictObject({
  provider: z
    .enum(PROVIDER_NAMES)
    .optional()
    .describe("The model service. Without it, the first credential found decides."),
  model: text.optional().describe("The model. Each provider has a default."),
  baseUrl: z
    .url({ protocol: /^https?$/, error: "Invalid URL: it must begin with http:// or https://" })
    .optional()
    .describe("The endpoint, as the vendor's SDK spells it. Needs an explicit provider."),
  llmApiKey: text.optional().describe("The API key. Hosted providers also read it from the environment."),
  oauthToken: text.optional().describe("The bearer token of anthropic-oauth, azure-openai or vertex."),
  oauthCredPath: path.optional().describe("The login file of openai-codex-oauth, if not ~/.codex/auth.json."),
  oauthTokenUrl: z
    .url({ protocol: /^https?$/ })
    .optional()
    .describe("Where openai-codex-oauth refreshes its login, if not at OpenAI."),
  claudeBin: path.default("claude").describe("The program that anthropic-cli runs."),
  headers: headersSchema.optional().describe("HTTP headers for every request to the service, as a gateway may want."),
  region: addressPart.optional().describe("The region of bedrock or vertex, if not that of the environment."),
  project: addressPart.optional().describe("The Google Cloud project of vertex, if not that of the environment."),
  apiVersion: addressPart.optional().describe("A dated API version for azure-openai, in place of its /openai/v1."),
  deployments: z
    .record(text, text)
    .optional()
    .describe("By model, the name that the service knows it under: an Azure deployment, a Bedrock profile, an alias."),
  serviceTier: z
    .enum(["default", "flex"])
    .optional()
    .describe("With flex, OpenAI answers more slowly for half the price."),
  batch: z.boolean().optional().describe("Send a swarm's fan-outs as batches, for half the price, within a day."),
  fallback: text.optional().describe("The service, from services, that takes over a task which this one refuses."),

  systemPrompt: text.optional().describe("Replaces the built-in system prompt."),
  reasoningEffort: z.enum(REASONING_EFFORTS).default("medium").describe("Mapped to what each service takes."),
  temperature: z.number().min(0).max(2).optional().describe("Sent only if it is set, and the model accepts it."),
  maxTokens: count
    .default(DEFAULT_MAX_TOKENS)
    .describe("The cap on one reply, lowered to the model's limit and a quarter of its window."),
  maxTurns: count
    .optional()
    // The default is left to its users, since autopilot must be able to tell it from a choice.
    .meta({ default: DEFAULT_MAX_TURNS, description: "Model calls in one run. Autopilot has 200 unless this is set." }),
  maxToolResultBytes: z
    .number()
    .int()
    .min(256)
    .default(16_384)
    .describe("A longer result is cut, and in a session kept whole in a file."),

  maxConcurrent: z
    .union([z.number().int().nonnegative(), z.literal("auto")], { error: 'Expected a whole number from 0, or "auto"' })
    .default(DEFAULT_SLOTS)
    .describe("Model requests in flight, over all threads; 0 is unlimited, and auto finds the service's limit."),
  requestsPerMinute: count.optional().describe("A limit on the rate of requests."),
  tokensPerMinute: count.optional().describe("A limit on the rate of tokens."),
  maxRetries: z
    .number()
    .int()
    .nonnegative()
    .optional()
    .describe("Further attempts after a service fault, twice as many when it is busy. Unset, they go on for minutes."),
  callTimeoutSec: z
    .number()
    .default(600)
    .describe("The deadline of one model call; 0 is the default, negative is none."),
  toolTimeoutSec: z
    .number()
    .default(300)
    .describe("The deadline of one tool call; 0 is the default, negative is none."),
  hungThreadSec: z
    .number()
    .positive()
    .default(30)
    .describe("A busy thread that misses its heartbeats for this long is replaced."),
  workers: count.optional().describe("Engine threads. By default they follow the cores, and start on demand."),
  clusterWaitSec: z
    .number()
    .nonnegative()
    .default(120)
    .describe("How long a run with --cluster waits while it has no worker or no Redis."),

  promptCache: z.boolean().default(true).describe("Use the service's prompt cache, where it has one."),
  cacheSize: z.number().int().nonnegative().default(1024).describe("Encoded prefixes kept; 0 turns it off."),
  contextWindow: count.optional().describe("The model's window in tokens, where Troupe does not know it."),
  nativeTools: z.boolean().optional().describe("Whether the model calls tools itself. False for the local presets."),
  codec: z.enum(["auto", "native", "json", "react"]).default("auto").describe("How tool calls travel."),
  prices: z
    .record(
      text,
      z.strictObject({ input: rate, output: rate, cacheRead: rate.optional(), cacheWrite: rate.optional() }),
    )
    .default({})
    .describe("Dollars a million tokens, by model: input, output, cache_read, cache_write."),

  exclude: z
    .union([text, z.array(text)], { error: "Expected a glob, or a list of globs" })
    .optional()
    .describe("Globs of files that every run leaves out, as --exclude does."),
  context: z
    .union([text, z.array(text)], { error: "Expected a file, or a list of files" })
    .optional()
    .describe("Files that give the built-in plans a threat model, as --context does."),
  flowRules: flowRulesSchema
    .optional()
    .describe("By language, the sources, sinks and sanitisers that the static pass knows beside its own."),
  audit: z.boolean().default(false).describe("Run the analysis first, as preparation for autopilot or a swarm."),
  browser: z.boolean().default(false).describe("Let web_fetch render pages with the agent-browser program."),
  mcpServers: mcpServersSchema
    .default({})
    .describe("MCP servers by name: command, args, env and cwd, or url and headers."),

  permissionFiles: z
    .strictObject({
      managed: layer,
      user: layer,
      project: layer,
      inlineRules: z.union([z.array(z.custom<object>()).readonly(), z.literal(false)]).optional(),
    })
    .default({})
    .describe(
      "The layers of permission rules: managed, user and project files, and inline_rules. False turns one off.",
    ),
  sandbox: z.boolean().default(false).describe("Run commands with no network, writing only in the workspace."),
  resources: resourcesSchema
    .default({})
    .describe("Limits on a sandboxed command: cpu_seconds, memory_bytes, max_processes."),
  strict: z
    .boolean()
    .default(false)
    .describe("Keep data on this machine: a loopback model, the sandbox, denial by default and an audit trail."),

  sessionsDir: path.default(() => join(troupeHome(), "sessions")).describe("Where sessions are kept."),
  reuseDir: path.default(() => join(troupeHome(), "reuse")).describe("Where finished swarm tasks are kept for reuse."),
});

/** The name of the service that the top-level settings describe. */
export const DEFAULT_SERVICE = "default";

/** What describes one service. A named service never takes these from the top level. */
const ownServiceSchema = topLevelSchema.pick({
  provider: true,
  model: true,
  baseUrl: true,
  llmApiKey: true,
  oauthToken: true,
  oauthCredPath: true,
  oauthTokenUrl: true,
  headers: true,
  region: true,
  project: true,
  apiVersion: true,
  deployments: true,
  serviceTier: true,
  fallback: true,
  maxConcurrent: true,
  requestsPerMinute: true,
  tokensPerMinute: true,
  contextWindow: true,
  nativeTools: true,
  codec: true,
});

export const OWN_SERVICE_KEYS = ownServiceSchema.keyof().options;

const { shape } = topLevelSchema;

/** It may also set these, which it otherwise takes from the top level. */
const serviceSchema = ownServiceSchema.extend({
  provider: z.enum(PROVIDER_NAMES),
  reasoningEffort: shape.reasoningEffort.unwrap().optional(),
  temperature: shape.temperature,
  maxRetries: shape.maxRetries,
  callTimeoutSec: shape.callTimeoutSec.unwrap().optional(),
  promptCache: shape.promptCache.unwrap().optional(),
  prices: shape.prices.unwrap().optional(),
  claudeBin: shape.claudeBin.unwrap().optional(),
  batch: shape.batch,
});

const serviceNameSchema = z
  .string()
  .regex(/^[A-Za-z][\w.-]{0,63}$/, 'Expected a letter, then up to 63 letters, digits, ".", "_" or "-"')
  .refine((name) => name !== DEFAULT_SERVICE, `"${DEFAULT_SERVICE}" is the name of the top-level service`);

/** Every setting, under its name in the library. A file spells the same names in snake_case. */
export const settingsSchema = topLevelSchema.extend({
  services: z
    .record(serviceNameSchema, serviceSchema)
    .default({})
    .describe("Further model services by name, each with its own provider, model, base_url, credential and rates."),
});

export type ServiceSettings = z.output<typeof serviceSchema>;
export type Settings = z.output<typeof settingsSchema>;
export type SettingsInput = z.input<typeof settingsSchema>;

/** Validates at an edge, with a message that names each cause. */
export function validated<Schema extends z.ZodType>(schema: Schema, value: unknown, what: string): z.output<Schema> {
  const parsed = schema.safeParse(value);
  if (!parsed.success) throw new TroupeError("config", `Invalid ${what}:\n${z.prettifyError(parsed.error)}`);
  return parsed.data;
}

/** A time-out setting in milliseconds. */
export function timeoutMs(settings: Settings, key: "callTimeoutSec" | "toolTimeoutSec"): number {
  const usual = settingsSchema.shape[key].parse(undefined);
  const chosen = settings[key] || usual;
  const waitsForFlex = key === "callTimeoutSec" && settings.serviceTier === "flex" && chosen === usual;
  const seconds = waitsForFlex ? FLEX_CALL_TIMEOUT_SEC : chosen;
  return seconds < 0 ? Number.POSITIVE_INFINITY : seconds * 1000;
}
