import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { RunProgress } from "../../../src/analysis/report/run-progress.js";
import { readRun } from "../../../src/analysis/stored.js";
import { trust } from "../../../src/config/trust.js";
import { readTranscript } from "../../../src/server/transcript.js";
import { folder } from "../../support/harness.js";
import { analyst, claim, EACH_FILE, phaseOf, planOf, SHOP } from "../../swarm/support.js";
import { call, cockpit, fileStates, flight, isPilot, read, report } from "./support.js";

const AUDIT_SRC = call("run_scan", { plan: "audit", paths: ["src"] });

test("a scan reads a part within the budget, and its verified findings join the report", async () => {
  const { run, simulator, sessionsDir } = await cockpit(
    SHOP,
    flight([
      call("run_scan", { paths: ["src"] }),
      call("run_scan", { plan: "audit", paths: ["../elsewhere"] }),
      AUDIT_SRC,
      report({ status: "refuted" }),
      AUDIT_SRC,
    ]),
  );
  const flown = await run({ budget: { usd: 40 }, exclude: ["src/app.js"] });
  const [map, outside, first, refusal, repeat] = flown.said;

  expect(map).toContain("src/users.js getUser:1");
  expect(map).not.toContain("helper");
  expect(outside).toContain("None of the files under examination");
  expect(refusal).toContain("A verifier has judged it");
  expect(flown).toMatchObject({ complete: true, findings: [{ status: "confirmed" }] });
  expect(fileStates(flown)).toMatchObject({
    "src/users.js": "done",
    "src/app.js": expect.stringMatching(/^skipped/),
    "lib/helper000.js": "skipped: the agent did not read it",
  });
  expect(flown.usage.costUsd).toBeCloseTo(simulator.bill().costUsd, 6);
  expect(JSON.parse(repeat)).toMatchObject({ complete: true, usage: { costUsd: 0 } });
  const progress = new RunProgress();
  for (const event of flown.events) if (event.type === "turn-done") progress.apply(event);
  expect(progress.usage.costUsd).toBeCloseTo(flown.usage.costUsd, 6);
  const { agentId, prompt } = flown.events.find(({ parentId }) => parentId === "autopilot");
  expect((await readTranscript(sessionsDir, flown.session, agentId)).entries[0].text).toContain(prompt);
  const { record } = await readRun(sessionsDir, JSON.parse(first).session);
  expect([record.parent, Math.round(record.request.budget.usd)]).toEqual([flown.session, 20]);
  expect((await readRun(sessionsDir, "last")).record.id).toBe(flown.session);
});

test("a scan stays inside --include, and one that fails leaves the run incomplete until a resume finishes it", async () => {
  let others = analyst({ find: () => ({ stopReason: "unheard_of" }) });
  const scan = call("run_scan", { plan: "audit", paths: ["*.js"] });
  const { run, resume } = await cockpit(
    SHOP,
    flight([scan], (...request) => others(...request)),
  );
  const first = await run({ include: ["src"] });

  expect(JSON.parse(first.said[0])).toMatchObject({ complete: false, files: { failed: 2 } });
  expect(first).toMatchObject({
    incomplete: { message: expect.stringMatching(/^The scan /) },
    summary: "Nothing is left.",
  });
  expect(fileStates(first)["src/users.js"]).toBe("failed: a scan did not finish it");

  const retried = await resume("last");
  expect([retried.complete, retried.requests.map(phaseOf)]).toEqual([false, ["find"]]);

  others = analyst();
  await resume(JSON.parse(first.said[0]).session);
  const rest = await resume("last");
  expect(rest).toMatchObject({ complete: true, summary: first.summary, findings: [{ status: "confirmed" }] });
  expect([fileStates(rest)["src/users.js"], rest.requests]).toEqual(["reused", []]);
});

test("a run that is stopped during a scan goes on with that scan, and repeats only what was in flight", async () => {
  const stop = new AbortController();
  const stopping = () =>
    stop.signal.aborted ? { json: { verdict: "confirmed", reason: "Yes." } } : new Promise(() => stop.abort());
  const { run, resume } = await cockpit(SHOP, flight([AUDIT_SRC], analyst({ verify: stopping })));
  const first = await run({ fresh: true }, { signal: stop.signal });
  expect(first.incomplete.kind).toBe("cancelled");

  const rest = await resume("last");
  expect(rest).toMatchObject({ complete: true, notices: [], findings: [{ status: "confirmed" }] });
  expect(rest.requests.map((request) => (isPilot(request) ? "pilot" : phaseOf(request)))).toEqual([
    "verify",
    "summary",
    "pilot",
  ]);
});

