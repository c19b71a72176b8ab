// What a failure costs and whose it is, through the whole runtime.
import { expect, test } from "vitest";
import { z } from "zod";
import { settingsSchema, timeoutMs } from "../../src/config/settings.js";
import { TroupeError } from "../../src/contracts/errors.js";
import { budgetFor, DEFAULT_BUDGET_TOKENS } from "../../src/runtime/runs/budget.js";
import { backOffMs, PATIENCE_MS } from "../../src/supervisor/back-off.js";
import { collect, ending, open, simulate, start } from "../support/harness.js";
import { dial } from "./support.js";

const words = (tokens) => "word".repeat(tokens);

test("an overload inside a 200 before any output is retried, and costs the budget nothing", async () => {
  const faults = [1, 0].map((afterEvents) => ({ type: "stream-error", afterEvents }));
  const { troupe, simulator } = await start({ faults, respond: () => "ok" }, { budget: { usd: 0.45 } });
  await troupe.spawn().send("Hello");
  // Each attempt reserves over $0.40, so one that was charged would leave only a lowered cap for the next.
  expect(simulator.requests.map(({ maxTokens }) => maxTokens)).toEqual([16_384, 16_384, 16_384]);
});

test("a filter fails one prompt, once and with its reason, and the others go on", async () => {
  const { troupe, simulator } = await start(({ prompt }) =>
    prompt === "1" ? { fault: { type: "moderation" } } : prompt === "2" ? { text: "", stop: "cyber" } : "ok",
  );
  const outcomes = await collect(troupe.spawn().map([..."012345678"], String));
  const failed = outcomes.filter(({ ok }) => !ok).sort((a, b) => a.item - b.item);
  expect(failed.map(({ error }) => `${error.kind}: ${error.message}`)).toEqual([
    expect.stringMatching(/^refused: .*flagged by moderation/),
    expect.stringMatching(/^refused: .*\(cyber\): This request could enable cyber harm.*fallback/),
  ]);
  expect(simulator.bill().requests).toBe(9);
});

test.each(["no-input-count", "no-output-count"])("with %s the budget still holds", async (quirk) => {
  const script = { format: "chat", quirks: [quirk], respond: () => words(900) };
  const { troupe, simulator } = await start(script, { budget: { usd: 0.3 }, maxTokens: 1000 });
  const outcomes = await collect(troupe.spawn().map(Array(40).fill(words(2000)), String));
  expect(outcomes.filter(({ ok }) => ok).length).toBeGreaterThan(2);
  expect(simulator.bill().costUsd).toBeLessThanOrEqual(0.3);
});

test("a service that ignores the cap stops all work under a budget, and is named as the cause", async () => {
  const script = { quirks: ["ignores-cap"], respond: () => words(500) };
  const { troupe, simulator } = await start(script, { maxTokens: 100 });
  const budget = { usd: 1 };
  await troupe.spawn({ budget }).send("Hello");
  await expect(troupe.spawn({ budget }).send("Hello")).rejects.toThrow(
    /ignored the cap .* 500 tokens for a cap of 100/,
  );
  expect(await ending(troupe.spawn().send("Hello"))).toBe("done");
  expect(simulator.bill().requests).toBe(2);
});

test.each([
  ["its own charge", { provider: "openrouter", quirks: ["own-charge"] }, {}, 1.2],
  ["the flex tier", { format: "responses" }, { serviceTier: "flex" }, 0.5],
])("where the service states %s, that is the bill", async (_what, service, options, share) => {
  const { troupe, simulator } = await start({ ...service, respond: () => "ok" }, options);
  const { usage } = await troupe.spawn().send("Hello");
  const { price } = await (await dial(simulator.options)).service.describe(simulator.options.model);
  expect(usage.costUsd).toBeCloseTo(simulator.bill().costUsd, 12);
  expect(usage.costUsd).toBeCloseTo((share * (usage.inputTokens * price.input + price.output)) / 1e6, 12);
});

test.each([{ stopReason: "MALFORMED_FUNCTION_CALL" }, { fault: { type: "tool-use-failed" } }])(
  "%j gets a correction, and then fails by name",
  async (malformed) => {
    const respond = ({ messages }) => (messages[0].text === "Learn" && messages.length > 1 ? "ok" : malformed);
    const { troupe, simulator } = await start({ format: "chat", respond });
    expect((await troupe.spawn().send("Learn")).text).toBe("ok");
    expect(simulator.requests[1].prompt).toContain("tool call could not be read");
    await expect(troupe.spawn().send("Persist")).rejects.toMatchObject({
      kind: "invalid-output",
      message: expect.stringContaining("still malformed"),
    });
  },
);

