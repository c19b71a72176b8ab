import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import { settingsSchema } from "../../src/config/settings.js";
import { deferred } from "../../src/contracts/async.js";
import { systemClock } from "../../src/contracts/clock.js";
import { anthropicBatches } from "../../src/providers/batches/anthropic.js";
import { openAiBatches } from "../../src/providers/batches/openai.js";
import { openService } from "../../src/providers/service.js";
import { cancelBatches } from "../../src/runtime/runs/cancel.js";
import { estimateRun, resumeRun, startRun } from "../../src/runtime/runs/runs.js";
import { planExecutor } from "../../src/runtime/work/plan-executor.js";
import { splitIntoBatches } from "../../src/supervisor/batches/queue.js";
import { fanOut } from "../../src/supervisor/map.js";
import { Supervisor } from "../../src/supervisor/supervisor.js";
import { ThreadPool } from "../../src/supervisor/thread-pool.js";
import { folder, simulate } from "../support/harness.js";
import { analyst, EACH_FILE, FLAW, LARGE_SHOP, numbered, phaseOf, planOf, statesOf } from "./support.js";

/** Batches are gathered and polled in seconds. The deadline of a call is kept on its thread, by the real clock. */
const HASTE = 50;
const origin = Date.now();
const hastyClock = {
  ...systemClock,
  now: () => origin + (Date.now() - origin) * HASTE,
  after: (ms, act) => systemClock.after(ms / HASTE, act),
};

async function vendor(files, script, more = {}) {
  const simulator = await simulate(script);
  const [dir, home] = [folder(files), folder()];
  const dirs = { sessionsDir: join(home, "sessions"), reuseDir: join(home, "reuse") };
  const settings = settingsSchema.parse({ ...simulator.options, ...dirs, workers: 1, ...more });
  const threads = new ThreadPool(settings);
  const service = await openService(settings);
  const supervisorWith = (own = {}) =>
    new Supervisor({ ...settings, ...own }, service, threads, { clock: hastyClock, openNamed: openService });
  const supervisor = supervisorWith();
  onTestFinished(() => supervisor.close());
  const swarm = (phase = {}) => ({ kind: "swarm", dir, plan: JSON.stringify(planOf({ ...EACH_FILE, ...phase })) });
  const run = async (request, options) => (await startRun(supervisor, { batch: true, ...request }, options)).result;
  const resume = async (options, on = supervisor) => (await resumeRun(on, "last", options)).result;
  return { simulator, dir, settings, supervisor, supervisorWith, swarm, run, resume };
}

const pathOf = ({ prompt }) => prompt.split("\n")[0];

describe.each(["anthropic", "responses"])("in the batches of %s", (format) => {
  test("only an audit's fan-outs wait, its spend is the bill, and the estimate gives both prices", async () => {
    const { simulator, supervisor, dir, run } = await vendor(LARGE_SHOP, { format, respond: analyst() });
    const audit = { kind: "audit", dir, fresh: true };
    const { batching, expected } = await estimateRun(supervisor, { ...audit, batch: true });
    expect(expected.usd).toBe(batching.batchUsd);
    expect(batching.batchUsd).toBeLessThan(batching.liveUsd);

    const report = await run(audit);
    expect(report.complete).toBe(true);
    expect(report.findings).toContainEqual(expect.objectContaining({ evidence: FLAW }));
    const batched = simulator.requests.filter(({ tier }) => tier === "batch");
    expect(batched).toEqual(simulator.requests.filter((request) => ["find", "verify"].includes(phaseOf(request))));
    expect(report.usage.costUsd).toBeCloseTo(simulator.bill().costUsd, 9);
  });

  // A copy of the session, taken while it is open, is what a kill at that instant leaves.
  test.each(["lost", "unanswered", "waiting"])("a crash with a batch %s neither loses nor repeats it", async (when) => {
    const image = folder();
    const killed = new AbortController();
    const kill = () => {
      cpSync(setup.settings.sessionsDir, image, { recursive: true });
      killed.abort();
    };
    const batches = {
      onSubmit(count) {
        if (count > 0 || when === "waiting") return undefined;
        kill();
        return when;
      },
      wait: () => when === "waiting" && !killed.signal.aborted && new Promise((go) => (killed.signal.onabort = go)),
    };
    const setup = await vendor(numbered(3), { format, respond: () => "ok", batches });
    const { simulator, supervisor, supervisorWith, swarm, run, resume } = setup;
    supervisor.bus.events$.subscribe(({ type, state }) => {
      if (type === "batch" && state === "waiting" && !killed.signal.aborted) kill();
    });
    const stopped = await run(swarm(), { signal: killed.signal });
    expect(stopped.notices.join()).toContain("troupe session cancel");

    const report = await resume({}, supervisorWith({ sessionsDir: image }));
    expect(statesOf(report)).toEqual({ done: 3 });
    expect(simulator.requests.map(pathOf).sort()).toEqual(Object.keys(numbered(3)));
    expect(report.lost).toBeUndefined();
    expect(report.usage.costUsd).toBeCloseTo(simulator.bill().costUsd, 9);
  });

  test("a tool call goes on in the next batch; what expires is pending, and what errs has failed", async () => {
    let faults = { "file001.js": { type: "expired" }, "file002.js": { type: "server-error" } };
    const respond = (request) =>
      request.turn === 1
        ? { fault: faults[pathOf(request)], toolCalls: [{ name: "ls", args: {} }] }
        : request.toolResults[0].text;
    const { simulator, swarm, run, resume } = await vendor(numbered(3), { format, respond });
    const report = await run(swarm());
    expect(report.files.map(({ state }) => state)).toEqual(["done", "pending", "failed"]);
    expect(report.files[1].reason).toContain("expired");
    expect(simulator.requests.every(({ tier }) => tier === "batch")).toBe(true);

    faults = {};
    const sent = simulator.batches.length;
    const finished = await resume({ batch: false });
    expect([statesOf(finished), simulator.batches.length]).toEqual([{ done: 3 }, sent]);
    expect(finished.usage.costUsd).toBeCloseTo(simulator.bill().costUsd, 9);
  });

  test("cancelling at the vendor ends a run that waits, for nothing", async () => {
    const waiting = deferred();
    const script = { format, respond: () => "ok", batches: { wait: () => new Promise(() => {}) } };
    const { simulator, supervisor, swarm, run } = await vendor(numbered(1), script);
    supervisor.bus.events$.subscribe(({ type, state }) => type === "batch" && state === "waiting" && waiting.resolve());
    const running = run(swarm(), { session: "night" });
    await waiting.promise;
    expect(await cancelBatches(supervisor, "night", new AbortController().signal)).toMatchObject([{ stopped: true }]);
    const report = await running;
    expect([statesOf(report), report.lost, simulator.bill().costUsd]).toEqual([{ pending: 1 }, undefined, 0]);
    expect(simulator.batches.map(({ state }) => state)).toEqual(["cancelled"]);
  });
});

