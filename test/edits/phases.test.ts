import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { renderReport } from "../../src/analysis/report/render.js";
import { applyRun } from "../../src/runtime/edits/apply-run.js";
import { resumeRun, startRun } from "../../src/runtime/runs/runs.js";
import { HAS_SANDBOX } from "../guard/support.js";
import { folder, untilAborted } from "../support/harness.js";
import { sharing } from "../swarm/sharing.js";
import { planOf, supervisorFor } from "../swarm/support.js";
import { edit, editing, editor, git, statesByLabel, write } from "./support.js";

const FILES = { "a.js": "var a;\n", "b.js": "var b;\n", "c.js": "var c;\n" };
const EACH = { id: "move", each: "repo.files", edits: true, prompt: "{{ item.path }}" };
const SCRIPTS = { include: ["*.js"] };
const pathOf = ({ messages }) => messages.find(({ role }) => role === "user").text.split("\n")[0];
const toLet = editor((_, request) => [edit(pathOf(request), "var", "let")]);

test("edits to one shared list all survive, are reused, and reach the user's files only by apply", async () => {
  const list = "start\nend\n";
  const { run, dir, read, sessionsDir } = await editing(
    { ...FILES, list },
    editor((_, request) => [edit("list", "end", `${pathOf(request)}\nend`), edit(pathOf(request), "var", "let")]),
  );
  writeFileSync(join(dir, "a.js"), "var a; // not committed\n");
  const before = git(dir, "status", "--porcelain");
  const report = await run(planOf(EACH), SCRIPTS);

  expect(statesByLabel(report)).toEqual({ "a.js": "changed", "b.js": "changed", "c.js": "changed" });
  expect([read("list"), git(dir, "status", "--porcelain")]).toEqual([list, before]);
  expect(readdirSync(tmpdir()).filter((name) => name.includes(`-${process.pid}-`))).toEqual([]);
  expect(renderReport(report, "text")).toContain("+let a; // not committed");
  const again = await run(planOf(EACH), SCRIPTS);
  expect([again.requests.length, renderReport(again, "patch")]).toEqual([0, report.edits.patch]);

  expect((await applyRun(sessionsDir, "last", "lets")).branch).toEqual({ commits: 3, holdsUncommittedWork: true });
  expect(git(dir, "log", "-1", "--format=%s", "lets")).toBe("Change c.js\n");
  expect([git(dir, "show", "lets~1:list"), read("list")]).toEqual(["start\na.js\nb.js\nend\n", list]);
  writeFileSync(join(dir, "b.js"), "mine\n");
  await expect(applyRun(sessionsDir, "last")).rejects.toThrow("changed since the run: b.js.");
  expect(read("list")).toBe(list);
  writeFileSync(join(dir, "b.js"), FILES["b.js"]);
  await applyRun(sessionsDir, "last");
  expect([read("list"), read("a.js")]).toEqual(["start\na.js\nb.js\nc.js\nend\n", "let a; // not committed\n"]);
});

test("a task cannot write outside its tree, to an ignored folder, or against the user's rules", async () => {
  const rules = { version: 1, rules: [{ tool: "*", effect: "deny", when: { path: { glob: "private/**" } } }] };
  const files = { ".gitignore": "deps\n", "deps/x.js": "shared\n", "private/p": "hidden\n" };
  let home: string;
  const { run, dir } = await editing(
    { ...files, ".troupe/permissions.json": JSON.stringify(rules) },
    editor(() => [
      ...[join(home, "out"), "deps/x.js", "private/p", ".git", "troupe.yaml"].map((path) => write(path, "x")),
      ...["private/p", "deps/x.js"].map((path) => ({ name: "read_file", args: { path } })),
    ]),
  );
  home = dir;
  const report = await run(planOf({ id: "one", edits: true, prompt: "Go." }));
  const results = report.requests.at(-1).toolResults.map(({ text }) => text);
  expect(results.map((text) => text.includes("Denied"))).toEqual([true, true, true, true, true, true, false]);
  expect([statesByLabel(report), existsSync(join(dir, "out"))]).toEqual([{ one: "unchanged" }, false]);
});

