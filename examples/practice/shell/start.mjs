// Opens a shell for following the guides with no key. It is in a copy of the shop, and its `troupe` has a home of its
// own that names a scripted model. With --local, the model's server behaves as Ollama. Leaving the shell removes it all.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { startSimulator } from "troupe-runtime/testing";
import { BRANCHES } from "./branches.mjs";
import { respond } from "./model.mjs";

const checkout = fileURLToPath(new URL("../../..", import.meta.url));
const folder = mkdtempSync(join(tmpdir(), "troupe-practice-"));
const [shop, home, bin, packages] = ["shop", "home", "bin", "node_modules"].map((name) => join(folder, name));

// The user's own git settings could ask for a signature or run hooks.
const gitSettings = {
  GIT_CONFIG_GLOBAL: "/dev/null",
  GIT_AUTHOR_NAME: "Practice",
  GIT_AUTHOR_EMAIL: "practice@example.com",
  GIT_COMMITTER_NAME: "Practice",
  GIT_COMMITTER_EMAIL: "practice@example.com",
};

function git(...args) {
  execFileSync("git", args, { cwd: shop, env: { ...process.env, ...gitSettings }, stdio: "pipe" });
}

function copyShop() {
  cpSync(join(checkout, "examples/practice/shop"), shop, { recursive: true });
  git("init", "--initial-branch", "main");
  git("add", ".");
  git("commit", "--message", "Open the shop");
  for (const [branch, edits] of Object.entries(BRANCHES)) {
    git("switch", "--create", branch);
    for (const [file, before, after] of edits) {
      const path = join(shop, file);
      writeFileSync(path, readFileSync(path, "utf8").replace(before, after));
    }
    git("commit", "--all", "--message", branch);
    git("switch", "main");
  }
}

function installTroupe({ provider, baseUrl, model, llmApiKey }) {
  for (const made of [home, bin, packages]) mkdirSync(made);
  symlinkSync(join(checkout, "dist/cli.js"), join(bin, "troupe"));
  symlinkSync(checkout, join(packages, "troupe-runtime"));
  symlinkSync(join(checkout, "node_modules/zod"), join(packages, "zod"));
  const settings = `provider: ${provider}\nbase_url: ${baseUrl}\nmodel: ${model}\nllm_api_key: ${llmApiKey}\n`;
  writeFileSync(join(home, "config.yaml"), settings);
}

const local = process.argv.includes("--local") && { runtime: "ollama", limits: { contextWindow: 32_768 } };
const simulator = await startSimulator({ respond, ...local });
try {
  copyShop();
  installTroupe(simulator.options);
  console.log("A practice shell: the model is a script, and no money is spent. Leave with exit.");
  const env = { ...process.env, ...gitSettings, TROUPE_HOME: home, PATH: `${bin}:${process.env.PATH}`, PS1: "$ " };
  await once(spawn("bash", ["--norc"], { cwd: shop, env, stdio: "inherit" }), "exit");
} finally {
  rmSync(folder, { recursive: true, force: true });
  await simulator.close();
}
