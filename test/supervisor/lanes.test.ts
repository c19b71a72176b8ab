import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { z } from "zod";
import { loadSettings } from "../../src/config/load.js";
import { settingsOfService } from "../../src/config/services.js";
import { settingsSchema } from "../../src/config/settings.js";
import { changedSetting, recordSettings, resumeSettings } from "../../src/config/task-settings.js";
import { tool } from "../../src/index.js";
import { assertOwnCredential } from "../../src/providers/discovery.js";
import { assertServes } from "../../src/providers/model-fit.js";
import { troupe as command, flagsFor } from "../support/cli.js";
import { collect, ending, folder, open, simulate } from "../support/harness.js";
import { planOf, swarming } from "../swarm/support.js";

const LOCAL = { provider: "ollama" };

test("a named service shares how the work is done, and nothing that describes another service", () => {
  const own = { baseUrl: "http://127.0.0.1:1", llmApiKey: "k", oauthToken: "t", headers: { "x-key": "h" }, model: "m" };
  const paced = { maxConcurrent: 64, tokensPerMinute: 9, contextWindow: 9, temperature: 1, reasoningEffort: "high" };
  const services = { plain: LOCAL, tuned: { ...LOCAL, reasoningEffort: "low", maxConcurrent: 1 } };
  const settings = settingsSchema.parse({ provider: "openai-compatible", ...own, ...paced, services });

  const plain = settingsOfService(settings, "plain");
  expect(Object.keys(own).filter((key) => plain[key] !== undefined)).toEqual([]);
  expect(plain).toMatchObject({
    maxConcurrent: 4,
    tokensPerMinute: undefined,
    temperature: 1,
    reasoningEffort: "high",
  });
  expect(settingsOfService(settings, "tuned")).toMatchObject({ maxConcurrent: 1, reasoningEffort: "low" });
  expect(() => settingsOfService(settings, "plian")).toThrow(/no service named "plian".*plain/);
  expect(() => settingsOfService(settings, "constructor")).toThrow(/no service named/);
  for (const wrong of [{ default: LOCAL }, { a: {} }, { a: { ...LOCAL, sandbox: false } }, { "a b": LOCAL }])
    expect(settingsSchema.safeParse({ services: wrong }).success).toBe(false);
});

test("a vendor's login is not sent to a named service's own address, and a repository cannot name a service", async () => {
  const gateway = settingsSchema.parse({ provider: "anthropic-api-key", baseUrl: "http://127.0.0.1:1" });
  process.env.ANTHROPIC_API_KEY = "made-up";
  try {
    expect(() => assertOwnCredential(gateway)).toThrow(/its own credential.*\$\{ANTHROPIC_API_KEY\}/);
    expect(() => assertOwnCredential({ ...gateway, provider: "openai-codex-oauth" })).toThrow(/oauth_cred_path/);
    assertOwnCredential({ ...gateway, llmApiKey: "own" });
    assertOwnCredential({ ...gateway, baseUrl: undefined });
  } finally {
    delete process.env.ANTHROPIC_API_KEY;
  }
  const cwd = folder({ "troupe.yaml": "services:\n  cheap:\n    provider: ollama\n" });
  const { settings, warnings } = await loadSettings({ flags: {}, cwd });
  expect([settings.services, warnings]).toEqual([{}, [expect.stringMatching(/not trusted.*services/)]]);
});

test.each([
  ["anthropic-api-key", "gpt-5.5", undefined, false],
  ["openai-codex-oauth", "claude-opus-4-7", undefined, false],
  ["bedrock", "gemini-3.5-flash", undefined, false],
  ["bedrock", "us.anthropic.claude-opus-4-7", undefined, true],
  ["anthropic-api-key", "gpt-5.5", "http://127.0.0.1:1", true],
  ["anthropic-api-key", "a-new-name", undefined, true],
  ["ollama", "gpt-5.5", undefined, true],
])("whether %s may be asked for %s at %s is %s", (provider, model, baseUrl, may) => {
  const check = expect(() => assertServes(provider, { baseUrl }, model));
  (may ? check.not : check).toThrow(/cannot serve/);
});

test("agents on two services share one budget, and a fork across them starts cold from the written answers", async () => {
  const main = await simulate(({ turn }) =>
    turn === 1 ? { thinking: "Hm.", text: "Looking.", toolCalls: [{ name: "look" }] } : "A shop.",
  );
  const other = await simulate({ format: "chat", respond: () => "Agreed." });
  const headers = { "x-gateway": "secret" };
  const { troupe, events } = await open({ ...main.options, headers, services: { other: other.options } });
  const agent = troupe.spawn({ tools: [tool("look", "", z.object({}), () => "private")] });
  await agent.send("What is it?");
  await collect(agent.fork({ service: "other" }).map([1, 2], () => "Is it?"));
  await troupe.spawn({ service: "other" }).send("Hello.");

  expect(other.requests[0].messages.map(({ text }) => text)).toEqual(["What is it?", "A shop.", "Is it?"]);
  expect(JSON.stringify(other.requests)).not.toContain("secret");
  const starts = events.filter(({ type }) => type === "run-start");
  expect(starts.map(({ service, model, cold }) => [service, model, cold])).toEqual([
    [undefined, main.options.model, undefined],
    ["other", other.options.model, true],
    ["other", other.options.model, true],
    ["other", other.options.model, undefined],
  ]);
  expect(troupe.usage.costUsd).toBeCloseTo(main.bill().costUsd + other.bill().costUsd, 9);
  expect(await ending(troupe.spawn({ service: "other", budget: { tokens: 1 } }).send("Hi."))).toBe("budget");
  expect(await ending(troupe.spawn({ service: "none" }).send("Hi."))).toBe("config");
  await agent.fork({ model: main.options.model }).send("Again?");
  expect(main.requests[2].messages.map(({ role }) => role[0]).join("")).toBe("uatau");
});

