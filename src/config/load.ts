import { join, resolve } from "node:path";
import { TroupeError } from "../contracts/errors.js";
import { entriesIn, type FileSetting } from "./file.js";
import { troupeHome } from "./home.js";
import { fromText, SETTING_KEYS, type SettingKey, shapeOf, snakeCase } from "./keys.js";
import { noteSettingsFile } from "./named-files.js";
import { DEFAULT_MAX_TURNS, type Settings, settingsSchema, timeoutMs } from "./settings.js";
import { mostSlots } from "./slots.js";
import { readTextFile } from "./text-file.js";
import { isTrusted } from "./trust.js";

export const PROJECT_FILE = "troupe.yaml";

/** What an untrusted repository may choose, and the limits that it may lower. */
const HARMLESS: readonly SettingKey[] = ["model", "reasoningEffort"];
const LIMITS: readonly SettingKey[] = [
  "maxTokens",
  "maxTurns",
  "maxToolResultBytes",
  "maxConcurrent",
  "requestsPerMinute",
  "tokensPerMinute",
  "maxRetries",
  "callTimeoutSec",
  "toolTimeoutSec",
];

/** Without `max_retries`, retries are limited by time. An untrusted file may set up to this many, which take no longer. */
const USUAL_RETRIES = 4;

export interface LoadedSettings {
  settings: Settings;
  /** Where each setting that was given came from: a flag, `file:line` or a variable. */
  origins: Partial<Record<SettingKey, string>>;
  warnings: string[];
}

export interface SettingSources {
  flags: Record<string, unknown>;
  /** How each flag is spelt, for messages. */
  flagNames?: Partial<Record<SettingKey, string>>;
  /** Read in place of `troupe.yaml`, and trusted. */
  config?: string;
  cwd?: string;
  /** Read in place of a `troupe.yaml` that is not trusted: its text before the change under review. */
  textAtBase?: string;
}

/** Flag, then the project's file, then the user's, then the environment, then the default. */
export async function loadSettings(sources: SettingSources): Promise<LoadedSettings> {
  const { flags, flagNames } = sources;
  const loaded: LoadedSettings = { settings: settingsSchema.parse({}), origins: {}, warnings: [] };
  const warn = (warning: string): void => void loaded.warnings.push(warning);
  const set = (key: SettingKey, value: unknown, origin: string): void => {
    if (value === undefined) return;
    Object.assign(loaded.settings, { [key]: value });
    loaded.origins[key] = origin;
  };

  for (const key of SETTING_KEYS) {
    const name = `TROUPE_${snakeCase(key).toUpperCase()}`;
    const text = process.env[name];
    if (text) set(key, checked(key, fromText(text, shapeOf(key), String), `$${name}`), `$${name}`);
  }
  for (const { key, read, origin } of await entriesAt(join(troupeHome(), "config.yaml"), warn))
    set(key, read(), origin);

  const { project, trusted } = await projectEntries(sources, warn);
  const ignored = trusted ? [] : project.filter((entry) => !harmless(entry, loaded.settings));
  for (const entry of project) if (!ignored.includes(entry)) set(entry.key, entry.read(), entry.origin);
  if (ignored.length > 0) {
    const keys = ignored.map(({ key }) => snakeCase(key)).join(", ");
    warn(`${PROJECT_FILE} is not trusted, so this was ignored: ${keys}. Read it, then run "troupe trust .".`);
  }

  for (const key of SETTING_KEYS) {
    const name = flagNames?.[key] ?? "flag";
    if (flags[key] !== undefined && flags[key] !== "") set(key, checked(key, flags[key], name), name);
  }
  return loaded;
}

/** What one named file sets, and nothing else: the library's `config`. */
export async function settingsIn(file: string): Promise<Partial<Settings>> {
  const entries = await namedEntries(resolve(file), (warning) => process.emitWarning(warning));
  return Object.fromEntries(entries.map(({ key, read }) => [key, read()]));
}

async function projectEntries(
  { config, cwd = ".", textAtBase }: SettingSources,
  warn: (warning: string) => void,
): Promise<{ project: FileSetting[]; trusted: boolean }> {
  if (config) return { project: await namedEntries(resolve(cwd, config), warn), trusted: true };
  const file = resolve(cwd, PROJECT_FILE);
  if (textAtBase !== undefined && !(await isTrusted(cwd, PROJECT_FILE))) {
    warn(`${PROJECT_FILE} is part of the change under review, so it applies as the base commit has it.`);
    return { project: entriesIn(textAtBase, file, warn), trusted: false };
  }
  const project = await entriesAt(file, warn);
  return { project, trusted: project.length === 0 || (await isTrusted(cwd, PROJECT_FILE)) };
}

async function entriesAt(file: string, warn: (warning: string) => void): Promise<FileSetting[]> {
  return entriesIn((await readTextFile(file)) ?? "", file, warn);
}

async function namedEntries(file: string, warn: (warning: string) => void): Promise<FileSetting[]> {
  const text = await readTextFile(file);
  if (text === undefined) throw new TroupeError("config", `The settings file ${file} does not exist.`);
  noteSettingsFile(file);
  return entriesIn(text, file, warn);
}

function checked(key: SettingKey, value: unknown, origin: string): unknown {
  const parsed = settingsSchema.shape[key].safeParse(value);
  if (parsed.success) return parsed.data;
  throw new TroupeError("config", `${origin}: ${parsed.error.issues.map(({ message }) => message).join("; ")}.`);
}

/** Whether an untrusted file may set this, given the settings that apply without the file. */
function harmless({ key, usesVariable, read }: FileSetting, below: Settings): boolean {
  if (usesVariable) return false;
  if (!LIMITS.includes(key)) return HARMLESS.includes(key);
  return extent(key, { ...below, [key]: read() ?? below[key] }) <= extent(key, below);
}

/** How much a limit allows. */
function extent(key: SettingKey, settings: Settings): number {
  if (key === "callTimeoutSec" || key === "toolTimeoutSec") return timeoutMs(settings, key);
  if (key === "maxTurns") return settings.maxTurns ?? DEFAULT_MAX_TURNS;
  if (key === "maxRetries") return settings.maxRetries ?? USUAL_RETRIES;
  if (key === "maxConcurrent") return mostSlots(settings[key]) || Number.POSITIVE_INFINITY;
  const value = settings[key];
  return typeof value === "number" ? value : Number.POSITIVE_INFINITY;
}
