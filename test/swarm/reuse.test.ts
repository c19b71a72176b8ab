import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { deferred } from "../../src/contracts/async.js";
import { KEPT_UNUSED_DAYS, REUSE_FILE, ReuseStore } from "../../src/swarm/reuse.js";
import { folder, open } from "../support/harness.js";
import { sharing } from "./sharing.js";
import { claim, EACH_FILE, numbered, planOf, SHOP, statesOf } from "./support.js";

const BRIEFED = planOf({ id: "brief", prompt: "Look.\n{{ repo.map }}" }, { ...EACH_FILE, fork: "brief" });
const asked = ({ requests }) => [...new Set(requests.map(({ prompt }) => prompt.split("\n")[0]))].sort();
const edit = (dir, ...paths) => {
  for (const path of paths) writeFileSync(join(dir, path), `export const edited = "${path}";\n`);
};

test("an unchanged rerun makes no call, even from a copy of the store at another checkout", async () => {
  const { run, dir, reuseDir, simulator } = await sharing(numbered(6), ({ turn }) =>
    turn === 1
      ? {
          toolCalls: [
            { name: "grep", args: { pattern: "value" } },
            { name: "read_file", args: { path: "no" } },
          ],
        }
      : "ok",
  );
  const first = await run(BRIEFED);
  const [elsewhere, home] = [folder(), folder()];
  cpSync(dir, elsewhere, { recursive: true });
  cpSync(reuseDir, join(home, "reuse"), { recursive: true });
  const { troupe } = await open({ ...simulator.options, sessionsDir: home, reuseDir: join(home, "reuse") });
  const again = await troupe.run(BRIEFED, { dir: elsewhere }).result;

  expect(simulator.requests).toHaveLength(first.requests.length);
  expect([statesOf(again), again.outputs, again.usage.costUsd]).toEqual([{ reused: 6 }, first.outputs, 0]);
  expect(again.reuseSavedUsd).toBeCloseTo(first.usage.costUsd, 9);
  expect((await run(BRIEFED, { fresh: true })).requests).toHaveLength(first.requests.length);
});

test("an edit reruns the tasks that saw it, after the same briefing and a message that names it", async () => {
  const calls = {
    "file001.js": { name: "read_file", args: { path: "file000.js" } },
    "file002.js": { name: "grep", args: { pattern: "edited" } },
    "file003.js": { name: "read_file", args: { path: "file009.js" } },
  };
  const { run, dir } = await sharing(numbered(10), ({ prompt, turn }) => {
    const call = calls[prompt.split("\n")[0]];
    return call && turn === 1 ? { toolCalls: [call] } : { thinking: "Hm.", text: "ok" };
  });
  const first = await run(BRIEFED);
  edit(dir, "file000.js");
  const second = await run(BRIEFED);

  expect(asked(second)).toEqual(["file000.js", "file001.js", "file002.js"]);
  expect(statesOf(second)).toEqual({ done: 3, reused: 7 });
  expect(second.requests[0].body.messages.slice(0, 2)).toMatchObject(
    JSON.parse(
      JSON.stringify(first.requests[1].body.messages.slice(0, 2), (key, value) =>
        key === "cache_control" ? undefined : value,
      ),
    ),
  );
  expect(second.requests[0].messages[2].text).toMatch(/edited, added or removed.*\n- file000.js$/);

  edit(dir, "file005.js");
  expect(asked(await run(BRIEFED))).toEqual(["Look.", "file002.js", "file005.js"]);
});

test("another project, model or prompt takes nothing from the store", async () => {
  const { run } = await sharing(numbered(2), () => "ok");
  const [brief] = BRIEFED.phases;
  const ask = { id: "ask", fork: "brief", prompt: "What is it?" };
  await run(planOf(brief, ask));
  expect(asked(await run(planOf(brief, ask), { dir: folder(numbered(2, "other")) }))).toHaveLength(2);
  expect(asked(await run(planOf({ ...brief, model: "claude-haiku-4-5" }, ask)))).toHaveLength(2);
  expect(asked(await run(planOf(brief, { ...ask, prompt: "Why?" })))).toEqual(["Why?"]);
  expect(asked(await run(planOf(brief, ask)))).toEqual([]);
});

test("it does not matter which of two duplicates arrived first", async () => {
  const verified = deferred();
  const { run } = await sharing({ "a.js": "// A.\n", "src/users.js": SHOP["src/users.js"] }, async ({ prompt }) => {
    if (prompt.startsWith("a.js")) await verified.promise;
    if (/^(a|src\/users).js/.test(prompt)) return { json: { findings: [claim({ title: prompt.slice(0, 4) })] } };
    verified.resolve();
    return { json: { verdict: "confirmed", reason: "It is so." } };
  });
  const plan = planOf(
    { ...EACH_FILE, output: "findings" },
    { id: "verify", each: "read.findings", prompt: "{{ item }}", output: "verdict" },
    { id: "sum", prompt: "{{ verify.results }} {{ read.findings }}" },
  );
  const [first, second] = [await run(plan), await run(plan)];
  expect([first.requests.length, second.requests.length]).toEqual([4, 0]);
  expect(second.findings).toEqual(first.findings);
});

test("an entry is deleted once no run has used it for a long time, and an estimate's look is no use", async () => {
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => void vi.useRealTimers());
  const dir = folder();
  const files = new Map([["a.js", "1"]]);
  const visit = async (purpose, work) => {
    const store = await ReuseStore.open(dir, purpose);
    const result = await work(store).finally(() => store.close());
    vi.setSystemTime(Date.now() + 0.3 * KEPT_UNUSED_DAYS * 86_400_000);
    return result;
  };
  await visit("use", async (store) => {
    for (const key of ["used", "seen"]) store.keep(key, { text: key });
    store.keepBriefing("briefing", { text: "briefing" }, [...files]);
  });
  await visit("use", (store) => store.prune());
  await visit("use", (store) => store.answer("used"));
  expect(await visit("look", (store) => store.answer("seen"))).toEqual({ text: "seen" });
  await visit("use", (store) => store.prune());
  const left = (store) => Promise.all([store.answer("used"), store.answer("seen"), store.briefing("briefing", files)]);
  expect(await visit("look", left)).toEqual([{ text: "used" }, undefined, undefined]);
});

test("a damaged store is named, left as it is, and paid round only on request", async () => {
  const { run, reuseDir } = await sharing(numbered(2), () => "ok");
  await run(BRIEFED);
  const damage = "not a database ".repeat(500);
  writeFileSync(join(reuseDir, REUSE_FILE), damage);
  const stopped = await run(BRIEFED);
  expect(stopped).toMatchObject({
    requests: [],
    incomplete: { kind: "storage", message: expect.stringMatching(/damaged.*--fresh/) },
  });
  expect(statesOf(stopped)).toEqual({ pending: 2 });
  expect(await run(BRIEFED, { fresh: true })).toMatchObject({ complete: true });
  expect(readFileSync(join(reuseDir, REUSE_FILE), "utf8")).toBe(damage);
});
