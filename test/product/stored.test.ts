// What each release stored must open whole in this version. See CONTRIBUTING.md before you touch a fixture.

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import glob from "fast-glob";
import { describe, expect, test, vi } from "vitest";
import { storedReport } from "../../src/analysis/sessions.js";
import { chainOf, recordsOf } from "../../src/guard/stored-trail.js";
import { createTroupe, tool } from "../../src/index.js";
import { FORMAT_VERSION } from "../../src/store/protocol.js";
import { troupe as command, flagsFor } from "../support/cli.js";
import { collect, simulate, start } from "../support/harness.js";
import { RELEASES, restored } from "./releases.js";
import { clerkIn, MODEL, planNamed, RULES, respond } from "./scenario.mjs";

const SCRIPT = { model: MODEL, respond };

const counts = ({ outputs }) => outputs.count.map(({ output }) => output?.count).sort();

describe.each(RELEASES)("written by %s", (release) => {
  test("a library session gives its results, and goes on with its open run without running its tool again", async () => {
    const { workdir } = restored(release);
    const { troupe, simulator } = await start(SCRIPT, { workdir, session: "stock" });
    const ordered = vi.fn();
    const clerk = clerkIn(troupe, tool, ordered);
    expect(troupe.usage.costUsd).toBeGreaterThan(0);

    expect((await clerk.send("Order nails", { key: "nails" })).text).toBe("Done: nails on order");
    const dusted = await collect(clerk.map(["north", "south"], (shelf) => `Dust ${shelf}`, { key: String }));
    expect(dusted.map(({ text }) => text).sort()).toEqual(["Noted: Dust north", "Noted: Dust south"]);
    expect(simulator.requests).toEqual([]);

    expect((await clerk.send("Order screws", { key: "screws" })).text).toBe("Done: screws on order");
    expect(simulator.requests).toHaveLength(1);
    expect(simulator.requests[0].messages[0].text).toBe("Order nails");
    expect(ordered).not.toHaveBeenCalled();
  });

  test("a session that is opened gets today's format, and keeps every step and record", async () => {
    const { home, workdir } = restored(release);
    const contents = () => {
      const db = new Database(join(home, "sessions/stock/journal.sqlite3"));
      const tables = db.prepare("SELECT name FROM sqlite_master WHERE type = 'table'").pluck().all();
      const rows = tables.flatMap((table) => db.prepare(`SELECT * FROM ${table}`).all());
      const version = db.pragma("user_version", { simple: true });
      db.close();
      return { rows, version };
    };
    const before = contents();
    await (await start(SCRIPT, { workdir, session: "stock" })).troupe.close();
    expect(contents()).toEqual({ version: FORMAT_VERSION, rows: expect.arrayContaining(before.rows) });
  });

  test("an unfinished swarm has its report, and resumes by paying for the rest only", async () => {
    const { home } = restored(release);
    const before = await storedReport(join(home, "sessions"), "unfinished");
    expect(before.files.map(({ state }) => state).sort()).toEqual(["done", "done", "pending"]);

    const simulator = await simulate(SCRIPT);
    const args = ["resume", "unfinished", "--json", ...flagsFor(simulator)];
    const { code, stdout, stderr } = await command(args, { env: { TROUPE_HOME: home } });
    expect(code, stderr).toBe(0);
    const after = JSON.parse(stdout);
    expect(counts(after)).toEqual([3, 5, 8]);
    expect(simulator.requests).toHaveLength(1);
    expect(after.usage.costUsd).toBeCloseTo(before.usage.costUsd + simulator.bill().costUsd, 9);
  });

  test("a reuse store answers a whole run", async () => {
    const { troupe, simulator } = await start(SCRIPT, { workdir: restored(release).workdir });
    const report = await troupe.run(planNamed("shop")).result;
    expect(report.files.map(({ state }) => state)).toEqual(["reused", "reused", "reused"]);
    expect(counts(report)).toEqual([3, 5, 8]);
    expect(simulator.requests).toEqual([]);
  });

  test("an audit trail is queried, verified and continued", async () => {
    const { workdir } = restored(release);
    const records = await collect(recordsOf(workdir, { decision: "allow" }));
    expect(records.map(({ args }) => args.item)).toEqual(["nails", "screws"]);
    const chain = await chainOf(workdir);
    expect(await chain.verify()).toMatchObject({ ok: true, entries: 2 });

    const { troupe } = await start(SCRIPT, { workdir, session: "later", permissionFiles: RULES });
    await clerkIn(troupe, tool).send("Order bolts");
    await troupe.close();
    expect(await chain.verify()).toMatchObject({ ok: true, entries: 3 });
  });
});

describe("from a newer version", () => {
  const REFUSAL = /format 99.*Upgrade Troupe/;

  /** Gives a check that the folder's files are still as they are now. Empty ones and SQLite's index hold no data. */
  function watched(cwd: string) {
    const files = () => glob.sync(["**", "!**/*-shm"], { cwd }).sort();
    const contents = () => files().flatMap((file) => readFileSync(join(cwd, file), "hex") || []);
    const before = contents();
    return () => expect(contents()).toEqual(before);
  }

  function promote(cwd: string) {
    for (const file of glob.sync("**/*.sqlite3", { cwd, absolute: true }))
      new Database(file).exec("PRAGMA user_version = 99").close();
  }

  test("a session is refused and left untouched", async () => {
    const { home, workdir } = restored(RELEASES[0]);
    const sessions = join(home, "sessions");
    promote(sessions);
    const expectUntouched = watched(sessions);
    const { options } = await simulate(SCRIPT);
    await expect(createTroupe({ ...options, workdir, session: "stock" })).rejects.toThrow(REFUSAL);
    await expect(storedReport(sessions, "unfinished")).rejects.toThrow(REFUSAL);
    expectUntouched();
  });

  test("a reuse store stops the run before any call, and is left untouched", async () => {
    const { home, workdir } = restored(RELEASES[0]);
    promote(join(home, "reuse"));
    const expectUntouched = watched(join(home, "reuse"));
    const { troupe, simulator } = await start(SCRIPT, { workdir });
    expect((await troupe.run(planNamed("shop")).result).incomplete.message).toMatch(REFUSAL);
    expect(simulator.requests).toEqual([]);
    expectUntouched();
  });

  test("an audit trail is neither called broken nor added to", async () => {
    const { workdir, trail } = restored(RELEASES[0]);
    const head = join(trail, "trail-head.json");
    writeFileSync(head, readFileSync(head, "utf8").replace(/"version":\d+/, '"version":99'));
    promote(trail);
    const expectUntouched = watched(trail);
    const chain = await chainOf(workdir);
    await expect(chain.verify()).rejects.toThrow(REFUSAL);
    await expect(chain.append([{}])).rejects.toThrow(REFUSAL);
    await expect(collect(recordsOf(workdir, {}))).rejects.toThrow(REFUSAL);
    expectUntouched();
  });
});
