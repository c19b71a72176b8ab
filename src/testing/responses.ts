// The Responses API, and the Codex backend's stricter form of it.

import { createHash, randomUUID } from "node:crypto";
import { z } from "zod";
import type { Tokens } from "../contracts/usage.js";
import { answerFormat, openAiError, REASONING_MODEL, STREAM_ERRORS } from "./chat.js";
import { dataUrl, saidIn } from "./files.js";
import { counted, namedEvent as event, halves } from "./reply.js";
import { demand, demandPairedCalls, demandStrictSchema, portableName, shaped } from "./rules.js";
import type {
  Block,
  CompleteReply,
  Format,
  ParsedRequest,
  Quirk,
  SimulatedMessage,
  SimulatedRequest,
} from "./types.js";

const MARKING_MODEL = /^gpt-(5\.[6-9]|[6-9])/;
const MAX_MARKS = 3;
const INCOMPLETE_REASONS: Partial<Record<CompleteReply["stop"], string>> = {
  length: "max_output_tokens",
  refusal: "content_filter",
  cyber: "content_filter",
};

const mark = { prompt_cache_breakpoint: z.strictObject({ mode: z.literal("explicit") }).optional() };
const content = z.array(
  z.union([
    z.object({ type: z.enum(["input_text", "output_text"]), text: z.string(), ...mark }),
    z
      .object({ type: z.literal("input_image"), image_url: dataUrl, detail: z.string(), ...mark })
      .transform(({ image_url, ...rest }) => ({ ...rest, text: "", file: image_url })),
    z
      .object({ type: z.literal("input_file"), filename: z.string(), file_data: dataUrl, ...mark })
      .transform(({ file_data, ...rest }) => ({ ...rest, text: "", file: file_data })),
  ]),
);
const id = z.string().optional();
const item = z.discriminatedUnion("type", [
  z.looseObject({ type: z.literal("message"), id, role: z.enum(["developer", "user", "assistant"]), content }),
  z.looseObject({ type: z.literal("reasoning"), id, summary: z.array(z.unknown()), encrypted_content: z.string() }),
  z.looseObject({ type: z.literal("function_call"), id, call_id: z.string(), name: z.string(), arguments: z.string() }),
  z.looseObject({
    type: z.literal("function_call_output"),
    call_id: z.string(),
    output: z.union([
      content,
      z.string().transform((text): z.output<typeof content> => [{ type: "input_text", text }]),
    ]),
  }),
]);
const request = z.looseObject({
  model: z.string(),
  stream: z.literal(true),
  store: z.literal(false),
  max_output_tokens: z.number().int().min(16).optional(),
  prompt_cache_options: z.strictObject({ mode: z.enum(["implicit", "explicit"]) }).optional(),
  prompt_cache_key: z.string().max(64).optional(),
  reasoning: z.looseObject({ effort: z.enum(["none", "low", "medium", "high", "xhigh"]) }).optional(),
  text: z.strictObject({ format: answerFormat.extend({ type: z.literal("json_schema") }) }).optional(),
  include: z.array(z.string()).default([]),
  tools: z.array(z.looseObject({ type: z.literal("function"), name: portableName })).default([]),
  input: z.array(item).min(1),
});

type Item = z.output<typeof item>;

/** What stands for a reasoning item's encrypted content. */
function sealOf(itemId: string | undefined): string {
  return createHash("sha1").update(`${itemId}`).digest("base64");
}

function contentOf(each: Item): z.output<typeof content> {
  if (each.type === "message") return each.content;
  return each.type === "function_call_output" ? each.output : [];
}

function textOf(each: Item): string {
  return contentOf(each)
    .map(({ text }) => text)
    .join("");
}

