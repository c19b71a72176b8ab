import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, join } from "node:path";
import { build } from "esbuild";
import glob from "fast-glob";
import { packageAt, packagesIn, writeInventory } from "./inventory.mjs";
import { writePriceTables } from "./price-tables.mjs";
import { startUpGroups } from "./start-up-groups.mjs";

/** The packages on the path to the first reply, which load several times as fast from the bundle. Node loads all others. */
const BUNDLED = [
  "@exodus/bytes",
  "comlink",
  "commander",
  "eventsource-parser",
  "image-meta",
  "lru-cache",
  "rxjs",
  "tslib",
  "undici",
  "zod",
];

const manifest = JSON.parse(readFileSync("package.json", "utf8"));
const installed = Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies });

const entries = {
  index: "src/index.ts",
  local: "src/local.ts",
  testing: "src/testing/index.ts",
  cli: "src/cli/main.ts",
};
// `src/FOLDER/worker.ts` is a thread's entry file, and becomes `dist/FOLDER-worker.js`.
const threads = glob.sync("src/*/worker.ts");
for (const file of threads) entries[`${basename(dirname(file))}-worker`] = file;

/** What a start loads, in order: the command or the library, and then, while the threads boot, the rest. */
const STAGES = [
  entries.cli,
  entries.index,
  "src/providers/service.ts",
  "src/runtime/job.ts",
  "src/runtime/library/troupe.ts",
  "src/supervisor/supervisor.ts",
];

/** For Node, rxjs offers only CommonJS, from which nothing unused can be dropped. Its manifest names an ES build. */
function rxjsAsModules() {
  const file = createRequire(import.meta.url).resolve("rxjs/package.json");
  return join(dirname(file), JSON.parse(readFileSync(file, "utf8")).es2015);
}

/** The same `z` as a namespace, from which esbuild can drop what is not used. */
const rewrite = (source) => source.replace('import { z } from "zod"', 'import * as z from "zod"');
const grouped = await startUpGroups({ entries: Object.values(entries), stages: STAGES, threads, rewrite });

for (const file of glob.sync(["dist/*.js", "dist/chunks/*"])) rmSync(file);
const { metafile } = await build({
  entryPoints: entries,
  outdir: "dist",
  chunkNames: "chunks/[name]-[hash]",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
  alias: { rxjs: rxjsAsModules() },
  // undici looks at this global as it loads, for cookie helpers that Troupe never calls. Node would load a second undici.
  define: { "globalThis.Headers": "undefined" },
  external: installed.filter((name) => !BUNDLED.includes(name)),
  plugins: [grouped],
  banner: {
    js: 'import { createRequire as __require_from } from "node:module"; const require = __require_from(import.meta.url);',
  },
  metafile: true,
  logLevel: "warning",
});

const inBundle = packagesIn(metafile);
const strays = inBundle.filter(({ name }) => !BUNDLED.includes(name)).map(({ name }) => name);
if (strays.length > 0) throw new Error(`The source imports ${strays.join(", ")}. Add each to "dependencies".`);

const forBrowsers = await build({
  entryPoints: { page: "src/server/page/main.ts", report: "src/analysis/report/browser/main.ts" },
  outdir: "dist",
  bundle: true,
  format: "esm",
  target: "es2023",
  metafile: true,
  logLevel: "warning",
});

const prices = packageAt(await writePriceTables("dist/prices"));
writeInventory(manifest, [...inBundle, ...packagesIn(forBrowsers.metafile), prices]);

// piscina loads a file by `require` where it can, and Node 20 aborts the whole process if a thread is ended in the
// middle of requiring an ES module. So each pool is given a CommonJS file, which imports the real one.
// A thread belongs to a pool if its entry file exports something to call.
for (const folder of threads.map((file) => basename(dirname(file)))) {
  const { exports } = metafile.outputs[`dist/${folder}-worker.js`];
  if (exports.length === 0) continue;
  const handlers = exports.map((name) => `exports.${name} = loaded.then((worker) => worker.${name});\n`);
  const opening = `exports.__esModule = true;\nconst loaded = import("./${folder}-worker.js");\n`;
  writeFileSync(`dist/${folder}-worker.cjs`, opening + handlers.join(""));
}
