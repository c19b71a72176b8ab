import type { Command } from "commander";
import { example } from "../flags.js";
import { addCheckFlags, addCommentFlags, addRunFlags } from "../run-flags.js";

export function addReview(program: Command): void {
  const command = program
    .command("review")
    .description("audit a change: the files that it touches, and those that import them")
    .argument("[dir]", "the folder to examine", ".")
    .requiredOption("--base <ref>", "the branch, tag or commit that the change is measured from")
    .option("--fix", "then fix the confirmed findings; needs --check, and --comment suggests the small fixes");
  addRunFlags(addCheckFlags(addCommentFlags(command), { required: false })).action(
    async (dir: string, { base }: { base: string }) => {
      const { runCommand } = await import("../runs.js");
      await runCommand(command, { kind: "review", dir, base });
    },
  );
  example(command, "troupe review --base origin/main --fail-on high", "troupe review --base origin/main --comment");
}
