import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Ajv2020 } from "ajv/dist/2020.js";
import { request } from "undici";
import { expect, test, vi } from "vitest";
import { FORMATS } from "../../src/analysis/report/formats.js";
import { Bus } from "../../src/bus/bus.js";
import { settingsSchema } from "../../src/config/settings.js";
import { NO_USAGE } from "../../src/contracts/usage.js";
import { EventLog, readEvents } from "../../src/runtime/runs/event-log.js";
import { Account } from "../../src/supervisor/account.js";
import { Gate } from "../../src/supervisor/gate.js";
import { launch } from "../support/cli.js";
import { collect, folder, simulate } from "../support/harness.js";
import { auditor, clientOf, EACH_FILE, FILES, holding, serve, TOKEN } from "./support.js";

const SWARM = { kind: "swarm", plan: EACH_FILE };

test("an audit is priced, run, streamed and reported, in the shapes that the OpenAPI document gives", async () => {
  const { call, json, start, events, simulator } = await serve(auditor());
  const estimate = await json("/api/estimates", { kind: "audit", dir: "shop" });
  expect(estimate.expected.usd).toBeGreaterThan(0);
  expect(simulator.requests).toEqual([]);

  const id = await start({ kind: "audit" });
  const all = await events(id);
  expect([all[0].type, all.at(-1).type]).toEqual(["swarm-start", "swarm-done"]);
  expect(await events(id, { "Last-Event-ID": all[4].id })).toEqual(all.slice(5));

  const run = await json(`/api/runs/${id}`);
  expect(run).toMatchObject({
    id,
    state: "done",
    result: { complete: true, findings: [{ status: "confirmed", line: 2 }] },
  });
  expect(await json(`/api/runs/${id}/report`)).toEqual(run.result);
  for (const format of FORMATS) expect((await call(`/api/runs/${id}/report?format=${format}`)).status).toBe(200);
  expect((await call(`/api/runs/${id}/report?format=pdf`)).status).toBe(400);
  for (const action of ["cancel", "resume"]) expect((await call(`/api/runs/${id}/${action}`, "")).status).toBe(409);

  const finder = all.find(({ type, phase }) => type === "task-start" && phase === "find");
  const transcript = await json(`/api/runs/${id}/agents/${finder.task}`);
  expect(transcript.entries.slice(0, 3).map(({ kind }) => kind)).toEqual(["user", "tool-call", "tool-result"]);
  expect(transcript.entries.slice(transcript.inherited).map(({ kind }) => kind)).toEqual(["user", "assistant"]);

  const { paths } = await json("/openapi.json");
  const ajv = new Ajv2020({ validateFormats: false });
  const answers = [
    [paths["/api/estimates"].post, estimate],
    [paths["/api/runs"].get, await json("/api/runs")],
    [paths["/api/runs/{id}"].get, run],
    [paths["/api/runs/{id}/agents/{agent}"].get, transcript],
    [paths["/api/status"].get, await json("/api/status")],
  ];
  for (const [{ responses }, answer] of answers) {
    ajv.validate(responses[200].content["application/json"].schema, answer);
    expect(ajv.errors).toBeNull();
  }
  const metrics = await (await call("/metrics")).text();
  expect(metrics).toContain('troupe_runs_total{state="done"} 1\n');
  expect(metrics).toContain(`troupe_turns_total ${simulator.requests.length}\n`);
});

