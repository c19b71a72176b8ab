import { createHash } from "node:crypto";
import { z } from "zod";
import type { Tokens } from "../contracts/usage.js";
import { CYBER_POLICY } from "./errors.js";
import { base64Source, type ReadBlock, saidIn } from "./files.js";
import { counted, namedEvent as event, halves } from "./reply.js";
import { demand, demandPairedCalls, demandStrictSchema, portableName, shaped } from "./rules.js";
import type { Block, CachePolicy, CompleteReply, Format, Quirk, SimulatedMessage, SimulatedRequest } from "./types.js";

const MAX_MARKS = 4;

const mark = { cache_control: z.strictObject({ type: z.literal("ephemeral"), ttl: z.string().optional() }).optional() };
const text = z.strictObject({
  type: z.literal("text"),
  text: z.string().regex(/\S/, "text blocks must not be empty"),
  ...mark,
});
const file = z
  .strictObject({ type: z.enum(["image", "document"]), source: base64Source, ...mark })
  .refine(({ type, source }) => (type === "document") === (source.mediaType === "application/pdf"), "wrong media_type")
  .transform(({ source, cache_control }) => ({ type: "file" as const, text: "", file: source, cache_control }));
const block = z.union([
  text,
  file,
  z.strictObject({ type: z.literal("thinking"), thinking: z.string(), signature: z.string() }),
  z.strictObject({ type: z.literal("redacted_thinking"), data: z.string() }),
  z.strictObject({
    type: z.literal("tool_use"),
    id: portableName,
    name: z.string(),
    input: z.looseObject({}),
    ...mark,
  }),
  z.strictObject({
    type: z.literal("tool_result"),
    tool_use_id: portableName,
    content: z.union([z.string(), z.array(z.union([text, file])).min(1)]),
    is_error: z.boolean().optional(),
    ...mark,
  }),
]);
const asBlocks = z.string().transform((content): z.output<typeof text>[] => [{ type: "text", text: content }]);

// Strict, so temperature, top_p and top_k are refused, as they are by the API's current version.
const request = z.strictObject({
  model: z.string(),
  stream: z.literal(true),
  max_tokens: z.number().int().positive(),
  thinking: z.looseObject({ type: z.string(), budget_tokens: z.number().min(1024).optional() }).optional(),
  output_config: z
    .strictObject({
      effort: z.enum(["low", "medium", "high", "xhigh", "max"]).optional(),
      format: z.strictObject({ type: z.literal("json_schema"), schema: z.looseObject({}) }).optional(),
    })
    .optional(),
  system: z.union([z.array(text), asBlocks]).default([]),
  tools: z
    .array(
      z.strictObject({
        name: portableName,
        description: z.string().optional(),
        input_schema: z.looseObject({ type: z.literal("object") }),
        ...mark,
      }),
    )
    .default([]),
  messages: z
    .array(z.strictObject({ role: z.enum(["user", "assistant"]), content: z.union([z.array(block).min(1), asBlocks]) }))
    .min(1),
});

const signedPart = z.object(request.shape).pick({ system: true, tools: true, messages: true });

type Request = z.output<typeof request>;

function blockOf({ cache_control, ...content }: { cache_control?: unknown; [field: string]: unknown }): Block {
  return { content: JSON.stringify(content), marked: cache_control !== undefined };
}

/** Thinking is bound to the system prompt, the tools and the messages before it. */
function signer({ system, tools }: Pick<Request, "system" | "tools">): {
  add(message: Request["messages"][number]): void;
  sign(thinking: string): string;
} {
  const hash = createHash("sha1");
  const add = (blocks: readonly object[]): void => {
    for (const each of blocks) hash.update(blockOf({ ...each }).content);
  };
  add([...tools, ...system]);
  return { add: ({ content }) => add(content), sign: (thinking) => hash.copy().update(thinking).digest("base64") };
}

