import type { Command } from "commander";
import { example } from "../flags.js";
import { addOutputFlags } from "../output.js";
import { addAllowFlag, addBatchFlags, addBudgetFlags, addClusterFlag } from "../run-flags.js";

export function addResume(program: Command): void {
  const command = program
    .command("resume")
    .description("go on with a run that was stopped, killed or ran out of budget")
    .argument("<id>", 'the run, or "last"');
  addBudgetFlags(command, "a new cap in dollars, which counts what the run has spent so far").option(
    "--estimate",
    "price the rest of the run, and call no model",
  );
  addOutputFlags(addClusterFlag(addAllowFlag(addBatchFlags(command)))).action(async (id: string) => {
    const { resumeCommand } = await import("../resume.js");
    await resumeCommand(command, id);
  });
  example(command, "troupe resume last", "troupe resume last --estimate", "troupe resume last --budget 10");
}
