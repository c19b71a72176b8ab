// `npm run soak [SEEDS]`: many seeds, some with real threads and SIGKILL, then proof that each check can fail.
// `npm run soak -- --seed N` replays one seed and prints its log.
import { fork } from "node:child_process";
import { once } from "node:events";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { build } from "esbuild";
import { MUTANTS } from "./mutants.mjs";

const { values, positionals } = parseArgs({ options: { seed: { type: "string" } }, allowPositionals: true });
const SEEDS = Number(positionals[0] ?? 10_000);
const REAL_SHARE = 0.005;
/** The heap may grow by this much between the first fifth of the seeds and the last. */
const MOST_GROWTH_MB = 3;
const OUT = resolve(".cache/soak");

/** Bundles a file of this folder with the source that it tests, in which a mutant changes one line. */
async function bundle(entry, name, mutant) {
  const mutate = ({ onLoad }) =>
    onLoad({ filter: /\.ts$/ }, ({ path }) => {
      if (path !== resolve(mutant?.file ?? "")) return undefined;
      const source = readFileSync(path, "utf8");
      if (!source.includes(mutant.from)) throw new Error(`${mutant.file} no longer holds: ${mutant.from}`);
      return { contents: source.replace(mutant.from, mutant.to), loader: "ts" };
    });
  const outfile = `${OUT}/${name}.mjs`;
  const form = { bundle: true, format: "esm", platform: "node", packages: "external" };
  await build({ ...form, entryPoints: [`test/faults/${entry}`], outfile, plugins: [{ name, setup: mutate }] });
  return outfile;
}

async function inProcessOfItsOwn(life, note) {
  const child = fork(`${OUT}/life.mjs`, [JSON.stringify(life)], {
    stdio: ["ignore", "pipe", "inherit", "ipc"],
    env: { HOME: life.options.sessionsDir },
  });
  createInterface({ input: child.stdout }).on("line", (line) => note(JSON.parse(line)));
  const [code] = await once(child, "close");
  if (code) throw new Error(`Life ${life.life} of seed ${life.seed} exited with ${code}.`);
}

function report(what, { broken, happened }) {
  console.log(`${what}: ${broken.length} broken`, JSON.stringify(happened), ...broken.slice(0, 10));
  if (broken.length > 0) process.exitCode = 1;
}

/** Some objects are freed only after a finalizer has run, and so take more than one collection. */
async function liveHeapMb() {
  setFlagsFromString("--expose-gc");
  for (let round = 0; round < 3; round++) {
    runInNewContext("gc")();
    await sleep(20);
  }
  return process.memoryUsage().heapUsed / 2 ** 20;
}

const { play, playAll } = await import(await bundle("world.ts", "world"));
if (values.seed !== undefined) {
  const { log, broken } = await play(Number(values.seed));
  writeFileSync(1, [...log, ...broken].map((entry) => `${JSON.stringify(entry)}\n`).join(""));
  process.exit(broken.length > 0 ? 1 : 0);
}

const fifth = Math.ceil(SEEDS / 5);
const heaps = [];
for (let first = 0; first < SEEDS; first += fifth) {
  const [count, startedAt] = [Math.min(fifth, SEEDS - first), performance.now()];
  const results = await playAll(first, count);
  const eachMs = (performance.now() - startedAt) / count;
  heaps.push(await liveHeapMb());
  report(`${count} seeds from ${first}, ${eachMs.toFixed(1)} ms each, heap ${heaps.at(-1).toFixed(1)} MB`, results);
}
if (heaps.at(-1) - heaps[0] > MOST_GROWTH_MB) {
  console.log(`LEAK: the heap grew by more than ${MOST_GROWTH_MB} MB.`);
  process.exitCode = 1;
}

const { playForReal } = await import(await bundle("real-world.ts", "real-world"));
await bundle("real-life.ts", "life");
const real = Math.ceil(SEEDS * REAL_SHARE);
const playOne = (seed) => playForReal(seed, inProcessOfItsOwn);
report(`${real} seeds with real threads and processes`, await playAll(0, real, { playOne }));

for (const [index, mutant] of MUTANTS.entries()) {
  const mutated = await import(await bundle("world.ts", `mutant-${index}`, mutant));
  const stopAt = ({ guarantee }) => guarantee === mutant.breaks;
  const caught = (await mutated.playAll(0, 1000, { stopAt })).broken.find(stopAt);
  console.log(caught ? `caught by seed ${caught.seed}` : "NOT CAUGHT", `- a mutant of: ${mutant.breaks}`);
  if (!caught) process.exitCode = 1;
}
rmSync(OUT, { recursive: true });