test("run_extension runs only plans and scripts that are trusted, unchanged and not forbidden", async () => {
  const plan = planOf({ id: "ask", prompt: "Say {{ vars.word }}." });
  const files = {
    ...SHOP,
    ".troupe/plans/own.yaml": JSON.stringify({ ...plan, budget: { usd: 0.75 } }),
    ".agents/skills/count/SKILL.md": `---
name: count
description: Counts.
tools: [execute_skill_script]
scripts: [{ name: greet, file: greet.mjs }, { name: other, file: other.mjs }]
---
Count.`,
    ".agents/skills/count/scripts/greet.mjs": 'console.log("hello");',
    ".agents/skills/count/scripts/other.mjs": 'console.log("other");',
  };
  const turns = ["own", "count/greet", "count/other", "../own"].map((name) =>
    call("run_extension", { name, args: { word: "yes" } }),
  );
  const inlineRules = [
    { tool: "execute_skill_script", when: { script_name: { equals: "other.mjs" } }, effect: "deny" },
  ];
  const script = flight(turns, ({ prompt }) => prompt.toUpperCase());
  const { run, dir, sessionsDir } = await cockpit(files, script, { permissionFiles: { inlineRules } });
  const untrusted = expect.stringContaining("not trusted");
  expect((await run()).said.slice(0, 2)).toEqual([untrusted, untrusted]);

  await trust(dir);
  const { said, requests } = await run();
  expect(requests[0].prompt).toContain("run_extension can run: own, count/greet, count/other.");
  expect(JSON.parse(said[0]).outputs).toEqual({ ask: "SAY YES." });
  expect((await readRun(sessionsDir, JSON.parse(said[0]).session)).report.budget).toEqual({ usd: 0.75 });
  expect(said.slice(1, 4)).toEqual(["hello", expect.stringMatching(/^Denied/), expect.stringContaining("no skill")]);

  appendFileSync(join(dir, ".troupe/plans/own.yaml"), "\n");
  expect((await run()).said[0]).toEqual(untrusted);
});

