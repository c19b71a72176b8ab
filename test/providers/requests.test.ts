import { afterEach, describe, expect, test, vi } from "vitest";
import { dispatcherFor } from "../../src/providers/dispatcher.js";
import { serviceError } from "../../src/providers/faults.js";
import { open, simulate } from "../support/harness.js";
import { CHAT_OK, dial, dialSimulator, FORMATS, serve, sse } from "./support.js";

afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

const compatible = (url, more = {}) => ({ provider: "openai-compatible", baseUrl: url, model: "m", ...more });

describe("settings go only in forms that the model accepts", () => {
  const adaptive = (effort) => ({ thinking: { type: "adaptive", display: "summarized" }, output_config: { effort } });
  const reasoning = (effort) => ({ reasoning: { effort, summary: "auto" } });
  test.each([
    ["anthropic", "claude-opus-4-7", "xhigh", { ...adaptive("xhigh"), max_tokens: 10_000 }],
    ["anthropic", "claude-sonnet-4-6", "xhigh", { ...adaptive("high"), max_tokens: 10_000 }],
    ["anthropic", "claude-sonnet-5", "minimal", { ...adaptive("low"), max_tokens: 10_000 }],
    [
      "anthropic",
      "claude-haiku-4-5",
      "high",
      { thinking: { type: "enabled", budget_tokens: 5000 }, max_tokens: 10_000 },
    ],
    ["anthropic", "claude-haiku-4-5-20251001", "minimal", { max_tokens: 10_000 }],
    ["responses", "gpt-5.5", "minimal", { ...reasoning("low"), max_output_tokens: 10_000 }],
    ["responses", "gpt-5.1", "xhigh", { ...reasoning("high"), max_output_tokens: 10_000 }],
    ["responses", "gpt-4.1", "high", { temperature: 0.5, max_output_tokens: 10_000 }],
    ["codex", "gpt-6.2-sol", "xhigh", reasoning("xhigh")],
    ["chat", "gpt-5.5", "high", { reasoning_effort: "high", max_completion_tokens: 10_000 }],
    ["chat", "qwen3", "high", { temperature: 0.5, max_tokens: 10_000 }],
  ])("%s, %s, %s", async (format, model, reasoningEffort, expected) => {
    const { ask, simulator } = await dialSimulator(
      { format, model, respond: () => "ok" },
      { reasoningEffort, temperature: 0.5 },
    );
    await ask();
    const sent = Object.entries(simulator.requests[0].body).filter(([key]) =>
      /^(think|output|reason|temp|max)/.test(key),
    );
    expect(Object.fromEntries(sent)).toEqual(expected);
  });
});

test.each(FORMATS)("over %s, awkward history is still a valid request, and prompt_cache can be off", async (format) => {
  const { ask, simulator } = await dialSimulator(
    { format, respond: () => ({ thinking: "Hm.", text: "ok" }) },
    { promptCache: false },
  );
  const user = { role: "user", content: "Half a pair: \ud83d" };
  const { message } = await ask([user], { system: "" });
  const reply = (...parts) => ({ role: "assistant", parts, stopReason: "end" });
  await ask(
    [
      ...[user, reply(message.parts[1]), user, reply(), user],
      reply({ type: "thinking", text: "Unsigned." }, { type: "tool-call", id: "c", name: "lookup", args: "{oops" }),
      { role: "tool", results: [{ callId: "c", name: "lookup", content: "", isError: true }] },
    ],
    { system: "" },
  );
  expect(simulator.requests[1].status).toBe(200);
  expect(JSON.stringify(simulator.requests[1].body)).not.toMatch(/cache|Unsigned/);
});

test("a Responses reply that fills its cap was cut off, whatever its status", async () => {
  const response = { status: "completed", usage: { input_tokens: 9, output_tokens: 16 } };
  const { url } = await serve(() => sse({ type: "response.completed", response }));
  const { ask } = await dial({ provider: "openai-api-key", baseUrl: url, llmApiKey: "key" });
  expect((await ask("Hello", { maxTokens: 16 })).message.stopReason).toBe("length");
  expect((await ask("Hello", { maxTokens: 17 })).message.stopReason).toBe("end");
});

