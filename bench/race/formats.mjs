// The three wire formats: what the server streams for a turn, and what a hand-written client sends and reads.
import { MODEL, SYSTEM, TOOL, TOOL_SCHEMA } from "./workloads.mjs";

const named = (type, fields = {}) => `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`;

const chat = {
  path: "/chat/completions",
  provider: "openai-compatible",
  /** It stands once in a request for each result of a tool. */
  resultMark: '"tool_call_id"',
  stream({ id, deltas, call, input, output }) {
    const envelope = `data: {"id":"chatcmpl-${id}","object":"chat.completion.chunk","created":1,"model":"${MODEL}",`;
    const event = (delta, finish = null) =>
      `${envelope}"choices":[{"index":0,"delta":${delta},"finish_reason":${JSON.stringify(finish)}}]}\n\n`;
    const toolCall = call && { index: 0, id: `call_${id}`, type: "function", function: call };
    const usage = JSON.stringify({ prompt_tokens: input, completion_tokens: output, total_tokens: input + output });
    return {
      events: deltas.map((text, index) => event(`{${index === 0 ? '"role":"assistant",' : ""}"content":"${text}"}`)),
      ending: [
        ...(call ? [event(JSON.stringify({ tool_calls: [toolCall] }))] : []),
        event("{}", call ? "tool_calls" : "stop"),
        `${envelope}"choices":[],"usage":${usage}}\n\n`,
        "data: [DONE]\n\n",
      ],
    };
  },
  request: (history, useTool) => ({
    model: MODEL,
    stream: true,
    stream_options: { include_usage: true },
    tools: useTool ? [{ type: "function", function: { ...TOOL, parameters: TOOL_SCHEMA } }] : undefined,
    messages: [{ role: "system", content: SYSTEM }, ...history],
  }),
  read(event, turn) {
    const delta = event.choices[0]?.delta;
    turn.text += delta?.content ?? "";
    const call = delta?.tool_calls?.[0];
    if (call) Object.assign(turn, { callId: call.id, args: call.function.arguments });
  },
  exchange: ({ text, callId: id, args }, result) => [
    {
      role: "assistant",
      content: text,
      tool_calls: [{ id, type: "function", function: { name: TOOL.name, arguments: args } }],
    },
    { role: "tool", tool_call_id: id, content: result },
  ],
};

const messages = {
  path: "/messages",
  provider: "anthropic-api-key",
  resultMark: '"tool_use_id"',
  stream({ id, deltas, call, input, output }) {
    const message = {
      id: `msg_${id}`,
      role: "assistant",
      content: [],
      usage: { input_tokens: input, output_tokens: 1 },
    };
    const start = 'event: content_block_delta\ndata: {"type":"content_block_delta","index":0,';
    const events = deltas.map((text) => `${start}"delta":{"type":"text_delta","text":"${text}"}}\n\n`);
    const block = named("content_block_start", { index: 0, content_block: { type: "text", text: "" } });
    events[0] = named("message_start", { message }) + block + events[0];
    const calling = () => [
      named("content_block_start", {
        index: 1,
        content_block: { type: "tool_use", id: `toolu_${id}`, name: call.name, input: {} },
      }),
      named("content_block_delta", { index: 1, delta: { type: "input_json_delta", partial_json: call.arguments } }),
      named("content_block_stop", { index: 1 }),
    ];
    const ending = [
      named("content_block_stop", { index: 0 }),
      ...(call ? calling() : []),
      named("message_delta", {
        delta: { stop_reason: call ? "tool_use" : "end_turn" },
        usage: { output_tokens: output },
      }),
      named("message_stop"),
    ];
    return { events, ending };
  },
  request: (history, useTool) => ({
    model: MODEL,
    stream: true,
    max_tokens: 4096,
    system: SYSTEM,
    tools: useTool ? [{ ...TOOL, input_schema: TOOL_SCHEMA }] : undefined,
    messages: history,
  }),
  read({ delta, content_block: block }, turn) {
    turn.text += delta?.text ?? "";
    turn.args += delta?.partial_json ?? "";
    turn.callId ??= block?.id;
  },
  exchange: ({ text, callId: id, args }, result) => [
    {
      role: "assistant",
      content: [
        { type: "text", text },
        { type: "tool_use", id, name: TOOL.name, input: JSON.parse(args) },
      ],
    },
    { role: "user", content: [{ type: "tool_result", tool_use_id: id, content: result }] },
  ],
};

const responses = {
  path: "/responses",
  provider: "openai-api-key",
  resultMark: '"function_call_output"',
  stream({ id, deltas, call, input, output }) {
    const start = 'event: response.output_text.delta\ndata: {"type":"response.output_text.delta",';
    const place = `"item_id":"msg_${id}","output_index":0,"content_index":0`;
    const events = deltas.map(
      (text, n) => `${start}"sequence_number":${n},${place},"delta":"${text}","logprobs":[]}\n\n`,
    );
    events[0] = named("response.created", { response: { id: `resp_${id}`, status: "in_progress" } }) + events[0];
    const items = [
      {
        type: "message",
        id: `msg_${id}`,
        role: "assistant",
        content: [{ type: "output_text", text: deltas.join("") }],
      },
      ...(call ? [{ type: "function_call", id: `fc_${id}`, call_id: `call_${id}`, ...call }] : []),
    ];
    const usage = { input_tokens: input, output_tokens: output };
    const ending = [
      ...items.map((item, index) => named("response.output_item.done", { output_index: index, item })),
      named("response.completed", { response: { id: `resp_${id}`, status: "completed", output: items, usage } }),
    ];
    return { events, ending };
  },
  request: (history, useTool) => ({
    model: MODEL,
    stream: true,
    tools: useTool ? [{ type: "function", ...TOOL, parameters: TOOL_SCHEMA }] : undefined,
    input: [{ role: "developer", content: SYSTEM }, ...history],
  }),
  read({ delta, item }, turn) {
    turn.text += delta ?? "";
    if (item?.call_id) Object.assign(turn, { callId: item.call_id, args: item.arguments });
  },
  exchange: ({ text, callId, args }, result) => [
    { role: "assistant", content: text },
    { type: "function_call", call_id: callId, name: TOOL.name, arguments: args },
    { type: "function_call_output", call_id: callId, output: result },
  ],
};

/** A request's list of messages is its last field. */
export const FORMATS = { chat, messages, responses };
