import { readdirSync, utimesSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import glob from "fast-glob";
import { expect, onTestFinished, test, vi } from "vitest";
import { pruneSessions } from "../../src/analysis/prune.js";
import { listSessions, saveRunRecord } from "../../src/analysis/stored.js";
import { parseAge } from "../../src/cli/flags.js";
import { settingsSchema } from "../../src/config/settings.js";
import { checkDisk } from "../../src/runtime/doctor/disk.js";
import { holdSession } from "../../src/store/session.js";
import { HAS_SANDBOX } from "../guard/support.js";
import { flagsFor, troupe } from "../support/cli.js";
import { folder, simulate } from "../support/harness.js";
import { restored } from "./releases.js";
import { MODEL, planNamed, respond } from "./scenario.mjs";

const DAY_MS = 86_400_000;

function age(dir: string, days: number) {
  const then = new Date(Date.now() - days * DAY_MS);
  for (const file of glob.sync("**", { cwd: dir, absolute: true })) utimesSync(file, then, then);
}

async function session(sessionsDir: string, id: string, days: number, { parent, batch, held } = {}) {
  const { store, dir } = await holdSession(sessionsDir, id);
  saveRunRecord(store, { id, parent, startedAt: parent ? "2026-02-01" : "2026-01-01" });
  if (batch) store.put("batch", "b", { name: "b", requests: 1 });
  await (held ? store.durable() : store.close());
  onTestFinished(() => store.close());
  age(dir, days);
}

test("prune removes old sessions, but none that is held, unreadable, owed a batch or part of a run that stays", async () => {
  const dir = folder({ "notes/mine.txt": "Not a session.", "damaged/journal.sqlite3": "Not a database. ".repeat(9) });
  for (const name of ["notes", "damaged"]) age(join(dir, name), 90);
  await session(dir, "old", 31);
  await session(dir, "old-child", 31, { parent: "old" });
  await session(dir, "recent", 29);
  await session(dir, "recent-child", 31, { parent: "recent" });
  await session(dir, "held", 31, { held: true });
  await session(dir, "batched", 31, { batch: true });
  // Reading a session does not make it young again.
  await listSessions(dir);
  const all = readdirSync(dir);

  const planned = await pruneSessions(dir, { olderThanMs: 30 * DAY_MS, dryRun: true });
  expect(readdirSync(dir)).toEqual(all);
  expect(Object.fromEntries(planned.map(({ id, kept }) => [id, kept ?? "removed"]))).toEqual({
    old: "removed",
    "old-child": "removed",
    "recent-child": expect.stringContaining("part of recent"),
    held: "A run holds it.",
    batched: expect.stringContaining("never collected"),
    damaged: expect.stringContaining("session rm damaged"),
  });
  expect(await pruneSessions(dir, { olderThanMs: 30 * DAY_MS })).toEqual(planned);
  expect(readdirSync(dir)).toEqual(all.filter((name) => !name.startsWith("old")));
});

test("the command prints what it removes, and a dry run removes nothing", async () => {
  const home = folder();
  const dir = join(home, ".troupe/sessions");
  await session(dir, "old", 31);
  const dry = await troupe(["session", "prune", "--older-than", "30d", "--dry-run"], { home });
  expect([dry.stdout, dry.stderr]).toEqual([
    expect.stringMatching(/^old /m),
    expect.stringMatching(/^Would remove 1 s/),
  ]);
  const { stdout } = await troupe(["session", "prune", "--older-than", "4w", "--json"], { home });
  expect(JSON.parse(stdout)).toMatchObject({ dryRun: false, removed: [{ id: "old" }], kept: [] });
  expect(readdirSync(dir)).toEqual([]);
});

test("an age needs its unit", () => {
  expect(["36h", "1.5d", " 2 W"].map(parseAge)).toEqual([1.5 * DAY_MS, 1.5 * DAY_MS, 14 * DAY_MS]);
  for (const text of ["30", "d", "-1d", "3m", ""]) expect(() => parseAge(text), text).toThrow("such as 12h");
});

test("doctor adds up what Troupe keeps, in its home and elsewhere", async () => {
  const home = folder({ "sessions/a/journal": "x".repeat(3000), "cache/parses/b": "x".repeat(2000) });
  const reuseDir = folder({ store: "x".repeat(1000) });
  vi.stubEnv("TROUPE_HOME", home);
  expect(await checkDisk(settingsSchema.parse({ reuseDir }))).toMatchObject({
    state: "ok",
    detail: `6 kB in ${home}: sessions 3 kB, reuse store 1 kB (in ${reuseDir}), cache 2 kB.`,
  });
});

test.runIf(HAS_SANDBOX)(
  "on a read-only home, reports and estimates work, and other commands name the cause",
  async () => {
    const { home } = restored("0.1.0");
    const root = dirname(home);
    writeFileSync(join(root, "shop.yaml"), planNamed("shop"));
    const flags = flagsFor(await simulate({ model: MODEL, respond }));
    // A mount binds root too, which a file's mode does not.
    const under = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", home, home];
    const run = (line: string) =>
      troupe([...line.split(" "), ...flags], { cwd: root, env: { TROUPE_HOME: home }, under });

    const reading = ["report", "resume last --estimate", "swarm shop.yaml project --estimate"];
    const [report, rest, reused] = await Promise.all(reading.map((line) => run(`${line} --json`)));
    expect([report.code, rest.code, reused.code], report.stderr + rest.stderr + reused.stderr).toEqual([0, 0, 0]);
    expect(JSON.parse(report.stdout).files).toHaveLength(3);
    expect(JSON.parse(rest.stdout).spent.usd).toBeGreaterThan(0);
    expect(JSON.parse(reused.stdout).expected.usd).toBe(0);

    for (const { code, stderr } of await Promise.all(["resume last", "audit project", "trust"].map(run)))
      expect([code, stderr]).toEqual([3, expect.stringMatching(/is read-only\..*TROUPE_HOME/)]);
  },
);