function demandKnownThinking({ model, thinking, output_config, max_tokens }: Request): void {
  const older = /-4-[0-5]\b/.test(model);
  demand(!older || (thinking?.type !== "adaptive" && !output_config?.effort), "this model has no adaptive thinking");
  demand(older || /-4-6/.test(model) || !thinking?.budget_tokens, "this model takes no budget_tokens");
  demand((thinking?.budget_tokens ?? 0) < max_tokens, "budget_tokens must be below max_tokens");
  demand(!/-4-6/.test(model) || output_config?.effort !== "xhigh", "this model has no effort xhigh");
}

function neutral({ role, content }: Request["messages"][number]): SimulatedMessage[] {
  const said = content.flatMap((each) => (each.type === "text" ? each.text : []));
  if (role === "assistant") {
    const toolCalls = content.flatMap((each) =>
      each.type === "tool_use" ? { id: each.id, name: each.name, args: each.input } : [],
    );
    return [{ role, text: said.join(""), toolCalls }];
  }
  const results = content.flatMap((each): SimulatedMessage[] => {
    if (each.type !== "tool_result") return [];
    const blocks = typeof each.content === "string" ? [{ text: each.content }] : each.content;
    return [{ role: "tool", ...saidIn(blocks), callId: each.tool_use_id, isError: each.is_error === true }];
  });
  const parts = content.flatMap((each) => (each.type === "text" || each.type === "file" ? [each] : []));
  const firstPart = content.findIndex((each) => each.type !== "tool_result");
  demand(firstPart < 0 || firstPart === results.length, "tool_result blocks must come first");
  const prompts: ReadBlock[][] = parts.some((each) => each.type === "file") ? [parts] : parts.map((each) => [each]);
  return [...results, ...prompts.map((blocks) => ({ role, ...saidIn(blocks) }))];
}

export function claudeCache(model: string): CachePolicy {
  const name = model.replace(/(\d)\.(\d)/, "$1-$2");
  const minimums = [
    [/opus-4-[56]|haiku-4-5/, 4096],
    [/opus-4-7/, 2048],
    [/opus-5|-5-[56]|fable/, 512],
  ] as const;
  const minTokens = minimums.find(([models]) => models.test(name))?.[1] ?? 1024;
  return { minTokens, mode: "marks", lookBack: 20, readable: "begun" };
}

const STOP_REASONS = {
  end: "end_turn",
  "tool-calls": "tool_use",
  length: "max_tokens",
  refusal: "refusal",
  cyber: "refusal",
};
const CYBER_DETAILS = { type: "refusal", category: "cyber", explanation: "This request could enable cyber harm." };
const STREAM_ERRORS = {
  overloaded: { type: "overloaded_error", message: "Overloaded" },
  "rate-limit": { type: "rate_limit_error", message: "Rate limit reached" },
  "cyber-policy": CYBER_POLICY,
};

/** A call's `input` is still its text, which need not be JSON. */
type ReplyBlock =
  | { type: "thinking"; thinking: string; signature: string }
  | { type: "text"; text: string }
  | { type: "tool_use"; id: string; name: string; input: string };

interface ReplyMessage {
  content: ReplyBlock[];
  usage: Record<string, unknown>;
  [field: string]: unknown;
}

function messageOf(
  reply: CompleteReply,
  usage: Tokens,
  asked: SimulatedRequest,
  quirks: readonly Quirk[],
): ReplyMessage {
  const { deltas, thinking, toolCalls, stop, stopReason = STOP_REASONS[stop] } = reply;
  const content: ReplyBlock[] = [];
  if (thinking) {
    const prompt = signedPart.parse(asked.body);
    const signatures = signer(prompt);
    for (const message of prompt.messages) signatures.add(message);
    content.push({ type: "thinking", thinking, signature: signatures.sign(thinking) });
  }
  if (deltas.length > 0) content.push({ type: "text", text: deltas.join("") });
  for (const { id, name, args } of toolCalls) content.push({ type: "tool_use", id, name, input: args });
  return {
    id: "msg_simulated",
    type: "message",
    role: "assistant",
    model: asked.model,
    content,
    stop_reason: stopReason,
    stop_details: stop === "cyber" ? CYBER_DETAILS : null,
    usage: {
      input_tokens: counted("input", usage.inputTokens, quirks),
      cache_read_input_tokens: counted("input", usage.cacheReadTokens, quirks),
      cache_creation_input_tokens: counted("input", usage.cacheWriteTokens, quirks),
      output_tokens: counted("output", usage.outputTokens, quirks),
      service_tier: asked.tier ?? "standard",
    },
  };
}