test("past runs and logins are this folder's only, and hold no secret", async () => {
  const place = { file: "src/auth.js", line: 1 };
  const auth = () => ({
    json: {
      summary: "Tokens.",
      schemes: [{ name: "User JWT", kind: "JWT", description: "Signed with tr0ub4dor, sent in X-Token.", ...place }],
      loginFlows: [{ name: "Password login", steps: ["POST /login", "Send Bearer abcdef0123456789"], ...place }],
      gaps: [],
    },
  });
  const files = {
    ...SHOP,
    "src/auth.js": 'const jwtSecret = process.env.JWT || "tr0ub4dor";\nconst token = req.get("X-Token");\n',
  };
  const turns = [
    call("list_sessions"),
    call("get_session", { id: "earlier" }),
    call("get_session", { id: "foreign" }),
    call("list_findings", { severity: "high", file: "src" }),
    call("list_findings", { severity: "critical" }),
    call("list_auth_sessions"),
    call("auth_session_lookup", { name: "jwt" }),
    call("auth_session_lookup", { name: "Password login" }),
  ];
  const { run } = await cockpit(files, flight(turns, analyst({ auth })));
  await run({ kind: "analyze" }, { session: "earlier" });
  await run({ kind: "analyze", dir: folder(files) }, { session: "foreign" });
  const { said, session, findings } = await run();
  const [sessions, earlier, , found, none, logins, scheme, flow] = said.map(
    (text) => /^[[{]/.test(text) && JSON.parse(text),
  );

  expect(sessions).toMatchObject([
    { id: session, state: "this run" },
    { id: "earlier", state: "done" },
  ]);
  expect(earlier).toMatchObject({ complete: true, findings: [{ cwe: "CWE-798" }, { title: "SQL injection" }] });
  expect(said[2]).toBe('This folder has no run "foreign".');
  expect([found, none.total, findings]).toMatchObject([
    { total: 2, findings: [{ session: "earlier" }, { session: "earlier" }] },
    0,
    [],
  ]);
  expect(logins.map(({ name }) => name)).toEqual(["User JWT", "Password login"]);
  expect(scheme[0].description).toBe("Signed with ********, sent in X-Token.");
  expect(flow[0].steps).toEqual(["POST /login", "Send Bearer [redacted]"]);
});

test("audit runs the analysis first, logs it, and is finished by a resume", async () => {
  const script = flight([read("src/users.js"), report({ status: "refuted", description: "It is a number." })]);
  const { run, resume, estimate, sessionsDir, simulator } = await cockpit(SHOP, script);
  const [plain, prepared] = [await estimate(), await estimate({ audit: true })];
  expect(prepared.phases.map(({ id }) => id)).toEqual(["preparation", "autopilot"]);
  expect(prepared.expected.usd).toBeGreaterThan(plain.expected.usd + prepared.phases[0].expected.usd);

  const poor = await run({ audit: true, budget: { usd: 0.1 } });
  expect([poor.incomplete.kind, poor.requests.some(isPilot)]).toEqual(["budget", false]);
  expect(fileStates(poor)["src/users.js"]).toMatch(/^pending/);

  const flown = await resume("last", { budget: { usd: 5 } });
  expect(flown).toMatchObject({ complete: true, phases: [{ id: "preparation" }, { id: "autopilot" }] });
  expect(flown.findings).toMatchObject([{ status: "refuted", verification: expect.stringContaining("a number") }]);
  expect(flown.requests.find(isPilot).prompt).toMatch(/<analysis>\nA shop\..*high: SQL injection/s);
  expect(flown.usage.costUsd).toBeCloseTo(simulator.bill().costUsd, 6);
  const stream = readFileSync(join(sessionsDir, flown.session, "audit-stream.jsonl"), "utf8");
  const events = stream
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(events.filter(({ type }) => type === "swarm-done").map(({ state }) => state)).toEqual(["incomplete", "done"]);
  expect((await resume("last")).requests).toEqual([]);
});

test("a preparation that lost a question lets the work go on, and a resume asks only that again", async () => {
  let others = analyst({ risks: () => ({ stopReason: "unheard_of" }) });
  const script = (request, options) => (request.prompt.includes("Go on.") ? "ok" : others(request, options));
  const { run, resume } = await cockpit(SHOP, script);
  const first = await run({
    kind: "swarm",
    plan: JSON.stringify(planOf({ id: "ask", prompt: "Go on." })),
    audit: true,
  });
  expect(first).toMatchObject({ complete: false, outputs: { ask: "ok" }, findings: [{ source: "static" }] });

  others = analyst({ risks: () => ({ json: { findings: [claim(), claim({ evidence: "eval(x)" })] } }) });
  const rest = await resume("last");
  expect(new Set(rest.requests.map(phaseOf))).toEqual(new Set(["risks"]));
  expect(rest.notices).toEqual([expect.stringMatching(/^The preparation left out claims/)]);
  expect(rest).toMatchObject({ complete: true, findings: [{ title: "SQL injection" }] });
});

test("the setting audit prepares a swarm too, unless the request says no", async () => {
  const script = (request, options) => (request.prompt.includes("Go on.") ? "ok" : analyst()(request, options));
  const { run } = await cockpit(SHOP, script, { audit: true });
  const phases = [
    { id: "first", prompt: "Go on." },
    { ...EACH_FILE, fork: "first", prompt: "Go on. {{ item.path }}" },
  ];
  const swarm = { kind: "swarm", plan: JSON.stringify(planOf(...phases)), include: ["src"] };
  const notesIn = ({ messages }) => messages.filter(({ text }) => text.includes("<analysis>")).length;

  expect((await run({ ...swarm, audit: false })).requests.map(notesIn)).toEqual([0, 0, 0]);
  const prepared = await run(swarm);
  expect(prepared.requests.slice(-3).map(notesIn)).toEqual([1, 1, 1]);
  expect(prepared).toMatchObject({ complete: true, findings: [{ title: "SQL injection" }] });
  expect((await run(swarm)).requests).toEqual([]);
});
