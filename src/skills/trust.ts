import { basename, join } from "node:path";
import { type Changes, changesSinceTrust, isTrusted } from "../config/trust.js";
import { ignore } from "../contracts/async.js";
import { TroupeError } from "../contracts/errors.js";
import { realPath } from "../contracts/paths.js";
import type { Skill } from "./skill.js";

/** The files that a skill's own code may write in its folder. No interpreter loads one of these as code. */
const DATA_FILE = /\.(jsonl?|ndjson|log|txt|[ct]sv|db|duckdb|sqlite3?)(-journal|-shm|[-.]wal)?$/i;
/** Files with such names that do say what is loaded. */
const STEERS_CODE = /\/(\.venv|node_modules)\/|\/(package|\.tools)\.json$/i;
const MAX_NAMED_CHANGES = 3;

/** One for each run of a skill's code that is under way. */
const running = new Set<{ entry: string }>();

function onlyData({ files }: Changes): boolean {
  return files.every((file) => DATA_FILE.test(file) && !STEERS_CODE.test(file));
}

/** The files that keep a skill from being trusted, as far as they are known. Nothing if it is trusted. */
async function untrustedFiles({ repository, entry, dir }: Skill): Promise<string[] | undefined> {
  if (repository === undefined) return undefined;
  if (dir !== undefined && (await realPath(entry)) !== dir) return [];
  const isRunning = (): boolean => [...running].some((run) => run.entry === entry);
  const wasRunning = isRunning();
  const changes = await changesSinceTrust(repository, entry);
  if (!changes) return [];
  // A script that is still running may have written data that `runTrusted` has not yet accepted.
  const isOwnWork = (wasRunning || isRunning()) && onlyData(changes);
  return changes.files.length === 0 || isOwnWork ? undefined : changes.files;
}

/** Whether all of a skill's files are, right now, as the user trusted them. */
export async function isSkillTrusted(skill: Skill): Promise<boolean> {
  return (await untrustedFiles(skill)) === undefined;
}

/** A quick look at the one file that declares it. It decides only whether to warn at start. */
export async function looksTrusted({ repository, entry, dir, location }: Skill): Promise<boolean> {
  return repository === undefined || isTrusted(repository, dir ? join(entry, basename(location)) : entry);
}

/** What a skill has that counts only once it is trusted. */
export function powersOf(skill: Skill): string[] {
  return [
    skill.scripts.length > 0 && "scripts",
    skill.toolFiles.length > 0 && "Python tools",
    skill.injects.length > 0 && "injected tools",
    skill.systemPrompt !== undefined && "system prompt",
    skill.routeKeywords.length > 0 && "route keywords",
  ].filter((power) => power !== false);
}

export function distrust(skill: Skill, changed: readonly string[] = []): string {
  const ignored = powersOf(skill).join(", ") || "agent";
  const named = changed.slice(0, MAX_NAMED_CHANGES).join(", ") + (changed.length > MAX_NAMED_CHANGES ? ", …" : "");
  return `The skill ${skill.name} is not trusted, or has changed since${named && ` (${named})`}, so it can only be read. \
Ignored: its ${ignored}. Look it over, then run: troupe trust ${skill.repository}`;
}

/** What to tell the user of a skill that is not trusted. Nothing if it is. */
export async function whyUntrusted(skill: Skill): Promise<string | undefined> {
  const files = await untrustedFiles(skill);
  return files && distrust(skill, files);
}

export async function assertTrusted(skill: Skill): Promise<void> {
  const reason = await whyUntrusted(skill);
  if (reason) throw new TroupeError("config", reason);
}

/** Runs a skill's code if it is trusted. The data that the code writes in the skill's folder is trusted with it. */
export async function runTrusted<T>(skill: Skill, code: () => Promise<T>): Promise<T> {
  const { repository, entry } = skill;
  await assertTrusted(skill);
  if (repository === undefined) return code();
  const run = { entry };
  running.add(run);
  try {
    return await code();
  } finally {
    // If this fails the result still stands, and the next call says what has changed.
    const changes = await changesSinceTrust(repository, entry).catch(ignore);
    if (changes?.files.length && onlyData(changes)) await changes.accept().catch(ignore);
    running.delete(run);
  }
}
