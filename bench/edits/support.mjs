import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { startSimulator } from "../../dist/testing.js";

const CLI = resolve(import.meta.dirname, "../../dist/cli.js");

export function git(dir, ...args) {
  const identity = ["-c", "user.name=Bench", "-c", "user.email=bench@localhost", "-c", "gc.auto=0"];
  return execFileSync("git", [...identity, ...args], { cwd: dir, encoding: "utf8", maxBuffer: 2 ** 28 });
}

const scratchRoot = mkdtempSync(join(tmpdir(), "troupe-bench-"));
process.on("exit", () => rmSync(scratchRoot, { recursive: true, force: true }));

/** A folder that is removed when the process ends. */
export function scratch() {
  return mkdtempSync(join(scratchRoot, "scratch-"));
}

/** `files` are pairs of a path and a text. */
export function repositoryOf(files) {
  const dir = scratch();
  for (const [path, content] of files) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), content);
  }
  git(dir, "init", "--quiet");
  git(dir, "add", "--all");
  git(dir, "commit", "--quiet", "--message", "Start");
  return dir;
}

export function edit(path, from, to) {
  return { name: "edit_file", args: { path, old_string: from, new_string: to } };
}

export function expectThat(what, isTrue) {
  console.log(`${isTrue ? "holds " : "MISSED"}  ${what}`);
  if (!isTrue) process.exitCode = 1;
}

/** The command line against a scripted model, with a home and a temporary folder of its own. */
export async function commandLine(respond) {
  const simulator = await startSimulator({ respond, record: false });
  const { provider, baseUrl, model, llmApiKey } = simulator.options;
  const service = ["--provider", provider, "--base-url", baseUrl, "--model", model, "--llm-api-key", llmApiKey];
  const [home, temporary] = [scratch(), scratch()];
  const env = { PATH: process.env.PATH, HOME: home, TMPDIR: temporary };
  return {
    simulator,
    home,
    temporary,
    trees: () => readdirSync(temporary).filter((name) => name.startsWith("troupe-trees")),
    /** `onStart` is given the process. */
    async troupe(args, onStart) {
      const child = spawn(process.execPath, [CLI, ...args, ...service], { cwd: home, env });
      onStart?.(child);
      const ending = [text(child.stdout), text(child.stderr), once(child, "close")];
      const [stdout, stderr, [code, signal]] = await Promise.all(ending);
      return { stdout, stderr, code, killed: signal !== null };
    },
  };
}
