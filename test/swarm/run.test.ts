import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readRun } from "../../src/analysis/stored.js";
import { deferred } from "../../src/contracts/async.js";
import { resumeRun, startRun } from "../../src/runtime/runs/runs.js";
import { MAX_FAILURES_IN_A_ROW } from "../../src/swarm/phase-run.js";
import { sharing } from "./sharing.js";
import { EACH_FILE, numbered, planOf, SHOP, statesOf, supervisorFor, swarming } from "./support.js";

const NOTES = { properties: { notes: { type: "array", items: { type: "string" } } }, required: ["notes"] };

test("a phase begins with the first item of its input, and results keep the input's order", async () => {
  const followedUp = deferred();
  const { run, events } = await swarming(numbered(2), async ({ prompt }) => {
    if (prompt.startsWith("file000")) await followedUp.promise;
    if (prompt.startsWith("file")) return { json: { notes: [`on ${prompt.slice(0, 7)}`] } };
    followedUp.resolve();
    return prompt;
  });
  const report = await run(
    planOf(
      { ...EACH_FILE, output: NOTES },
      { id: "check", each: "read.notes", prompt: "Check {{ item }}" },
      { id: "sum", prompt: "{{ check.output }}" },
    ),
  );

  expect(report.outputs.read[0]).toEqual({ item: { path: "file000.js" }, ok: true, output: { notes: ["on file000"] } });
  expect(JSON.parse(report.summary)).toEqual(["Check on file000", "Check on file001"]);
  const types = events.filter((event) => event.session === report.session).map(({ type }) => type);
  expect([types[0], types.at(-1), types.filter((type) => type === "task-done").length]).toEqual([
    "swarm-start",
    "swarm-done",
    5,
  ]);
});

test("inserted text is never expanded again, and an empty file makes no empty message", async () => {
  const { run } = await sharing({ "a.txt": "{{ vars.secret }} $& {{", "b.txt": "" }, ({ prompt }) => prompt);
  const plan = planOf(
    { ...EACH_FILE, prompt: "{{ item.text }}" },
    { id: "again", prompt: "{{ read.output }}{{ other }}" },
  );
  const report = await run(plan, { vars: { secret: "leaked", other: "{{ secret }}" } });
  expect(report.summary).toBe('[\n"{{ vars.secret }} $& {{\\n",\n"(empty)"\n]{{ secret }}');
});

test("a file larger than a shard is split, and has failed if one piece has", async () => {
  const lines = Array.from({ length: 9000 }, (_, index) => `line ${index} of many`);
  const { run } = await sharing({ "big.txt": lines.join("\n") }, ({ prompt }) =>
    prompt.includes("piece 2 of") ? { text: "No.", stop: "refusal" } : "ok",
  );
  const report = await run(planOf(EACH_FILE));
  const sent = report.requests.flatMap(({ prompt }) => prompt.match(/line \d+ of many/g));
  expect(sent.sort()).toEqual(lines.sort());
  expect(report).toMatchObject({ complete: false, files: [{ path: "big.txt", state: "failed" }] });
});

test("a file that no task was meant to read is skipped, and one that vanishes has failed", async () => {
  const { run, dir } = await sharing(numbered(2), ({ prompt }) => {
    if (prompt === "Remove it.") rmSync(join(dir, "file000.js"));
    return "ok";
  });
  const alone = await run(planOf({ id: "ask", prompt: "Hello." }));
  expect(alone).toMatchObject({
    complete: true,
    files: Array(2).fill({ state: "skipped", reason: "no task was meant to read it" }),
  });
  const swept = await run(planOf({ id: "first", prompt: "Remove it." }, { ...EACH_FILE, fork: "first" }));
  expect(swept.files.map(({ state }) => state)).toEqual(["failed", "done"]);
  expect(swept.incomplete.kind).toBe("storage");
});

test("when a briefing fails, what rests on it is pending and costs nothing", async () => {
  const { run } = await sharing(numbered(3), () => ({ text: "No.", stop: "refusal" }));
  const report = await run(
    planOf(
      { id: "brief", prompt: "Look." },
      { ...EACH_FILE, fork: "brief" },
      { id: "sum", prompt: "{{ read.results }}" },
    ),
  );
  expect(report.requests).toHaveLength(1);
  expect(report.files[0]).toMatchObject({ state: "pending", reason: expect.stringContaining("needs the phase brief") });
  expect(report.incomplete).toMatchObject({ kind: "refused", resume: `troupe resume ${report.session}` });
});

test("a phase's own tools narrow what may run, and leave the shared prefix alone", async () => {
  const { run } = await sharing(numbered(1), ({ prompt, turn, toolResults }) =>
    prompt === "Look." ? "ok" : turn === 1 ? { toolCalls: [{ name: "ls" }] } : toolResults[0].text,
  );
  const plan = planOf({ id: "brief", prompt: "Look." }, { id: "ask", fork: "brief", tools: ["grep"], prompt: "List." });
  const report = await run(plan);
  expect(report.summary).toMatch(/may not use ls/);
  expect(report.requests[1].tools).toEqual(report.requests[0].tools);
  expect((await run(plan)).requests).toEqual([]);
});

