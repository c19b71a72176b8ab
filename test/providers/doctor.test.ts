import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { settingsSchema } from "../../src/config/settings.js";
import { checkNode, checkSandbox, checkService } from "../../src/runtime/doctor/doctor.js";
import { checkLive } from "../../src/runtime/doctor/live.js";
import { doctorReport } from "../../src/runtime/doctor/report-file.js";
import { flagsFor, troupe } from "../support/cli.js";
import { collect, folder, simulate } from "../support/harness.js";
import { serve, serveNothing } from "./support.js";

const obedient = ({ tools, turn, toolResults }) =>
  tools.length > 0 && turn === 1 ? { toolCalls: [{ name: tools[0] }] } : (toolResults[0]?.text ?? '{"sum": 5}');

async function checks(options, live?) {
  const all = await collect((live ? checkLive : checkService)(settingsSchema.parse(options)));
  return Object.fromEntries(all.map(({ name, state, detail }) => [name, `${state}: ${detail}`]));
}

test("a sound set-up passes with no model call, and shows no credential", async () => {
  const simulator = await simulate(obedient);
  const { code, stdout } = await troupe(["doctor", ...flagsFor(simulator)]);
  for (const name of ["node", "credential", "endpoint", "model", "ripgrep", "sandbox", "disk"])
    expect(stdout).toMatch(new RegExp(`^ok +${name}`, "m"));
  expect(stdout).not.toContain(simulator.options.llmApiKey);
  expect([code, simulator.bill().requests]).toEqual([0, 0]);
});

test("with no credential it says how to get one, and fails", async () => {
  const home = folder();
  const { code, stdout } = await troupe(["doctor", "--json", "--live"], { home });
  const { ok, checks } = JSON.parse(stdout);
  expect(JSON.parse(readFileSync(join(home, ".troupe/doctor.json"), "utf8")).checks).toHaveLength(checks.length);
  expect([code, ok, checks.at(-1).state]).toEqual([3, false, "skip"]);
  expect(checks[1]).toMatchObject({
    name: "credential",
    state: "fail",
    detail: expect.stringContaining("codex login"),
  });
});

test("each fault is named with its cure", async () => {
  const { options } = await simulate(obedient);
  const gone = await serveNothing();
  expect(checkNode("20.9.0").detail).toMatch(/too old/);
  expect((await checks({ ...options, llmApiKey: "wrong" })).credential).toMatch(/^fail.*401/);
  expect((await checks({ ...options, baseUrl: gone.url })).endpoint).toMatch(/^fail.*other side closed.*base_url/);
  expect((await checks({ ...options, model: "claude-opsu" })).model).toMatch(/^warn.*--model from: claude-opus-4-7/);
  expect((await checks({ provider: "ollama", baseUrl: gone.url })).endpoint).toMatch(/^fail.*ollama serve/);
  expect((await checks({ provider: "anthropic-cli", claudeBin: `${folder()}/none` })).endpoint).toMatch(
    /^fail.*--claude-bin/,
  );
});

test("a sandbox that cannot run is a failure only where the settings call for it", async () => {
  const settings = settingsSchema.parse({ resources: { memoryBytes: 4096 } });
  expect((await checkSandbox(settings)).state).toBe("warn");
  expect((await checkSandbox({ ...settings, sandbox: true })).state).toBe("fail");
});

test("--live tells a service whose tools and cache work from one whose do not", async () => {
  const sound = await checks((await simulate(obedient)).options, true);
  expect([sound.reply, sound.tools, sound.schema, sound.cache]).toEqual(Array(4).fill(expect.stringMatching(/^ok/)));

  const poor = await checks(
    (await simulate({ format: "chat", limits: { cacheTtlMs: 0 }, respond: () => "OK" })).options,
    true,
  );
  expect(poor.tools).toMatch(/^fail.*did not call.*native_tools: false/);
  expect(poor.cache).toMatch(/^warn: A fork read 0 of/);
});

test("the file for a bug report holds no secret, wherever a gateway takes it and though it quotes it", async () => {
  const { url } = await serve(({ url, headers }) => [
    401,
    { error: { message: `No route ${url} for ${headers["x-team"]}, ${headers.authorization}` } },
  ]);
  const secrets = {
    key: "key-of-the-user",
    header: "pass-for-the-gate",
    path: "account0123456789ab",
    query: "signed42",
  };
  const gateway = {
    provider: "openai-compatible",
    model: "m",
    baseUrl: `${url}/${secrets.path}/v1?sig=${secrets.query}`,
    llmApiKey: secrets.key,
    headers: { "x-team": secrets.header },
  };
  const settings = settingsSchema.parse({ services: { gateway } });
  const found = await collect(checkService(settingsSchema.parse(gateway)));
  const written = JSON.stringify(doctorReport(settings, found));
  for (const secret of [secrets.header, secrets.path]) expect(JSON.stringify(found)).toContain(secret);
  for (const secret of Object.values(secrets)) expect(written).not.toContain(secret);
  expect(written).toMatch(/"headers":\["x-team"\].*answered 401/);
});
