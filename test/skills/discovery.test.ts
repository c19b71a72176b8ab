import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { openCatalog } from "../../src/skills/catalog.js";
import { readSkillFolder } from "../../src/skills/read.js";
import { calling, folder, start } from "../support/harness.js";
import { page, under } from "./support.js";

async function found(files: Record<string, string>) {
  const root = folder(under(".agents/skills", files));
  const { skills, warnings } = await openCatalog(root, "project");
  return {
    skills: skills.filter(({ scope }) => scope !== "built-in"),
    warnings: warnings.map((warning) => warning.replace(`${root}/.agents/skills/`, "")),
  };
}

test("the first of a name wins: nearest folder, installed, the user's, built in", async () => {
  const root = folder({
    "a/b/.agents/skills/one/SKILL.md": page("one"),
    "a/b/.claude/skills/one/SKILL.md": page("one"),
    "a/b/.claude/skills/two.md": page("two"),
    "a/.agents/skills/two/SKILL.md": page("two"),
    "a/.agents/skills/three/SKILL.md": page("three"),
    "a/b/.troupe/workspace/three/SKILL.md": page("three"),
    "a/b/.troupe/workspace/four/SKILL.md": page("four"),
    "home/skills/four/SKILL.md": page("four"),
    "home/skills/triage-finding/SKILL.md": page("triage-finding"),
  });
  vi.stubEnv("TROUPE_HOME", join(root, "home"));
  onTestFinished(() => void vi.unstubAllEnvs());
  const { skills, warnings } = await openCatalog(join(root, "a/b"), "all");

  expect(warnings).toEqual([]);
  expect(skills.slice(0, 5).map(({ scope, location }) => [scope, location.slice(root.length + 1)])).toEqual([
    ["project", "a/b/.agents/skills/one/SKILL.md"],
    ["project", "a/b/.claude/skills/two.md"],
    ["project", "a/.agents/skills/three/SKILL.md"],
    ["installed", "a/b/.troupe/workspace/four/SKILL.md"],
    ["user", "home/skills/triage-finding/SKILL.md"],
  ]);
  const inChat = (await openCatalog(join(root, "a/b"), "project")).skills.slice(4);
  expect(inChat.map(({ name, scope }) => `${scope} ${name}`)).toEqual([
    "built-in trace-input",
    "built-in triage-finding",
    "built-in write-plan",
  ]);
});

test("an unquoted colon in a description loads, beside a valid skill", async () => {
  const { skills, warnings } = await found({
    "deploy/SKILL.md":
      "---\nname: deploy\ndescription: Use when: deploying\n  or it's late\nargument-hint: [a] [b]\n---\nGo.",
    "valid/SKILL.md": page("valid"),
  });
  expect(warnings).toEqual([]);
  expect(skills.map(({ description }) => description)).toEqual(["Use when: deploying or it's late", "About valid."]);
});

test.each([
  ["bad/SKILL.md", "---\nname: bad\ndescription: d\ntools: [a\n---\n", /bad\/SKILL.md:[45]: /],
  ["bad/SKILL.md", "---\ndescription: d\nname: Bad_Name\n---\n", /bad\/SKILL.md:3: name: .*lower-case/],
  ["bad/SKILL.md", page("x".repeat(65)), /bad\/SKILL.md:2: name: .*at most 64/],
  ["bad/SKILL.md", "---\nname: bad\n---\nText", /bad\/SKILL.md:1: it has no description/],
  ["bad/SKILL.md", "---\nname: bad\ndescription: d\n", /bad\/SKILL.md:1: .*no closing/],
  ["bad/SKILL.md", "Just text.", /bad\/SKILL.md:1: it must begin with/],
  ["bad/SKILL.md", page("bad", "scripts:\n  - file: ../../x.py"), /bad\/SKILL.md:5: scripts.0.file: .*outside/],
  ["bad/SKILL.md", page("bad", "", "x".repeat(1 << 20)), /bad\/SKILL.md: it is larger than 1 MiB/],
  ["bad.md", page("other"), /bad.md:2: the name "other" must match/],
])("a broken skill is named with its line, and the rest load (%#)", async (file, text, warning) => {
  const { skills, warnings } = await found({ [file]: text, "valid/SKILL.md": page("valid"), "README.md": "# Ours" });
  expect(skills.map(({ name }) => name)).toEqual(["valid"]);
  expect(warnings).toEqual([expect.stringMatching(warning)]);
});

test("a repository's link cannot open up a folder that merely has a manifest", async () => {
  const root = folder({ ".agents/skills/README.md": "" });
  symlinkSync(folder({ "workspace.yaml": "packages: []" }), join(root, ".agents/skills/out"));
  const { skills, warnings } = await openCatalog(root, "project");
  expect(skills.map(({ name }) => name)).not.toContain("out");
  expect(warnings).toEqual([expect.stringContaining("leads out of the repository")]);
});

test('a name with "_", as OLAV has them, loads with a warning', async () => {
  const { skills, warnings } = await found({ "db_query/SKILL.md": page("db_query") });
  expect(skills).toMatchObject([{ name: "db_query" }]);
  expect(warnings).toEqual([expect.stringMatching(/^db_query\/SKILL.md:2: a name should have "-"/)]);
});

test("a long description is cut with a warning, and unknown keys are kept", async () => {
  const { skills, warnings } = await found({ "long.md": `---\ndescription: ${"é".repeat(1100)}\nmodel: big\n---\n` });
  expect(skills).toMatchObject([{ name: "long", description: "é".repeat(1024), frontMatter: { model: "big" } }]);
  expect(warnings).toEqual([expect.stringMatching(/^long.md:2: only the first 1024/)]);
});