describe("a service's error", () => {
  test.each([
    [413, { error: { type: "request_too_large", message: "Too large" } }, "context"],
    [400, [{ error: { message: "The input token count (9) exceeds the maximum allowed" } }], "context"],
    [500, { error: { message: "no user query found in messages" } }, "context"],
    [429, { error: { message: "The prompt is too long for your tokens a minute" } }, "service"],
    [400, { error: { message: "max_tokens is too large: 250000 exceeds the maximum of 65536" } }, "service"],
    [400, { error: { message: "Invalid 'input[3].call_id': string too long" } }, "service"],
    [500, { error: { message: "context deadline exceeded" } }, "service"],
    [400, { message: "Input is too long for requested model." }, "context"],
    [400, { error: { message: "Your request exceeded model token limit: 262144" } }, "context"],
    [429, [{ error: { message: "You exceeded your current quota, check your billing details" } }], "service"],
    [400, [{ error: { message: "API key not valid. Please pass a valid API key." } }], "auth"],
    [403, { error: { type: "permission_error", message: "Your key may not use this model" } }, "auth"],
    [403, "<html>Sorry, you have been blocked</html>", "refused"],
    [400, { error: { code: "content_filter", message: "The response was filtered" } }, "refused"],
    [402, "Payment required", "quota"],
    [404, undefined, "config"],
  ])("%i %j is of the kind %s", (status, body, kind) => {
    expect(serviceError(body, status).kind).toBe(kind);
  });

  test.each([
    ["Please try again in 1m6.5s.", 66_500],
    ["Please try again in 250ms", 250],
    ["Please retry after 11 seconds.", 11_000],
    ["Please try again in 2 minutes", 120_000],
    ["Please try again in a moment", undefined],
  ])("that says %j asks for a wait of %s ms", (message, waitMs) => {
    expect(serviceError({ error: { message } }, 429).fault.retryAfterMs).toBe(waitMs);
  });

  test.each([
    [500, { error: { message: "Oops" } }, true],
    [503, { error: { message: "Oops" } }, true],
    [503, "upstream connect error", false],
    [502, { error: { message: "Oops" } }, false],
    [408, { error: { message: "Oops" } }, false],
    [524, { error: { message: "Oops" } }, false],
  ])("%i %j is free only if it is the service's own: %s", (status, body, free) => {
    expect(serviceError(body, status).fault.free).toBe(free);
  });

  test.each([
    ["a refusal", (said) => [401, { error: { message: said } }]],
    ["a stream", (said) => sse({ error: { message: said } })],
    ["a 200 that is no stream", (said) => [200, { error: said }]],
  ])("in %s never repeats the credential", async (_where, answer) => {
    const { url } = await serve(({ headers }) => answer(`Bad: ${headers.authorization}`));
    const { ask, service } = await dial(compatible(url, { llmApiKey: "very-secret-key" }));
    await expect(ask()).rejects.toThrow("Bad: Bearer ***.");
    expect((await service.listModels().catch((error) => error)).message).not.toContain("very-secret-key");
  });

  test("that is a web page or a redirect names base_url, and the redirect is not followed", async () => {
    const elsewhere = await serve(() => CHAT_OK);
    const moved = await serve((_request, response) => void response.writeHead(307, { location: elsewhere.url }).end());
    const page = await serve(() => "<html>Welcome</html>");
    for (const { url } of [moved, page]) {
      const { ask, service } = await dial(compatible(url));
      await expect(ask()).rejects.toMatchObject({ kind: "config", message: expect.stringContaining("base_url") });
      await expect(service.listModels()).rejects.toThrow("base_url");
    }
    expect(elsewhere.requests).toEqual([]);
  });
});

test("only the call's own deadline limits a silent model", async () => {
  const dispatch = vi.spyOn(dispatcherFor(undefined), "dispatch");
  await (await dialSimulator(() => "ok")).ask();
  expect(dispatch.mock.calls[0][0]).toMatchObject({ headersTimeout: 0, bodyTimeout: 0 });
});

describe("proxies", () => {
  test("HTTP_PROXY carries requests, unless NO_PROXY, `direct` or a preset on loopback says otherwise", async () => {
    const proxy = await serve(() => CHAT_OK);
    const simulator = await simulate({ runtime: "ollama", respond: () => "direct" });
    const options = compatible(`${simulator.url}/v1`);
    const answer = async (...args) => (await (await dial(...args)).ask()).seen.text;
    vi.stubEnv("HTTP_PROXY", proxy.url.replace("http://", ""));

    expect((await (await open(options)).troupe.spawn().send("On a thread")).text).toBe("ok");
    expect(await answer(options, { direct: true })).toBe("direct");
    expect(await answer(simulator.options)).toBe("direct");
    vi.stubEnv("NO_PROXY", "127.0.0.1");
    expect(await answer(options)).toBe("direct");
    expect(proxy.requests.map(({ url }) => url)).toEqual([`${simulator.url}/v1/chat/completions`]);
  });

  test("HTTPS_PROXY is asked for a tunnel with its password, which no error repeats", async () => {
    const [proxy, target] = [await serve(() => {}), await serve(() => {})];
    const tunnels = [];
    proxy.server.on("connect", ({ url, headers }, socket) => {
      tunnels.push([url, headers["proxy-authorization"]]);
      socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
    });
    vi.stubEnv("HTTPS_PROXY", proxy.url.replace("//", "//me:hunter2@"));
    const error = await (await dial(compatible(target.url.replace("http", "https")))).ask().catch((thrown) => thrown);

    expect(tunnels).toEqual([[new URL(target.url).host, `Basic ${btoa("me:hunter2")}`]]);
    expect(error.message).toMatch(/Cannot reach.*403.*proxy/);
    expect(error.message).not.toContain("hunter2");
  });
});
