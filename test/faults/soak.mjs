// `npm run soak [SEEDS]`: many seeds, some with real threads and SIGKILL, then proof that each check can fail.
// `npm run soak -- --seed N` replays one seed and prints its log.
import { fork } from "node:child_process";
import { once } from "node:events";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { resolve } from "node:path";
import { createInterface } from "node:readline";
import { parseArgs } from "node:util";
import { build } from "esbuild";
import { MUTANTS } from "./mutants.mjs";

const { values, positionals } = parseArgs({ options: { seed: { type: "string" } }, allowPositionals: true });
const SEEDS = Number(positionals[0] ?? 10_000);
const REAL_SHARE = 0.005;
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

const world = await bundle("world.ts", "world");
const { play, playAll, report } = await import(world);
if (values.seed !== undefined) {
  const { log, broken } = await play(Number(values.seed));
  writeFileSync(1, [...log, ...broken].map((entry) => `${JSON.stringify(entry)}\n`).join(""));
  process.exit(broken.length > 0 ? 1 : 0);
}

const share = Math.ceil(SEEDS / availableParallelism());
const shares = [];
for (let first = 0; first < SEEDS; first += share) {
  const args = [world, first, Math.min(share, SEEDS - first)];
  shares.push(once(fork("test/faults/soak-share.mjs", args, { execArgv: ["--expose-gc"] }), "close"));
}
if ((await Promise.all(shares)).some(([code]) => code !== 0)) process.exitCode = 1;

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
