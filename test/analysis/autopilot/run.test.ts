import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { History } from "../../../src/analysis/autopilot/history.js";
import { MAX_REPORTS, WARN_AT_REPORTS } from "../../../src/analysis/autopilot/reporting-tools.js";
import { deferred } from "../../../src/contracts/async.js";
import { cacheShare } from "../../../src/contracts/format.js";
import { SUMMARY_PROMPT } from "../../../src/engine/context.js";
import { AUTOPILOT_TOOLS, BASIC_TOOLS } from "../../../src/tools/names.js";
import { flagsFor, launch, troupe } from "../../support/cli.js";
import { folder, simulate } from "../../support/harness.js";
import { numbered, SHOP, statesOf } from "../../swarm/support.js";
import { call, cockpit, fileStates, flight, HALT, ROUTED_SHOP, read, report } from "./support.js";

test("a report's evidence is checked, its line corrected and its duplicates merged", async () => {
  const { run } = await cockpit(
    { ...ROUTED_SHOP, ".env": "TOKEN=abcdef\n" },
    flight([
      report({ evidence: "eval(req.body)" }),
      report({ file: ".env", evidence: "TOKEN=abcdef" }),
      report({ line: 40, severity: "medium", remediation: "Bind it." }),
      report({ title: "Pasted id", severity: "critical", status: "confirmed" }),
      [report({ title: "pasted id", cwe: null, severity: "low" }), HALT],
    ]),
  );
  const flown = await run({ prompt: "Look at the queries.", failOn: "high" });

  expect(flown.said.slice(0, 5)).toEqual([
    expect.stringContaining("The evidence is not in src/users.js"),
    expect.stringContaining("not among the files examined"),
    "Recorded at src/users.js:3 (medium, unverified).",
    "Merged with the earlier finding at src/users.js:3 (critical, confirmed).",
    "Merged with the earlier finding at src/users.js:3 (critical, confirmed).",
  ]);
  expect(flown).toMatchObject({
    complete: true,
    summary: "Nothing is left.",
    failOn: { reached: true },
    findings: [{ title: "Pasted id", line: 3, cwe: "CWE-89", remediation: "Bind it.", status: "confirmed" }],
    routes: [{ path: "/users/:id" }],
  });
  expect(flown.requests).toHaveLength(5);
  expect(flown.requests[0].prompt).toMatch(/^Look at the queries\.\n\nYou have 200 turns/);
  expect(flown.requests[0].tools).toEqual(expect.arrayContaining([...BASIC_TOOLS, ...AUTOPILOT_TOOLS, "load_skill"]));

  const again = await run({ failOn: "high", baseline: [flown.findings[0].fingerprint] });
  expect(again).toMatchObject({ findings: [], baselined: 1, failOn: { reached: false } });
});

test("reports are warned of at 50 and refused past 200, over a resume too", async () => {
  const lines = Array.from({ length: MAX_REPORTS + 1 }, (_, index) => `run(input${index});`);
  const reports = lines.map((evidence, index) => report({ file: "a.js", line: index + 1, evidence }));
  const { run, resume } = await cockpit(
    { "a.js": lines.join("\n") },
    flight([reports.slice(0, WARN_AT_REPORTS - 1), reports.slice(WARN_AT_REPORTS - 1, -1), reports.at(-1)]),
  );
  const first = await run({ maxTurns: 1 });
  const rest = await resume(first.session, { maxTurns: 5 });

  expect(first.said.filter((text) => text.includes("Warning"))).toEqual([]);
  expect(rest.said.filter((text) => text.includes("Warning"))).toHaveLength(MAX_REPORTS - WARN_AT_REPORTS + 1);
  expect(rest.said.at(-2)).toContain("Not recorded");
  expect(rest.findings).toHaveLength(MAX_REPORTS);
});

