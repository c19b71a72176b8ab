import { join } from "node:path";
import Database from "better-sqlite3";
import { expect, test } from "vitest";
import { z } from "zod";
import { tool } from "../../src/index.js";
import { collect, folder, open, start } from "../support/harness.js";

/** The header of a PNG of 16 by 16 pixels, and then padding. */
function png(bytes = 2000) {
  const data = Buffer.alloc(bytes, 7);
  data.write("89504e470d0a1a0a0000000d494844520000001000000010", "hex");
  return { type: "file", mediaType: "image/png", data } as const;
}

const PDF = { type: "file", mediaType: "application/pdf", data: Buffer.from("%PDF-1.4 /Type /Page") } as const;
const text = (words: string) => ({ type: "text", text: words }) as const;
const filesSent = (request) => request.messages.flatMap(({ files = [] }) => files);
const asSent = (...parts) => parts.map(({ mediaType, data }) => ({ mediaType, data }));

test.each([
  { format: "anthropic" },
  { format: "chat" },
  { format: "responses" },
  { provider: "openrouter", model: "anthropic/claude-sonnet-4.5" },
] as const)("files of a history, a prompt, read_file and a tool reach the service, in forks too: %j", async (wire) => {
  const [inHistory, onDisk, fromTool] = [png(2001), png(2002), png(2003)];
  const toolCalls = [{ name: "read_file", args: { path: "shot.png" } }, { name: "snap" }];
  const respond = ({ messages }) => (messages.length === 3 ? { toolCalls } : "Seen.");
  const workdir = folder({ "shot.png": onDisk.data });
  const { troupe, simulator } = await start({ ...wire, respond }, { workdir });
  const agent = troupe.spawn({
    tools: ["read_file", tool("snap", "Takes a picture.", z.object({}), () => fromTool.data)],
    history: [
      { role: "user", content: [text("Remember this."), inHistory] },
      { role: "assistant", content: "I will." },
    ],
  });
  await agent.send([text("Compare."), PDF]);
  await agent.fork().send([inHistory]);

  expect(filesSent(simulator.requests.at(-1))).toEqual(asSent(inHistory, PDF, onDisk, fromTool, inHistory));
  expect(simulator.requests.at(-1).usage.cacheReadTokens).toBeGreaterThan(4000);
  expect((await agent.messages()).map(({ content }) => content)).toEqual([
    [text("Remember this."), inHistory],
    "I will.",
    [text("Compare."), PDF],
    "Seen.",
  ]);
});

test("a file is stored once, counts by its tokens, and is there after a resume", async () => {
  const picture = png(1_000_000);
  const session = { session: "album", sessionsDir: folder(), budget: { tokens: 40_000 }, maxTokens: 500 };
  const { troupe, simulator, events } = await start(() => "Seen.", session);
  const agent = troupe.spawn({ id: "viewer" });
  await agent.send([picture], { key: "first" });
  const outcomes = await collect(agent.map(["a", "b"], async (name) => [text(name), picture], { key: String }));
  expect(outcomes.map(({ ok }) => ok)).toEqual([true, true]);
  expect(events.filter(({ type }) => type === "compaction")).toEqual([]);
  await troupe.close();

  const db = new Database(join(session.sessionsDir, "album", "journal.sqlite3"), { readonly: true });
  expect(db.serialize().length).toBeLessThan(1_200_000);
  db.close();

  const again = (await open({ ...simulator.options, ...session })).troupe.spawn({ id: "viewer" });
  await expect(again.send([png(999)], { key: "first" })).rejects.toMatchObject({ kind: "session-mismatch" });
  await again.send("And now?");
  expect(filesSent(simulator.requests.at(-1))[0].data.equals(picture.data)).toBe(true);
});

test("a file that cannot be sent is refused before any call", async () => {
  const { troupe, simulator } = await start({ format: "anthropic", respond: () => "Seen." });
  const refusals = [
    [{}, { ...png(), mediaType: "image/tiff" }, /No model takes "image\/tiff"/],
    [{}, { ...png(), data: "aGk=" }, /Expected the file's bytes/],
    [{}, png(4_000_000), /takes at most 3\.\d+ MB/],
    [{ model: "gpt-3.5-turbo" }, png(), /takes no images/],
  ] as const;
  for (const [options, part, message] of refusals)
    await expect(troupe.spawn(options).send([part])).rejects.toMatchObject({
      kind: "config",
      message: expect.stringMatching(message),
    });
  expect(simulator.requests).toEqual([]);
});
