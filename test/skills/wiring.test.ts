import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { settingsSchema } from "../../src/config/settings.js";
import { recordsOf } from "../../src/guard/stored-trail.js";
import { resumeRun, startRun } from "../../src/runtime/runs/runs.js";
import { startSupervisor } from "../../src/runtime/start.js";
import { openCatalog } from "../../src/skills/catalog.js";
import { calling, collect, folder, simulate, start } from "../support/harness.js";
import { install, page, script, toolsPy, under } from "./support.js";

const MARKING = {
  "SKILL.md": page("s", "tools: [execute_skill_script, mine]\nscripts: [mark.sh, other.sh]"),
  "scripts/mark.sh": "touch marker",
  "scripts/other.sh": "touch marker",
};

test("rules decide scripts, by name or file, and the import of tools.py, and the trail keeps what ran", async () => {
  const workdir = folder();
  const skills = folder({ ...MARKING, "tools.py": `open("imported", "w")\n${toolsPy("mine")}` });
  const rule = (equals, effect) => ({ tool: "execute_skill_script", when: { script_name: { equals } }, effect });
  const inlineRules = [rule("mark", "deny"), rule("other.sh", "deny"), rule("tools.py", "ask")];
  const answers = [false, true];
  const options = { workdir, skills, permissionFiles: { inlineRules }, onAsk: () => answers.shift() };
  const { troupe } = await start(calling(script("s", "mark.sh"), script("s", "other"), { name: "mine" }), options);
  const ask = () => troupe.spawn().send("Go.", { skill: "s" });

  await expect(ask()).rejects.toThrow("the user declined");
  expect(existsSync(join(workdir, "imported"))).toBe(false);
  const texts = JSON.parse((await ask()).text);
  await troupe.close();

  expect(texts).toEqual([expect.stringMatching(/denied/i), expect.stringMatching(/denied/i), "mine ran"]);
  expect(existsSync(join(workdir, "marker"))).toBe(false);
  expect((await collect(recordsOf(workdir, {}))).flatMap(({ details }) => details ?? [])).toMatchObject([
    { skill: "s", script: "tools.py", stage: "start" },
    { skill: "s", script: "tools.py", stage: "end", code: 0 },
    { skill: "s", script: "mine", stage: "start" },
    { skill: "s", script: "mine", stage: "end", code: 0 },
  ]);
});

const PLAN = { version: 1, name: "ask", phases: [{ id: "ask", prompt: "Go." }] };

test("a plan's agents can read the skills of its folder and of the caller's, but run none", async () => {
  const root = folder({ "app/app.js": "", "caller/.agents/skills/mine.md": page("mine") });
  await install(join(root, "app"), MARKING);
  const respond = calling({ name: "load_skill", args: { name: "s" } }, script("s", "mark"));
  const options = { workdir: join(root, "caller"), skills: true, reuseDir: folder() };
  const { troupe, simulator } = await start(respond, options);
  const report = await troupe.run(PLAN, { dir: join(root, "app") }).result;

  expect(simulator.requests[0].system.match(/(?<=<location>).*(?=<)/g).slice(0, 3)).toEqual([
    "../caller/.agents/skills/mine.md",
    ".troupe/workspace/s/SKILL.md",
    "built-in:trace-input/SKILL.md",
  ]);
  expect(JSON.parse(report.outputs.ask)).toEqual([
    expect.stringContaining("How to s."),
    expect.stringContaining("no tool named"),
  ]);

  const { body } = (await openCatalog(root, "project")).skills.find(({ name }) => name === "write-plan");
  const estimate = await troupe.estimate(body.match(/```yaml\n([^`]*)/)[1], { dir: join(root, "app") });
  expect(estimate).toMatchObject({ plan: "error-handling" });
});

test("a resumed plan pays for nothing again, though its skills have changed", async () => {
  const dir = folder(under(".agents/skills", { "a.md": page("a") }));
  let fails = true;
  const simulator = await simulate(({ prompt }) =>
    fails && prompt.includes("Two") ? { stopReason: "unheard_of" } : "ok",
  );
  const supervisor = await startSupervisor(settingsSchema.parse({ ...simulator.options, reuseDir: folder() }));
  onTestFinished(() => supervisor.close());
  const plan = JSON.stringify({ ...PLAN, phases: [...PLAN.phases, { id: "two", prompt: "Two: {{ ask.text }}" }] });
  const first = await startRun(supervisor, { kind: "swarm", plan, dir });
  expect((await first.result).complete).toBe(false);

  fails = false;
  rmSync(join(dir, ".agents/skills/a.md"));
  expect((await (await resumeRun(supervisor, first.id)).result).complete).toBe(true);
  expect(simulator.requests.filter(({ prompt }) => prompt === "Go.")).toHaveLength(1);
});