test("a file is done only if the model was shown all of it", async () => {
  const files = { ...numbered(3, "long", 9), "empty.js": "", "late.js": "late();\n", "unread.js": "unread();\n" };
  const { run } = await cockpit(
    { ...files, ".env": "TOKEN=abcdef\n", "wide.txt": "word ".repeat(9000) },
    flight([
      [read("./long000.js"), read("long001.js", { limit: 4 }), read("long002.js", { limit: 4 }), read("empty.js")],
      [read("long001.js", { offset: 5 }), read("long002.js", { offset: 6 }), read(".env"), read("wide.txt")],
      [read("late.js"), HALT],
    ]),
  );
  const flown = await run();

  expect(flown.complete).toBe(true);
  expect(fileStates(flown)).toEqual({
    ".env": expect.stringMatching(/^skipped: .*secret/),
    "empty.js": "done",
    "long000.js": "done",
    "long001.js": "done",
    "long002.js": "skipped: the agent read only part of it",
    "late.js": "skipped: the agent did not read it",
    "unread.js": "skipped: the agent did not read it",
    "wide.txt": "skipped: the agent did not read it",
  });
});

test("running out of turns or money is incomplete, makes no further request, and can be resumed", async () => {
  const { run, resume, simulator } = await cockpit(SHOP, flight([report(), ...Array(40).fill(read("src/app.js"))]), {
    maxTokens: 200,
    maxTurns: 32,
  });
  const first = await run({ budget: { usd: 0.12 } });
  expect(first.incomplete).toMatchObject({ kind: "budget", resume: expect.stringMatching(/--budget 2\.\d$/) });
  expect(simulator.bill().costUsd).toBeLessThanOrEqual(0.12);

  // A setting that equals other runs' default still counts.
  const second = await resume("last", { budget: { usd: 3 } });
  expect(second).toMatchObject({ incomplete: { kind: "max-turns" }, findings: [{ line: 3 }] });
  expect(simulator.requests).toHaveLength(32);

  const third = await resume("last");
  expect(third).toMatchObject({ complete: true, findings: [{ line: 3 }], phases: [{ usage: third.usage }] });
  expect(simulator.requests.map(({ turn }) => turn)).toEqual(Array.from({ length: 42 }, (_, index) => index + 1));
  expect(await resume("last")).toMatchObject({ complete: true, summary: third.summary, requests: [] });
});

test("commands, writing, fetching and MCP tools each need a rule or --allow", async () => {
  const mcpServers = {
    own: { command: process.execPath, args: [resolve("test/tools/fixtures/mcp-server.mjs"), "stdio"] },
  };
  const script = () => ({ toolCalls: [...calls, HALT] });
  const permissionFiles = {
    inlineRules: [{ tool: "bash", when: { command: { equals: "echo hi" } }, effect: "allow" }],
  };
  const { run, dir, simulator } = await cockpit(SHOP, script, { mcpServers, permissionFiles });
  const calls = [
    call("bash", { command: "touch marker" }),
    call("write_file", { path: "note.txt", content: "x" }),
    call("edit_file", { path: "src/app.js", old_string: "express", new_string: "koa" }),
    call("web_fetch", { url: simulator.url }),
    call("mcp__own__echo", { text: "back" }),
    call("bash", { command: "echo hi" }),
  ];
  const denied = expect.stringMatching(/^Denied: no rule allows/);
  expect((await run()).said.slice(0, 6)).toEqual([...Array(5).fill(denied), expect.stringContaining("hi")]);
  expect(["marker", "note.txt"].filter((name) => existsSync(join(dir, name)))).toEqual([]);

  const allowed = await run({}, { allow: ["write_file", "mcp"] });
  expect(allowed.said.map((text) => text.startsWith("Denied"))).toEqual([true, false, true, true, false, false, false]);
  expect(readFileSync(join(dir, "note.txt"), "utf8")).toBe("x");
  await expect(run({}, { allow: ["bsah"] })).rejects.toThrow('Did you mean "bash"?');
  await expect(run({ allow: ["bash"] })).rejects.toThrow('Unrecognized key: "allow"');
});

test("a folder with nothing to read costs nothing", async () => {
  const { run } = await cockpit({ ".env": "TOKEN=abcdef\n" }, flight([]));
  const notices = [expect.stringContaining("no model is called")];
  expect(await run({ audit: true })).toMatchObject({ complete: true, requests: [], notices });
});

