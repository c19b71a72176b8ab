// Limits that the manual states and no area's own tests reach: input at one is taken, and input past it is refused.
import { truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { fileDiffs } from "../../src/analysis/file-diffs.js";
import { claimSchema } from "../../src/analysis/findings.js";
import { suggestionOf } from "../../src/analysis/forge/suggestion.js";
import { runRequestSchema } from "../../src/analysis/request.js";
import { dismissalReasons } from "../../src/analysis/threat-model.js";
import { readReportFile } from "../../src/analysis/tracking/saved-report.js";
import { sweepSchema } from "../../src/bench/plan.js";
import { settingsSchema } from "../../src/config/settings.js";
import { parseYaml } from "../../src/config/yaml.js";
import { bracketed } from "../../src/contracts/brackets.js";
import { redact } from "../../src/guard/redact.js";
import { parseInlineRules } from "../../src/guard/rules.js";
import { tool } from "../../src/index.js";
import { assertTakesFiles } from "../../src/providers/file-limits.js";
import { InputReader } from "../../src/rows/read-input.js";
import { Chat } from "../../src/runtime/chat/chat.js";
import { clipped } from "../../src/runtime/traces/attributes.js";
import { Roots } from "../../src/server/access.js";
import { openCatalog } from "../../src/skills/catalog.js";
import { entriesOf } from "../../src/skills/install/copy.js";
import { todoTool } from "../../src/skills/todos.js";
import { globTool } from "../../src/tools/glob.js";
import { taskTools } from "../../src/tools/tasks.js";
import { commitAll } from "../edits/support.js";
import { troupe as command } from "../support/cli.js";
import { collect, ending, folder, simulate, start } from "../support/harness.js";

const MIB = 2 ** 20;
const many = (length: number, item) => Array.from({ length }, (_, index) => item(index));
const nested = (depth: number) => `${"[".repeat(depth)}${"]".repeat(depth)}`;
const globs = (include: string[]) => runRequestSchema.safeParse({ kind: "audit", include }).success;
const SWEEP = { concurrency: [1], workload: ["chat"], turns: 1, replyTokens: 64, budget: {} };
const sweep = (fields: object) => sweepSchema.safeParse({ ...SWEEP, ...fields }).success;

const CLAIM = { title: "Eval", severity: "low", description: "Runs it.", file: "a.js", line: 1, evidence: "eval" };
const claim = (fields: object) => claimSchema.safeParse({ ...CLAIM, ...fields }).success;

async function allEntriesRead(count: number) {
  const root = folder(Object.fromEntries(many(count, (index) => [`.agents/skills/${index}.txt`, ""])));
  return (await openCatalog(root, "project")).warnings.length === 0;
}

function sparseFolder(bytes: number) {
  const root = folder({ data: "" });
  truncateSync(join(root, "data"), bytes);
  return root;
}

async function createTasks(count: number) {
  const create = (await taskTools(undefined)).find(({ name }) => name === "TaskCreate");
  for (let made = 0; made < count; made++) await create.execute(create.parse({ subject: "A task" }), undefined);
  return true;
}

function takesFile(model: string, mediaType: string) {
  return (length: number) => {
    assertTakesFiles("openrouter", { name: model }, [{ mediaType, base64: "A".repeat(length) }]);
    return true;
  };
}

function readsColumns(count: number) {
  const dir = folder({ "a.csv": `${many(count, (index) => `c${index}`)}\n${many(count, String)}\n` });
  return collect(new InputReader("rows", join(dir, "a.csv")).lines());
}

function suggests(count: number) {
  const added = many(count, () => "+new\n").join("");
  const patches = new Map([["a.js", "@@ -0,0 +1 @@\n+old"]]);
  return suggestionOf(
    { files: ["a.js"], patch: `--- a/a.js\n+++ b/a.js\n@@ -1 +1,${count} @@\n-old\n${added}` },
    patches,
  );
}

async function listsFolders(count: number) {
  const root = folder(Object.fromEntries(many(count, (index) => [`${index}/file`, ""])));
  return (await new Roots([root]).foldersIn(root)).length === count;
}

async function chatIn(files: object) {
  const { options } = await simulate(() => "Read.");
  const chat = await Chat.open(settingsSchema.parse(options), { workdir: folder(files) });
  onTestFinished(() => chat.close());
  return chat;
}

async function mentions(count: number) {
  const chat = await chatIn(Object.fromEntries(many(count, (index) => [`f${index}`, "text"])));
  return chat.sendTyped(many(count, (index) => `@f${index}`).join(" "), new AbortController().signal);
}

async function takesInstructions(length: number) {
  return (await chatIn({ "AGENTS.md": "x".repeat(length) })).warnings.length === 0;
}

test.each<[string, number, (size: number) => unknown]>([
  ["globs", 256, (size) => globs(many(size, String))],
  ["characters of a glob", 1024, (size) => globs(["x".repeat(size)])],
  ["alternatives in braces", 256, (size) => globTool.parse({ pattern: `{${many(size, String)}}` })],
  ["permission rules", 2000, (size) => parseInlineRules(many(size, () => ({ effect: "deny" })))],
  ["uses of a YAML anchor", 99, (size) => parseYaml(`a: &a 1\nb: [${many(size, () => "*a")}]`, "file")],
  ["steps of a to-do list", 100, (size) => todoTool.parse({ todos: many(size, () => ({ content: "Do." })) })],
  ["characters of a finding's title", 300, (size) => claim({ title: "x".repeat(size) })],
  ["characters of evidence", 4000, (size) => claim({ evidence: "x".repeat(size) })],
  ["entries in a folder of skills", 500, allEntriesRead],
  ["tasks", 500, createTasks],
  ["bytes of a skill", 256 * MIB, (size) => entriesOf(sparseFolder(size))],
  ["levels of a call in text", 199, (size) => bracketed(nested(size), 0)],
  ["levels of a logged value", 32, (size) => JSON.stringify(redact(JSON.parse(nested(size)))) === nested(size)],
  ["agents in a sweep", 4096, (size) => sweep({ concurrency: [size] })],
  ["turns in a sweep", 1000, (size) => sweep({ turns: size })],
  ["tokens in a sweep", 1_000_000, (size) => sweep({ prefixTokens: size })],
  ["bytes of a saved report", 128 * MIB, (size) => readReportFile(join(sparseFolder(size), "data"))],
  ["base64 of an image for Claude", 5 * MIB, takesFile("claude-opus-4-7", "image/png")],
  ["base64 of a PDF for Claude", 32 * MIB, takesFile("claude-opus-4-7", "application/pdf")],
  ["base64 of a PDF for Gemini", 20 * MIB, takesFile("gemini-2.5-pro", "application/pdf")],
  ["base64 of an image elsewhere", 20 * MIB, takesFile("gpt-5.5", "image/png")],
  ["base64 of a PDF elsewhere", 50 * MIB, takesFile("gpt-5.5", "application/pdf")],
  ["columns of a CSV file", 1024, readsColumns],
  ["lines of a suggestion", 20, suggests],
  ["folders that the server lists", 1000, listsFolders],
  ["files that a prompt names", 32, mentions],
  ["characters of AGENTS.md", 32_768, takesInstructions],
  ["characters of content in a trace", 16_000, (size) => clipped("x".repeat(size)) === "x".repeat(size)],
])("%s: %i at most", async (_, limit, attempt) => {
  expect(await attempt(limit)).toBeTruthy();
  expect(await (async () => attempt(limit + 1))().catch(() => false)).toBeFalsy();
});

test("the reasons for dismissals take 4,096 characters of a prompt at most, the newest first", () => {
  const dismissals = many(100, (index) => ({ title: `Flaw ${index}`, file: "a.js", reason: "x".repeat(100) }));
  const [, rows] = dismissalReasons({ dismissals }, { files: [{ path: "a.js", setAside: true }] }).split(
    /\n<\/?dismissed>\n?/,
  );
  expect(rows).toMatch(/^- Flaw 99 /);
  expect(rows).not.toContain("Flaw 0 ");
  expect(rows).toMatch(/^.{4096}…$/s);
});

test("a file's diff has 48 KiB at most, and keeps both of its ends", async () => {
  const dir = folder({ "a.js": "" });
  commitAll(dir);
  writeFileSync(join(dir, "a.js"), many(10_000, (index) => `line(${index});\n`).join(""));
  const survey = { dir, files: [{ path: "a.js", state: "parsed", role: "code" }] };
  const { diff } = (await fileDiffs(survey, "HEAD", () => true)).get("a.js");
  expect(diff).toMatch(/line\(0\).*line\(9999\)/s);
  expect(Math.round(diff.length / 1024)).toBe(48);
});

test("a plan has 64 phases at most", async () => {
  const { troupe } = await start(() => "unused", { workdir: folder() });
  const plan = (size) => ({ version: 1, phases: many(size, (index) => ({ id: `p${index}`, prompt: "Go." })) });
  await expect(troupe.estimate(plan(64))).resolves.toBeDefined();
  await expect(troupe.estimate(plan(65))).rejects.toThrow(/phases.*64/);
});

test("a Retry-After of over ten minutes is not waited for", async () => {
  const faults = [{ type: "rate-limit", retryAfterMs: 601_000 }];
  const { troupe, simulator } = await start({ faults, respond: () => "late" });
  expect(await ending(troupe.spawn().send("Go."))).toBe("service");
  expect(simulator.requests).toHaveLength(1);
});

test("an agent holds 64 unread messages", async () => {
  let sent = 0;
  const relay = tool("relay", "", z.object({ child: z.boolean() }), async ({ child }, { spawn, send }) => {
    if (!child) return (await spawn({ prompt: "child" })).text;
    for (; sent < 100; sent++) await send("parent", "Hello.");
  });
  const { troupe } = await start(({ prompt, turn }) =>
    turn === 1 && ["Go.", "child"].includes(prompt)
      ? { toolCalls: [{ name: "relay", args: { child: prompt === "child" } }] }
      : "Done.",
  );
  await troupe.spawn({ tools: [relay] }).send("Go.");
  expect(sent).toBe(64);
});

test("an MCP server offers 256 tools at most", async () => {
  const SERVER = `require("readline").createInterface(process.stdin).on("line", (line) => {
    const { id, params } = JSON.parse(line);
    const tools = Array.from({ length: process.argv[1] }, (_, n) => ({ name: "t" + n, inputSchema: { type: "object" } }));
    const result = { ...params, capabilities: { tools: {} }, serverInfo: { name: "many", version: "1" }, tools };
    if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
  });`;
  const offering = (size: number) => ({ command: process.execPath, args: ["-e", SERVER, String(size)] });
  const mcpServers = { full: offering(256), over: offering(257) };
  const { troupe } = await start(({ tools }) => String(tools.length), { mcpServers });
  expect((await troupe.spawn({ tools: ["mcp__full"] }).send("Count.")).text).toBe("256");
  await expect(troupe.spawn({ tools: ["mcp__over"] }).send("Count.")).rejects.toThrow("more than 256 tools");
});

test("a piped prompt has 8 MiB at most", async () => {
  const { code, stderr } = await command(["--stdin"], { input: "x".repeat(8 * MIB + 1) });
  expect([code, stderr]).toEqual([2, expect.stringContaining("8 MiB")]);
});
