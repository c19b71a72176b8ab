// The settings of a Chat Completions request, and how they change when a server turns them down.
import type { DriverSpec, ModelRequest } from "../contracts/provider.js";
import { strictSchema } from "./answer-format.js";
import { geminiEffort, openAiEffort } from "./families.js";
import { temperatureOf } from "./request-parts.js";

/** What a request can do without. */
const OPTIONAL_FIELDS = [
  "prompt_cache_key",
  "stream_options",
  "reasoning_effort",
  "temperature",
  "response_format",
] as const;

/** A change that a server may ask for. One named after a field leaves that field out. A cap only changes its name. */
export type Change =
  | (typeof OPTIONAL_FIELDS)[number]
  | "cache_control"
  | "other-cap-field"
  | "no-effort-with-tools"
  | "thinking-refused"
  | "thinking-required";

type Fields = Record<string, unknown>;

export function settingsOf(spec: DriverSpec, request: ModelRequest, made: ReadonlySet<Change>): Fields {
  const { frame, maxTokens, answerSchema } = request;
  const { model, reasoningEffort, tools } = frame;
  const { dialect } = spec;
  const gptEffort = openAiEffort(model, reasoningEffort);
  const effort = gptEffort ?? geminiEffort(model, reasoningEffort);
  const prefersNewCapField = gptEffort !== undefined && dialect !== "openrouter";
  const usesNewCapField = made.has("other-cap-field") ? !prefersNewCapField : prefersNewCapField;
  // On most servers a format leaves the model no way to call a tool.
  const schema = tools.length === 0 ? strictSchema(answerSchema, gptEffort ? "null" : "omitted") : undefined;
  const settings: Fields = {
    stream: true,
    stream_options: { include_usage: true },
    // OpenRouter gives each model its nearest effort, and none to one that does not reason.
    ...(dialect === "openrouter" ? { reasoning: { effort: effort ?? reasoningEffort } } : { reasoning_effort: effort }),
    temperature: gptEffort ? undefined : temperatureOf(spec, frame),
    prompt_cache_key: spec.promptCache && dialect !== "gemini" ? frame.cacheKey : undefined,
    response_format: schema && { type: "json_schema", json_schema: { name: "answer", strict: true, schema } },
    service_tier: spec.serviceTier,
    [usesNewCapField ? "max_completion_tokens" : "max_tokens"]: maxTokens,
  };
  if (made.has("no-effort-with-tools") && tools.length > 0) settings.reasoning_effort = "none";
  for (const change of made) delete settings[change];
  return settings;
}

/** What a refusal of a request with these settings may be asking for. */
export function changesAskedIn(message: string, sent: Fields): (Change | false)[] {
  const names = (field: string): boolean => sent[field] !== undefined && message.includes(field);
  const asksForThinking = /reasoning_content.{0,80}(missing|required|must be)|missing.{0,20}reasoning_content/i;
  const requiresThinking = asksForThinking.test(message);
  const refusesField = /unsupported|not supported|unknown|unrecognized|not permitted/i.test(message);
  return [
    /reasoning_effort.{0,40}\bnone\b/.test(message) && "no-effort-with-tools",
    ...OPTIONAL_FIELDS.filter(names),
    (names("max_tokens") || names("max_completion_tokens")) && refusesField && "other-cap-field",
    message.includes("cache_control") && "cache_control",
    requiresThinking && "thinking-required",
    !requiresThinking && /\breasoning(_content)?\b/.test(message) && "thinking-refused",
    // Servers have no common words for a schema that they cannot follow, so any refusal may mean that.
    sent.response_format !== undefined && "response_format",
  ];
}

/**
 * Thinking goes back in the field that it came in, which is part of the bytes that forks share. For a server that
 * refuses it, or that wants the field beside calls which have none, the body is written anew.
 */
export function withThinkingChanged(body: Uint8Array[], made: ReadonlySet<Change>): Uint8Array[] {
  if (!made.has("thinking-refused") && !made.has("thinking-required")) return body;
  const request = JSON.parse(Buffer.concat(body).toString()) as { messages: Fields[] };
  for (const message of request.messages) {
    if (made.has("thinking-refused")) Object.assign(message, { reasoning: undefined, reasoning_content: undefined });
    else if (message.tool_calls) message.reasoning_content ||= " ";
  }
  return [Buffer.from(JSON.stringify(request))];
}