test("an interrupted task goes on with the edits that it had made", async () => {
  const controller = new AbortController();
  const made = await editing(FILES, (request, { signal }) => {
    if (request.turn === 1) return { toolCalls: [edit("a.js", "a;", "a, more;")] };
    if (controller.signal.aborted) return "Done.";
    controller.abort();
    return untilAborted(signal);
  });
  const plan = planOf({ id: "one", edits: true, prompt: "Go." });
  const { session } = await made.run(plan, { signal: controller.signal });
  await expect(applyRun(made.sessionsDir, session)).rejects.toThrow("has no patch: it is cancelled");

  const supervisor = await supervisorFor(made);
  const report = await (await resumeRun(supervisor, session)).result;
  expect([report.edits.patch.split("\n").at(-2), made.simulator.requests.length]).toEqual(["+var a, more;", 3]);
  const request = { kind: "swarm" as const, dir: made.dir, plan: JSON.stringify({ ...plan, check: "true" }) };
  await expect(startRun(supervisor, request)).rejects.toThrow("--allow-checks");
});

test("a folder that is no repository is refused before any call", async () => {
  const { incomplete, requests } = await (await sharing(FILES, toLet)).run(planOf(EACH));
  expect([incomplete.message, requests]).toEqual([expect.stringContaining("needs a git repository"), []]);
});

test.runIf(HAS_SANDBOX)(
  "a task that cannot pass its check fails alone, and so does one that breaks the whole",
  async () => {
    const hostile = "$(touch x) 'q'.js";
    const { run } = await editing(
      { ...FILES, [hostile]: "var q;\n" },
      editor((_, request) => [
        write(pathOf(request), { "b.js": "broken\n", "c.js": "clash\n" }[pathOf(request)] ?? "let\n"),
      ]),
    );
    const check = "touch built; test -f {{ item.path }} && ! grep broken {{ item.path }}";
    const report = await run({ ...planOf({ ...EACH, check }), check: "! grep -q clash c.js" });

    expect(statesByLabel(report)).toEqual({
      [hostile]: "changed",
      "a.js": "changed",
      "b.js": "failed",
      "c.js": "failed",
    });
    expect(report.edits.files.map(({ path }) => path)).toEqual([hostile, "a.js"]);
    const repairs = report.requests.filter(({ prompt, turn }) => turn === 1 && prompt.includes("<output>\nbroken"));
    expect(repairs).toHaveLength(2);
    expect(report.edits.tasks.flatMap(({ reason }) => reason ?? [])).toEqual([
      expect.stringContaining("exited with 1, and printed: broken"),
      expect.stringContaining("once its patch was merged"),
    ]);
  },
);

test.runIf(HAS_SANDBOX)(
  "a check reads ignored folders, but cannot write to the user's or read their secrets",
  async () => {
    const files = { "a.js": "var a;\n", ".gitignore": "deps\n.env\n", "deps/x": "shared\n", ".env": "KEY=hidden\n" };
    const { run, dir } = await editing(files, toLet);
    const check = `cat deps/x; cat ${dir}/.env; touch deps/new ${dir}/new; exit 1`;
    const { incomplete } = await run(planOf({ ...EACH, check }), SCRIPTS);
    expect(incomplete.message).toContain("printed: shared");
    expect(incomplete.message).not.toContain("hidden");
    expect(["deps/new", "new"].filter((path) => existsSync(join(dir, path)))).toEqual([]);
  },
);

test.runIf(HAS_SANDBOX).for([
  [{ check: "echo no tests; exit 7" }, "exited with 7 on the untouched files, and printed: no tests"],
  [{ check: "sleep 60", check_timeout_sec: 0.2 }, "did not end within 0.2 seconds"],
  [{ check: "yes" }, "printed more than 32 MiB"],
])("the check %j is reported before any call", async ([keys, cause]) => {
  const { incomplete, requests } = await (await editing(FILES, toLet)).run(planOf({ ...EACH, ...keys }));
  expect([incomplete.message, requests]).toEqual([expect.stringContaining(cause), []]);
});

test.runIf(process.platform === "linux")("with no sandbox a check is not run, and no model is called", async () => {
  const { run, dir } = await editing(FILES, toLet);
  const programs = folder();
  for (const name of ["bash", "git", "sh", "true"])
    symlinkSync(execFileSync("which", [name], { encoding: "utf8" }).trim(), join(programs, name));
  vi.stubEnv("PATH", programs);

  const { incomplete, requests } = await run(planOf({ ...EACH, check: `echo > ${dir}/ran` }));
  expect(incomplete.message).toMatch(/The sandbox cannot run: .*bwrap.* not /);
  expect([requests, git(dir, "status", "--porcelain")]).toEqual([[], ""]);
});
