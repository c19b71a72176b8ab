import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, join } from "node:path";
import { build } from "esbuild";
import glob from "fast-glob";
import { writePriceTables } from "./price-tables.mjs";
import { startUpGroups } from "./start-up-groups.mjs";

// Whatever is not in `dependencies` is bundled, so that users need not install it. So are these, which are on the path
// to the first reply and load several times as fast from the bundle.
const BUNDLED = ["rxjs", "comlink", "zod", "openai", "@anthropic-ai/sdk"];

const manifest = JSON.parse(readFileSync("package.json", "utf8"));
const packages = Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies });
const rxjs = dirname(createRequire(import.meta.url).resolve("rxjs/package.json"));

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

/** Half of zod is its messages in other languages, which nothing here can ask for. */
const englishOnly = {
  name: "english-only",
  setup: ({ onLoad }) =>
    onLoad({ filter: /zod.v4.locales.index\.js$/ }, () => ({ contents: 'export { default as en } from "./en.js";' })),
};

/** undici's cookie helpers, which nothing here calls, read the global `Headers`. That makes Node load its own undici too. */
const oneUndici = {
  name: "one-undici",
  setup: ({ onLoad }) =>
    onLoad({ filter: /undici.*cookies.index\.js$/ }, ({ path }) => ({
      contents: readFileSync(path, "utf8").replace("globalThis.Headers", "undefined"),
    })),
};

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
  // For Node, rxjs offers only CommonJS, from which nothing unused can be dropped.
  alias: { rxjs: join(rxjs, "dist/esm/index.js") },
  external: packages.filter((name) => !BUNDLED.includes(name)),
  plugins: [grouped, englishOnly, oneUndici],
  banner: {
    js: 'import { createRequire as __require_from } from "node:module"; const require = __require_from(import.meta.url);',
  },
  metafile: true,
  logLevel: "warning",
});

const folders = Object.keys(metafile.inputs).flatMap(
  (file) => file.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? [],
);
const notices = [...new Set([...folders, await writePriceTables("dist/prices")])].map((cwd) => {
  const { name, license, author = "" } = JSON.parse(readFileSync(join(cwd, "package.json"), "utf8"));
  const texts = glob.sync("licen[cs]e*", { cwd, caseSensitiveMatch: false, absolute: true });
  return [`# ${name} (${license}) ${author.name ?? author}`, ...texts.map((file) => readFileSync(file))].join("\n\n");
});
writeFileSync("dist/THIRD-PARTY-LICENSES.txt", notices.join("\n\n"));

await build({
  entryPoints: { page: "src/server/page/main.ts", report: "src/analysis/report/browser/main.ts" },
  outdir: "dist",
  bundle: true,
  format: "esm",
  target: "es2023",
  logLevel: "warning",
});

// piscina loads a file by `require` where it can, and Node 20 aborts the whole process if a thread is ended in the
// middle of requiring an ES module. So each pool is given a CommonJS file, which imports the real one.
for (const folder of ["actors", "source", "guard"]) {
  const { exports } = metafile.outputs[`dist/${folder}-worker.js`];
  const handlers = exports.map((name) => `exports.${name} = loaded.then((worker) => worker.${name});\n`);
  const opening = `exports.__esModule = true;\nconst loaded = import("./${folder}-worker.js");\n`;
  writeFileSync(`dist/${folder}-worker.cjs`, opening + handlers.join(""));
}
