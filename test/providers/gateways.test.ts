// How the compatible servers and gateways depart from Chat Completions, and what they ask for by refusing.
import { expect, test } from "vitest";
import { z } from "zod";
import { jsonSchemaOf } from "../../src/contracts/tool.js";
import { strictSchema } from "../../src/providers/answer-format.js";
import { start } from "../support/harness.js";
import { CHAT_OK, callsIn, dial, dialSimulator, serve } from "./support.js";

const CALL = { name: "lookup", args: { key: "a" } };
const QUESTION = { role: "user", content: "Hello" };
const chat = (model, quirks, reply, options?) =>
  dialSimulator({ format: "chat", model, quirks, respond: () => reply }, options);
const answered = (reply) => {
  const results = reply.parts.filter(({ id }) => id).map(({ id, name }) => ({ callId: id, name, content: "1" }));
  return [QUESTION, reply, { role: "tool", results }];
};

test("arguments that come as {} and then in pieces are one call", async () => {
  const { ask } = await chat("m", ["empty-arguments-first"], { toolCalls: [CALL, { name: "lookup" }] });
  expect(callsIn((await ask()).message)).toEqual([CALL, { name: "lookup", args: {} }]);
});

test("a server that wants thinking back gets it at once, and gets the field even where the thinking is gone", async () => {
  const { ask, simulator } = await chat("kimi-k2.5", ["wants-reasoning-content"], {
    thinking: "Hm.",
    toolCalls: [CALL],
  });
  const { message } = await ask();
  await ask(answered(message));
  expect(simulator.bill().requests).toBe(2);
  expect(simulator.requests[1].body.messages[2].reasoning_content).toBe("Hm.");
  await expect(ask(answered({ ...message, parts: message.parts.slice(1) }))).resolves.toBeDefined();
});

test("a server that refuses its own thinking is refused once, and then not sent it", async () => {
  const { ask, simulator } = await chat("m", ["refuses-reasoning-content"], { thinking: "Hm.", toolCalls: [CALL] });
  const history = answered((await ask()).message);
  await ask(history);
  await ask(history);
  expect([simulator.bill().requests, simulator.requests.length]).toEqual([4, 3]);
});

test("text, usage and [DONE] with no finish_reason are an answer, unless they fill the cap", async () => {
  const { ask } = await chat("m", ["no-finish-reason"], "An answer of some length.");
  expect((await ask()).message).toMatchObject({ stopReason: "end", parts: [{ text: "An answer of some length." }] });
  expect((await ask("Hello", { maxTokens: 2 })).message.stopReason).toBe("length");
});

test("GPT-5.6 gives up its effort only beside tools, and only where the server says so", async () => {
  const { ask, simulator } = await chat("gpt-5.6-sol", [], "ok");
  await ask();
  await ask("Hello", { tools: [] });
  expect(simulator.requests.map(({ body }) => body.reasoning_effort)).toEqual(["none", "medium"]);
});

test("a model behind a vendor's prefix is known: an effort, and no temperature", async () => {
  const { ask, simulator } = await chat("openai/gpt-5.5", [], "ok", { temperature: 0.5 });
  await ask();
  expect(simulator.bill().requests).toBe(1);
  expect(simulator.requests[0].body).toMatchObject({ reasoning_effort: "medium", max_completion_tokens: 10_000 });
});

test("a cap is sent under its other name, and never left out", async () => {
  const { ask, simulator } = await chat("azure/gpt-5.5", ["refuses-extras"], "ok");
  await ask();
  expect(simulator.requests[0].body.max_tokens).toBe(10_000);
});

test("a tool's bound of thousands is left out, since llama.cpp can make no grammar of it", async () => {
  const { ask, simulator } = await chat("m", [], "ok");
  const parameters = jsonSchemaOf(z.object({ path: z.string().max(4096), maxLength: z.string().max(300) }));
  await ask("Hello", { tools: [{ name: "read", description: "", parameters }] });
  expect(simulator.requests[0].body.tools[0].function.parameters.properties).toEqual({
    path: { type: "string" },
    maxLength: { type: "string", maxLength: 300 },
  });
});

