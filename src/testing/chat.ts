import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import type { Tokens } from "../contracts/usage.js";
import { claudeCache } from "./anthropic.js";
import { CYBER_POLICY } from "./errors.js";
import { dataUrl, type ReadBlock, saidIn } from "./files.js";
import { counted, halves } from "./reply.js";
import { demand, demandPairedCalls, demandStrictSchema, portableName, shaped } from "./rules.js";
import type { Block, CompleteReply, Format, ParseContext, Quirk, SimulatedMessage } from "./types.js";

export const REASONING_MODEL = /^(openai\/)?(o\d|gpt-[5-9])/;
const NO_EFFORT_WITH_TOOLS = /^gpt-(5\.[6-9]|[6-9])/;
const GEMINI_MAX_TOKENS = 65_536;
const FOREIGN_SIGNATURE = { google: { thought_signature: "skip_thought_signature_validator" } };
const SIGNATURE = { google: { thought_signature: "simulated" } };
const EXTRAS = ["prompt_cache_key", "store", "max_completion_tokens", "reasoning_effort"];

const FINISH_REASONS = {
  end: "stop",
  "tool-calls": "tool_calls",
  length: "length",
  refusal: "content_filter",
  cyber: "content_filter",
};

export const STREAM_ERRORS = {
  overloaded: { message: "The server is overloaded.", type: "server_error", code: "server_is_overloaded" },
  "rate-limit": { message: "Rate limit reached.", code: "rate_limit_exceeded" },
  "cyber-policy": CYBER_POLICY,
};

export const answerFormat = z.strictObject({ name: portableName, strict: z.literal(true), schema: z.looseObject({}) });

const textBlock = z.strictObject({
  type: z.literal("text"),
  text: z.string().min(1),
  cache_control: z.unknown().optional(),
});
const fileBlock = z.union([
  z
    .looseObject({ type: z.literal("image_url"), image_url: z.object({ url: dataUrl }) })
    .transform(({ image_url, cache_control }) => ({ text: "", file: image_url.url, cache_control })),
  z
    .looseObject({ type: z.literal("file"), file: z.object({ filename: z.string(), file_data: dataUrl }) })
    .transform(({ file, cache_control }) => ({ text: "", file: file.file_data, cache_control })),
]);
const callId = z.string().min(1).max(40);
const request = z.looseObject({
  model: z.string(),
  stream: z.literal(true),
  stream_options: z.object({ include_usage: z.boolean() }).optional(),
  max_tokens: z.number().int().positive().optional(),
  max_completion_tokens: z.number().int().positive().optional(),
  prompt_cache_key: z.string().max(64).optional(),
  response_format: z.strictObject({ type: z.literal("json_schema"), json_schema: answerFormat }).optional(),
  tools: z
    .array(
      z.object({
        type: z.literal("function"),
        function: z.looseObject({ name: portableName, parameters: z.looseObject({ type: z.literal("object") }) }),
      }),
    )
    .min(1)
    .optional(),
  messages: z
    .array(
      z.looseObject({
        role: z.enum(["system", "developer", "user", "assistant", "tool"]),
        content: z.union([z.string(), z.array(z.union([textBlock, fileBlock]))]).nullish(),
        tool_call_id: callId.optional(),
        tool_calls: z
          .array(z.looseObject({ id: callId, function: z.object({ name: z.string(), arguments: z.string() }) }))
          .min(1)
          .optional(),
      }),
    )
    .min(1),
});

function event(data: object): string {
  return `data: ${JSON.stringify(data)}\n\n`;
}

export const openAiError: Format["error"] = (kind, message) => {
  const [status, type, code] = (
    {
      "rate-limit": [429, "requests", "rate_limit_exceeded"],
      overloaded: [503, "server_error", "server_is_overloaded"],
      "server-error": [500, "server_error", null],
      quota: [429, "insufficient_quota", "credit_balance_exhausted"],
      auth: [401, "invalid_request_error", "invalid_api_key"],
      overflow: [400, "invalid_request_error", "context_length_exceeded"],
      invalid: [400, "invalid_request_error", null],
    } as const
  )[kind];
  return [status, { error: { message, type, code } }];
};

type Request = z.output<typeof request>;
type RequestMessage = Request["messages"][number];

