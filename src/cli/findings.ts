// What `troupe findings` and `troupe compare` do.
import { statSync } from "node:fs";
import { join } from "node:path";
import type { Command } from "commander";
import type { Outline } from "../analysis/report/outline.js";
import { renderOutline } from "../analysis/report/render.js";
import { comparisonOutline, findingListOutline, findingOutline } from "../analysis/report/sections/tracking.js";
import { compareRuns } from "../analysis/tracking/comparison.js";
import { DISMISSAL_FILE, removeDismissal } from "../analysis/tracking/dismissal-file.js";
import { isDismissed } from "../analysis/tracking/dismissals.js";
import {
  dismissFinding,
  type FindingsSource,
  findingWithId,
  projectFindings,
  savedRun,
} from "../analysis/tracking/project-findings.js";
import { existingFolder } from "../config/folder.js";
import { oneLine } from "../contracts/text.js";
import { type OutputOptions, openOutput } from "./output.js";
import { settingsFor } from "./settings.js";

interface FindingFlags extends OutputOptions {
  dir: string;
  run?: string;
  reason: string;
  until?: string;
}

/** No session's name has a slash or a report's ending, so a mistyped file is not taken for one. */
function runNamed(name: string | undefined): Pick<FindingsSource, "file" | "session"> {
  if (name === undefined) return {};
  const isFile = /[\\/]|\.(json|sarif)$/i.test(name) || statSync(name, { throwIfNoEntry: false })?.isFile();
  return isFile ? { file: name } : { session: name };
}

export async function sourceOf(command: Command): Promise<FindingsSource> {
  const { dir, run } = command.opts<FindingFlags>();
  const { settings } = await settingsFor(command);
  return { dir, sessionsDir: settings.sessionsDir, ...runNamed(run) };
}

async function print(command: Command, outline: Outline, data: object): Promise<void> {
  const output = await openOutput(command.opts<OutputOptions>());
  await output.print((screen) => renderOutline(outline, data, output.format, screen));
}

export async function listFindings(command: Command): Promise<void> {
  const listed = await projectFindings(await sourceOf(command));
  const findings = listed.findings.filter((finding) => !isDismissed(finding));
  const data = { version: 1, ...listed, findings, dismissed: listed.findings.filter(isDismissed) };
  await print(command, findingListOutline(listed), data);
}

export async function showFinding(command: Command, id: string): Promise<void> {
  const listed = await projectFindings(await sourceOf(command));
  const finding = findingWithId(listed, id);
  await print(command, findingOutline(finding, listed), finding);
}

export async function dismiss(command: Command, typed: string): Promise<void> {
  const { dir, reason, until } = command.opts<FindingFlags>();
  const { id, title, file } = await dismissFinding(await sourceOf(command), typed, { reason, until });
  const ending = `until its function changes${until ? `, or after ${until}` : ""}`;
  console.log(oneLine(`Dismissed ${id}, "${title}" in ${file}, ${ending}.`));
  console.log(`Commit ${join(dir, DISMISSAL_FILE)} to share it.`);
}

export async function restore(command: Command, typed: string): Promise<void> {
  const dir = await existingFolder(command.opts<FindingFlags>().dir);
  const { id, title, file } = await removeDismissal(dir, typed.trim());
  console.log(oneLine(`Restored ${id}, "${title}" in ${file}.`));
}

export async function compare(command: Command, earlier: string, later: string): Promise<void> {
  const { sessionsDir } = (await settingsFor(command)).settings;
  const before = await savedRun({ sessionsDir, ...runNamed(earlier) });
  const after = await savedRun({ sessionsDir, ...runNamed(later) });
  const comparison = compareRuns(before.findings, after);
  await print(command, comparisonOutline(comparison, [earlier, later]), { version: 1, earlier, later, ...comparison });
}
