import Anthropic from "@anthropic-ai/sdk";
import fc from "fast-check";
import OpenAI from "openai";
import { describe, expect, test } from "vitest";
import { TroupeError } from "../../src/contracts/errors.js";
import { textOf } from "../../src/contracts/message.js";
import { anthropicDecoder } from "../../src/providers/anthropic-decoder.js";
import { chatDecoder } from "../../src/providers/chat-decoder.js";
import { eventReader } from "../../src/providers/events.js";
import { responsesDecoder } from "../../src/providers/responses-decoder.js";
import { anthropicFormat } from "../../src/testing/anthropic.js";
import { chatFormat } from "../../src/testing/chat.js";
import { responsesFormat } from "../../src/testing/responses.js";
import { callsIn, recorder, split, sse } from "./support.js";

const SEEDED = { seed: 3, numRuns: 40 };
const USAGE = { inputTokens: 11, outputTokens: 7, cacheReadTokens: 128, cacheWriteTokens: 0 };
const messages = [{ role: "user", content: "Hello" }];

/** An SDK that is handed the stream, and opens no socket. */
function canned(Sdk, stream) {
  const fetch = async () => new Response(stream, { headers: { "content-type": "text/event-stream" } });
  return new Sdk({ apiKey: "unused", baseURL: "http://127.0.0.1", fetch });
}

const WIRES = {
  anthropic: {
    format: anthropicFormat,
    decoder: anthropicDecoder,
    body: { model: "m", stream: true, max_tokens: 9, messages },
    async sdk(stream) {
      const { content, usage } = await canned(Anthropic, stream).messages.stream(this.body).finalMessage();
      return {
        text: content.map((block) => block.text ?? "").join(""),
        calls: content.filter(({ type }) => type === "tool_use").map(({ name, input }) => ({ name, args: input })),
        tokens: [usage.input_tokens + usage.cache_read_input_tokens, usage.output_tokens],
      };
    },
  },
  chat: {
    format: chatFormat,
    decoder: chatDecoder,
    body: { model: "m", stream_options: { include_usage: true }, messages },
    async sdk(stream) {
      const { choices, usage } = await canned(OpenAI, stream).chat.completions.stream(this.body).finalChatCompletion();
      const { content, tool_calls = [] } = choices[0].message;
      return {
        text: content ?? "",
        calls: tool_calls.map((call) => ({ name: call.function.name, args: JSON.parse(call.function.arguments) })),
        tokens: [usage.prompt_tokens, usage.completion_tokens],
      };
    },
  },
  responses: {
    format: responsesFormat,
    decoder: responsesDecoder,
    body: { model: "m", input: "Hello" },
    async sdk(stream) {
      const { output, usage } = await canned(OpenAI, stream).responses.stream(this.body).finalResponse();
      const calls = output.filter(({ type }) => type === "function_call");
      return {
        text: output.flatMap((item) => (item.type === "message" ? item.content[0].text : [])).join(""),
        calls: calls.map((call) => ({ name: call.name, args: JSON.parse(call.arguments) })),
        tokens: [usage.input_tokens, usage.output_tokens],
      };
    },
  },
};

function decode(decoder, chunks) {
  const { seen, sink } = recorder();
  const reader = eventReader(decoder(sink), sink);
  for (const chunk of chunks) reader.feed(Buffer.from(chunk));
  return { ...reader.end(), seen };
}

const prose = fc.oneof(
  fc.string({ unit: "grapheme", minLength: 1 }),
  fc.constantFrom("\n\n", "data: x", "\u2028", "\r"),
);
const replies = fc.record({
  thinking: fc.string(),
  deltas: fc.array(prose, { minLength: 1, maxLength: 6 }),
  toolCalls: fc
    .array(prose, { maxLength: 3 })
    .map((keys) => keys.map((key, index) => ({ id: `c${index}`, name: "lookup", args: JSON.stringify({ key }) }))),
  stop: fc.constant("end"),
});

