// Limits that the manual states and no area's own tests reach: input at one is taken, and input past it is refused.
import { truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { z } from "zod";
import { claimSchema } from "../../src/analysis/findings.js";
import { runRequestSchema } from "../../src/analysis/request.js";
import { dismissalReasons } from "../../src/analysis/threat-model.js";
import { readReportFile } from "../../src/analysis/tracking/saved-report.js";
import { sweepSchema } from "../../src/bench/plan.js";
import { parseYaml } from "../../src/config/yaml.js";
import { bracketed } from "../../src/contracts/brackets.js";
import { redact } from "../../src/guard/redact.js";
import { parseInlineRules } from "../../src/guard/rules.js";
import { tool } from "../../src/index.js";
import { openCatalog } from "../../src/skills/catalog.js";
import { entriesOf } from "../../src/skills/install/copy.js";
import { todoTool } from "../../src/skills/todos.js";
import { globTool } from "../../src/tools/glob.js";
import { taskTools } from "../../src/tools/tasks.js";
import { troupe as command } from "../support/cli.js";
import { ending, folder, start } from "../support/harness.js";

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
  ["bytes of a skill", 256 * 2 ** 20, (size) => entriesOf(sparseFolder(size))],
  ["bytes of a baseline", 128 * 2 ** 20, (size) => readReportFile(join(sparseFolder(size), "data"))],
  ["levels of a call in text", 199, (size) => bracketed(nested(size), 0)],
  ["levels of a logged value", 32, (size) => JSON.stringify(redact(JSON.parse(nested(size)))) === nested(size)],
  ["agents in a sweep", 4096, (size) => sweep({ concurrency: [size] })],
  ["turns in a sweep", 1000, (size) => sweep({ turns: size })],
  ["tokens in a sweep", 1_000_000, (size) => sweep({ prefixTokens: size })],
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
  const { code, stderr } = await command(["--stdin"], { input: "x".repeat(8 * 2 ** 20 + 1) });
  expect([code, stderr]).toEqual([2, expect.stringContaining("8 MiB")]);
});
