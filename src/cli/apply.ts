import type { Command } from "commander";
import { withoutCiCommands } from "../contracts/ci-commands.js";
import { counted } from "../contracts/format.js";
import { oneLine } from "../contracts/text.js";
import { type AppliedRun, applyRun } from "../runtime/edits/apply-run.js";
import { settingsFor } from "./settings.js";

export async function applyCommand(command: Command, id: string, branchName: string | undefined): Promise<void> {
  const { settings } = await settingsFor(command);
  const applied = await applyRun(settings.sessionsDir, id, branchName);
  const leftOut = applied.failed.map(({ label, reason = "" }) => oneLine(`Left out ${label}: ${reason}`));
  process.stdout.write(withoutCiCommands(`${[summaryOf(applied, branchName), ...leftOut].join("\n")}\n`));
}

function summaryOf({ id, changed, files, branch }: AppliedRun, branchName: string | undefined): string {
  if (changed.length === 0) return `The run ${id} changes nothing.`;
  if (branch) {
    const first = branch.holdsUncommittedWork ? " Before them, one commit holds your own work in those files." : "";
    return `Made the branch ${branchName}, with ${counted(branch.commits, "commit")}.${first}`;
  }
  if (files.length === 0) return `The files hold the patch of ${id} already.`;
  return `Applied ${counted(changed.length, "task")} of ${id} to ${counted(files.length, "file")}.`;
}