describe.each(Object.entries(WIRES))("the %s decoder", (name, wire) => {
  const eventsOf = (reply) => wire.format.events(reply, USAGE, { model: "m", format: name, body: wire.body }, []);

  test("agrees with the SDK's on any reply, however its bytes are split and its lines end", () =>
    fc.assert(
      fc.asyncProperty(replies, fc.array(fc.nat()), fc.constantFrom("\n", "\r\n"), async (reply, cuts, newline) => {
        const stream = eventsOf(reply).join("").replaceAll("\n", newline);
        const { message, tokens, seen } = decode(wire.decoder, split(Buffer.from(stream), cuts));
        const counts = [tokens.inputTokens + tokens.cacheReadTokens, tokens.outputTokens];
        expect({ text: textOf(message), calls: callsIn(message), tokens: counts }).toEqual(await wire.sdk(stream));
        expect(seen).toEqual({ text: textOf(message), thinking: reply.thinking, begun: 1 });
      }),
      SEEDED,
    ));

  test("reads the same whichever single byte a stream is split at, and byte by byte", () => {
    const toolCalls = [{ id: "c", name: "lookup", args: '{"key":"é"}' }];
    const stream = Buffer.from(eventsOf({ thinking: "想", deltas: ["🙂"], toolCalls, stop: "end" }).join(""));
    const whole = JSON.stringify(decode(wire.decoder, [stream]));
    const places = [...stream.keys()];
    const readings = [...places.map((at) => [at]), places].map((cuts) => decode(wire.decoder, split(stream, cuts)));
    expect(new Set(readings.map((reading) => JSON.stringify(reading)))).toEqual(new Set([whole]));
  });

  test("answers a damaged stream with a well-formed reply or a TroupeError", () => {
    const damage = fc.array(fc.tuple(fc.nat(), fc.jsonValue({ maxDepth: 1 })), { minLength: 1, maxLength: 3 });
    fc.assert(
      fc.property(replies, damage, (reply, changes) => {
        const events = eventsOf(reply)
          .flatMap((event) => /^data: (\{.*)$/ms.exec(event)?.[1] ?? [])
          .map((data) => JSON.parse(data));
        const fieldsIn = (value) =>
          Object.entries(value ?? {}).flatMap(([key, inner]) => [
            [value, key],
            ...(typeof inner === "object" ? fieldsIn(inner) : []),
          ]);
        const fields = fieldsIn(events);
        for (const [place, value] of changes) Reflect.set(...fields[place % fields.length], value);
        let read: ReturnType<typeof decode>;
        try {
          read = decode(wire.decoder, [sse(...events)]);
        } catch (error) {
          return void expect(error).toBeInstanceOf(TroupeError);
        }
        for (const { type, text, id, name, args } of read.message.parts)
          for (const field of type === "tool-call" ? [id, name, args] : [text]) expect(field).toBeTypeOf("string");
        for (const count of Object.values(read.tokens ?? {})) expect(count).toBeGreaterThanOrEqual(0);
      }),
      { ...SEEDED, numRuns: 300 },
    );
  });
});

describe("a compatible server's stream", () => {
  const delta = (fields, finish_reason?) => ({ choices: [{ delta: fields, finish_reason }] });
  const call = (fields, name, args) => delta({ tool_calls: [{ ...fields, function: { name, arguments: args } }] });
  const read = (...events) => decode(chatDecoder, [sse(...events, delta({}, "stop"))]);
  const A_AND_B = ["a", "b"].map((name) => ({ name, args: { key: name } }));

  test.each([
    ["one index", [call({ index: 0 }, "a", '{"key":"a"}'), call({ index: 0 }, "b", '{"key":"b"}')]],
    ["one id", [call({ id: "x" }, "a", '{"key":"a"}'), call({ id: "x" }, "b", '{"key":"b"}')]],
    ["objects for arguments", [call({ id: "x" }, "a", { key: "a" }), call({ id: "y" }, "b", { key: "b" })]],
    [
      "names repeated",
      [call({ index: 0 }, "a", '{"key"'), call({ index: 0 }, "a", ':"a"}'), call({}, "b", '{"key":"b"}')],
    ],
    [
      "interleaved pieces",
      [
        call({ index: 0 }, "a", "{"),
        call({ index: 1 }, "b", '{"key":"b"}'),
        call({ index: 0, id: "" }, "", '"key":"a"}'),
      ],
    ],
  ])("may give two calls with %s", (_how, events) => {
    const { message } = read(...events);
    expect(callsIn(message)).toEqual(A_AND_B);
    expect(new Set(message.parts.map(({ id }) => id)).size).toBe(2);
  });

  test("may count as DeepSeek or Gemini does, without choices, and a count of nothing is no count", () => {
    const usage = { prompt_tokens: 100, completion_tokens: 5, total_tokens: 125, prompt_cache_hit_tokens: 64 };
    expect(read({ usage }).tokens).toEqual({
      inputTokens: 36,
      cacheReadTokens: 64,
      cacheWriteTokens: 0,
      outputTokens: 25,
    });
    expect(read({ usage: { prompt_tokens: 0, completion_tokens: 0 } }).tokens).toBeUndefined();
  });

  test("may give its content in blocks", () => {
    const content = [
      { type: "thinking", thinking: [{ type: "text", text: "Hm." }] },
      { type: "text", text: "Yes." },
    ];
    expect(read(delta({ content })).seen).toMatchObject({ thinking: "Hm.", text: "Yes." });
  });

  test("may talk about think tags without losing text", () => {
    for (const text of ["Strip `</think>` first.", "Use <think> and\n</think>\n.", "<thin ice", " <"])
      expect(read(...[...text].map((content) => delta({ content }))).message.parts).toEqual([{ type: "text", text }]);
  });

  test("may leave out its last blank line, but not its finish_reason", () => {
    expect(decode(chatDecoder, [sse(delta({ content: "ok" }, "stop")).trimEnd()]).seen.text).toBe("ok");
    expect(() => decode(chatDecoder, [sse(delta({ content: "ok" }), "[DONE]")])).toThrow(/cut off/);
  });

  test.each([
    [{ error: { code: 402, message: "No credit" } }, "quota"],
    [{ error: "prompt too long" }, "context"],
    [delta({}, "error"), "service"],
  ])("may fail late with %j", (event, kind) => {
    expect(() => read(delta({ content: "Some" }), event)).toThrow(expect.objectContaining({ kind }));
  });
});