/** The items of one reply become one message. A reply that reasoned gives its items ids that say so. */
function neutral(input: readonly Item[]): SimulatedMessage[] {
  const messages: SimulatedMessage[] = [];
  let reasoned = false;
  for (const [index, each] of input.entries()) {
    const said = saidIn(contentOf(each));
    const { text } = said;
    if (each.type === "function_call_output")
      messages.push({ role: "tool", ...said, callId: each.call_id, isError: text.startsWith("Error: ") });
    else if (each.type === "message" && each.role !== "assistant") {
      if (each.role === "user") messages.push({ role: "user", ...said });
    } else {
      if (messages.at(-1)?.role !== "assistant") {
        messages.push({ role: "assistant", text: "", toolCalls: [] });
        reasoned = false;
      }
      const reply = messages.at(-1) as SimulatedMessage;
      reply.text += text;
      if (each.type === "reasoning") {
        const next = input[index + 1];
        demand(each.encrypted_content === sealOf(each.id), "the encrypted content cannot be verified");
        demand(next?.id, `the reasoning item ${each.id} lacks the item that followed it`);
        reasoned = true;
      }
      demand(reasoned || !each.id?.endsWith("_reasoned"), `the item ${each.id} lacks its reasoning item`);
      if (each.type === "function_call")
        reply.toolCalls?.push({ id: each.call_id, name: each.name, args: JSON.parse(each.arguments) });
    }
  }
  return messages;
}

/** `session` is given for Codex, which takes fewer fields, and keeps a cache for each session. */
function parse(body: unknown, session?: { id: unknown }): ParsedRequest {
  const parsed = shaped(request, body);
  const { model, tools, input, prompt_cache_key: cacheKey } = parsed;
  const reasons = REASONING_MODEL.test(model);
  const refused = [
    ...(reasons || session ? ["temperature", "top_p"] : []),
    ...(reasons ? [] : ["reasoning"]),
    ...(MARKING_MODEL.test(model) && !session ? [] : ["prompt_cache_options"]),
    ...(session ? ["max_output_tokens", "prompt_cache_retention"] : []),
  ];
  for (const field of refused) demand(parsed[field] === undefined, `${field} is not supported with this model`);
  demandStrictSchema(parsed.text?.format.schema, true);
  const messages = neutral(input);
  demandPairedCalls(messages);

  const marks = input.flatMap(contentOf).filter((block) => block.prompt_cache_breakpoint);
  demand(marks.length <= (MARKING_MODEL.test(model) && !session ? MAX_MARKS : 0), "too many prompt_cache_breakpoints");
  demand(!marks.some(({ type }) => type === "output_text"), "output_text takes no prompt_cache_breakpoint");
  const implicitMark = parsed.prompt_cache_options?.mode === "explicit" ? -1 : input.length - 1;
  const blocks: Block[] = [
    { content: JSON.stringify([model, cacheKey, session?.id, parsed.reasoning, parsed.text]) },
    ...tools.map((tool) => ({ content: JSON.stringify(tool) })),
    ...input.map((each, index) => ({
      content: JSON.stringify(each, (key, value: unknown) => (key === "prompt_cache_breakpoint" ? undefined : value)),
      marked: index === implicitMark || contentOf(each).some((block) => block.prompt_cache_breakpoint),
    })),
  ];
  const system = input.flatMap((each) => (each.type === "message" && each.role === "developer" ? textOf(each) : []));
  const names = tools.map(({ name }) => name);
  return {
    model,
    system: system.join("\n"),
    tools: names,
    messages,
    maxTokens: parsed.max_output_tokens,
    cacheKey,
    blocks,
  };
}

/** An output item as it is added, the events that fill it, and the item when it is done. */
type Output = [
  added: object,
  changes: [type: string, fields: object][],
  done: { id: string; [field: string]: unknown },
];

