// `node bench/static.mjs [DIR [CLI]]`: the static pass on a large checkout, such as spring-projects/spring-boot, and on
// generated trees of two sizes. Without DIR the larger generated tree stands in for the checkout. CLI is the
// dist/cli.js of another build, such as the last release, to compare with.
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { target } from "./race/track.mjs";

const CLI = resolve(import.meta.dirname, "../dist/cli.js");
const REPORT_USAGE =
  "data:text/javascript,process.on('exit',()=>console.error(JSON.stringify(process.resourceUsage())))";
const FILES = { small: 1000, large: 10_000 };
const LIMITS = { seconds: 20, megabytes: 500 };

const scratch = mkdtempSync(join(tmpdir(), "troupe-bench-"));
const fresh = () => mkdtempSync(join(scratch, "folder-"));

/** An Express application in which each file has a route, twenty functions and an import of its neighbour. */
function makeTree(files) {
  const dir = fresh();
  const pathOf = (index) => `area${index % 100}/part${index}.js`;
  const mounts = [];
  for (let index = 0; index < files; index++) {
    const helpers = Array.from(
      { length: 20 },
      (_, n) => `function step${n}(row) {\n  return row.items.filter((item) => item.size > ${index + n});\n}`,
    );
    const lines = [
      'const router = require("express").Router();',
      `const neighbour = require("../${pathOf(index >> 1)}");`,
      ...helpers,
      'router.get("/:id", (request, response) => response.json(step1(neighbour)));',
      "module.exports = router;",
    ];
    mkdirSync(join(dir, `area${index % 100}`), { recursive: true });
    writeFileSync(join(dir, pathOf(index)), lines.join("\n"));
    mounts.push(`app.use("/part${index}", require("./${pathOf(index)}"));`);
  }
  writeFileSync(join(dir, "app.js"), ['const app = require("express")();', ...mounts].join("\n"));
  return dir;
}

/** The whole command, start-up and report included. A new home has an empty cache. */
function analyze(what, dir, { cli = CLI, workers = 2, home = fresh(), routes } = {}) {
  const args = ["--import", REPORT_USAGE, cli, "analyze", dir, "--static", "--json", "--workers", String(workers)];
  const started = performance.now();
  const run = spawnSync(process.execPath, args, {
    cwd: home,
    env: { PATH: process.env.PATH, HOME: home },
    encoding: "utf8",
    maxBuffer: 2 ** 30,
  });
  const seconds = (performance.now() - started) / 1000;
  if (run.status !== 0) throw new Error(`${what} exited with ${run.status}: ${run.stderr}`);
  const report = JSON.parse(run.stdout);
  if (routes && report.routes.length !== routes)
    throw new Error(`${what} has ${report.routes.length} routes, not ${routes}.`);
  const { maxRSS, userCPUTime, systemCPUTime } = JSON.parse(run.stderr.trim().split("\n").at(-1));
  const [megabytes, cpuSeconds] = [maxRSS / 1024, (userCPUTime + systemCPUTime) / 1e6];
  console.log(
    `${what}: ${report.files.length} files, ${report.routes.length} routes, ${seconds.toFixed(2)} s, ${cpuSeconds.toFixed(2)} s of CPU, ${megabytes.toFixed(0)} MB`,
  );
  return { seconds, cpuSeconds, megabytes, home };
}

try {
  const largeTree = makeTree(FILES.large);
  const small = analyze("small tree", makeTree(FILES.small), { routes: FILES.small });
  const large = analyze("large tree", largeTree, { routes: FILES.large });
  const dir = process.argv[2] ? resolve(process.argv[2]) : largeTree;
  const alone = analyze("one thread", dir, { workers: 1 });
  const first = dir === largeTree ? large : analyze("first run", dir);
  const second = analyze("second run", dir, { home: first.home });

  target(`first run over ${LIMITS.seconds} s`, first.seconds / LIMITS.seconds, 1);
  target(`peak memory over ${LIMITS.megabytes} MB`, first.megabytes / LIMITS.megabytes, 1);
  target("second run over the first", second.seconds / first.seconds, 1 / 4);
  target("two threads over one", first.seconds / alone.seconds, 1 / 1.5);
  target("CPU time for ten times the files", large.cpuSeconds / small.cpuSeconds, 10);
  target("memory for ten times the files", large.megabytes / small.megabytes, 10);
  target(`the large tree's memory over ${LIMITS.megabytes} MB`, large.megabytes / LIMITS.megabytes, 1);
  if (process.argv[3]) {
    const other = analyze("the other build", dir, { cli: resolve(process.argv[3]) });
    target("first run over the other build's", first.seconds / other.seconds, 1.5);
    target("the same in CPU time", first.cpuSeconds / other.cpuSeconds, 1.5);
  }
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
