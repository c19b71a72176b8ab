// `node bench/routes/accuracy.mjs CHECKOUTS [--list] [NAME…]`: recall and precision of the static pass's routes on real
// applications. CHECKOUTS holds a clone of each at its commit, as OWNER+NAME. A path with a mark counts as not found.
// With `--list` it prints each route that was missed or wrong.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { APPLICATIONS } from "./applications.mjs";
import { printedRoutes } from "./printers.mjs";

const CLI = resolve(import.meta.dirname, "../../dist/cli.js");
const { values, positionals } = parseArgs({ options: { list: { type: "boolean" } }, allowPositionals: true });
const [checkouts, ...names] = positionals;
if (!checkouts) throw new Error("Name the folder that holds the checkouts.");

function staticRoutes(dir) {
  const home = mkdtempSync(join(tmpdir(), "troupe-bench-"));
  try {
    const options = { cwd: home, env: { PATH: process.env.PATH, HOME: home }, encoding: "utf8", maxBuffer: 2 ** 30 };
    return JSON.parse(execFileSync(process.execPath, [CLI, "analyze", dir, "--static", "--json"], options)).routes;
  } finally {
    rmSync(home, { recursive: true, force: true });
  }
}

const percent = (part, whole) => `${((100 * part) / whole).toFixed(1)}%`;
const rows = {};
for (const { repository, commit, framework, unseen = false, first = "", truth } of APPLICATIONS) {
  if (names.length > 0 && !names.some((name) => repository.includes(name))) continue;
  const dir = resolve(checkouts, repository.replace("/", "+"));
  const head = execFileSync("git", ["-C", dir, "rev-parse", "HEAD"], { encoding: "utf8" }).trim();
  if (head !== commit) throw new Error(`Check out ${commit} of ${repository} in ${dir}.`);
  const expected = new Set(truth ? truth(dir) : printedRoutes(framework, dir));
  const routes = staticRoutes(dir).filter((route) => route.framework === framework);
  const named = (marked) =>
    new Set(
      routes.filter(({ unresolved }) => Boolean(unresolved) === marked).map(({ method, path }) => `${method} ${path}`),
    );
  const found = named(false);
  const missed = [...expected].filter((route) => !found.has(route));
  const wrong = [...found].filter((route) => !expected.has(route));
  rows[repository] = {
    unseen,
    routes: expected.size,
    recall: percent(expected.size - missed.length, expected.size),
    precision: percent(found.size - wrong.length, found.size),
    marked: named(true).size,
    first,
  };
  for (const [label, listed] of Object.entries(values.list ? { missed, wrong, marked: named(true) } : {}))
    for (const route of listed) console.log(`${repository} ${label}: ${route}`);
}
console.table(rows);
