import type { Command } from "commander";
import { example } from "../flags.js";
import { addAuditFlags, addRunFlags, addVariableFlag, variable } from "../run-flags.js";

export function addSwarm(program: Command): void {
  const command = program
    .command("swarm")
    .description("run your own plan of phases")
    .argument("<plan>", "the plan's YAML file")
    .argument("[dir]", "the folder to examine, which a plan over rows does without", ".")
    .option("--base <ref>", "read only what has changed since this branch, tag or commit")
    .option("--input <name=file>", "the rows of inputs.NAME, from CSV, JSON Lines or JSON; may be repeated", variable);
  addRunFlags(addAuditFlags(addVariableFlag(command))).action(
    async (file: string, dir: string, { base }: { base?: string }) => {
      const [{ runCommand }, { readNamedFile }] = await Promise.all([
        import("../runs.js"),
        import("../../config/text-file.js"),
      ]);
      await runCommand(command, { kind: "swarm", dir, base, plan: await readNamedFile(file), planName: file });
    },
  );
  example(
    command,
    "troupe swarm authz.yaml . --estimate",
    "troupe swarm authz.yaml . --budget 40 --json",
    "troupe swarm classify.yaml --input tickets=tickets.csv --output labelled.csv",
  );
}