test("strict mode lets autopilot report and halt, and nothing more, without a rule", async () => {
  const respond = flight([[report(), call("list_sessions"), call("run_scan"), call("bash", { command: "true" })]]);
  const { run } = await cockpit(SHOP, { respond, format: "chat" }, { strict: true, contextWindow: 100_000 });
  const flown = await run();

  expect(flown.said.map((text) => text.startsWith("Denied"))).toEqual([false, false, false, true, false]);
  expect(flown).toMatchObject({ complete: true, findings: [{ line: 3 }] });
});

test("an estimate calls no model, and is near the bill of a run that goes as assumed", async () => {
  const files = numbered(20, "file", 400);
  const turns = [...Object.keys(files), ...Object.keys(files).slice(0, 9)].map((path) => read(path));
  const script = (request) => ({ ...flight(turns)(request, {}), text: "Next file. ".repeat(28) });
  const { run, estimate, simulator } = await cockpit(files, script);
  const { expected, ceiling, phases } = await estimate();
  expect([simulator.requests, phases.map(({ id }) => id)]).toEqual([[], ["autopilot"]]);

  await run();
  const { costUsd } = simulator.bill();
  expect(Math.abs(expected.usd / costUsd - 1)).toBeLessThan(0.25);
  expect(ceiling.usd).toBeGreaterThan(costUsd);
});

test("200 turns read over 90% from cache, and a compaction and a SIGKILL lose no finding", async () => {
  const files = numbered(199, "file", 60);
  const paths = Object.keys(files);
  const reached = deferred();
  const asked = [];
  // Each reply says which turn it is, so the script needs no memory, and a turn that was lost would show.
  const respond = ({ prompt, messages }) => {
    if (prompt === SUMMARY_PROMPT) {
      asked.push("summary");
      return "I read the files in order.";
    }
    const turn = Number(messages.findLast(({ role }) => role === "assistant")?.text ?? 0) + 1;
    asked.push(turn);
    if (turn === 171 && asked.indexOf(turn) === asked.length - 1) return new Promise(() => reached.resolve());
    const file = paths[turn - 1];
    const flaw = turn % 5 === 0 ? [report({ file, line: 1, evidence: `const value${turn - 1} =` })] : [];
    return {
      text: String(turn),
      toolCalls: file ? [read(file), ...flaw] : [call("write_file", { path: "note.txt", content: "x" }), HALT],
    };
  };
  const simulator = await simulate({ respond, record: false, limits: { contextWindow: 60_000 } });
  const [home, dir] = [folder({ ".troupe/config.yaml": "context_window: 60000\nmax_tokens: 2000\n" }), folder(files)];
  const start = [
    "agent",
    "autopilot",
    dir,
    "--allow",
    "ls,write_file",
    "--session",
    "long",
    "--budget",
    "20",
    "--fail-on",
    "high",
    ...flagsFor(simulator),
  ];
  const { child, done } = launch(start, { home });
  await Promise.race([reached.promise, done.then(({ stderr }) => Promise.reject(new Error(stderr)))]);
  child.kill("SIGKILL");
  await done;
  expect(asked).toContain("summary");
  expect((await new History(join(home, ".troupe/sessions"), dir).run("long")).findings).toHaveLength(34);

  const resumed = await troupe(["resume", "last", "--json", "--llm-api-key", simulator.options.llmApiKey], { home });
  const result = JSON.parse(resumed.stdout);
  expect([resumed.code, result.complete, statesOf(result)]).toEqual([1, true, { done: 199 }]);
  // The resume has kept --allow.
  expect(existsSync(join(dir, "note.txt"))).toBe(true);
  expect(result.findings.map(({ file }) => file)).toEqual(paths.filter((_, index) => index % 5 === 4));
  const turns = Array.from({ length: 200 }, (_, index) => index + 1);
  expect(asked.filter((turn) => turn !== "summary")).toEqual(turns.toSpliced(171, 0, 171));
  expect(cacheShare(simulator.bill())).toBeGreaterThan(0.9);
  expect(cacheShare(result.usage)).toBeGreaterThan(0.9);
});
