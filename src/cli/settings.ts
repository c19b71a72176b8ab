import type { Command } from "commander";
import { type LoadedSettings, loadSettings } from "../config/load.js";
import { note } from "./exit.js";
import { SETTING_FLAGS } from "./flags.js";
import { exportTraces } from "./traces.js";

/** The settings for a command, by their precedence. What an untrusted file was not allowed to set is reported. */
export async function settingsFor(command: Command, textAtBase?: string): Promise<LoadedSettings> {
  const given = command.optsWithGlobals<Record<string, unknown> & { config?: string }>();
  const flags = Object.fromEntries(SETTING_FLAGS.map(([key, option]) => [key, given[option.attributeName()]]));
  const flagNames = Object.fromEntries(SETTING_FLAGS.map(([key, option]) => [key, option.long]));
  const loaded = await loadSettings({
    flags,
    flagNames,
    config: given.config,
    cwd: process.cwd(),
    textAtBase,
  });
  for (const warning of loaded.warnings) note(`troupe: ${warning}`);
  await exportTraces(loaded.settings);
  return loaded;
}
