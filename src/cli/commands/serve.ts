import type { Command } from "commander";
import { collect, example, parseNumber } from "../flags.js";
import { addServerBudgetFlags } from "../run-flags.js";
import type { ServeOptions } from "../serve.js";

export function addServe(program: Command): void {
  const command = program
    .command("serve")
    .description("serve runs over HTTP, with a live page")
    .option("--port <n>", "the port; 0 takes a free one", parseNumber, 7878)
    .option("--host <address>", "the address to listen on", "127.0.0.1")
    .option("--root <dir>", "a folder that runs may examine; repeatable (default: the working directory)", collect)
    .option("--allow-host <name>", "another name that clients reach the server by; repeatable", collect);
  addServerBudgetFlags(command, "a cap on all runs together, until the server stops")
    .option("--max-runs <n>", "runs and estimates at once; more get 429", parseNumber, 32)
    .option("--allow-checks", "let the plans of clients run their check commands, in the sandbox")
    .action(async (options: ServeOptions) => (await import("../serve.js")).serve(command, options));
  example(command, "troupe serve --root ~/code --budget 50", "TROUPE_SERVER_TOKEN=secret troupe serve --port 9000");
}