test("only as many requests go in a batch as the budget holds, and the rest follow", async () => {
  const { simulator, swarm, run } = await vendor(numbered(8), { respond: () => "ok" });
  const report = await run({ ...swarm(), budget: { usd: 0.08 } });
  expect(statesOf(report)).toEqual({ done: 8 });
  const sizes = simulator.batches.map(({ customIds }) => customIds.length);
  // The cap on each reply alone is worth $0.0125 in a batch.
  expect(Math.max(...sizes)).toBeLessThanOrEqual(6);
});

test("a submission to Anthropic that got no answer stays reserved, and goes again only on a resume", async () => {
  const batches = { onSubmit: (count) => (count === 0 ? "lost" : undefined) };
  const { simulator, swarm, run, resume } = await vendor(numbered(1), { respond: () => "ok", batches });
  const report = await run(swarm());
  expect([statesOf(report), report.lost.attempts, simulator.batches]).toEqual([{ pending: 1 }, 1, []]);
  const finished = await resume();
  expect([statesOf(finished), finished.lost]).toEqual([{ done: 1 }, undefined]);
});

test("a service with no batches refuses before any call or session, and one with flex goes at once", async () => {
  const plain = await vendor(numbered(1), { format: "chat", respond: () => "ok" });
  await expect(plain.run(plain.swarm())).rejects.toThrow("The phase read cannot go in batches");
  await expect(plain.run({ ...plain.swarm({ batch: true }), batch: undefined })).rejects.toThrow("--no-batch");
  expect([plain.simulator.requests, existsSync(plain.settings.sessionsDir)]).toEqual([[], false]);

  const flex = await vendor(numbered(1), { format: "responses", respond: () => "ok" }, { serviceTier: "flex" });
  await flex.run(flex.swarm());
  expect(flex.simulator.requests.map(({ tier }) => tier)).toEqual(["flex"]);
});

test.each([
  [{ flag: true, phase: false }, false],
  [{ flag: false, phase: true }, false],
  [{ phase: true, service: false }, true],
  [{ flag: true, service: false }, false],
  [{ service: true }, true],
])("with %j, whether a fan-out goes in batches is %s", async ({ flag, phase, service }, expected) => {
  const other = await simulate(() => "ok");
  const services = { other: { ...other.options, batch: service } };
  const { run, swarm } = await vendor(numbered(1), () => "ok", { services });
  await run({ ...swarm({ service: "other", batch: phase }), batch: flag });
  expect(other.requests.map(({ tier }) => tier === "batch")).toEqual([expected]);
});