test("what does not fit a prompt is left out aloud", async () => {
  const { run } = await swarming(numbered(3), () => "word ".repeat(1900), { contextWindow: 20_000 });
  const report = await run(planOf({ ...EACH_FILE, max_tokens: 4000 }, { id: "sum", prompt: "{{ read.results }}" }));
  expect(report.requests.at(-1).prompt).toMatch(/file001.*\n\[The last [\d,]+ characters did not fit/);
  expect(report.notices).toEqual([expect.stringContaining("could not hold all of the output of read")]);
});

test("a phase gives up on a service that fails every task", async () => {
  const { run } = await swarming(numbered(60), () => ({ fault: { type: "server-error" } }), { maxRetries: 0 });
  const states = statesOf(await run(planOf(EACH_FILE)));
  expect(states.failed).toBeGreaterThanOrEqual(MAX_FAILURES_IN_A_ROW);
  expect(states.pending).toBeGreaterThan(20);
});

test("a wrong key stops the run at once, and says so", async () => {
  const { run, simulator } = await swarming(numbered(30), () => "ok", { llmApiKey: "wrong", maxConcurrent: 1 });
  const report = await run(planOf(EACH_FILE));
  expect([report.incomplete.kind, statesOf(report), simulator.bill().requests]).toEqual(["auth", { pending: 30 }, 1]);
});

test("a wrong plan makes no call and no session", async () => {
  const { troupe, dir, simulator, sessionsDir } = await sharing(numbered(1), () => "ok");
  const { result } = troupe.run("version: 1\nphases:\n  - id: a\n    prompt: '{{ b }}'", { dir });
  await expect(result).rejects.toMatchObject({ kind: "config", message: expect.stringContaining("plan:4") });
  expect([simulator.requests, existsSync(sessionsDir)]).toEqual([[], false]);
});

test("a run has events of its own, and ends when its Troupe closes", async () => {
  const { troupe, dir } = await swarming(numbered(20), () => new Promise(() => {}));
  const { id, events$, result } = troupe.run(planOf(EACH_FILE), { dir });
  const seen = [];
  events$.subscribe(({ type }) => {
    seen.push(type);
    if (type === "turn-start") void troupe.close();
  });
  const report = await result;
  expect(report).toMatchObject({ session: id, incomplete: { kind: "cancelled" } });
  expect([statesOf(report), seen[0], seen.at(-1)]).toEqual([{ pending: 20 }, "swarm-start", "swarm-done"]);
});

test("a run stays inside its roots", async () => {
  const setup = await swarming(SHOP, () => "ok");
  const supervisor = await supervisorFor(setup);
  const start = (dir) => startRun(supervisor, { kind: "analyze", static: true, dir }, { roots: [setup.dir] });
  expect(await (await start("src")).result).toMatchObject({ complete: true, model: null, files: { length: 2 } });
  for (const dir of ["..", setup.home, "/no/such/folder"]) await expect(start(dir)).rejects.toThrow(/outside/);
});

test("an endpoint that holds a key is not stored, and a resume does not go to the default one instead", async () => {
  const setup = await sharing({}, () => "ok");
  const { options } = setup.simulator;
  const supervisor = await supervisorFor({
    ...setup,
    simulator: { options: { ...options, baseUrl: `${options.baseUrl}?key=hunter2` } },
  });
  const request = { kind: "analyze", static: true, dir: setup.dir };
  const { session } = await (await startRun(supervisor, request)).result;
  expect(JSON.stringify(await readRun(setup.sessionsDir, session))).not.toContain("hunter2");
  const unset = {
    defaultLane: { ...supervisor.defaultLane, settings: { ...supervisor.settings, baseUrl: undefined } },
  };
  await expect(resumeRun(unset, session)).rejects.toThrow(/base_url.*Give it again/);
  expect(await (await resumeRun(supervisor, session)).result).toMatchObject({ complete: true });
});

test("a query's mistake is named without the lines of a plan that its author never saw", async () => {
  const setup = await sharing({}, () => "ok");
  const starting = startRun(await supervisorFor(setup), { kind: "query", dir: setup.dir, prompt: "Is {{ it }} safe?" });
  await expect(starting).rejects.toThrow(/^In the query: unknown reference "it"/);
});

test("an include that matches no file is named", async () => {
  const { run } = await sharing({ "src/a.js": "a();" }, () => "ok");
  const { notices } = await run(planOf(EACH_FILE), { include: ["src", "scr"] });
  expect(notices).toEqual(["No file matches --include scr."]);
});
