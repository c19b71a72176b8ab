import { expect, test, vi } from "vitest";
import { z } from "zod";
import { tool } from "../../src/index.js";
import { calling, ending, folder, open, start } from "../support/harness.js";

const transfer = (to: string, args = {}) => ({ toolCalls: [{ name: `transfer_to_${to}`, args }] });

/** The desk passes everything on. Billing refunds when it is asked to, and says what came of that. */
function respond({ system, prompt, toolResults: [result] }) {
  if (system === "desk") return transfer("billing", { note: "Order 7." });
  if (result && !prompt.includes("Any news?")) return result.text;
  return prompt.startsWith("Refund") ? { toolCalls: [{ name: "refund", args: { usd: 5 } }] } : "Billing here.";
}

function deskIn(troupe, refunded = vi.fn(() => "Refunded."), options = {}) {
  const refund = tool("refund", "Pays money back.", z.object({ usd: z.number() }), refunded, options);
  const billing = troupe.spawn({ id: "billing", system: "billing", tools: [refund] });
  return troupe.spawn({ id: "desk", system: "desk", readOnly: true, maxTurns: 1, handoffs: [billing] });
}

test("the agent that is handed a conversation answers with its own prompt and tools, from then on", async () => {
  const { troupe, simulator, events } = await start(respond);
  const desk = deskIn(troupe);
  const other = desk.fork();
  const first = await desk.send("Refund me.");
  expect(first).toMatchObject({ text: "Refunded.", answeredBy: "billing", usage: troupe.usage });
  expect(simulator.requests[1]).toMatchObject({ tools: ["refund"], prompt: expect.stringContaining("Order 7.") });
  expect(events.filter(({ type }) => type === "handoff")).toMatchObject([{ from: "desk", to: "billing" }]);

  await desk.send("Thanks.");
  expect((await desk.fork({ readOnly: true }).send("Refund more.")).text).toMatch(/^Denied/);
  expect(simulator.requests.filter(({ system }) => system === "desk")).toHaveLength(1);

  await other.send("Hello.");
  expect(simulator.requests.at(-1).messages).toHaveLength(1);
});

test("agents that keep passing a message back and forth are stopped", async () => {
  const { troupe, simulator } = await start(({ system }) => transfer(system === "ping" ? "pong" : "ping"));
  const ping = troupe.spawn({ id: "ping", system: "ping", budget: { usd: 5 }, handoffs: () => [pong] });
  const pong = troupe.spawn({ id: "pong", system: "pong", handoffs: [ping] });
  expect(await ending(ping.send("Help."))).toBe("max-turns");
  expect(simulator.requests).toHaveLength(9);
  expect(() => troupe.spawn({ handoffs: [troupe.spawn()] })).toThrow(/spawned with an id/);
});

test.each([
  [true, "Refunded.", 1],
  [false, "Denied: refund needs approval, and the user declined.", 0],
])("a call waits on disk after a hand-off, and a later Troupe answers %s", async (approved, text, runs) => {
  const session = { session: "desk", sessionsDir: folder() };
  const refunded = vi.fn(() => "Refunded.");
  const { troupe, simulator } = await start(respond, session);
  expect(await ending(deskIn(troupe, refunded, { needsApproval: true }).send("Refund me."))).toBe("needs-approval");
  await troupe.close();
  expect(refunded).not.toHaveBeenCalled();

  const later = (await open({ ...simulator.options, ...session })).troupe;
  const desk = deskIn(later, refunded, { needsApproval: true });
  const [approval, ...others] = await later.approvals();
  expect([approval, others]).toMatchObject([{ agentId: "desk", toolName: "refund", args: { usd: 5 } }, []]);
  // Another message may come first.
  if (approved) {
    expect((await desk.send("Any news?")).text).toBe("Billing here.");
    expect(JSON.stringify(simulator.requests.at(-1).messages)).toContain("it waits for an approval");
  }
  const answers = Promise.all([desk.answer(approval.id, approved), desk.answer(approval.id, approved)]);
  await expect(desk.answer(approval.id, !approved)).rejects.toThrow(/already been/);
  expect(await answers).toMatchObject(Array(2).fill({ text, answeredBy: "billing" }));
  await expect(desk.answer(approval.id, !approved)).rejects.toThrow(/already been/);
  expect(refunded).toHaveBeenCalledTimes(runs);
  expect(await later.approvals()).toEqual([]);
  expect(simulator.requests).toHaveLength(3 + runs);
});

test("a call that needs approval goes to onAsk, and is denied where it can neither ask nor wait", async () => {
  const onAsk = vi.fn(() => true);
  const needsApproval = ({ usd }) => usd > 1;
  const { troupe, simulator } = await start(respond, { onAsk });
  expect((await deskIn(troupe, undefined, { needsApproval }).send("Refund me.")).text).toBe("Refunded.");
  expect(onAsk).toHaveBeenCalledOnce();
  const alone = (await open(simulator.options)).troupe;
  expect((await deskIn(alone, undefined, { needsApproval }).send("Refund me.")).text).toMatch(/nobody to ask/);
});

test("a key that was used with another schema is a mismatch, though its answer would fit", async () => {
  const { troupe } = await start(() => ({ json: { mood: "good" } }), { session: "moods", sessionsDir: folder() });
  const agent = troupe.spawn({ id: "rater" });
  const rate = (...moods) => ending(agent.send("Rate.", { key: "a", schema: z.object({ mood: z.enum(moods) }) }));
  expect([await rate("good", "bad"), await rate("good", "bad")]).toEqual(["done", "done"]);
  expect(await rate("good", "bad", "mixed")).toBe("session-mismatch");
});

test("an agent's own limits and tuning reach the service", async () => {
  const { troupe, simulator } = await start({ format: "chat", respond: () => "Done." });
  await troupe.spawn({ model: "gpt-4.1", maxTokens: 123, temperature: 0 }).send("Go.");
  await troupe.spawn({ model: "gpt-5.5", reasoningEffort: "none" }).send("Go.");
  expect(simulator.requests).toMatchObject([
    { maxTokens: 123, body: { temperature: 0 } },
    { body: { reasoning_effort: "none" } },
  ]);
});

test("an agent with a folder of its own stays in it, under the Troupe's rules", async () => {
  const workdir = folder({ "top.txt": "top", "shop/open.txt": "open", "shop/shut.txt": "shut" });
  const inlineRules = [{ tool: "read_file", effect: "deny", when: { path: { glob: "shop/shut.txt" } } }];
  const reads = ["open.txt", "shut.txt", "../top.txt"].map((path) => ({ name: "read_file", args: { path } }));
  const { troupe } = await start(calling(...reads), { workdir, permissionFiles: { inlineRules } });
  const { text } = await troupe.spawn({ workdir: "shop", tools: ["read_file"] }).send("Read.");
  expect(JSON.parse(text)).toEqual([
    "1\topen",
    expect.stringMatching(/Denied.*forbids/),
    expect.stringMatching(/outside/),
  ]);
  expect(() => troupe.spawn({ workdir: "nowhere" })).toThrow(/not a folder/);
});

test("fifty runs share one signal with no warning", async () => {
  const { troupe } = await start(() => "Done.");
  const warned = vi.spyOn(process, "emitWarning");
  const { signal } = new AbortController();
  await Promise.all(Array.from({ length: 50 }, () => troupe.spawn().send("Go.", { signal })));
  expect(warned).not.toHaveBeenCalled();
  warned.mockRestore();
});
