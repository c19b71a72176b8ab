// Installs Troupe outside the checkout, from its tarball, and uses it.
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";

const project = mkdtempSync(join(tmpdir(), "troupe-install-"));
const run = (command, args, options) => execFileSync(command, args, { stdio: "inherit", cwd: project, ...options });
const devTool = (name) => resolve("node_modules/.bin", name);

function packed() {
  const args = ["pack", "--silent", "--pack-destination", project];
  const tarball = join(
    project,
    String(run("npm", args, { cwd: ".", stdio: "pipe" }))
      .trim()
      .split("\n")
      .at(-1),
  );
  run(devTool("publint"), ["run", tarball, "--strict"]);
  return tarball;
}

try {
  writeFileSync(join(project, "package.json"), JSON.stringify({ private: true, type: "module" }));
  // SQLite's binding may take minutes to compile, so the checkout lends its own.
  run("npm", ["install", "--ignore-scripts", "--no-audit", "--no-fund", packed(), "zod@4", "@types/node@20"]);
  const binding = "node_modules/better-sqlite3/build/Release/better_sqlite3.node";
  cpSync(binding, join(project, binding));

  cpSync("test/product/installed", project, { recursive: true });
  cpSync("examples", join(project, "examples"), { recursive: true });
  // Each example in TypeScript is compiled to a file beside it, which is then run like the others.
  const typed = readdirSync("examples/library").flatMap((name) =>
    name.endsWith(".ts") ? `examples/library/${name}` : [],
  );
  run(devTool("tsc"), ["--strict", "--module", "nodenext", "--types", "node", "types.ts", ...typed]);
  run(process.execPath, ["use.mjs"], { env: { PATH: process.env.PATH, HOME: join(project, "home") } });
} finally {
  rmSync(project, { recursive: true, force: true });
}