function demandKnownSettings(parsed: Request, { quirks, provider }: ParseContext): void {
  const { model, tools, max_tokens: maxTokens = 0 } = parsed;
  const reasons = REASONING_MODEL.test(model);
  for (const field of reasons ? ["temperature", "top_p"] : [])
    demand(parsed[field] === undefined, `${field} is not supported with this model`);
  demand(!reasons || !maxTokens || provider === "openrouter", "max_tokens is not supported with this model");
  demand(
    !tools || !NO_EFFORT_WITH_TOOLS.test(model) || parsed.reasoning_effort === "none",
    `Function tools with reasoning_effort are not supported for ${model}. Set reasoning_effort to 'none'.`,
  );
  demand(!/gemini/.test(model) || maxTokens <= GEMINI_MAX_TOKENS, "maxOutputTokens is out of range");
  const unknown = quirks.includes("refuses-extras") ? EXTRAS : provider === "gemini" ? ["prompt_cache_key"] : [];
  for (const field of unknown) demand(parsed[field] === undefined, `Unknown parameter: "${field}"`);
  demandStrictSchema(parsed.response_format?.json_schema.schema, reasons);
}

function demandThinkingAsItCame(message: RequestMessage, { quirks, provider }: ParseContext): void {
  const [call] = message.tool_calls ?? [];
  if (quirks.includes("refuses-reasoning-content"))
    demand(!("reasoning_content" in message), "property 'reasoning_content' is unsupported");
  if (call && quirks.includes("wants-reasoning-content"))
    demand(message.reasoning_content, "thinking is enabled but reasoning_content is missing in a tool call message");
  const signed = [SIGNATURE, FOREIGN_SIGNATURE].some((signature) => isDeepStrictEqual(call?.extra_content, signature));
  if (call && (provider === "gemini" || quirks.includes("thought-signature")))
    demand(signed, "a call lacks its signature");
}

function textIn({ content }: RequestMessage): string {
  return Array.isArray(content) ? content.map(({ text }) => text).join("") : (content ?? "");
}

function filesIn({ content }: RequestMessage): SimulatedMessage["files"] {
  return Array.isArray(content) ? saidIn(content).files : undefined;
}

function blockOf(message: RequestMessage): Block {
  const marked = Array.isArray(message.content) && message.content.some((block) => block.cache_control);
  const files = filesIn(message) && (message.content as ReadBlock[]).flatMap(({ file }) => file ?? []);
  return { content: JSON.stringify({ ...message, content: textIn(message), files }), marked };
}

function countsOf(usage: Tokens, quirks: readonly Quirk[]): object {
  const prompt = usage.inputTokens + usage.cacheReadTokens + usage.cacheWriteTokens;
  const whole = !quirks.includes("no-input-count") && !quirks.includes("no-output-count");
  return {
    prompt_tokens: counted("input", prompt, quirks),
    completion_tokens: counted("output", usage.outputTokens, quirks),
    total_tokens: whole ? prompt + usage.outputTokens : undefined,
    prompt_tokens_details: { cached_tokens: usage.cacheReadTokens, cache_write_tokens: usage.cacheWriteTokens },
  };
}

