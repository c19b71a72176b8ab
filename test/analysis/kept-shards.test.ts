import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { KeptShards } from "../../src/analysis/kept-shards.js";
import { settingsSchema } from "../../src/config/settings.js";
import { resumeRun } from "../../src/runtime/runs/runs.js";
import { startSupervisor } from "../../src/runtime/start.js";
import { Store } from "../../src/store/store.js";
import { MODEL, PLACEHOLDER, relocate } from "../product/scenario.mjs";
import { folder, simulate } from "../support/harness.js";
import { phaseOf } from "../swarm/support.js";
import { FILES, respond, WINDOW } from "./fixtures/sessions.mjs";

test("unfinished sessions of format 1 go on with their own shards and map, and buy nothing twice", async () => {
  const root = folder(Object.fromEntries(Object.entries(FILES).map(([file, text]) => [`project/${file}`, text])));
  const sessionsDir = join(root, "sessions");
  cpSync("test/analysis/fixtures/format-1", sessionsDir, { recursive: true });
  relocate(sessionsDir, PLACEHOLDER, root);
  const simulator = await simulate({ model: MODEL, respond });
  const settings = { ...simulator.options, sessionsDir, reuseDir: join(root, "reuse"), contextWindow: WINDOW };
  const supervisor = await startSupervisor(settingsSchema.parse({ ...settings, workers: 1 }));
  onTestFinished(() => supervisor.close());
  async function resumed(session) {
    const before = simulator.requests.length;
    const report = await (await resumeRun(supervisor, session)).result;
    expect(report.incomplete).toBeUndefined();
    return simulator.requests.slice(before);
  }
  const shardsIn = (requests) =>
    requests
      .filter((request) => phaseOf(request) === "find")
      .map(({ prompt }) => Array.from(prompt.matchAll(/^=== (.*) ===$/gm), ([, name]) => name).join(" + "))
      .sort();

  const finding = await resumed("finding");
  expect(finding.map(phaseOf)).toEqual(["find", "find", "find", "summary"]);
  // Three of the five shards were paid for. Two files could not be read then, and get a shard of their own.
  expect(shardsIn(finding)).toEqual(["src/big.js (piece 2 of 2)", "src/ids.js + src/setup.ps1", "test/app.test.js"]);

  const [first, ...rest] = await resumed("exploring");
  expect([phaseOf(first), first.turn]).toEqual(["explore", 2]);
  expect(shardsIn(rest)).toHaveLength(6);

  expect(await resumed("branching")).toHaveLength(1);
});

test("a session keeps any layout, and cuts anew only the shards that no longer hold", async () => {
  const dir = folder();
  const file = (path, bytes = 100) => ({ path, state: "text", bytes, lines: 1, risk: 0, imports: [] });
  const store = await Store.open(join(dir, "journal.sqlite3"), "write");
  onTestFinished(() => store.close());
  const shard = (...files) => ({ id: files[0], path: ".", files, bytes: 300, risk: 0 });
  store.put("shards", "layout", [shard("a", "d"), shard("b", "e"), shard("c", "f")]);
  const shardsFor = async (files, purpose?) =>
    (await KeptShards.open(store, purpose))
      .shardsOf({ dir, files, routes: [], functions: [], leads: [] }, { maxBytes: 1000 })
      .map(({ files }) => files.join());

  const all = [..."abcdef"].map((path) => file(path));
  expect(await shardsFor(all)).toEqual(["a,d", "b,e", "c,f"]);
  const [a, , c, d, e, f] = all;
  expect(await shardsFor([a, c, d, e, f, file("g")], "look")).toEqual(["a,d", "c,f", "e,g"]);
  expect(await shardsFor([a, file("b", 900), c, d, e, f])).toEqual(["a,d", "b", "c,f", "e"]);
  expect(await shardsFor(all)).toEqual(["a,d", "b", "c,f", "e"]);
});
