import type { Command } from "commander";
import { TroupeError } from "../../contracts/errors.js";
import { example } from "../flags.js";
import { addCheckFlags, addRunFlags, checkOf, type RunFlags } from "../run-flags.js";

export function addMigrate(program: Command): void {
  const command = program
    .command("migrate")
    .description("make one change to many files, each in a tree of its own, and give one checked patch")
    .argument("<instruction>", "what to change in each file")
    .argument("[dir]", "the folder to change", ".");
  addRunFlags(addCheckFlags(command, { required: true })).action(
    async (prompt: string, dir: string, flags: RunFlags) => {
      if (!flags.include) throw new TroupeError("config", 'Name the files to change with --include, such as "src/**".');
      const { runCommand } = await import("../runs.js");
      await runCommand(command, { kind: "migrate", dir, prompt, ...checkOf(flags) });
    },
  );
  example(
    command,
    `troupe migrate "Use promises, not callbacks." --include "lib/**" --check "npm test" --estimate`,
    `troupe migrate "Use const." --include "**/*.js" --check "node --check {{ item.path }}"`,
  );
}
