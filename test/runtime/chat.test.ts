import { resolve } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { settingsSchema } from "../../src/config/settings.js";
import { trust } from "../../src/config/trust.js";
import { Chat } from "../../src/runtime/chat/chat.js";
import { GRADING_REQUEST } from "../../src/skills/rubric.js";
import { calling, folder, simulate } from "../support/harness.js";

/** Answers with all that the user has said, so a reply shows what the conversation holds. */
function recite({ messages }) {
  const said = messages.filter(({ role }) => role === "user").map(({ text }) => text.split("\n")[0]);
  return { thinking: "Hm.", text: said.join(",") };
}

async function openChat(simulator, options = {}, settings = {}) {
  const chat = await Chat.open(settingsSchema.parse({ ...simulator.options, ...settings }), {
    workdir: folder(),
    ...options,
  });
  onTestFinished(() => chat.close());
  return { chat, say: async (prompt, signal?) => (await chat.send(prompt, signal)).text };
}

test("undo takes back prompts, a clearing and a compaction, in reverse order", async () => {
  const { chat, say } = await openChat(await simulate(recite));
  expect(await chat.compact()).toBe(false);
  await say("a");
  await say("b");
  expect(await chat.undo()).toBe("b");
  expect(await say("c")).toBe("a,c");

  await chat.compact();
  expect(await say("d")).toBe("A summary of this conversation so far:,d");
  await chat.clear();
  expect(await say("e")).toBe("e");

  const undone = [];
  for (let what = await chat.undo(); what; what = await chat.undo()) undone.push(what);
  expect(undone).toEqual(["e", "/clear", "d", "/compact", "c", "a"]);
  expect(chat.messages).toEqual([]);
});

test("a fork's branches share the cache and are read-only, and the kept one goes on with full rights", async () => {
  const brief = `brief\n${"A long brief about the service. ".repeat(600)}`;
  const change = { toolCalls: [{ name: "spawn_agent", args: { prompt: "child" } }] };
  const simulator = await simulate((request) => {
    const { prompt, turn, toolResults } = request;
    if (/branch 3/.test(prompt)) return { text: "No.", stop: "refusal" };
    if (!/^(try|change)/.test(prompt)) return recite(request);
    return turn === 1 ? change : `${/branch \d/.exec(prompt) ?? "main"}: ${toolResults[0].text}`;
  });
  const { chat, say } = await openChat(simulator);
  await say(brief);
  const branches = await chat.fork(3, "try");

  expect(branches).toMatchObject([
    { text: expect.stringMatching(/^branch 1: Denied/) },
    { text: expect.stringMatching(/^branch 2: Denied/) },
    { ok: false, error: { kind: "refused" } },
  ]);
  for (const { usage } of simulator.requests.slice(1)) expect(usage.cacheReadTokens).toBeGreaterThan(4000);
  expect(chat.messages).toHaveLength(2);

  await branches[1].keep();
  expect(await say("change")).toMatch(/^main: Agent \S+ answered/);
  expect(simulator.requests.at(-1).messages.map(({ text }) => text)).toContain(branches[1].text);
  await expect(chat.fork(9, "try")).rejects.toMatchObject({ kind: "config" });
});

test("a cancelled run stays in the conversation with its calls answered, for the next prompt and for forks", async () => {
  const controller = new AbortController();
  const simulator = await simulate((request) => {
    if (request.prompt === "a") return { toolCalls: [{ name: "spawn_agent", args: { prompt: "child" } }] };
    if (request.prompt === "child") controller.abort();
    return recite(request);
  });
  const { chat, say } = await openChat(simulator);
  await expect(say("a", controller.signal)).rejects.toMatchObject({ kind: "cancelled" });

  expect(await chat.fork(2, "b")).toMatchObject([{ text: "a,b" }, { text: "a,b" }]);
  expect(await say("c")).toBe("a,c");
});

test("a session keeps an undo, and goes on under another model and system prompt", async () => {
  const simulator = await simulate(recite);
  const sessionsDir = folder();
  const openNotes = (settings = {}) => openChat(simulator, { session: "notes" }, { sessionsDir, ...settings });
  const first = await openNotes();
  for (const prompt of ["a", "b", "c"]) await first.say(prompt);
  await first.chat.undo();
  await first.chat.close();

  const second = await openNotes();
  expect(await second.chat.undo()).toBe("b");
  expect(await second.say("d")).toBe("a,d");
  await second.chat.close();

  const third = await openNotes({ model: "claude-sonnet-4-6", systemPrompt: "Be brief." });
  expect(await third.say("e")).toBe("a,d,e");
  expect(simulator.requests.at(-1)).toMatchObject({
    model: "claude-sonnet-4-6",
    system: expect.stringMatching(/^Be brief/),
  });
  expect(third.chat.spent.usage.outputTokens).toBe(simulator.bill().outputTokens);
});

test("a routed prompt is spoken by the skill's agent, without the draft that its rubric rejects", async () => {
  const workdir = folder({
    ".agents/skills/tickets/SKILL.md":
      "---\nname: tickets\ndescription: Tickets.\nroute_keywords: [ticket]\nmetadata: { rubric_middleware: true }\n---\nList them.",
  });
  vi.stubEnv("TROUPE_HOME", folder());
  onTestFinished(() => void vi.unstubAllEnvs());
  await trust(workdir);
  const simulator = await simulate((request) => {
    const { prompt, messages, system } = request;
    if (!system.includes("List them.")) return recite(request);
    if (prompt.startsWith(GRADING_REQUEST)) return { json: { pass: messages.length > 3 } };
    return messages.length === 1 ? "draft" : "final";
  });
  const { chat, say } = await openChat(simulator, { workdir });
  const events = [];
  chat.events$.subscribe((event) => events.push(event));
  await say("open tickets?");

  expect(events[0]).toMatchObject({ type: "notice", message: expect.stringContaining("tickets") });
  expect(events.filter(({ type, speaks }) => speaks && type === "text-delta")).toMatchObject([{ delta: "final" }]);
  expect(await say("thanks")).toBe("open tickets?,thanks");
  expect(await (await openChat(simulator, { workdir, route: false })).say("open tickets?")).toBe("open tickets?");
});

test("the agent has the basic, skill, sub-agent and MCP tools, and a server that cannot start is a warning", async () => {
  const simulator = await simulate(calling({ name: "mcp__one__echo", args: { text: "heard" } }));
  const mcpServers = {
    one: { command: process.execPath, args: [resolve("test/tools/fixtures/mcp-server.mjs"), "stdio"] },
    missing: { command: resolve(folder(), "nothing") },
  };
  const { chat, say } = await openChat(simulator, {}, { mcpServers });

  expect(await say("go")).toBe('["heard"]');
  expect(chat.warnings).toEqual([expect.stringContaining("missing")]);
  const names =
    "bash read_file write_file edit_file ls grep glob web_fetch ask_user load_skill spawn_agent send_message";
  expect(simulator.requests[0].tools).toEqual(expect.arrayContaining(names.split(" ")));
});
