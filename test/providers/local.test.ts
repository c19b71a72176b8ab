import { describe, expect, test } from "vitest";
import { z } from "zod";
import { textOf } from "../../src/contracts/message.js";
import { tool } from "../../src/index.js";
import { LOCAL_PRESETS } from "../../src/providers/presets.js";
import { calling, collect, ending, start, untilAborted } from "../support/harness.js";
import { CHAT_OK, callsIn, dial, dialSimulator, serve, serveNothing, sse } from "./support.js";

const CALLS = ["a", "b"].map((key) => ({ name: "lookup", args: { key } }));

describe.each([
  ["ollama", 11434, "approximate"],
  ["vllm", 8000, "exact"],
  ["lm-studio", 1234, "approximate"],
  ["llama.cpp", 8080, "exact"],
])("the preset %s", (runtime, port, tokenizer) => {
  test("knows its endpoint, and learns its model, window and tokenizer from the server", async () => {
    const script = { runtime, model: "gpt-oss-20b", limits: { contextWindow: 4000 }, respond: () => "ok" };
    const { service } = await dialSimulator(script, { model: undefined });

    expect(LOCAL_PRESETS[runtime].baseUrl).toBe(`http://127.0.0.1:${port}/v1`);
    expect(service.defaultModel).toBe("gpt-oss-20b");
    expect(service.facts).toMatchObject({ codec: "json", nativeTools: false, tokenizer });
    expect(await service.describe("gpt-oss-20b")).toMatchObject({ contextWindow: 4000, price: undefined });
    expect(await service.countTokens?.("12345678", "m")).toBe(tokenizer === "exact" ? 2 : undefined);
  });

  test("fails at the start, with advice, where no server runs", async () => {
    const { url } = await serveNothing();
    await expect(dial({ provider: runtime, baseUrl: url })).rejects.toThrow(LOCAL_PRESETS[runtime].start);
  });

  test("names a prompt that does not fit, even if the server does not", async () => {
    const { troupe } = await start({ runtime, limits: { contextWindow: 1000 }, respond: () => "ok" });
    const message = expect.stringMatching(runtime === "ollama" ? /silently truncated.*OLLAMA_CONTEXT_LENGTH/ : /400/);
    await expect(troupe.spawn().send("some words ".repeat(1000))).rejects.toMatchObject({ kind: "context", message });
  });
});

test("a probe gives up on a silent server, and names the models that a server has, whatever its content type", async () => {
  const silent = await serve(() => {});
  await expect(dial({ provider: "vllm", baseUrl: silent.url }, { probeTimeoutMs: 50 })).rejects.toThrow(/no answer in/);

  const { url } = await serve(() => JSON.stringify({ data: [{ id: "a:latest" }, { id: "b:7b" }] }));
  await expect(dial({ provider: "ollama", baseUrl: url })).rejects.toThrow(/--model.*a:latest, b:7b/);
  await expect(dial({ provider: "ollama", baseUrl: url, model: "c" })).rejects.toThrow(/no model named c.*ollama pull/);
  expect((await dial({ provider: "ollama", baseUrl: url, model: "a" })).service.defaultModel).toBe("a");
  expect((await dial({ provider: "vllm", baseUrl: url, model: "b:7b" })).service.facts.tokenizer).toBe("approximate");
});

test("after a cancel the roles still alternate, as small models' templates demand", async () => {
  const abort = new AbortController();
  const respond = ({ prompt, body }, { signal }) => {
    if (prompt === "next") return body.messages.map(({ role }) => role).join();
    abort.abort();
    return untilAborted(signal);
  };
  const agent = (await start({ runtime: "llama.cpp", respond })).troupe.spawn();
  expect(await ending(agent.send("first", { signal: abort.signal }))).toBe("cancelled");
  expect((await agent.send("next")).text).toBe("system,user,assistant,user");
});

test("forks take turns on llama.cpp, whose cache is per slot", async () => {
  const { troupe, simulator } = await start({ runtime: "llama.cpp", respond: () => ({ text: "ok", delayMs: 10 }) });
  const parent = troupe.spawn({ system: "A long brief. ".repeat(200) });
  expect(await collect(parent.map([1, 2, 3, 4], String))).toHaveLength(4);
  expect(simulator.bill()).toMatchObject({ requests: 4, peakConcurrent: 1 });
});

test("a preset carries tools in text, unless native_tools is set", async () => {
  const lookup = tool("lookup", "", z.object({ key: z.string() }), ({ key }) => key.toUpperCase());
  for (const nativeTools of [undefined, true]) {
    const { troupe, simulator } = await start({ runtime: "ollama", respond: calling(...CALLS) }, { nativeTools });
    expect((await troupe.spawn({ tools: [lookup] }).send("Go")).text).toBe('["A","B"]');
    expect("tools" in simulator.requests[0].body).toBe(nativeTools === true);
  }
});

test.each([
  ["calls-without-index"],
  ["calls-without-id"],
  ["calls-without-index", "calls-without-id"],
  ["stop-with-calls"],
  ["thought-signature"],
  ["thought-signature", "calls-without-index"],
  ["both-reasoning-fields"],
  ["think-tags"],
  ["think-without-opener"],
  ["usage-in-choice"],
  ["comments"],
  ["no-done"],
  ["refuses-extras"],
])("a server with the quirk %s %s reads like any other", async (...quirks) => {
  const respond = () => ({ thinking: "Hm.", text: "Looking.", toolCalls: CALLS });
  const { ask, simulator } = await dialSimulator({ format: "chat", model: "qwen3", quirks, respond });
  const { message, tokens, seen } = await ask();

  expect(message.parts[0]).toMatchObject({ type: "thinking", text: "Hm." });
  expect([textOf(message), callsIn(message), message.stopReason]).toEqual(["Looking.", CALLS, "tool-calls"]);
  expect(tokens).toEqual(simulator.requests[0].usage);
  if (quirks[0] !== "think-without-opener") expect(seen).toMatchObject({ text: "Looking.", thinking: "Hm." });

  const results = message.parts
    .slice(2)
    .map(({ id }) => ({ callId: id, name: "lookup", content: "1", isError: false }));
  await ask([{ role: "user", content: "Hello" }, message, { role: "tool", results }]);
  // What a server has refused once is not sent again.
  expect(simulator.bill().requests).toBe(quirks[0] === "refuses-extras" ? 3 : 2);
});

test.each([
  ["deepseek-flash", [{ reasoning_content: "Hm." }], { reasoning_content: "Hm." }],
  ["qwen3", [{ reasoning: "Hm." }], { reasoning: "Hm." }],
  [
    "vendor/model",
    [{ text: "H" }, { text: "m.", signature: "s" }].map((piece) => ({
      reasoning_details: [{ type: "reasoning.text", index: 0, ...piece }],
    })),
    { reasoning_details: [{ type: "reasoning.text", index: 0, text: "Hm.", signature: "s" }] },
  ],
])("%s gets its thinking back in the field that it came in", async (model, deltas, replayed) => {
  const { url, requests } = await serve(() => sse(...deltas.map((delta) => ({ choices: [{ delta }] }))) + CHAT_OK);
  const { ask } = await dial({ provider: "openai-compatible", baseUrl: url, model });
  const question = { role: "user", content: "Hello" };
  await ask([question, (await ask()).message, question]);
  expect(JSON.parse(requests[1].body).messages[2]).toEqual({ role: "assistant", content: "ok", ...replayed });
});
