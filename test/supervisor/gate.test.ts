import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { tool } from "../../src/index.js";
import { barrier, calling, collect, ending, open, start, untilAborted } from "../support/harness.js";

const range = (count: number) => Array.from({ length: count }, (_, index) => index);

test("every way of ending frees its slot", async () => {
  const aborts = new Map(["abort 1", "abort 2"].map((prompt) => [prompt, new AbortController()]));
  const both = barrier(2);
  const { troupe, simulator } = await start(
    ({ prompt }, { signal }) => {
      aborts.get(prompt)?.abort();
      if (prompt.startsWith("abort")) return untilAborted(signal);
      if (prompt === "pair") return both().then(() => "ok");
      return prompt === "fail" ? { fault: { type: "server-error" } } : "ok";
    },
    { maxConcurrent: 2, maxRetries: 0 },
  );
  const parent = troupe.spawn();
  const run = (prompt) => ending(parent.fork().send(prompt, { signal: aborts.get(prompt)?.signal }));
  const endings = await Promise.all(["fail", "abort 1", "ok", "abort 2", "fail", "ok"].map(run));

  expect(endings).toEqual(["service", "cancelled", "done", "cancelled", "service", "done"]);
  expect(simulator.requests).toHaveLength(6);
  expect(await Promise.all(["pair", "pair"].map(run))).toEqual(["done", "done"]);
});

test("with one slot, a parent that waits for three children does not deadlock", async () => {
  const { troupe, simulator } = await start(
    ({ prompt, turn, toolResults }) =>
      prompt !== "go" ? prompt : turn === 1 ? { toolCalls: [{ name: "delegate" }] } : toolResults[0].text,
    { maxConcurrent: 1 },
  );
  const delegate = tool("delegate", "", z.object({}), async () => {
    const answers = await Promise.all(["a", "b", "c"].map((prompt) => parent.fork().send(prompt)));
    return answers.map(({ text }) => text).join();
  });
  const parent = troupe.spawn({ tools: [delegate] });
  expect((await parent.send("go")).text).toBe("a,b,c");
  expect(simulator.bill().peakConcurrent).toBe(1);
});

test("one limit, and one lock, hold over as many threads as `workers` says", async () => {
  const full = barrier(3);
  const script = calling({ name: "lock_twice" });
  const { troupe, simulator } = await start((request) => full().then(() => ({ ...script(request), delayMs: 5 })), {
    maxConcurrent: 3,
    workers: 2,
  });
  const tools = [{ module: new URL("../support/tools/locker.mjs", import.meta.url) }];
  const results = await Promise.all(range(12).map((n) => troupe.spawn({ tools }).send(`${n}`)));
  expect(new Set(results.flatMap(({ text }) => JSON.parse(JSON.parse(text)))).size).toBe(2);
  expect(simulator.bill().peakConcurrent).toBe(3);
});

test("when the server refuses above two streams, concurrency drops and all finish", async () => {
  const { troupe, events } = await start(
    { limits: { concurrent: 2 }, respond: () => ({ text: "ok", delayMs: 40 }) },
    { maxConcurrent: 8 },
  );
  const outcomes = await collect(troupe.spawn().map(range(8), String));
  expect(outcomes.filter(({ ok }) => ok)).toHaveLength(8);
  expect(Math.min(...events.filter(({ type }) => type === "gate-limit").map(({ limit }) => limit))).toBeLessThanOrEqual(
    2,
  );
});

test("Retry-After is kept to", async () => {
  const times = [];
  const { troupe } = await start({
    faults: () => (times.push(Date.now()) === 1 ? { type: "rate-limit", retryAfterMs: 400 } : undefined),
    respond: () => "ok",
  });
  await troupe.spawn().send("go");
  expect(times[1] - times[0]).toBeGreaterThanOrEqual(395);
});

test("a service that says it has no requests left is not asked again until it has", async () => {
  const times = [];
  const server = createServer((request, response) => {
    times.push(Date.now());
    const limits = { "limit-requests": "1", "remaining-requests": "0", "reset-requests": "1s" };
    for (const [name, value] of Object.entries(limits)) response.setHeader(`x-ratelimit-${name}`, value);
    const chunk = { choices: [{ delta: { content: "ok" }, finish_reason: "stop" }] };
    request.resume().on("end", () => response.end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`));
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close().closeAllConnections());
  await once(server, "listening");
  const baseUrl = `http://127.0.0.1:${server.address().port}/v1`;
  const { troupe } = await open({ provider: "openai-compatible", baseUrl, model: "any" });
  const startedAt = Date.now();
  for (const prompt of ["one", "two"]) await troupe.spawn().send(prompt);
  expect(times).toHaveLength(2);
  expect(times[1] - startedAt).toBeGreaterThanOrEqual(995);
});

test.each(["quota", "auth"])("after an error of %s in the middle of 300 tasks nothing more is sent", async (type) => {
  let arrived = 0;
  const { troupe, simulator } = await start(
    { format: "chat", faults: () => (++arrived > 20 ? { type } : undefined), respond: () => "ok" },
    { maxConcurrent: 4 },
  );
  const outcomes = await collect(troupe.spawn().map(range(300), String));
  expect(outcomes.filter(({ ok }) => ok)).toHaveLength(20);
  expect(outcomes.filter(({ error }) => error?.kind === type)).toHaveLength(280);
  expect(simulator.bill().requests).toBeLessThanOrEqual(24);
});

test.each([{ requestsPerMinute: 2 }, { tokensPerMinute: 2500 }])("%o holds a request back", async (rate) => {
  const { troupe, simulator } = await start(() => "ok", { ...rate, promptCache: false });
  const send = (signal?) => ending(troupe.spawn().send("word ".repeat(750), { signal }));
  expect([await send(), await send(), await send(AbortSignal.timeout(150))]).toEqual(["done", "done", "cancelled"]);
  expect(simulator.requests).toHaveLength(2);
});
