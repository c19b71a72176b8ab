import type { Command } from "commander";
import { example } from "../flags.js";

export function addApply(program: Command): void {
  const command = program
    .command("apply")
    .description("put a run's patch in the working tree, whole or not at all")
    .argument("[id]", 'a session, or "last" for the newest run', "last")
    .option("--branch <name>", "make a new branch instead, with a commit for each task");
  command.action(async (id: string, { branch }: { branch?: string }) =>
    (await import("../apply.js")).applyCommand(command, id, branch),
  );
  example(command, "troupe apply last", "troupe apply last --branch promises");
}
