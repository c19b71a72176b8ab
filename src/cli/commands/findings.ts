import type { Command } from "commander";
import { example } from "../flags.js";
import { addOutputFlags } from "../output.js";

function addFolderFlag(command: Command): Command {
  return command.option("--dir <folder>", "the folder that was examined", ".");
}

function addRunFlag(command: Command): Command {
  const what = "a session, or a JSON or SARIF report (default: the folder's latest run)";
  return addFolderFlag(command).option("--run <id-or-file>", what);
}

export function addFindings(program: Command): void {
  const load = (): Promise<typeof import("../findings.js")> => import("../findings.js");
  const findings = program.command("findings").description("list, show, dismiss and restore the findings of a run");

  const list = findings.command("list", { isDefault: true }).description("list the findings, with their ids");
  addOutputFlags(addRunFlag(list)).action(async () => (await load()).listFindings(list));

  const show = findings.command("show").description("print one finding in full").argument("<id>", "its id");
  addOutputFlags(addRunFlag(show)).action(async (id: string) => (await load()).showFinding(show, id));

  const dismiss = findings
    .command("dismiss")
    .description("set a finding aside, in .troupe/dismissed.yaml, until its function changes")
    .argument("<id>", "its id")
    .requiredOption("--reason <text>", "why it needs no fix")
    .option("--until <date>", "the last day on which it is set aside, such as 2027-03-31");
  addRunFlag(dismiss).action(async (id: string) => (await load()).dismiss(dismiss, id));

  const restore = findings.command("restore").description("take a dismissal back").argument("<id>", "its id");
  addFolderFlag(restore).action(async (id: string) => (await load()).restore(restore, id));

  example(list, "troupe findings list --run audit.json");
  example(show, "troupe findings show c41f09ab");
  example(dismiss, 'troupe findings dismiss c41f09ab --reason "Fixed in the next release." --until 2027-03-31');
  example(restore, "troupe findings restore c41f09ab");
  example(findings, "troupe findings list", 'troupe findings dismiss c41f09ab --reason "Only staff can reach it."');
}