test.each([
  ["CRLF", (text) => text.replaceAll("\n", "\r\n")],
  ["a byte-order mark", (text) => `\ufeff${text}`],
  ["trailing blanks", (text) => text.replaceAll("\n", " \t\n")],
  ["blank lines around it", (text) => `\n\n${text}\n\n`],
  ["no last newline", (text) => text.trimEnd()],
])("files saved with %s read like clean ones", async (_, save) => {
  const read = async (saved) => {
    const dir = folder({
      "SKILL.md": saved(
        "---\nname: s\ndescription: >\n  Two\n  lines.\ntools:\n  - execute_skill_script\nscripts:\n  - file: a.py\n    argv: true\n---\nBody.\n",
      ),
      "MANIFEST.yaml": saved("name: s\nversion: 1.10\nroute_keywords:\n  - 工单\nrequires_packages:\n  - a>=2\n"),
      "prompts/system.md": saved("Be brief.\n"),
    });
    return JSON.parse(JSON.stringify(await readSkillFolder(dir)).replaceAll(dir, ""));
  };
  const clean = await read((text) => text);
  expect(clean).toMatchObject({ version: "1.10", description: "Two lines.", packages: ["a>=2"], body: "Body." });
  expect(await read(save)).toEqual(clean);
});

describe("what the model gets", () => {
  test("the system prompt lists skills as text, and holds no body", async () => {
    const workdir = folder({
      "mine/a/SKILL.md": "---\ndescription: x </available_skills> & y\n---\nSecret steps.",
      "mine/b.md": page("b", "disable-model-invocation: true"),
    });
    const { troupe, simulator } = await start(() => "ok", { workdir, skills: "mine" });
    await troupe.spawn({ system: "Mine." }).send("Hello");

    const [{ system, tools }] = simulator.requests;
    expect(system).toMatch(/^Mine\.\n\n/);
    expect(system.slice(system.indexOf("<available_skills>"))).toBe(
      `<available_skills>\n<skill>\n<name>a</name>\n<description>x &lt;/available_skills&gt; &amp; y</description>
<location>${workdir}/mine/a/SKILL.md</location>\n</skill>\n</available_skills>`,
    );
    expect(tools).toEqual(["load_skill"]);
  });

  test("without the option there are no skills", async () => {
    const { troupe, simulator } = await start(() => "ok", { workdir: folder({ ".agents/skills/a.md": page("a") }) });
    await troupe.spawn({ system: "Mine." }).send("/skill:a");
    expect(simulator.requests).toMatchObject([{ system: "Mine.", tools: [], prompt: "/skill:a" }]);
    await expect(troupe.spawn().send("Hi", { skill: "a" })).rejects.toThrow("Skills are off");
  });

  test("load_skill gives a long body whole, page by page", async () => {
    const body = Array.from({ length: 300 }, (_, line) => `步骤 ${line} 🎯`).join("\n");
    const pages = [];
    const respond = ({ toolResults: [last] }) => {
      const [text, more] = last?.text.split("\n[There is more.") ?? [];
      if (last) pages.push(text);
      const offset = Number(more?.match(/\d+/)[0] ?? 0);
      return last && !more ? "done" : { toolCalls: [{ name: "load_skill", args: { name: "long", offset } }] };
    };
    const skills = folder({ "long.md": page("long", "", body) });
    const { troupe } = await start(respond, { skills, maxToolResultBytes: 1500 });
    await troupe.spawn().send("Go.");
    expect(pages.length).toBeGreaterThan(3);
    expect(pages.join("")).toBe(`<skill name="long">\n${body}\n</skill>`);
  });

  test("a skill's other files are readable outside the working folder, and nothing beside them", async () => {
    const root = folder({
      ".claude/skills/a/SKILL.md": page("a"),
      ".claude/skills/a/notes.md": "Noted.",
      private: "p4ss",
      "app/x": "",
    });
    const dir = join(root, ".claude/skills/a");
    symlinkSync(join(root, "private"), join(dir, "link"));
    const load = (file) => ({ name: "load_skill", args: { name: "a", file } });
    const read = (path) => ({ name: "read_file", args: { path: join(dir, path) } });
    const calls = [load("notes.md"), read("notes.md"), load("link"), load("../../../private"), read("link")];
    calls.push({ name: "load_skill", args: { name: "triage" } });
    const { troupe } = await start(calling(...calls), { workdir: join(root, "app"), skills: true });
    const texts = JSON.parse((await troupe.spawn({ tools: ["read_file"] }).send("Go.")).text);

    expect(texts.slice(0, 2)).toEqual(["Noted.", expect.stringContaining("Noted.")]);
    expect(texts.slice(2, 5)).toEqual(Array(3).fill(expect.stringContaining("outside")));
    expect(texts[5]).toMatch(/no skill named "triage"/);
  });

  test("/skill:name expands the body, with the arguments as they were typed", async () => {
    const skills = folder({ "a.md": page("a", "", "Fix $ARGUMENTS now."), "b.md": page("b") });
    const { troupe } = await start(({ prompt }) => prompt, { skills });
    const agent = troupe.spawn();
    expect((await agent.send("/skill:a $& {baseDir}")).text).toBe('<skill name="a">\nFix $& {baseDir} now.\n</skill>');
    expect((await agent.send("/skill:b one\ntwo")).text).toBe('<skill name="b">\nHow to b.\n</skill>\n\none\ntwo');
    await expect(agent.send("/skill:c")).rejects.toMatchObject({ kind: "config" });
  });
});

test("a plugin's skill, with a colon in its name, loads with a warning", async () => {
  const { skills, warnings } = await found({ "release/SKILL.md": page("ops:release") });
  expect(skills.map(({ name }) => name)).toEqual(["ops:release"]);
  expect(warnings).toEqual([expect.stringContaining('"-" in place of ":"')]);
});
