import type { Command } from "commander";
import { interruption, note } from "../exit.js";
import { collect, example } from "../flags.js";
import { addServerBudgetFlags, type ServerBudgetFlags, serverBudgetOf } from "../run-flags.js";

interface McpFlags extends ServerBudgetFlags {
  root?: string[];
}

export function addMcp(program: Command): void {
  const command = program
    .command("mcp")
    .description("serve analyze, estimate, audit and list_findings to another agent, over stdio")
    .option("--root <dir>", "a folder that may be examined; repeatable (default: the working directory)", collect);
  addServerBudgetFlags(command, "a cap on all calls together, until the server stops (default: 5)");
  command.action(async (flags: McpFlags) => {
    const [{ serveMcp }, { settingsFor }] = await Promise.all([
      import("../../server/mcp.js"),
      import("../settings.js"),
    ]);
    const { settings } = await settingsFor(command);
    const roots = flags.root ?? ["."];
    await serveMcp(settings, { roots, budget: serverBudgetOf(flags), signal: interruption(), log: note });
  });
  example(command, "troupe mcp --root ~/code/shop --budget 20");
}
