// What `troupe resume` and `troupe session cancel` do.

import type { Command } from "commander";
import { pathsWithin } from "../analysis/request.js";
import type { RunRecord } from "../analysis/result.js";
import { readRun } from "../analysis/stored.js";
import type { SettingKey } from "../config/keys.js";
import type { Settings } from "../config/settings.js";
import { resumeSettings } from "../config/task-settings.js";
import { shellWord } from "../contracts/text.js";
import { EXIT, interruption, note } from "./exit.js";
import { openOutput } from "./output.js";
import { budgetOf, type RunFlags } from "./run-flags.js";
import { follow, optionsFor, withSupervisor } from "./running.js";
import { settingsFor } from "./settings.js";

/** A run goes on with the service that it began with, unless a flag names another. */
async function earlierRun(command: Command, id: string): Promise<{ record: RunRecord; settings: Settings }> {
  const { settings: present, origins } = await settingsFor(command);
  const { record } = await readRun(present.sessionsDir, id);
  const { provider, config } = command.optsWithGlobals<Partial<Settings> & { config?: string }>();
  const elsewhere = provider !== undefined && provider !== record.provider;
  if (record.configFile && config === undefined) {
    const flag = `--config ${shellWord(record.configFile)}`;
    note(`${record.id} ran with ${flag}. Give that again if the file holds a key or headers: a session keeps neither.`);
  }
  const isFlag = (key: SettingKey): boolean => origins[key]?.startsWith("--") === true;
  return { record, settings: elsewhere ? present : resumeSettings(present, record, isFlag) };
}

export async function cancelCommand(command: Command, id: string): Promise<void> {
  const { record, settings } = await earlierRun(command, id);
  const { cancelBatches } = await import("../runtime/runs/cancel.js");
  await withSupervisor(settings, {}, async (supervisor, runs) => {
    runs.assertHasEndpoint(record, supervisor);
    const cancellations = await cancelBatches(supervisor, record.id, interruption());
    if (cancellations.length === 0) return note(`${record.id} has no batch to cancel.`);
    for (const { message } of cancellations) note(message);
    note(`"troupe resume ${record.id}" collects what has been answered.`);
    if (cancellations.some(({ stopped }) => !stopped)) process.exitCode = EXIT.incomplete;
  });
}

export async function resumeCommand(command: Command, id: string): Promise<void> {
  const flags = command.optsWithGlobals<RunFlags & Partial<Settings>>();
  const { provider, maxTurns, batch } = flags;
  const { record, settings } = await earlierRun(command, id);
  const output = await openOutput(flags);
  if (!flags.estimate) output.assertFits({ hasRows: record.inputs !== undefined });
  const cluster = flags.cluster ?? (provider === undefined ? record.cluster : undefined);
  await withSupervisor(settings, { cluster, estimate: flags.estimate }, async (supervisor, runs) => {
    const ownFiles = await pathsWithin(record.project, [flags.output]);
    const anew = { ownFiles, budget: budgetOf(flags), maxTurns, batch, allow: flags.allow ?? record.allow };
    const options = { ...optionsFor(command), ...anew };
    if (flags.estimate) return output.estimate(await runs.estimateResume(supervisor, record.id, options));
    await follow(await runs.resumeRun(supervisor, record.id, options), supervisor, output);
  });
}