test("with no budget no cap is guessed, and under one the cap has room for the effort", async () => {
  const simulator = await simulate({ format: "chat", model: "gemini-3.5-flash", respond: () => "ok" });
  const { troupe } = await open({ ...simulator.options, reasoningEffort: "xhigh" });
  await troupe.spawn().send("Hello");
  await troupe.spawn({ budget: { usd: 5 } }).send("Hello");
  expect(simulator.requests.map(({ maxTokens }) => maxTokens)).toEqual([undefined, 64_000]);
});

test("a reply cut off at Troupe's cap gets one larger try that the budget can hold, and none at the user's", async () => {
  const { troupe, simulator } = await start(({ prompt }) => ({ text: [words(Number(prompt))] }));
  const tried = async (options, tokens) => {
    const end = await ending(troupe.spawn(options).send(String(tokens)));
    return [end, ...simulator.requests.splice(0).map(({ maxTokens }) => maxTokens)];
  };
  expect(await tried({ budget: { usd: 5 } }, 20_000)).toEqual(["done", 16_384, 65_536]);
  expect(await tried({ budget: { usd: 5 } }, 70_000)).toEqual(["truncated", 16_384, 65_536]);
  expect(await tried({ budget: { usd: 1.2 } }, 20_000)).toEqual(["done", 16_384, expect.closeTo(31_500, -3)]);
  expect(await tried({ budget: { usd: 0.9 } }, 20_000)).toEqual(["budget", 16_384]);
  expect(troupe.usage.costUsd).toBeCloseTo(simulator.bill().costUsd, 9);
  const own = await open({ ...simulator.options, budget: { usd: 5 }, maxTokens: 100 });
  expect([await ending(own.troupe.spawn().send("200")), simulator.requests.length]).toEqual(["truncated", 1]);
});

test("an answer is held to its schema by the service only where no warm prefix is lost by it", async () => {
  const { troupe, simulator } = await start({
    format: "responses",
    respond: () => ({ json: { ok: true, note: null } }),
  });
  const schema = z.object({ ok: z.boolean(), note: z.string().optional() });
  const long = "A long brief. ".repeat(1000);
  const parent = troupe.spawn();
  expect((await troupe.spawn().send("Short.", { schema })).output).toEqual({ ok: true });
  await collect(troupe.spawn().map([long], String, { schema }));
  await parent.send(long, { schema });
  await collect(parent.map(["Short."], String, { schema }));
  expect(simulator.requests.map(({ body }) => "text" in body)).toEqual([true, true, false, false]);
  expect(simulator.requests[3].usage.cacheReadTokens).toBeGreaterThan(3000);
});

test("a passing error is retried for minutes unless max_retries is set, and a wrong address is not", () => {
  const retried = (fault, rules) => {
    const failures = { count: 0, firstAt: 0 };
    let now = 0;
    for (let waitMs = 0; waitMs !== undefined; now += waitMs ?? 0) {
      failures.count += 1;
      waitMs = backOffMs(
        new TroupeError("service", "", { fault }),
        failures,
        { now: () => now, random: () => 1 },
        rules,
      );
    }
    return { attempts: failures.count, patient: now >= PATIENCE_MS };
  };
  const [again, connect] = ["again", "connect"].map((retry) => ({ retry, free: true }));
  expect(retried(again, {})).toEqual({ attempts: 17, patient: true });
  expect(retried({ retry: "again" }, {})).toEqual({ attempts: 15, patient: true });
  expect(retried(again, { maxRetries: 4 })).toEqual({ attempts: 5, patient: false });
  expect(retried({ retry: "throttle" }, { maxRetries: 4 }).attempts).toBe(9);
  expect(retried({ retry: "throttle", retryAfterMs: 601_000 }, {}).attempts).toBe(1);
  expect(retried(connect, {})).toEqual({ attempts: 3, patient: false });
  expect(retried(connect, { hasAnswered: true }).patient).toBe(true);
  expect(retried({ retry: "throttle", retryAfterMs: 0 }, {}).patient).toBe(true);
});

test("a call on the flex tier may take 15 minutes, unless the user set a limit", () => {
  const limitWith = (given) => timeoutMs(settingsSchema.parse({ serviceTier: "flex", ...given }), "callTimeoutSec");
  expect([limitWith({}), limitWith({ callTimeoutSec: 5 })]).toEqual([900_000, 5000]);
});

test("a hosted model with no price gets a cap in tokens and the line to add, and a local one gets neither cap", () => {
  const model = { name: "new/model", takesReplyCap: true };
  const hosted = budgetFor({}, [{ ...model, hosted: true }], undefined);
  expect(hosted.budget).toEqual({ tokens: DEFAULT_BUDGET_TOKENS });
  expect(hosted.notices[0]).toContain('prices: { "new/model": { input: INPUT, output: OUTPUT } }');
  expect(budgetFor({}, [model], undefined).budget).toEqual({});
});
