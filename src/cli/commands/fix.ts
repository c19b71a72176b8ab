import type { Command } from "commander";
import { example } from "../flags.js";
import { addCheckFlags, addRunFlags, type CheckFlags, checkOf } from "../run-flags.js";

export function addFix(program: Command): void {
  const command = program
    .command("fix")
    .description("make a checked patch for each confirmed finding of the last run")
    .argument("[finding...]", "the ids of the findings to fix instead")
    .option("--dir <dir>", "the folder that was examined", ".")
    .option("--run <session-or-file>", "take the findings from this session or JSON report");
  addRunFlags(addCheckFlags(command, { required: true })).action(
    async (ids: string[], flags: CheckFlags & { dir: string }) => {
      const [{ runCommand }, { sourceOf }, { findingsToFix }] = await Promise.all([
        import("../runs.js"),
        import("../findings.js"),
        import("../../analysis/fix/choose.js"),
      ]);
      const findings = await findingsToFix(await sourceOf(command), ids);
      await runCommand(command, { kind: "fix", dir: flags.dir, findings, ...checkOf(flags) });
    },
  );
  example(command, 'troupe fix --check "npm test" --estimate', 'troupe fix b3f1 --check "pytest" --budget 2');
}
