import { dirname, resolve } from "node:path";
import { isMapping } from "../contracts/data.js";
import { TroupeError } from "../contracts/errors.js";
import { didYouMean, nearest } from "../contracts/spelling.js";
import { expandHome } from "./home.js";
import { fromText, SETTING_KEYS, type SettingKey, shapeOf, snakeCase } from "./keys.js";
import { settingsSchema } from "./settings.js";
import { parseYaml, validateYaml, type YamlFile } from "./yaml.js";

/**
 * A settings file written for the olium agent is read too. `beside` are the keys that it has under `agent`, not under
 * `agent.olium`. `foreign` are its keys that Troupe lacks, which give a warning and not an error.
 */
const OLIUM = {
  beside: ["sessions_dir", "browser", "audit"],
  foreign: ["custom_provider", "google_cloud_project", "google_cloud_location", "bridge_binary"],
};
const VARIABLE = /\$\{(\w+)(?::-([^}]*))?\}/g;

/** One setting in a file. */
export interface FileSetting {
  key: SettingKey;
  /** `file:line`. */
  origin: string;
  usesVariable: boolean;
  /** Expands and validates it. Gives nothing for an empty one. */
  read(): unknown;
}

type Written = [path: string[], value: unknown];

/** The settings in a file's text. An unknown key is an error; a value is only looked at when it is read. */
export function entriesIn(text: string, name: string, warn: (warning: string) => void): FileSetting[] {
  const file = parseYaml(text, name);
  const names = SETTING_KEYS.map(snakeCase);
  const complaints: string[] = [];
  const entries = written(file).flatMap(([path, value]) => {
    const spelt = path.at(-1) ?? "";
    const key = SETTING_KEYS[names.indexOf(spelt)];
    if (key) return [entry(key, value, { value, at: (inner) => file.at([...path, ...inner]) }, name)];
    if (path.length === 1 || !OLIUM.foreign.includes(spelt))
      complaints.push(`${file.at(path)}: unknown key "${spelt}".${didYouMean(spelt, names) || farFrom(spelt, names)}`);
    else if (value) warn(`${file.at(path)}: ignored ${spelt}, which Troupe does not have.`);
    return [];
  });
  if (complaints.length > 0) throw new TroupeError("config", complaints.join("\n"));
  return entries;
}

function farFrom(key: string, names: readonly string[]): string {
  return ` The nearest is "${nearest(key, names)}"; "troupe config ls" lists them all.`;
}

function written({ value, at }: YamlFile): Written[] {
  const under = (path: string[], mapping: unknown): Written[] => {
    if (mapping === null || mapping === undefined) return [];
    if (!isMapping(mapping)) throw new TroupeError("config", `${at(path)}: expected lines of "key: value".`);
    return Object.entries(mapping).map(([key, inner]) => [[...path, key], inner]);
  };
  if (!isMapping(value) || !isMapping(value.agent)) return under([], value);
  const beside = under(["agent"], value.agent).filter(([path]) => OLIUM.beside.includes(path[1] ?? ""));
  // That agent writes a switch as a section with `enable` in it.
  const switched = beside.map(([path, inner]): Written => [path, isMapping(inner) ? inner.enable : inner]);
  return [...switched, ...under(["agent", "olium"], value.agent.olium)];
}

function entry(key: SettingKey, value: unknown, file: YamlFile, fileName: string): FileSetting {
  return {
    key,
    origin: file.at([]),
    usesVariable: JSON.stringify(value).search(VARIABLE) >= 0,
    read() {
      const given = fromText(value, shapeOf(key), expand);
      if (given === undefined) return undefined;
      const at = (path: readonly PropertyKey[]): string => file.at(path.slice(1).map(String).map(snakeCase));
      const spelt = snakeCase(key);
      const schema = settingsSchema.pick({}).extend({ [spelt]: settingsSchema.shape[key] });
      const valid = validateYaml({ value: { [spelt]: given }, at }, schema)[spelt];
      return typeof valid === "string" && /(Dir|Path)$/.test(key) ? resolve(dirname(fileName), valid) : valid;
    },
  };
}

function expand(text: string): string {
  return expandHome(
    text.replace(VARIABLE, (_, name: string, otherwise: string = "") => process.env[name] || otherwise),
  );
}
