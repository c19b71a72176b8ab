import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createTroupe } from "../../src/index.js";
import { startSimulator } from "../../src/testing/index.js";
import { HAS_SANDBOX } from "../guard/support.js";
import { folder } from "../support/harness.js";
import { commitAll, edit, editor, git } from "./support.js";

const added = ({ patch }) => patch.match(/^\+(?!\+).*/gm) ?? [];
const appending = editor((word) => [edit("list", "end", `${word}\nend`)]);

async function isolating(respond, options = {}) {
  const workdir = folder({ list: "start\nend\n" });
  commitAll(workdir);
  const simulator = await startSimulator({ respond });
  onTestFinished(simulator.close);
  const open = async () => {
    const troupe = await createTroupe({ ...simulator.options, workdir, workers: 1, ...options });
    onTestFinished(troupe.close);
    return { troupe, agent: troupe.spawn({ id: "root", tools: ["edit_file", "bash"] }) };
  };
  return { workdir, simulator, open };
}

test("isolated forks each give their own patch, hand their files on, and keep both in a session", async () => {
  const { workdir, simulator, open } = await isolating(appending, { session: "s", sessionsDir: folder() });
  const mapped = async (agent) => {
    const patches = {};
    for await (const outcome of agent.map(["a", "b"], String, { isolate: true, key: String }))
      patches[outcome.item] = added(outcome);
    return patches;
  };
  const first = await open();
  expect(await mapped(first.agent)).toEqual({ a: ["+a"], b: ["+b"] });
  writeFileSync(join(workdir, "list"), "mine\nend\n");
  const fork = first.agent.fork({ id: "own", isolate: true });
  expect((await fork.send("c")).patch).toContain(" mine\n+c\n end");
  expect(added(await fork.fork().send("d"))).toEqual(["+c", "+d"]);
  await first.troupe.close();

  const [{ agent }, paid] = [await open(), simulator.requests.length];
  expect([await mapped(agent), simulator.requests.length]).toEqual([{ a: ["+a"], b: ["+b"] }, paid]);
  expect(added(await agent.fork({ id: "own", isolate: true }).send("e"))).toEqual(["+c", "+e"]);
  expect([readFileSync(join(workdir, "list"), "utf8"), git(workdir, "diff", "--cached")]).toEqual(["mine\nend\n", ""]);
});

test.runIf(HAS_SANDBOX)(
  "a sandboxed command of an isolated fork writes to its tree, and only while it works",
  async () => {
    const { workdir, simulator, open } = await isolating(
      editor(() => [
        { name: "bash", args: { command: `echo made > new; cp new ${workdir}/` } },
        { name: "bash", args: { command: "true", background: true } },
      ]),
      { sandbox: true },
    );
    expect(added(await (await open()).agent.fork({ isolate: true }).send("Go."))).toEqual(["+made"]);
    expect(simulator.requests.at(-1).toolResults[1].text).toContain("cannot run a command in the background");
    expect(readdirSync(workdir).sort()).toEqual([".git", "list"]);
  },
);