const PLAN = planOf(
  { id: "explore", prompt: "Explore." },
  { id: "find", fork: "explore", each: "repo.files", prompt: "Read {{ item.path }}", tools: [] },
  { id: "check", fork: "explore", service: "other", prompt: "Check." },
);
const FILES = { "a.js": "a();", "b.js": "b();" };

test("a plan's phases run where they are put, are named with their service, and outlast another's outage", async () => {
  let down = false;
  const other = await simulate({ format: "chat", respond: () => (down ? { fault: { type: "quota" } } : "Checked.") });
  const script = async ({ prompt }) => {
    while (down && prompt !== "Explore." && other.requests.length < 4) await new Promise(setImmediate);
    return "Seen.";
  };
  const options = { maxConcurrent: 1, services: { other: other.options } };
  const files = { ...FILES, "c.js": "c();", "d.js": "d();" };
  const { troupe, dir, run } = await swarming(files, script, options);
  const placesOf = ({ phases }) => phases.map(({ service, model }) => service && `${service} ${model}`);
  const there = `other ${other.options.model}`;

  expect(placesOf(await troupe.estimate(PLAN, { dir }))).toEqual([undefined, undefined, there]);
  const moved = await run(PLAN, { include: ["[ab].js"], phases: { find: "other" } });
  expect([moved.complete, moved.requests.length, placesOf(moved)]).toEqual([true, 1, [undefined, there, there]]);
  expect(moved.notices.filter((notice) => notice.includes("is cold"))).toHaveLength(2);
  await expect(run(PLAN, { phases: { fnd: "other" } })).rejects.toThrow(/no phase "fnd".*find/);
  await expect(run(PLAN, { phases: { find: "none" } })).rejects.toThrow(/no service named "none"/);

  down = true;
  const { phases, incomplete } = await run(PLAN, { fresh: true });
  expect(phases.map(({ done, pending }) => [done, pending])).toEqual([
    [1, 0],
    [4, 0],
    [0, 1],
  ]);
  expect(incomplete).toMatchObject({ kind: "quota", message: expect.stringContaining("service other") });
});

test("a local service counts as free beside a paid one, so that the default cap in dollars stays", async () => {
  const local = await simulate({ runtime: "ollama", respond: () => "Checked." });
  const { simulator, troupe, dir, run } = await swarming(FILES, () => "Seen.", { services: { other: local.options } });
  expect((await troupe.estimate(PLAN, { dir })).budget).toEqual({ usd: 5 });
  const { complete, usage } = await run(PLAN);
  expect([complete, local.requests.length]).toEqual([true, 1]);
  expect(usage.costUsd).toBeCloseTo(simulator.bill().costUsd, 9);
});

test("a session records what shapes its tasks and no secret, and never sends a credential to an older address", () => {
  const keyed = { provider: "openai-compatible", baseUrl: "http://a.test/v1", model: "m", llmApiKey: "hunter2" };
  const then = settingsSchema.parse({ ...keyed, codec: "json", services: { local: LOCAL, keyed } });
  const record = JSON.parse(JSON.stringify(recordSettings(then)));
  const resumed = (present) => resumeSettings(settingsSchema.parse(present), record, (key) => key === "temperature");
  expect(JSON.stringify(record)).not.toContain("hunter2");

  expect(Object.keys(resumed({}).services)).toEqual(["local"]);
  const edited = resumed({ systemPrompt: "New.", services: { keyed: { ...keyed, model: "n", temperature: 1 } } });
  expect([edited.codec, edited.services.keyed.llmApiKey, changedSetting(record, edited)]).toEqual([
    "json",
    "hunter2",
    undefined,
  ]);
  expect(changedSetting(record, resumed({ temperature: 1 }))).toBe("temperature");
  const moved = resumed({ services: { keyed: { ...keyed, baseUrl: "http://b.test/v1" } } });
  expect(changedSetting(record, moved)).toBe("services.keyed.base_url");
});

test("a resume stays on the flex tier, unless today's settings name another", () => {
  const record = recordSettings(settingsSchema.parse({ provider: "openai-api-key", serviceTier: "flex" }));
  const tierWith = (present) => resumeSettings(settingsSchema.parse(present), record, () => false).serviceTier;
  expect([tierWith({}), tierWith({ serviceTier: "default" })]).toEqual(["flex", "default"]);
});

test("a resume without the first --config names that file, and buys nothing again", async () => {
  const main = await simulate(() => "Seen.");
  let down = true;
  const local = await simulate({ runtime: "vllm", respond: () => (down ? { fault: { type: "quota" } } : "Checked.") });
  const [dir, home] = [folder(FILES), folder({ "plan.yaml": JSON.stringify(PLAN) })];
  const other = { provider: "vllm", base_url: local.options.baseUrl };
  writeFileSync(join(home, "own.yaml"), JSON.stringify({ max_tool_result_bytes: 999, services: { other } }));
  const flags = [...flagsFor(main), "--json"];

  const first = await command(["swarm", "plan.yaml", dir, "--config", "own.yaml", "--fresh", ...flags], { home });
  expect([first.code, main.requests.length]).toEqual([3, 3]);
  down = false;
  const { code, stdout, stderr } = await command(["resume", "last", ...flags], { home });
  expect(stderr).toMatch(/--config \S+own\.yaml/);
  expect([code, main.requests.length, JSON.parse(stdout).outputs.check]).toEqual([0, 3, "Checked."]);
});