export const chatFormat: Format = {
  name: "chat",
  path: /\/chat\/completions$/,

  parse(body, context) {
    const parsed = shaped(request, body);
    const { model, tools = [], prompt_cache_key: cacheKey } = parsed;
    demandKnownSettings(parsed, context);
    for (const message of parsed.messages) demandThinkingAsItCame(message, context);
    const system = parsed.messages.filter(({ role }) => role === "system" || role === "developer").map(textIn);
    const messages = parsed.messages.flatMap((message): SimulatedMessage[] => {
      const { role, tool_call_id, tool_calls = [] } = message;
      const text = textIn(message);
      const files = filesIn(message);
      demand(!files || role === "user", "only a user's message may hold a file");
      if (files) return [{ role: "user", text, files }];
      if (role === "tool") return [{ role, text, callId: tool_call_id, isError: text.startsWith("Error: ") }];
      if (role !== "assistant") return role === "user" ? [{ role, text }] : [];
      return [
        {
          role,
          text,
          toolCalls: tool_calls.map(({ id, function: { name, arguments: args } }) => ({
            id,
            name,
            args: JSON.parse(args),
          })),
        },
      ];
    });
    demandPairedCalls(messages);
    const settings = [model, cacheKey, parsed.reasoning_effort, parsed.response_format];
    const blocks: Block[] = [
      ...[settings, ...tools].map((each) => ({ content: JSON.stringify(each) })),
      ...parsed.messages.map(blockOf),
    ];
    demand(blocks.filter(({ marked }) => marked).length <= 4, "at most 4 blocks may have a cache mark");
    const maxTokens = parsed.max_completion_tokens ?? parsed.max_tokens;
    return {
      model,
      system: system.join("\n"),
      tools: tools.map((each) => each.function.name),
      messages,
      maxTokens,
      cacheKey,
      blocks,
    };
  },

  cache: (model) =>
    model.includes("claude") ? claudeCache(model) : { minTokens: 1024, mode: "automatic", readable: "finished" },

  events(reply, usage, { model, body, tier, costUsd }, given, provider) {
    const quirks: readonly Quirk[] =
      provider === "gemini" ? [...given, "calls-without-index", "thought-signature"] : given;
    const envelope = {
      id: "chatcmpl-simulated",
      object: "chat.completion.chunk",
      created: 0,
      model,
      service_tier: tier,
    };
    const chunk = (delta: object, more: object = {}): string =>
      event({ ...envelope, choices: [{ index: 0, delta, finish_reason: null, ...more }] });
    const counts = { ...countsOf(usage, quirks), ...(provider === "openrouter" && { cost: costUsd }) };
    const inChoice = quirks.includes("usage-in-choice");
    const countsApart = request.shape.stream_options.parse(body.stream_options)?.include_usage && !inChoice;
    const stop = reply.stop === "tool-calls" && quirks.includes("stop-with-calls") ? "end" : reply.stop;
    const finish_reason = quirks.includes("no-finish-reason") ? null : (reply.stopReason ?? FINISH_REASONS[stop]);
    const ending = chunk({}, { finish_reason, ...(inChoice && { usage: counts }) });
    const events = [
      chunk({ role: "assistant", content: "" }),
      ...[...proseDeltas(reply, quirks), ...callDeltas(reply, quirks)].map((delta) => chunk(delta)),
      reply.stop === "cyber" ? event({ error: CYBER_POLICY }) : ending,
      ...(countsApart ? [event({ ...envelope, choices: [], usage: counts })] : []),
      ...(quirks.includes("no-done") ? [] : ["data: [DONE]\n\n"]),
    ];
    return quirks.includes("comments") ? events.map((each) => `: STILL PROCESSING\n\n${each}`) : events;
  },

  streamError: (kind) => event({ error: STREAM_ERRORS[kind] }),
  error: openAiError,
};

function proseDeltas({ thinking, deltas }: CompleteReply, quirks: readonly Quirk[]): object[] {
  const tagged = quirks.includes("think-tags");
  if (thinking && (tagged || quirks.includes("think-without-opener")))
    return [...(tagged ? ["<thi", "nk>"] : []), thinking, "</th", "ink>\n\n", ...deltas].map((content) => ({
      content,
    }));
  const thought = {
    reasoning_content: thinking,
    ...(quirks.includes("both-reasoning-fields") && { reasoning: thinking }),
  };
  return [...(thinking ? [thought] : []), ...deltas.map((content) => ({ content }))];
}

function callDeltas({ toolCalls }: CompleteReply, quirks: readonly Quirk[]): object[] {
  return toolCalls
    .flatMap(({ id, name, args }, place) => {
      const whole = quirks.includes("calls-without-index");
      const index = whole ? undefined : place;
      const pieces = whole ? [args] : halves(args);
      const [first, ...rest] = quirks.includes("empty-arguments-first") ? ["{}", ...pieces] : pieces;
      const identity = quirks.includes("calls-without-id") ? {} : { id };
      return [
        { index, ...identity, type: "function", function: { name, arguments: first } },
        ...rest.map((piece) => ({ index, function: { arguments: piece } })),
        ...(place === 0 && quirks.includes("thought-signature") ? [{ index, extra_content: SIGNATURE }] : []),
      ];
    })
    .map((call) => ({ tool_calls: [call] }));
}