test("a temperature of 0 is sent if the user set it", async () => {
  const { ask, simulator } = await chat("m", [], "ok", { temperature: 0 });
  await ask();
  expect(simulator.requests[0].body.temperature).toBe(0);
});

test.each([{ provider: "openrouter" }, { format: "chat", model: "anthropic/claude-opus-4.7" }])(
  "forks of Claude through %j read their parent's prefix",
  async (service) => {
    const { troupe, simulator } = await start({ ...service, respond: () => "Read." });
    const parent = troupe.spawn();
    await parent.send("A long brief. ".repeat(1000));
    await Promise.all(["a", "b"].map((question) => parent.fork().send(question)));
    for (const { usage } of simulator.requests.slice(1)) expect(usage.cacheReadTokens).toBeGreaterThan(3400);
  },
);

test("OpenRouter's list gives the price and the window of a model that no table has", async () => {
  const price = { input: 0.3, output: 1.2, cacheRead: 0.03, cacheWrite: 0.3 };
  const script = {
    provider: "openrouter",
    model: "new/model",
    price,
    limits: { contextWindow: 9000 },
    respond: () => "",
  };
  const { service } = await dialSimulator(script);
  expect(await service.describe("new/model:nitro")).toMatchObject({ price, contextWindow: 9000 });
  expect((await service.describe("new/other")).price).toBeUndefined();
});

test("a long prompt on OpenRouter is reserved for at its tier, which the list leaves out", async () => {
  const price = { input: 5, output: 30, cacheRead: 0.5, cacheWrite: 5 };
  const script = { provider: "openrouter", model: "openai/gpt-6.2-astra", respond: () => "" };
  const listedAt = async (input) => {
    const { service } = await dialSimulator({ ...script, price: { ...price, input } });
    return service.describe(script.model);
  };
  expect(await listedAt(8)).toMatchObject({ maxOutputTokens: 128_000, price: { tiers: [{ input: 16 }] } });
  expect((await listedAt(0)).price.tiers).toBeUndefined();
});

test("Gemini gets each call's signature back, and a placeholder for a call that had none", async () => {
  const { ask, simulator } = await dialSimulator({ provider: "gemini", respond: () => ({ toolCalls: [CALL] }) });
  const { message } = await ask();
  await ask(answered(message));
  await ask(answered({ ...message, parts: [{ ...message.parts[0], replay: undefined }] }));
  const signatures = simulator.requests.slice(1).map(({ body }) => body.messages[2].tool_calls[0].extra_content.google);
  expect(signatures.map((each) => each.thought_signature)).toEqual(["simulated", "skip_thought_signature_validator"]);
});

test("a format that is refused is dropped, but not for a refusal that had another cause", async () => {
  const answerSchema = jsonSchemaOf(z.object({ ok: z.boolean() }));
  const { url, requests } = await serve(({ body }) => {
    const refused = body.includes("Bad prompt") || body.includes("response_format");
    return refused ? [400, { error: { message: "No." } }] : CHAT_OK;
  });
  const { ask } = await dial({ provider: "openai-compatible", baseUrl: url, model: "m" });
  await expect(ask("Bad prompt", { tools: [], answerSchema })).rejects.toThrow("No.");
  await ask("Hello", { tools: [], answerSchema });
  await ask("Hello", { tools: [], answerSchema });
  expect(requests.map(({ body }) => body.includes("response_format"))).toEqual([true, false, true, false, false]);
});

test.each([
  ["a record", z.object({ byName: z.record(z.string(), z.int()) })],
  ["any value", z.object({ value: z.unknown() })],
  ["a list at the top", z.array(z.string())],
  ["further fields", z.looseObject({ name: z.string() })],
])("a schema with %s is not made strict, which would rule out valid answers", (_what, schema) => {
  expect(strictSchema(jsonSchemaOf(schema), "omitted")).toBeUndefined();
});
