import type { Command } from "commander";
import { example } from "../flags.js";
import { addOutputFlags } from "../output.js";

export function addCompare(program: Command): void {
  const command = program
    .command("compare")
    .description("say which findings are new, still there, fixed or not looked at")
    .argument("<earlier>", "a session, or a JSON or SARIF report")
    .argument("<later>", 'the same, or "last" for the newest run');
  addOutputFlags(command).action(async (earlier: string, later: string) => {
    const { compare } = await import("../findings.js");
    await compare(command, earlier, later);
  });
  example(command, "troupe compare january.json last");
}