test("a cancelled run keeps its work, and its events go on from the last id when it is resumed", async () => {
  const model = holding("Read");
  const { server, settings, call, json, start, events, simulator } = await serve(model.respond);
  const id = await start(SWARM);
  await model.reached;
  expect(await json(`/api/runs/${id}`)).toMatchObject({ state: "running", result: null });
  expect((await call(`/api/runs/${id}/report`)).status).toBe(409);
  expect(await json(`/api/runs/${id}/cancel`, "")).toMatchObject({ state: "cancelled", result: { complete: false } });
  const before = await events(id);

  model.release();
  await server.runs.reload({ ...settings, model: "claude-haiku-4-5" });
  expect((await json(`/api/runs/${id}/resume`, "")).error.message).toMatch(/model is not the run's.*bought again/);
  await server.runs.reload(settings);
  expect((await call(`/api/runs/${id}/resume`, { budget: { usd: 9 } })).status).toBe(202);
  const after = await events(id, { "Last-Event-ID": before.at(-1).id });
  expect([after[0].type, after.at(-1).state]).toEqual(["swarm-start", "done"]);
  expect((await json(`/api/runs/${id}`)).result.budget).toEqual({ usd: 9 });
  expect(simulator.requests.filter(({ prompt }) => prompt === "Explore.")).toHaveLength(1);
});

test("all runs share one limit of slots and stay under the server's budget, whatever they ask for", async () => {
  let [open, most] = [0, 0];
  const respond = async () => {
    most = Math.max(most, ++open);
    await new Promise((resolve) => setTimeout(resolve, 5));
    open -= 1;
    return { text: "word ".repeat(900) };
  };
  const files = Object.fromEntries(Array.from({ length: 12 }, (_, index) => [`shop/${index}.js`, `f${index}();`]));
  const settings = { maxConcurrent: 2, maxTokens: 2000 };
  const { start, ended, simulator } = await serve(respond, { files, settings, budget: { usd: 0.5 } });
  const ids = await Promise.all([1, 2, 3].map(() => start({ ...SWARM, fresh: true, budget: { usd: 100 } })));
  const runs = await Promise.all(ids.map(ended));
  expect(runs.map(({ result }) => result.incomplete?.kind)).toContain("budget");
  expect(simulator.bill().costUsd).toBeGreaterThan(0.25);
  expect(simulator.bill().costUsd).toBeLessThanOrEqual(0.5);
  expect(most).toBeLessThanOrEqual(2);
});

test("after a reload, new runs take the new settings and old ones finish on theirs", async () => {
  const model = holding("First");
  const { server, start, ended, settings, json } = await serve(model.respond);
  const first = await start({ kind: "query", prompt: "First." });
  await model.reached;
  await expect(server.runs.reload({ ...settings, sessionsDir: folder() })).rejects.toThrow("sessions_dir");
  await server.runs.reload({ ...settings, maxConcurrent: 7, model: "claude-haiku-4-5" });
  expect(await ended(await start({ kind: "query", prompt: "Second." }))).toMatchObject({
    state: "done",
    model: "claude-haiku-4-5",
  });
  expect((await json("/api/status")).slots).toEqual({ busy: 1, limit: 7 });
  model.release();
  expect(await ended(first)).toMatchObject({ state: "done", model: settings.model });
});

test("a request that waits for money reserved at the gate from before a reload goes on when that is settled", async () => {
  const [before, after] = [1, 2].map(() => new Gate(settingsSchema.parse({}), new Bus()));
  const account = new Account("server", { tokens: 150 });
  const admission = { account, model: { takesReplyCap: true }, expectedTokens: 1, inputBound: () => 50, replyCap: 50 };
  const { signal } = new AbortController();
  const ticket = await before.admit(admission, signal);
  const waiting = after.admit(admission, signal);
  expect(after.inFlight).toBe(0);
  ticket.succeed({ tokens: { ...NO_USAGE, inputTokens: 10 } });
  await waiting;
  expect(after.inFlight).toBe(1);
});

test("the gates from before and after a reload take turns at one limit of slots", async () => {
  const [before, after] = [3, 2].map((maxConcurrent) => new Gate(settingsSchema.parse({ maxConcurrent }), new Bus()));
  const admission = { account: new Account("server"), model: {}, expectedTokens: 1 };
  const [tickets, order] = [[], []];
  const ask = (gate: Gate) =>
    gate.admit(admission, new AbortController().signal).then((ticket) => {
      tickets.push(ticket);
      order.push(gate === before ? "old" : "new");
    });
  for (let count = 0; count < 6; count++) ask(before);
  after.takeOverFrom(before);
  for (let count = 0; count < 2; count++) ask(after);
  const inFlight = [];
  do {
    await new Promise(setImmediate);
    inFlight.push(after.inFlight);
    tickets.shift().succeed({ tokens: NO_USAGE });
  } while (after.inFlight > 0);
  expect(inFlight).toEqual([3, 2, 2, 2, 2, 2, 2, 1]);
  expect(order.join(" ")).toBe("old old old old new old new old");
});

test("a run ends while a reader's socket is stalled, and the reader then gets every event", async () => {
  // More than the system's buffers for a socket take.
  const flood = Array.from({ length: 32 }, () => "word ".repeat(20_000));
  const model = holding("Explore", () => ({ text: flood }));
  const script = { format: "chat", model: "without-a-price", respond: model.respond };
  const { server, start, events } = await serve(script, { settings: { maxTokens: 2_000_000 } });
  const id = await start({ kind: "query", prompt: "Explore." });
  const headers = { authorization: `Bearer ${TOKEN}` };
  const { body: stalled } = await request(`${server.url}/api/runs/${id}/events`, { headers });
  model.release();
  const all = await events(id);
  expect(all.at(-1)).toMatchObject({ type: "swarm-done", state: "done" });
  expect(stalled.readableLength).toBeLessThan(1_000_000);
  const late = await stalled.text();
  expect(late.length).toBeGreaterThan(6_000_000);
  expect(late.match(/(?<=^id: )\d+/gm)).toEqual(all.map((event) => event.id));
});

test("the log of events clips long text, merges deltas, and is read in pages", async () => {
  const dir = folder();
  const log = new EventLog(dir, true);
  const slow = readEvents(dir, 0, log, new AbortController().signal);
  log.add({ type: "run-start", agentId: "a", prompt: "x".repeat(100_000) });
  const [first] = (await slow.next()).value;
  for (let index = 0; index < 3000; index++) log.add({ type: "notice", agentId: "", message: String(index) });
  for (const [agentId, delta] of ["a1", "b2", "a3"]) log.add({ type: "text-delta", agentId, delta });
  await log.close();
  const rest = (await collect(slow)).flat().map(({ value }) => value.message ?? value.delta);
  expect(first.value.prompt.length).toBeLessThan(3000);
  expect(rest).toEqual([...Array.from({ length: 3000 }, (_, index) => String(index)), "13", "2"]);
});

test("the log of a run that nobody watches follows its first agents, and of the rest keeps the totals", async () => {
  const dir = folder();
  const log = new EventLog(dir);
  const add = (from: number, to: number) => {
    for (let index = from; index < to; index++) {
      log.add({ type: "turn-start", agentId: `t${index}` });
      log.add({ type: "text-delta", agentId: `t${index}`, delta: "x" });
      log.add({ type: "task-done", agentId: "", task: `t${index}`, files: index === 2900 ? ["a.js"] : [] });
    }
  };
  add(0, 2500);
  await log.grown;
  add(2500, 3000);
  await log.close();
  const kept = (await collect(readEvents(dir, 0, undefined, new AbortController().signal))).flat();
  expect(kept).toHaveLength(2 * 2000 + 2);
  expect(kept.slice(-2).map(({ value }) => value.task)).toEqual(["t2500", "t2900"]);
});

test("a server that stops leaves an autopilot incomplete, whose scans go on only with it, and which has no bash", async () => {
  const calls = [
    { name: "bash", args: { command: "true" } },
    { name: "run_scan", args: { plan: "audit" } },
    { name: "halt_scan", args: { reason: "Enough." } },
  ];
  const script = (asked) =>
    asked.tools.includes("halt_scan") ? { toolCalls: [calls[asked.turn - 1]] } : auditor()(asked);
  const model = holding("<finding>", script);
  const { server, settings, start, json, open } = await serve(model.respond);
  const id = await start({ kind: "autopilot" });
  await model.reached;
  const scan = readdirSync(settings.sessionsDir).find((name) => name !== id);
  expect(await json("/api/runs")).toMatchObject([{ id }]);
  expect(await json(`/api/runs/${scan}`)).toMatchObject({ state: "running" });
  await server.close();

  model.release();
  const { call, ended, ...again } = await open();
  const stopped = { id, state: "incomplete", result: { incomplete: { message: "The server stopped." } } };
  expect(await again.json("/api/runs/last")).toMatchObject(stopped);
  expect((await call(`/api/runs/${scan}/resume`, "")).status).toBe(409);
  await call(`/api/runs/${id}/resume`, "");
  expect(await ended(id)).toMatchObject({ state: "done", result: { findings: [{ status: "confirmed" }] } });
  expect(await again.events(id)).toContainEqual(expect.objectContaining({ toolName: "bash", decision: "deny" }));
});

test("troupe serve reloads on SIGHUP, keeps its settings over a bad file, and after SIGKILL resumes its run", async () => {
  const model = holding("Read");
  const { options, requests } = await simulate(model.respond);
  const home = folder(FILES);
  const config = join(home, "settings.yaml");
  const configure = (rest: string) =>
    writeFileSync(
      config,
      `provider: ${options.provider}\nbase_url: ${options.baseUrl}\nllm_api_key: ${options.llmApiKey}\n${rest}\n`,
    );
  const boot = async (env = {}) => {
    const process = launch(["serve", "--port", "0", "--config", config], { home, env });
    const [, url] = await vi.waitUntil(() => /Listening on (\S+)\n/.exec(process.output.stdout), 30_000);
    return { ...process, url };
  };
  configure("max_concurrent: 2");
  const one = await boot();
  expect(one.url).toContain("127.0.0.1");
  const before = clientOf(one.url, /Token: (\S+)/.exec(one.output.stdout)[1]);
  for (const [setting, words] of [
    ["max_concurrent: 3", "Reloaded"],
    ["max_concurent: 9", "old settings stay"],
  ]) {
    configure(setting);
    one.child.kill("SIGHUP");
    await vi.waitUntil(() => one.output.stderr.includes(words), 30_000);
    expect((await before.json("/api/status")).slots.limit).toBe(3);
  }
  const id = await before.start(SWARM);
  await model.reached;
  one.child.kill("SIGKILL");
  await one.done;

  model.release();
  configure("");
  const two = await boot({ TROUPE_SERVER_TOKEN: "chosen" });
  const after = clientOf(two.url, "chosen");
  expect(await after.json("/api/runs")).toMatchObject([{ id, state: "incomplete" }]);
  await after.call(`/api/runs/${id}/resume`, "");
  expect(await after.ended(id)).toMatchObject({ state: "done" });
  expect(requests.filter(({ prompt }) => prompt === "Explore.")).toHaveLength(1);
  two.child.kill("SIGTERM");
  expect((await two.done).stdout).not.toContain("chosen");
});
