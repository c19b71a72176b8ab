import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { FORMATS } from "../../src/analysis/report/formats.js";
import { renderReport } from "../../src/analysis/report/render.js";
import { AnswerWriter } from "../../src/cli/chat/answer-writer.js";
import { resumeRun } from "../../src/runtime/runs/runs.js";
import { Store } from "../../src/store/store.js";
import { REUSE_FILE } from "../../src/swarm/reuse.js";
import { guardOver, ruleFile } from "../guard/support.js";
import { folder } from "../support/harness.js";
import { reportFullOf } from "../support/reports.js";
import { sharing } from "../swarm/sharing.js";
import { analyst, claim, EACH_FILE, numbered, phaseOf, planOf, SHOP, supervisorFor } from "../swarm/support.js";

const denying = (glob: string) => ({ tool: "read_file", when: { path: { glob } }, effect: "deny" });
const resume = async (setup, { session }) => (await resumeRun(await supervisorFor(setup), session)).result;

test("a file that is stashed under its finder fails that task by name, and nothing of it is kept", async () => {
  let stashing = true;
  const find = async ({ prompt }) => {
    const isRepair = prompt.startsWith("That answer cannot");
    if (!stashing) return { json: { findings: [claim()] } };
    await sleep(10);
    // The quotation is checked while the file is away, and the file is back before the task ends.
    writeFileSync(join(setup.dir, "src/users.js"), isRepair ? SHOP["src/users.js"] : "");
    return { json: { findings: isRepair ? [] : [claim()] } };
  };
  const setup = await sharing(SHOP, analyst({ find }));
  const first = await setup.run("audit");
  expect(first.incomplete.message).toContain("src/users.js changed during the run");
  expect(first.files.find(({ path }) => path === "src/users.js").state).toBe("failed");

  stashing = false;
  const asked = setup.simulator.requests.length;
  expect(await resume(setup, first)).toMatchObject({ complete: true, findings: [{ status: "confirmed" }] });
  expect(setup.simulator.requests.slice(asked).map(phaseOf)).toContain("find");
});

test.each([
  { name: "read_file", args: { path: "./c.js" } },
  { name: "grep", args: { pattern: "three" } },
])("a file that changes after $name has shown it fails the task that saw it, and no other", async (call) => {
  const setup = await sharing({ "a.js": "one", "b.js": "two", "c.js": "three" }, ({ prompt, turn, messages }) => {
    if (!messages[0].text.startsWith("a.js")) return prompt;
    if (turn === 1) return { toolCalls: [call] };
    writeFileSync(join(setup.dir, "c.js"), "four");
    return "Read.";
  });
  const { files } = await setup.run(planOf(EACH_FILE));
  expect(files.slice(0, 2)).toMatchObject([{ reason: "read: c.js changed during the run." }, { state: "done" }]);
});

test("a stored briefing is used only while every file that it saw is present, in scope and allowed", async () => {
  const files = { ...numbered(20), "private/deal.js": "export const price = 'hunter2';\n", ".gitignore": "local.js\n" };
  const plan = planOf(
    { id: "explore", prompt: "Explore." },
    { id: "ask", fork: "explore", each: "repo.shards", prompt: "{{ vars.question }} {{ item.path }}" },
  );
  let wanted: string | undefined;
  const setup = await sharing({ ...files, "local.js": "hunter2" }, ({ prompt, turn }) =>
    prompt === "Explore." && turn === 1 && wanted
      ? { toolCalls: [{ name: "read_file", args: { path: wanted } }] }
      : "Done.",
  );
  let question = 0;
  const leaks = async (options = {}) => {
    const report = await setup.run(plan, { vars: { question: String(question++) }, ...options });
    expect(report.complete).toBe(true);
    return JSON.stringify(report.requests).includes("hunter2");
  };
  const explore = async (path: string) => {
    rmSync(setup.reuseDir, { recursive: true, force: true });
    wanted = path;
    const { session } = await setup.run(plan, { vars: { question: "?" } });
    wanted = undefined;
    return { session };
  };
  const denied = (path: string, others) => folder({ ...others, ".troupe/permissions.json": ruleFile(denying(path)) });

  const first = await explore("private/deal.js");
  expect(await leaks()).toBe(true);
  expect(await leaks({ exclude: ["private"] })).toBe(false);
  await explore("private/deal.js");
  expect(await leaks({ dir: folder(numbered(20)) })).toBe(false);
  await explore("local.js");
  expect(await leaks({ dir: denied("local.js", { ...files, "local.js": "hunter2" }) })).toBe(false);

  // A briefing that an earlier release stored has no list of what it saw.
  for (const [path, dir] of [
    ["private/deal.js", folder(numbered(20))],
    ["local.js", folder(files)],
  ]) {
    await explore(path);
    const store = await Store.open(join(setup.reuseDir, REUSE_FILE), "write");
    for (const { key, value } of await store.list<object>("answer"))
      store.put("answer", key, { ...value, seen: undefined });
    await store.close();
    expect([await leaks(), await leaks({ dir })], path).toEqual([true, false]);
  }

  // The same goes for the briefing that a session has kept.
  rmSync(join(setup.dir, "private"), { recursive: true });
  rmSync(setup.reuseDir, { recursive: true });
  const asked = setup.simulator.requests.length;
  expect((await resume(setup, first)).complete).toBe(true);
  expect(setup.simulator.requests[asked].prompt).toBe("Explore.");
  expect(JSON.stringify(setup.simulator.requests.slice(asked))).not.toContain("hunter2");
});