/** A block as it starts, and the deltas that fill it. */
function streamed(block: ReplyBlock, { deltas }: CompleteReply): [start: object, deltas: object[]] {
  if (block.type === "text") return [{ ...block, text: "" }, deltas.map((text) => ({ type: "text_delta", text }))];
  if (block.type === "tool_use")
    return [
      { ...block, input: {} },
      halves(block.input).map((half) => ({ type: "input_json_delta", partial_json: half })),
    ];
  const { thinking, signature } = block;
  return [
    { ...block, thinking: "", signature: "" },
    [
      { type: "thinking_delta", thinking },
      { type: "signature_delta", signature },
    ],
  ];
}

export const anthropicFormat: Format = {
  name: "anthropic",
  path: /\/v1\/messages$/,

  parse(body) {
    const parsed = shaped(request, body);
    const { model, system, tools } = parsed;
    demandKnownThinking(parsed);
    demandStrictSchema(parsed.output_config?.format?.schema, false);
    const signatures = signer(parsed);
    for (const message of parsed.messages) {
      for (const each of message.content) {
        demand(
          each.type !== "thinking" || each.signature === signatures.sign(each.thinking),
          "a thinking block is bound to a different conversation",
        );
      }
      signatures.add(message);
    }
    const messages = parsed.messages.flatMap(neutral);
    demandPairedCalls(messages);
    demand(parsed.messages.at(-1)?.role === "user", "this model does not support assistant prefill");
    const blocks = [
      { content: JSON.stringify([model, parsed.thinking, parsed.output_config]) },
      ...[...tools, ...system, ...parsed.messages.flatMap(({ content }): object[] => content)].map((each) =>
        blockOf({ ...each }),
      ),
    ];
    demand(
      blocks.filter(({ marked }) => marked).length <= MAX_MARKS,
      `at most ${MAX_MARKS} blocks may have cache_control`,
    );
    const prompt = system.map((each) => each.text).join("\n");
    return {
      model,
      system: prompt,
      tools: tools.map(({ name }) => name),
      messages,
      maxTokens: parsed.max_tokens,
      cacheKey: undefined,
      blocks,
    };
  },

  cache: claudeCache,

  events(reply, usage, request, quirks) {
    const { stop_reason, stop_details, usage: counts, content, ...message } = messageOf(reply, usage, request, quirks);
    return [
      event("message_start", { message: { ...message, content: [], usage: { ...counts, output_tokens: 1 } } }),
      ...content.flatMap((whole, index) => {
        const [start, changes] = streamed(whole, reply);
        return [
          event("content_block_start", { index, content_block: start }),
          ...changes.map((delta) => event("content_block_delta", { index, delta })),
          event("content_block_stop", { index }),
        ];
      }),
      event("message_delta", {
        delta: { stop_reason, stop_details, stop_sequence: null },
        usage: { output_tokens: counts.output_tokens },
      }),
      event("message_stop"),
    ];
  },

  whole(reply, usage, request) {
    const message = messageOf(reply, usage, request, []);
    const content = message.content.map((block) =>
      block.type === "tool_use" ? { ...block, input: JSON.parse(block.input) } : block,
    );
    return { ...message, content };
  },

  streamError: (kind) => event("error", { error: STREAM_ERRORS[kind] }),

  error(kind, message) {
    const [status, error] = (
      {
        "rate-limit": [429, { type: "rate_limit_error" }],
        overloaded: [529, { type: "overloaded_error" }],
        "server-error": [500, { type: "api_error" }],
        quota: [429, { type: "rate_limit_error", details: { error_code: "enforced_spend_limit_reached" } }],
        auth: [401, { type: "authentication_error" }],
        overflow: [400, { type: "invalid_request_error", message: `prompt is too long: ${message}` }],
        invalid: [400, { type: "invalid_request_error" }],
      } as const
    )[kind];
    return [status, { type: "error", error: { message, ...error } }];
  },
};