test("a batch that the vendor no longer has is given up, and a live run reuses what a batch answered", async () => {
  const stop = new AbortController();
  const batches = { wait: () => !stop.signal.aborted && new Promise(() => {}) };
  const { simulator, supervisor, swarm, run, resume } = await vendor(numbered(1), { respond: () => "ok", batches });
  supervisor.bus.events$.subscribe(({ type, state }) => type === "batch" && state === "waiting" && stop.abort());
  await run(swarm(), { session: "night", signal: stop.signal });
  simulator.batches.length = 0;
  const [{ message }] = await cancelBatches(supervisor, "night", new AbortController().signal);
  expect(message).toContain("no longer has it");

  const finished = await resume();
  expect([statesOf(finished), finished.lost.attempts]).toEqual([{ done: 1 }, 1]);
  expect((await run({ ...swarm(), batch: false })).complete).toBe(true);
  expect(simulator.requests.map(({ tier }) => tier)).toEqual(["batch"]);
});

test.each(["cancelled", "lost"])("a resume with --no-batch asks live for a batch that was %s", async (fate) => {
  const stop = new AbortController();
  const batches = { wait: () => new Promise(() => {}), onSubmit: () => (fate === "lost" ? fate : undefined) };
  const { simulator, supervisor, swarm, run, resume } = await vendor(numbered(1), { respond: () => "ok", batches });
  supervisor.bus.events$.subscribe(({ type, state }) => type === "batch" && state === "waiting" && stop.abort());
  await run(swarm(), { session: "night", signal: stop.signal });
  await cancelBatches(supervisor, "night", new AbortController().signal);

  const report = await resume({ batch: false });
  expect([statesOf(report), report.lost]).toEqual([{ done: 1 }, undefined]);
  expect(simulator.requests.map(({ tier }) => tier)).toEqual([undefined]);
});

test("batches are split by model, count and size", () => {
  const items = ["a1", "a1", "b1", "a1", "a9", "a2"].map(([model, bytes]) => ({ model, bytes: Number(bytes) }));
  const batches = splitIntoBatches(items, { requests: 2, bytes: 9 });
  expect(batches.map((batch) => batch.map(({ model, bytes }) => model + bytes).join())).toEqual([
    "a1,a1",
    "b1",
    "a1",
    "a9",
    "a2",
  ]);
});

test.each([
  ["Anthropic", 100_000, 256, anthropicBatches],
  ["OpenAI", 50_000, 200, openAiBatches],
])("a batch for %s has %i requests and %i MB at most", async (_, requests, megabytes, batchesAt) => {
  const { options } = await simulate(() => "unused");
  const { limits } = batchesAt({ url: options.baseUrl, headers: {} });
  const split = (count: number, bytes: number) =>
    splitIntoBatches(Array(count).fill({ model: "a", bytes }), limits).map(({ length }) => length);
  expect(split(requests + 1, 1)).toEqual([requests, 1]);
  expect(split(megabytes + 1, 1_000_000)).toEqual([megabytes, 1]);
});

// A whole run of this size would take too long, so the tasks here only wait.
test("a fan-out in batches has 10,000 tasks out at most", async () => {
  const width = planExecutor({ scope: {} }, "", undefined, undefined).width({ batch: true });
  const batchBack = deferred();
  let out = 0;
  const results = fanOut(Array(10_001).keys(), width, () => {
    out++;
    return batchBack.promise;
  });
  const first = results.next();
  await setImmediate();
  expect(out).toBe(10_000);
  batchBack.resolve();
  await first;
  await results.return();
});

test("a refused task is never sent again, and goes to the fallback once there is one", async () => {
  const second = await simulate({ format: "responses", respond: () => "Answered elsewhere." });
  const respond = (request) => (pathOf(request) === "file000.js" ? { fault: { type: "cyber-policy" } } : "ok");
  const { simulator, supervisorWith, swarm, run, resume } = await vendor(numbered(2), { respond });
  const report = await run({ ...swarm(), batch: false });
  expect(report.files[0]).toMatchObject({ state: "failed", reason: expect.stringContaining("set fallback") });
  expect(statesOf(await resume())).toEqual({ done: 1, failed: 1 });

  await expect(resume({}, supervisorWith({ fallback: "other" }))).rejects.toThrow('no service named "other"');
  const finished = await resume({}, supervisorWith({ fallback: "other", services: { other: second.options } }));
  expect([statesOf(finished), simulator.requests.length]).toEqual([{ done: 2 }, 2]);
  expect(second.requests.map(pathOf)).toEqual(["file000.js"]);
  expect(finished.notices.join()).toContain("the service other answered instead");
  expect(finished.usage.costUsd).toBeCloseTo(simulator.bill().costUsd + second.bill().costUsd, 9);
});

test("a task that the fallback refuses too has failed, and goes no further", async () => {
  const respond = () => ({ fault: { type: "moderation" } });
  const [second, third] = [await simulate(respond), await simulate(() => "ok")];
  const services = { second: { ...second.options, fallback: "third" }, third: third.options };
  const { swarm, run } = await vendor(numbered(1), respond, { fallback: "second", services });
  const { files } = await run({ ...swarm(), batch: false });
  expect(files[0]).toMatchObject({ state: "failed", reason: expect.stringContaining("second failed too") });
  expect([second.requests.length, third.requests.length]).toEqual([1, 0]);
});
