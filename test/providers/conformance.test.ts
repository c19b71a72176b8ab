import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { textOf } from "../../src/contracts/message.js";
import { tool } from "../../src/index.js";
import { collect, folder, start } from "../support/harness.js";
import { callsIn, dialSimulator, FORMATS } from "./support.js";

const CALLS = ["a", 'é"\n🙂'].map((key) => ({ name: "lookup", args: { key } }));
const FULL = { thinking: "Two keys.", text: ["Looking ", "them up. 🙂"], toolCalls: CALLS };
const lookup = tool("lookup", "", z.object({ key: z.string() }), ({ key }) => `value of ${key}`, { readOnly: true });

describe.each(FORMATS)("over %s", (format) => {
  const dialWith = (respond, more = {}) => dialSimulator({ format, respond, ...more });

  test("text, thinking and parallel calls stream and are kept", async () => {
    const { message, seen } = await (await dialWith(() => FULL)).ask();
    expect(seen).toEqual({ text: "Looking them up. 🙂", thinking: "Two keys.", begun: 1 });
    expect(message.parts.map(({ type }) => type)).toEqual(["thinking", "text", "tool-call", "tool-call"]);
    expect([textOf(message), callsIn(message), message.stopReason]).toEqual([seen.text, CALLS, "tool-calls"]);
  });

  test("the JSON codec carries the same calls, and the service takes them back", async () => {
    const { ask, simulator } = await dialSimulator({ format, respond: () => FULL }, { codec: "json" });
    const { message, seen } = await ask();
    expect([seen.text, callsIn(message)]).toEqual(["Looking them up. 🙂", CALLS]);
    const results = CALLS.map(({ name }) => ({ callId: "c", name, content: "1", isError: false }));
    await ask([{ role: "user", content: "Hello" }, message, { role: "tool", results }]);
    expect(simulator.requests[1]).toMatchObject({ status: 200, turn: 2, toolResults: [{ text: "1" }, { text: "1" }] });
  });

  test("usage is the server's, with cached tokens apart", async () => {
    const { ask, simulator } = await dialWith(() => "Noted.");
    const brief = "A long brief. ".repeat(1000);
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
    [{ type: "server-error" }, "service", { retry: "again" }],
    [{ type: "quota" }, "quota", {}],
    [{ type: "auth" }, "auth", {}],
  ])("%o is read as %s, and costs nothing", async (fault, kind, advice) => {
    const error = await (await dialWith(() => "", { faults: [fault] })).ask().catch((thrown) => thrown);
    expect([error.kind, error.fault]).toEqual([kind, { free: true, ...advice }]);
  });

  test.each(["cut", "early-end", "stream-error"])("%s at each event never passes for an answer", async (type) => {
    const { ask } = await dialWith(({ prompt }) => ({ ...FULL, fault: { type, afterEvents: Number(prompt) } }));
    const outcomes = [];
    for (let events = 0; events < 24; events++) outcomes.push(await ask(String(events)).catch((error) => error));
    const failures = outcomes.filter((outcome) => outcome instanceof Error);
    expect(failures.length).toBeGreaterThan(8);
    for (const { kind, fault } of failures)
      expect([kind, !!fault.retry, !!fault.free]).toEqual(["service", true, false]);
    for (const { message } of outcomes.slice(failures.length)) expect(callsIn(message)).toEqual(CALLS);
    expect(failures.length < outcomes.length).toBe(type !== "stream-error");
  });

  test("on threads: faults are retried with no text doubled, thinking is replayed, and no credential is kept", async () => {
    const sessionsDir = folder();
    const { troupe, simulator, events } = await start(
      {
        format,
        faults: ["stream-error", undefined, "cut"].map((type) => type && { type, afterEvents: 6 }),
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
    expect(JSON.stringify(simulator.requests.at(-1).body).includes("Two keys.")).toBe(format !== "chat");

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
