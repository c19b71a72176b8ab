import type { Command } from "commander";
import { example } from "../flags.js";
import { addRunFlags } from "../run-flags.js";

export function addTriage(program: Command): void {
  const command = program
    .command("triage")
    .description("verify the alerts of another scanner, and write them back with verdicts")
    .argument("<sarif>", "the scanner's SARIF 2.1.0 file")
    .argument("[dir]", "the folder that it scanned", ".");
  addRunFlags(command).action(async (file: string, dir: string) => {
    const [{ runCommand }, { readScan }] = await Promise.all([
      import("../runs.js"),
      import("../../analysis/triage/read-sarif.js"),
    ]);
    await runCommand(command, { kind: "triage", dir, scan: await readScan(file) });
  });
  example(command, "troupe triage semgrep.sarif --estimate", "troupe triage semgrep.sarif --output triaged.sarif");
}
