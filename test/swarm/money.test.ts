import { existsSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { costSections } from "../../src/analysis/report/sections/accounting.js";
import { verdictOf } from "../../src/analysis/report/sections/run.js";
import { formatUsd } from "../../src/contracts/format.js";
import { totalTokens } from "../../src/contracts/usage.js";
import { estimateResume, resumeRun } from "../../src/runtime/runs/runs.js";
import { Account } from "../../src/supervisor/account.js";
import { Allowance } from "../../src/swarm/allowance.js";
import { EXPECTED } from "../../src/swarm/guesses.js";
import { sharing } from "./sharing.js";
import {
  analyst,
  EACH_FILE,
  FLAW,
  numbered,
  phaseOf,
  planOf,
  SHOP,
  statesOf,
  supervisorFor,
  swarming,
} from "./support.js";

const LONG = { text: ["four".repeat(900)] };
const CHECKED = planOf(
  { ...EACH_FILE, output: { properties: { notes: { type: "array" } } } },
  { id: "check", each: "read.notes", prompt: "Check {{ item }}", reserve: 0.3, max_tokens: 1000 },
);

describe("a cap", () => {
  test("holds with 200 tasks at once, is used to 85%, and a resume with more pays only for the rest", async () => {
    const setup = await swarming(numbered(200), () => LONG, { maxConcurrent: 0 });
    const { run, simulator } = setup;
    const report = await run(planOf(EACH_FILE), { budget: { usd: 1 }, fresh: true });
    expect(simulator.bill().costUsd).toBeLessThanOrEqual(1);
    expect(simulator.bill().costUsd).toBeGreaterThan(0.85);
    expect(statesOf(report)).toEqual({ done: report.requests.length, pending: 200 - report.requests.length });
    expect(report.incomplete.kind).toBe("budget");
    const usd = Number(report.incomplete.resume.match(/^troupe resume \S+ --budget ([\d.]+)$/)[1]);

    const supervisor = await supervisorFor(setup);
    await (await resumeRun(supervisor, "last")).result;
    expect(simulator.requests).toHaveLength(report.requests.length);
    const rest = await estimateResume(supervisor, "last");
    const finished = await (await resumeRun(supervisor, "last", { budget: { usd } })).result;
    expect(rest).toMatchObject({ expected: { tasks: statesOf(report).pending }, enough: { usd } });
    expect((rest.spent.usd + rest.expected.usd) / simulator.bill().costUsd).toBeCloseTo(1, 1);
    expect(usd).toBeLessThan(1.25 * simulator.bill().costUsd);
    expect([finished.complete, statesOf(finished), simulator.requests.length]).toEqual([true, { done: 200 }, 200]);
    expect(finished.usage.costUsd).toBeCloseTo(simulator.bill().costUsd, 9);
    expect(finished.phases[0].usage).toEqual(finished.usage);
  });

  test("of tokens holds too", async () => {
    const { run, simulator } = await swarming(numbered(30), () => LONG);
    const report = await run(planOf(EACH_FILE), { budget: { tokens: 20_000 } });
    expect(totalTokens(simulator.bill())).toBeLessThanOrEqual(20_000);
    expect(report.incomplete.resume).toContain("--budget-tokens");
  });

  test("of minutes ends a request that hangs", async () => {
    const { run } = await sharing(numbered(12), () => new Promise(() => {}));
    const report = await run(planOf(EACH_FILE), { budget: { minutes: 0.005 } });
    expect([report.incomplete.kind, statesOf(report)]).toEqual(["budget", { pending: 12 }]);
  });

  test("of minutes ends the static pass too, which costs a resume nothing that was finished", async () => {
    const setup = await sharing({ ...numbered(3), ".env": "A=1" }, () => "ok");
    const budget = { minutes: 1e-6 };
    const report = await setup.run(planOf(EACH_FILE), { budget });
    expect(report).toMatchObject({ incomplete: { resume: expect.stringMatching(/--budget-minutes 1$/) }, phases: [] });
    expect(statesOf(report)).toEqual({ pending: 3, skipped: 1 });

    const { session, outputs, files } = await setup.run(planOf(EACH_FILE));
    const resumed = await (await resumeRun(await supervisorFor(setup), session, { budget })).result;
    expect(resumed).toMatchObject({ incomplete: { kind: "budget" }, outputs });
    expect(resumed.files).toEqual(files);
  });

  test("keeps a reserve, so that all that was found is followed up", async () => {
    const { run, simulator } = await sharing(numbered(100), ({ prompt }) =>
      prompt.startsWith("Check") ? "four".repeat(150) : { json: { notes: [prompt.slice(0, 7)], padding: LONG } },
    );
    const { phases } = await run(CHECKED, { budget: { usd: 1 } });
    expect(phases[0].pending).toBeGreaterThan(0);
    expect(phases[1]).toMatchObject({ done: phases[0].done, pending: 0 });
    expect(simulator.bill().costUsd).toBeLessThanOrEqual(1);
  });

  test("that refuses a request while a verifier holds the rest is still named in dollars", () => {
    const whole = new Account("run", { usd: 1 });
    const allowance = new Allowance(whole, [{ id: "check", written: { reserve: 0.3 } }]);
    whole.reserve({ usd: 0.4, tokens: 1 });
    expect(allowance.exhausted({ usd: 0.8, tokens: 1 }).message).toMatch(/of \$1.00.*\$0.80.*kept for check/);
  });

  test("gives back a reserve that is not needed", async () => {
    const { run, simulator } = await sharing(numbered(100), () => ({ json: { notes: [], padding: LONG } }));
    const report = await run(CHECKED, { budget: { usd: 1 } });
    expect(simulator.bill().costUsd).toBeGreaterThan(0.85);
    expect(report.incomplete.message).toMatch(/of \$1.00 has run out.*kept for check/);
  });

  test("is spent on the riskiest files first", async () => {
    const routes =
      'import express from "express";\nconst app = express();\napp.get("/", (req) => eval(req.query.a));\n';
    const { run } = await swarming({ "a.txt": "Words.\n", "m.js": "export {};\n", "z.js": routes }, () => "ok", {
      maxConcurrent: 1,
    });
    expect((await run(planOf(EACH_FILE))).requests.map(({ prompt }) => prompt[0])).toEqual(["z", "m", "a"]);
  });

  test("of the Troupe binds its runs", async () => {
    const { run, simulator } = await swarming(numbered(30), () => ({ json: { notes: [], padding: LONG } }), {
      budget: { usd: 0.2 },
    });
    expect((await run(CHECKED)).incomplete.message).toContain("$0.20 has run out");
    expect(simulator.bill().costUsd).toBeLessThanOrEqual(0.2);
  });

  test("that cannot be kept is dropped if it is the default, and refused if it was asked for", async () => {
    const { run } = await swarming(numbered(1), { format: "chat", model: "home-made", respond: () => "ok" });
    const report = await run(planOf(EACH_FILE));
    expect(report).toMatchObject({
      complete: true,
      usage: { costUsd: null },
      notices: [expect.stringContaining("dropped")],
    });
    expect(report.budget).toEqual({ tokens: 2_000_000 });
    expect((await run(planOf(EACH_FILE), { budget: { tokens: 50_000 } })).notices).toEqual([]);
    await expect(run({ ...planOf(EACH_FILE), budget: { usd: 5 } })).rejects.toThrow(/cannot be enforced/);
  });
});

test("out of quota in the middle of 300 tasks: no retry, no new call, and the run can be resumed", async () => {
  let seen = 0;
  const faults = () => (++seen === 100 ? { type: "quota" } : undefined);
  const setup = await swarming(numbered(300), { format: "chat", faults, respond: () => "ok" }, { maxConcurrent: 1 });
  const report = await setup.run(planOf(EACH_FILE));
  expect([report.incomplete.kind, report.requests.length, statesOf(report)]).toEqual([
    "quota",
    100,
    { done: 99, pending: 201 },
  ]);

  const finished = await (await resumeRun(await supervisorFor(setup), report.session)).result;
  expect([finished.complete, setup.simulator.requests.length]).toEqual([true, 301]);
});

const audited = (overrides) => analyst({ find: () => ({ json: { findings: [] } }), ...overrides });

describe("an audit", () => {
  test.each([
    ["one shard", 4, 1],
    ["three shards", 9, 1],
    ["three shards after a long exploration", 9, 5],
  ])("of %s finishes under 1.25 times its bill and a quarter", async (_, files, reads) => {
    const toolCalls = Object.keys(numbered(reads)).flatMap((path) =>
      Array(2).fill({ name: "read_file", args: { path } }),
    );
    const explore = ({ turn }) => (turn === 1 ? { toolCalls } : "A shop.");
    const { run, simulator } = await sharing({ ...SHOP, ...numbered(files, "file", 900) }, analyst({ explore }));
    const { usage } = await run("audit", { fresh: true });
    const usd = 1.25 * usage.costUsd + 0.25;
    const report = await run("audit", { fresh: true, budget: { usd } });
    expect([report.incomplete, report.findings[0].status]).toEqual([undefined, "confirmed"]);
    expect(simulator.bill().costUsd - usage.costUsd).toBeLessThanOrEqual(usd);
  });

  test("of one shard has no exploration and no plan, and its analysis is handed the source", async () => {
    const { run } = await sharing(SHOP, analyst());
    expect((await run("audit")).requests.map(phaseOf)).toEqual(["find", "verify", "summary"]);
    expect((await run("analyze")).requests[0].prompt).toContain(FLAW);
    const needsIt = planOf({ id: "a", prompt: "A", skip_if: "one_shard" }, { id: "b", prompt: "{{ a }}" });
    await expect(run(needsIt)).rejects.toThrow(/"a" has skip_if/);
  });

  test.each([{ format: "anthropic" }, { format: "responses", model: "gpt-6.2-sol" }])(
    "over $format writes shards to the cache only once finders are seen to take a second turn",
    async (service) => {
      let looks = false;
      const find = ({ turn }) => (looks && turn === 1 ? { toolCalls: [{ name: "ls" }] } : { json: { findings: [] } });
      const { run } = await swarming(numbered(8, "file", 2500), { ...service, respond: audited({ find }) });
      const writes = async () =>
        (await run("audit", { fresh: true })).requests
          .filter((request) => phaseOf(request) === "find")
          .map(({ turn, usage }) => `${turn}:${usage.cacheWriteTokens > 5000}`);
      expect(new Set(await writes())).toEqual(new Set(["1:false"]));
      looks = true;
      await writes();
      expect(new Set(await writes())).toEqual(new Set(["1:true", "2:false"]));
    },
  );
});

test("a report shows one spend, with a row for the attempts that were lost", async () => {
  const { run } = await swarming(numbered(2), { faults: [{ type: "cut" }], respond: () => "ok" });
  const report = await run(planOf(EACH_FILE));
  const spend = formatUsd(report.usage.costUsd + report.lost.usd);
  const { note, blocks } = costSections(report)[0];
  expect(blocks[0].groups[0].rows.slice(1).map((row) => [row[0].text, row[1], row.at(-1)])).toEqual([
    ["lost", "1 attempt", formatUsd(report.lost.usd)],
    ["total", "", spend],
  ]);
  for (const text of [note, verdictOf(report)[0].text]) expect(text).toContain(spend);
});

describe("an estimate", () => {
  test("calls nothing, brackets the bill, and then counts what reuse saves", async () => {
    const words = "four".repeat(EXPECTED.answerTokens);
    const reply = (json) => () => (json ? { json: { ...json, words } } : words);
    const script = analyst({ explore: reply(), plan: reply(), find: reply({ findings: [] }), summary: reply() });
    const { troupe, run, dir, simulator, sessionsDir, reuseDir } = await sharing(numbered(60, "file", 1500), script);
    const budget = { usd: 100 };
    const estimate = await troupe.estimate("audit", { dir, budget });
    expect([simulator.requests, existsSync(sessionsDir), existsSync(reuseDir)]).toEqual([[], false, false]);

    const report = await run("audit", { budget });
    const { costUsd } = simulator.bill();
    const find = ({ phases }) => phases.find(({ id }) => id === "find");
    expect(find(estimate).expected.tasks).toBe(find(report).tasks);
    expect(Math.abs(find(estimate).expected.usd / find(report).usage.costUsd - 1)).toBeLessThan(0.25);
    expect(estimate.ceiling.usd).toBeGreaterThan(costUsd);
    expect(estimate.cacheSavedUsd).toBeGreaterThan(0);

    const again = await troupe.estimate("audit", { dir, budget });
    expect(again).toMatchObject({
      expected: { tasks: 0, usd: 0 },
      ceiling: { usd: 0 },
      reusedTasks: report.timeline.length,
    });
    expect(again.reuseSavedUsd).toBeCloseTo(costUsd, 9);
  });

  test("learns from earlier runs, stays within a factor of four, and shares the reading out by folder and role", async () => {
    const padding = "four".repeat(4000);
    const find = ({ turn }) => (turn < 3 ? { toolCalls: [{ name: "ls" }] } : { json: { findings: [], padding } });
    const files = { ...numbered(4, "api/v1/file", 2500), ...numbered(2, "api/v2/file", 2500), "view.html": "<p>" };
    const { troupe, run, dir } = await sharing(files, audited({ find }));
    const options = { dir, fresh: true, budget: { usd: 50 } };
    const guessed = await troupe.estimate("audit", options);
    await run("audit", options);
    const learned = await troupe.estimate("audit", options);
    const { complete, usage } = await run("audit", { ...options, budget: learned.enough });
    const { costUsd } = usage;

    expect(guessed.expected.usd / costUsd).toBeLessThan(0.8);
    expect(learned.expected.usd / costUsd).toSatisfy((share) => share > 0.85 && share < 1.15);
    expect(learned.assumptions).toContainEqual(
      expect.stringMatching(/^find: 3 turns, an answer of 4,000 tokens \(from/),
    );
    for (const { likely } of [guessed, learned]) expect(likely.high.usd / likely.low.usd).toBeLessThanOrEqual(4);
    expect(learned.byFolder.map(({ name, files }) => `${name} ${files}`)).toEqual(["api/v1/* 4", "api/v2/ 2", "* 1"]);
    expect(learned.byRole.map(({ name }) => name)).toEqual(["code", "template"]);
    expect(learned.byRole[0].usd + learned.byRole[1].usd).toBeCloseTo(learned.phases[2].expected.usd, 9);
    expect(complete).toBe(true);
  });

  test("names auto where four slots would be slow", async () => {
    const { troupe, dir } = await sharing(numbered(120), () => "ok");
    expect((await troupe.estimate(planOf(EACH_FILE), { dir })).notices).toEqual([
      expect.stringContaining("--max-concurrent auto"),
    ]);
  });

  test("has a ceiling above the bill for replies that reach their cap", async () => {
    const { troupe, run, dir, simulator } = await sharing(numbered(5), () => "four".repeat(5000));
    const plan = { ...planOf(EACH_FILE), tools: [] };
    const { ceiling } = await troupe.estimate(plan, { dir });
    await run(plan);
    expect(simulator.bill().costUsd / ceiling.usd).toSatisfy((share) => share > 0.8 && share <= 1);
  });
});