test("a misquoted finding that --fail-on would count leaves the run incomplete, and going on asks again", async () => {
  let evidence = "eval(x)";
  const setup = await sharing(SHOP, analyst({ find: () => ({ json: { findings: [claim({ evidence })] } }) }));
  expect((await setup.run("audit", { failOn: "critical" })).complete).toBe(true);
  const report = await setup.run("audit", { failOn: "high" });
  expect(report.incomplete).toMatchObject({
    kind: "invalid-output",
    message: expect.stringContaining("src/users.js:3"),
  });

  evidence = claim().evidence;
  expect(await resume(setup, report)).toMatchObject({ complete: true, failOn: { reached: true } });
});

test.each([
  ["private/", ["private/a.txt", "private/deep/.b", "src/private/a.txt"], ["private.txt", "privates/a.txt"]],
  ["private", ["private/a.txt", "private", "src/private/a.txt"], ["private.txt"]],
  ["./private", ["private/a.txt"], ["src/private/a.txt"]],
  ["src/secret*", ["src/secrets/a.txt"], ["lib/src/secrets/a.txt"]],
])("a deny rule with the glob %s covers %j and not %j", async (glob, covered, spared) => {
  const { decide } = await guardOver({ rules: [denying(glob)] });
  for (const path of covered) expect(await decide("read_file", { path }), path).toMatch(/^Denied/);
  for (const path of spared) expect(await decide("read_file", { path }), path).toBe("allow");
});

test("an allow rule covers a folder only if its glob ends in a slash, and only the one at the top", async () => {
  const rules = ["docs/", "src"].map((glob) => ({ tool: "write_file", when: { path: { glob } }, effect: "allow" }));
  const { decide } = await guardOver({ rules, policy: { needRule: ["write_file"] } });
  expect(await decide("write_file", { path: "docs/a.md" })).toBe("allow");
  for (const path of ["src/a.js", "lib/docs/a.md"]) expect(await decide("write_file", { path })).toMatch(/^Denied/);
});

test("no report and no streamed answer holds a command that a CI runner would obey", () => {
  const hostile = "::warning::a\n  ::error::b\n##[error]c ##vso[task.complete]d";
  const command = /^\s*::|##(vso)?\[/m;
  for (const kind of ["analyze", "audit"])
    for (const format of FORMATS)
      expect(renderReport(reportFullOf(hostile, kind), format), format).not.toMatch(command);
  expect(JSON.parse(renderReport(reportFullOf(hostile), "json")).findings[0].title).toContain(hostile);

  const chunks = [];
  const writer = new AnswerWriter({ write: (text) => chunks.push(text), warn: () => {} }, 0);
  for (const character of `${hostile} std::map`) writer.push(character);
  writer.endTurn();
  const written = chunks.join("");
  expect(written).not.toMatch(command);
  expect(written.replaceAll("\\", "")).toBe(`${hostile} std::map\n`);
});
