import { spawn } from "node:child_process";
import { once } from "node:events";
import { resolve } from "node:path";
import { onTestFinished } from "vitest";
import { folder } from "./harness.js";
import { SHORT_LIVED } from "./node-flags.js";

export const CLI = resolve("dist/cli.js");

/** The flags that point the command at a simulator. */
export function flagsFor({ options }) {
  const { provider, baseUrl, model, llmApiKey } = options;
  return ["--provider", provider, "--base-url", baseUrl, "--model", model, "--llm-api-key", llmApiKey];
}

/** Starts `troupe` with an empty home, unless given one, and none of this process's keys. `under` is a command that runs it. */
export function launch(args: string[], { home = folder(), cwd = home, env = {}, input = "", under = [] } = {}) {
  const [program, ...words] = [...under, process.execPath, ...SHORT_LIVED, CLI, ...args];
  const child = spawn(program, words, {
    cwd,
    env: { PATH: process.env.PATH, HOME: home, ...env },
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  const output = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"]) {
    child[stream].setEncoding("utf8").on("data", (text) => {
      output[stream] += text;
    });
  }
  child.stdin.on("error", () => {}).end(input);
  return { child, output, done: once(child, "close").then(([code]) => ({ code, ...output })) };
}

export function troupe(args: string[], options?: Parameters<typeof launch>[1]) {
  return launch(args, options).done;
}
