import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { settingsSchema } from "../../src/config/settings.js";
import { textOf } from "../../src/contracts/message.js";
import { jsonSchemaOf } from "../../src/contracts/tool.js";
import { tool } from "../../src/index.js";
import { checkLive } from "../../src/runtime/doctor/live.js";
import { collect, folder, simulate, start } from "../support/harness.js";
import { callsIn, dialSimulator, FORMATS, SERVICES } from "./support.js";

const CALLS = ["a", 'é"\n🙂'].map((key) => ({ name: "lookup", args: { key } }));
const FULL = { thinking: "Two keys.", text: ["Looking ", "them up. 🙂"], toolCalls: CALLS };
const lookup = tool("lookup", "", z.object({ key: z.string() }), ({ key }) => `value of ${key}`, { readOnly: true });

describe.each(SERVICES)("over %s", (name, service, settings) => {
  const dialWith = (respond, more = {}) => dialSimulator({ ...service, respond, ...more }, settings);

  test("text, thinking and parallel calls stream and are kept", async () => {
    const { message, seen } = await (await dialWith(() => FULL)).ask();
    expect(seen).toEqual({ text: "Looking them up. 🙂", thinking: "Two keys.", begun: 1 });
    expect(message.parts.map(({ type }) => type)).toEqual(["thinking", "text", "tool-call", "tool-call"]);
    expect([textOf(message), callsIn(message), message.stopReason]).toEqual([seen.text, CALLS, "tool-calls"]);
  });

  test("the JSON codec carries the same calls, and the service takes them back", async () => {
    const { ask, simulator } = await dialSimulator({ ...service, respond: () => FULL }, { ...settings, codec: "json" });
    const { message, seen } = await ask();
    expect([seen.text, callsIn(message)]).toEqual(["Looking them up. 🙂", CALLS]);
    const results = CALLS.map(({ name }) => ({ callId: "c", name, content: "1", isError: false }));
    await ask([{ role: "user", content: "Hello" }, message, { role: "tool", results }]);
    expect(simulator.requests[1]).toMatchObject({ status: 200, turn: 2, toolResults: [{ text: "1" }, { text: "1" }] });
  });

  test("usage is the server's, with cached tokens apart", async () => {
    const { ask, simulator } = await dialWith(() => "Noted.");
    const brief = "A long brief. ".repeat(1300);
    const replies = [await ask(brief), await ask(brief)];
    expect(replies.map(({ tokens }) => tokens)).toEqual(simulator.requests.map(({ usage }) => usage));
    expect(replies[1].tokens.cacheReadTokens).toBeGreaterThan(3000);
    expect(replies[1].tokens.inputTokens).toBeLessThan(200);
  });

  test.each(["length", "refusal"])("a reply that ends in %s says so", async (stop) => {
    const { ask } = await dialWith(() => ({ text: "Part", stop }));
    expect((await ask()).message.stopReason).toBe(stop);
  });

  test("cancelling rejects with the reason, and hangs up", async () => {
    const cancel = new AbortController();
    const reason = new Error("Enough.");
    let hungUp: Promise<unknown>;
    const { ask } = await dialWith((_request, { signal }) => {
      hungUp = new Promise((resolve) => signal.addEventListener("abort", resolve));
      cancel.abort(reason);
      return { text: "Never", fault: { type: "stall" } };
    });
    await expect(ask("Hello", { signal: cancel.signal })).rejects.toBe(reason);
    await hungUp;
  });

  test.each([
    [{ type: "overflow" }, "context", {}],
    [{ type: "rate-limit", retryAfterMs: 1500 }, "service", { retry: "throttle", retryAfterMs: 1500 }],
    [{ type: "overloaded" }, "service", { retry: "throttle", overloaded: true }],
    [
      { type: "rate-limit", retryAfterMs: 11_000, inWords: true },
      "service",
      { retry: "throttle", retryAfterMs: 11_000 },
    ],
    [{ type: "no-credit" }, "quota", {}],
    [{ type: "moderation" }, "refused", {}],
    [{ type: "cyber-policy" }, "refused", {}],
    [{ type: "stream-error", afterEvents: 1, error: "rate-limit" }, "service", { retry: "throttle" }],
    [{ type: "server-error" }, "service", { retry: "again" }],
    [{ type: "quota" }, "quota", {}],
    [{ type: "auth" }, "auth", {}],
  ])("%o is read as %s, and costs nothing", async (fault, kind, advice) => {
    const { ask, simulator } = await dialWith(() => "", { faults: [fault] });
    const error = await ask().catch((thrown) => thrown);
    expect([error.kind, error.fault]).toEqual([kind, { free: true, ...advice }]);
    expect(simulator.bill()).toMatchObject({ requests: 1, costUsd: 0 });
  });

  test("a gateway's time-out is retried, and may have been billed", async () => {
    const { ask, simulator } = await dialWith(() => "Paid for.", { faults: [{ type: "gateway-timeout" }] });
    await expect(ask()).rejects.toMatchObject({ kind: "service", fault: { retry: "again", free: false } });
    expect(simulator.bill().costUsd).toBeGreaterThan(0);
  });

  test("a refusal by a cyber filter gives the reason and the way on", async () => {
    const { ask } = await dialWith(() => ({ text: "", stop: "cyber" }));
    const said = await ask().then(
      ({ message }) => message.refusal,
      ({ kind, message, fault }) => kind === "refused" && !fault.retry && message,
    );
    expect(said).toMatch(/(cyber harm|cybersecurity risk).*set fallback/);
  });

  test("an unknown stop reason is a failure that is billed, and not retried", async () => {
    const { ask, simulator } = await dialWith(() => ({ text: "Part", stopReason: "paused_for_review" }));
    const error = await ask().catch((thrown) => thrown);
    expect(error.message).toContain('does not know: "paused_for_review"');
    expect(error.fault).toEqual({ tokens: simulator.requests[0].usage, receipt: error.fault.receipt });
  });

  test.each(["no-input-count", "no-output-count"])("with %s, the rest is not taken for the whole", async (quirk) => {
    const { tokens, receipt } = await (await dialWith(() => "Some text.", { quirks: [quirk] })).ask();
    expect(tokens).toBeUndefined();
    expect([receipt.partial.inputTokens > 0, receipt.partial.outputTokens > 0]).toEqual(
      quirk === "no-input-count" ? [false, true] : [true, false],
    );
  });

  test("an overflow is known by its meaning, with no code", async () => {
    const { ask } = await dialWith(() => "", { quirks: ["overflow-in-words"], faults: [{ type: "overflow" }] });
    await expect(ask()).rejects.toMatchObject({ kind: "context", message: expect.stringContaining("Input length") });
  });

  test("no temperature is sent unasked, and the user's headers are", async () => {
    const options = { ...settings, headers: { "X-Team": "red" } };
    const { ask, simulator } = await dialSimulator({ ...service, respond: () => "ok" }, options);
    await ask();
    expect(simulator.requests[0].body).not.toHaveProperty("temperature");
    expect(simulator.requests[0].headers["x-team"]).toBe("red");
    expect(simulator.requests[0].headers.originator).toBe(name === "codex" ? "troupe" : undefined);
  });

  test("doctor --live passes every check", async () => {
    const respond = ({ tools, turn, toolResults }) =>
      tools.length > 0 && turn === 1 ? { toolCalls: [{ name: tools[0] }] } : (toolResults[0]?.text ?? '{"sum": 5}');
    const { options } = await simulate({ ...service, respond });
    const checks = await collect(checkLive(settingsSchema.parse({ ...options, ...settings }), undefined));
    expect(checks.filter(({ state }) => state !== "ok")).toEqual([]);
  });

  test("an answer's schema goes in the service's own format, in a form that it takes", async () => {
    const { ask, simulator } = await dialWith(() => "{}");
    const answerSchema = jsonSchemaOf(z.object({ line: z.int().min(1), note: z.string().max(9).optional() }));
    await ask("Hello", { tools: [], answerSchema });
    expect(simulator.bill().requests).toBe(1);
    expect(JSON.stringify(simulator.requests[0].body)).toMatch(/"json_schema".*"line":\{"type":"integer"\}/);
  });

  // The other providers frame their streams as their format's vendor does.
  if (![...FORMATS, "bedrock"].includes(name)) return;

  test.each(["cut", "early-end", "stream-error"])("%s at each event never passes for an answer", async (type) => {
    const { ask } = await dialWith(({ prompt }) => ({ ...FULL, fault: { type, afterEvents: Number(prompt) } }));
    const outcomes = [];
    for (let events = 0; events < 24; events++) outcomes.push(await ask(String(events)).catch((error) => error));
    const failures = outcomes.filter((outcome) => outcome instanceof Error);
    expect(failures.length).toBeGreaterThan(8);
    for (const [events, { kind, fault }] of failures.entries())
      expect([kind, !!fault.retry, !!fault.free]).toEqual(["service", true, type === "stream-error" && events <= 1]);
    for (const { message } of outcomes.slice(failures.length)) expect(callsIn(message)).toEqual(CALLS);
    expect(failures.length < outcomes.length).toBe(type !== "stream-error");
  });

  test("on threads: faults are retried with no text doubled, thinking is replayed, and no credential is kept", async () => {
    const sessionsDir = folder();
    const { troupe, simulator, events } = await start(
      {
        ...service,
        faults: ["stream-error", undefined, "cut"].map((type) => type && { type, afterEvents: 4 }),
        respond: ({ turn, toolResults }) =>
          turn === 1 ? FULL : { text: [..."Done: ", toolResults.map(({ text }) => text).join()] },
      },
      { session: "s", sessionsDir },
    );
    const streamed = await collect(troupe.spawn({ tools: [lookup] }).stream("Go"));
    const retries = streamed.filter(({ type }) => type === "turn-retry");
    const shown = streamed.slice(streamed.indexOf(retries[1])).map(({ delta }) => delta ?? "");
    const answer = `Done: ${CALLS.map(({ args }) => `value of ${args.key}`).join()}`;

    expect(retries).toHaveLength(2);
    expect([shown.join(""), streamed.at(-1).text]).toEqual([answer, answer]);
    expect(streamed.filter(({ type }) => type === "tool-exec-end")).toHaveLength(2);
    expect(JSON.stringify(simulator.requests.at(-1).body)).toContain("Two keys.");

    await troupe.close();
    const secret = simulator.requests[0].headers.authorization.slice("Bearer ".length);
    const files = readdirSync(sessionsDir, { recursive: true, withFileTypes: true }).filter((file) => file.isFile());
    const kept = files.map((file) => readFileSync(join(file.parentPath, file.name), "latin1")).join();
    expect(kept).toContain("value of a");
    expect(kept + JSON.stringify([events, troupe.provider])).not.toContain(secret);
  });
});

test.each([
  ["responses", "gpt-5.5", 0],
  ["responses", "gpt-5.6", 2],
  ["codex", "gpt-6.2-sol", 0],
])("forks over %s on %s read their parent's prefix, with %i breakpoints", async (format, model, marks) => {
  const { troupe, simulator } = await start({ format, model, respond: () => ({ thinking: "Hm.", text: "Read." }) });
  const parent = troupe.spawn();
  await parent.send("A long brief. ".repeat(1000));
  await Promise.all(["a", "b", "c"].map((question) => parent.fork().send(question)));

  for (const { usage, body, cacheKey } of simulator.requests.slice(1)) {
    expect(usage.cacheReadTokens).toBeGreaterThan(3400);
    expect(JSON.stringify(body).split("prompt_cache_breakpoint").length - 1).toBe(marks);
    expect(cacheKey).toBe(simulator.requests[0].cacheKey);
  }
  expect(troupe.usage.costUsd).toBeGreaterThan(0);
  if (model !== "gpt-5.6") expect(troupe.usage.costUsd).toBeCloseTo(simulator.bill().costUsd, 9);
});
