import { expect, test } from "vitest";
import { totalTokens } from "../../src/contracts/usage.js";
import { createTroupe } from "../../src/index.js";
import { collect, ending, simulate, start, untilAborted } from "../support/harness.js";

const range = (count: number) => Array.from({ length: count }, (_, index) => index);
const ESSAY = "word ".repeat(700);

test.each(["anthropic", "chat"])(
  "200 agents at once stay under a dollar on the %s server's own bill",
  async (format) => {
    const { troupe, simulator } = await start(
      { format, respond: () => ESSAY },
      { maxConcurrent: 0, maxTokens: 1500, budget: { usd: 1 } },
    );
    const endings = await Promise.all(range(200).map((n) => ending(troupe.spawn().send(`Task ${n}`))));
    const { costUsd, requests } = simulator.bill();

    expect(costUsd).toBeLessThanOrEqual(1);
    expect(costUsd).toBeGreaterThan(0.85);
    expect(endings.filter((kind) => kind === "done")).toHaveLength(requests);
    expect(new Set(endings)).toEqual(new Set(["done", "budget"]));
    expect(troupe.usage.costUsd).toBeCloseTo(costUsd, 9);
  },
);

test("streams that are cut, and billed, count against the cap", async () => {
  const { troupe, simulator } = await start(
    { faults: () => ({ type: "cut" }), respond: () => ESSAY },
    { maxTokens: 1000, budget: { usd: 0.1 } },
  );
  const outcomes = await collect(troupe.spawn().map(range(6), String));
  expect(outcomes.map(({ error }) => error.kind)).toEqual(range(6).map(() => "budget"));
  expect(simulator.bill().costUsd).toBeGreaterThan(0);
  expect(simulator.bill().costUsd).toBeLessThanOrEqual(0.1);
});

test("a branch's budget is its own, and counts against its ancestors'", async () => {
  const { troupe, simulator } = await start(() => ESSAY, { maxTokens: 1000 });
  const parent = troupe.spawn({ budget: { tokens: 6000 } });
  expect(await ending(parent.fork({ budget: { tokens: 500 } }).send("go"))).toBe("budget");
  const outcomes = await collect(parent.map(range(20), String, { budget: { tokens: 1e6 } }));
  const { inputTokens, outputTokens } = simulator.bill();

  expect(outcomes.filter(({ ok }) => ok).length).toBeGreaterThan(3);
  expect(inputTokens + outputTokens).toBeLessThanOrEqual(6000);
  expect(await ending(troupe.spawn().send("Nobody's child."))).toBe("done");
});

test("under a budget the reply cap defaults to 16,384, and is lowered to fit, but not below 2,048", async () => {
  const { troupe, simulator } = await start(() => "ok");
  await troupe.spawn({ budget: { usd: 5 } }).send("go");
  await troupe.spawn({ budget: { usd: 0.1 } }).send("go");
  await troupe.spawn({ budget: { tokens: 5000 } }).send("go");
  expect(await ending(troupe.spawn({ budget: { usd: 0.05 } }).send("go"))).toBe("budget");
  expect(simulator.requests.map(({ maxTokens }) => Math.ceil(maxTokens / 1000))).toEqual([17, 4, 5]);
});

test.each(["anthropic", "responses"])(
  "over %s, input that fits only when counted is sent, and a reply cut by the budget says so",
  async (format) => {
    const { troupe, simulator } = await start({
      format,
      respond: ({ prompt }) => (prompt.endsWith("long") ? ESSAY.repeat(20) : "ok"),
    });
    const send = (last) => ending(troupe.spawn({ budget: { tokens: 30_000 } }).send(ESSAY.repeat(25) + last));
    expect([await send("short"), await send("long")]).toEqual(["done", "budget"]);
    expect(totalTokens(simulator.requests[1].usage)).toSatisfy((tokens) => tokens > 29_000 && tokens <= 30_000);
    expect(troupe.usage.costUsd).toBeCloseTo(simulator.bill().costUsd, 9);
  },
);

test("a budget that holds requests back says so once, with the cure", async () => {
  const { troupe, events } = await start(() => "ok", { budget: { usd: 0.5 } });
  await collect(troupe.spawn().map(range(6), String));
  expect(events.filter(({ type }) => type === "notice").map(({ message }) => message)).toEqual([
    expect.stringMatching(/\$0.50 holds requests back to 1 at a time.*To run 4 at once, raise it to \$2.00/),
  ]);
});

test("a budget of minutes ends a request in flight", async () => {
  const { troupe } = await start((_, { signal }) => untilAborted(signal));
  expect(await ending(troupe.spawn({ budget: { minutes: 0.005 } }).send("go"))).toBe("budget");
});

test("an unknown price is null, and a dollar cap on it is refused", async () => {
  const { troupe } = await start({ format: "chat", model: "home-made", respond: () => "ok" });
  expect((await troupe.spawn().send("go")).usage.costUsd).toBeNull();
  const { options } = await simulate({ format: "chat", model: "home-made", respond: () => "ok" });
  await expect(createTroupe({ ...options, budget: { usd: 1 } })).rejects.toThrow(/price of home-made is unknown/);
});
