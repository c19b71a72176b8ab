import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { GUARANTEES } from "./guarantees.js";
import { MUTANTS } from "./mutants.mjs";
import { playForReal } from "./real-world.js";
import { play, playAll } from "./world.js";

test("every guarantee holds over 200 seeds of bad luck", { timeout: 170_000 }, async () => {
  const { broken, happened } = await playAll(0, 200);
  expect(broken).toEqual([]);
  const kinds = ["run-done", "changed", "turn-retry", "gate-limit", "agent-restart", "cancelled", "budget", "killed"];
  for (const kind of kinds) expect(happened[kind], kind).toBeGreaterThan(20);
});

test("a seed replays exactly, to the millisecond", async () => {
  // Runs are numbered over the whole process.
  const logOf = async (seed) => JSON.stringify((await play(seed)).log).replace(/run-\w+-\d+/g, "run");
  for (let seed = 0; seed < 15; seed++) expect(await logOf(seed)).toBe(await logOf(seed));
  expect(await logOf(1)).not.toBe(await logOf(2));
});

test("the guarantees hold on real threads and HTTP too", { timeout: 170_000 }, async () => {
  const results = await Promise.all([0, 1, 2].map((seed) => playForReal(seed)));
  expect(results.flatMap(({ broken }) => broken)).toEqual([]);
  expect(results.flatMap(({ log }) => log).filter(({ type }) => type === "run-done").length).toBeGreaterThan(0);
});

test("the soak has a mutant for each guarantee, and each still applies", () => {
  expect(MUTANTS.map(({ breaks }) => breaks)).toEqual(Object.keys(GUARANTEES));
  for (const { file, from } of MUTANTS) expect(readFileSync(file, "utf8"), file).toContain(from);
});