function outputOf({ thinking, deltas, toolCalls }: CompleteReply, sealed: boolean): Output[] {
  const newId = (prefix: string): string => `${prefix}_${randomUUID().slice(0, 8)}${thinking ? "_reasoned" : ""}`;
  const output: Output[] = [];
  if (thinking) {
    const itemId = newId("rs");
    const part = { type: "summary_text", text: thinking };
    output.push([
      { summary: [], encrypted_content: "partial" },
      [
        ["reasoning_summary_part.added", { summary_index: 0, part: { ...part, text: "" } }],
        ["reasoning_summary_text.delta", { summary_index: 0, delta: thinking }],
      ],
      { type: "reasoning", id: itemId, summary: [part], encrypted_content: sealed ? sealOf(itemId) : null },
    ]);
  }
  if (deltas.length > 0) {
    const part = { type: "output_text", text: deltas.join(""), annotations: [] };
    const phase = toolCalls.length > 0 ? "commentary" : "final_answer";
    output.push([
      { content: [] },
      [
        ["content_part.added", { content_index: 0, part: { ...part, text: "" } }],
        ...deltas.map((delta): [string, object] => ["output_text.delta", { content_index: 0, delta }]),
      ],
      { type: "message", id: newId("msg"), role: "assistant", status: "completed", phase, content: [part] },
    ]);
  }
  for (const { id: call_id, name, args } of toolCalls) {
    output.push([
      { arguments: "" },
      halves(args).map((delta) => ["function_call_arguments.delta", { delta }]),
      { type: "function_call", id: newId("fc"), call_id, name, arguments: args, status: "completed" },
    ]);
  }
  return output;
}

function responseOf(
  reply: CompleteReply,
  usage: Tokens,
  { model, body, format, tier }: SimulatedRequest,
  quirks: readonly Quirk[],
): { envelope: object; output: Output[]; response: { status: string; [field: string]: unknown } } {
  const output = outputOf(reply, request.shape.include.parse(body.include).includes("reasoning.encrypted_content"));
  const envelope = { id: "resp_simulated", object: "response", model };
  const reason = reply.stopReason ?? INCOMPLETE_REASONS[reply.stop];
  const input_tokens = usage.inputTokens + usage.cacheReadTokens + usage.cacheWriteTokens;
  const response = {
    ...envelope,
    status: reason ? "incomplete" : "completed",
    incomplete_details: reason ? { reason } : null,
    // A reply in a batch does not say so.
    service_tier: tier === "flex" ? tier : "default",
    // Codex does not repeat the items at the end.
    output: format === "codex" ? [] : output.map(([, , done]) => done),
    usage: {
      input_tokens: counted("input", input_tokens, quirks),
      input_tokens_details: { cached_tokens: usage.cacheReadTokens, cache_write_tokens: usage.cacheWriteTokens },
      output_tokens: counted("output", usage.outputTokens, quirks),
      total_tokens: input_tokens + usage.outputTokens,
    },
  };
  return { envelope, output, response };
}

function streamError(kind: keyof typeof STREAM_ERRORS): string {
  return event("response.failed", { response: { status: "failed", error: STREAM_ERRORS[kind] } });
}

function events(reply: CompleteReply, usage: Tokens, asked: SimulatedRequest, quirks: readonly Quirk[]): string[] {
  const { envelope, output, response } = responseOf(reply, usage, asked, quirks);
  const ending = event(asked.format === "codex" ? "response.done" : `response.${response.status}`, { response });
  return [
    event("response.created", { response: { ...envelope, status: "in_progress", output: [] } }),
    ...output.flatMap(([added, changes, done], output_index) => [
      event("response.output_item.added", { output_index, item: { ...done, ...added } }),
      ...changes.map(([type, fields]) => event(`response.${type}`, { output_index, item_id: done.id, ...fields })),
      event("response.output_item.done", { output_index, item: done }),
    ]),
    reply.stop === "cyber" ? streamError("cyber-policy") : ending,
  ];
}

export const responsesFormat: Format = {
  name: "responses",
  path: /\/responses$/,
  parse: (body) => parse(body),
  cache: (model) => ({
    minTokens: 1024,
    mode: MARKING_MODEL.test(model) ? "marks" : "automatic",
    lookBack: 80,
    readable: "finished",
  }),
  events,
  streamError,
  whole: (reply, usage, asked) => responseOf(reply, usage, asked, []).response,
  error: openAiError,
};

export const codexFormat: Format = {
  ...responsesFormat,
  name: "codex",
  path: /\/codex\/responses$/,
  // Without a session id, every request lands on a cold machine.
  parse(body, { headers }) {
    demand(headers.originator, "the originator header is missing");
    return parse(body, { id: headers["session-id"] ?? randomUUID() });
  },
  error: (kind, message) =>
    kind === "quota"
      ? [429, { error: { type: "usage_limit_reached", message, resets_at: Math.floor(Date.now() / 1000) + 3600 } }]
      : openAiError(kind, message),
};
