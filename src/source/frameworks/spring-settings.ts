import { parseAllDocuments } from "yaml";
import { isMarked, marked } from "../evaluate/read.js";
import type { Program } from "../evaluate/values.js";

const MAX_PLACEHOLDER_DEPTH = 5;
const SETTINGS_FILE = /^(.*)src\/main\/resources\/(?:config\/)?application(?:-([\w-]+))?\.(?:ya?ml|properties)$/;

/** The settings of one file, or of one document in it, and the profiles for which they hold. */
interface SettingsDocument {
  profiles: string[];
  values: Map<string, string>;
}

/** The folder of the Maven or Gradle module that holds a file. */
export const moduleOf = (file: string): string => file.replace(/(^|\/)src\/main\/.*/, "$1");

/** Spring's relaxed binding: `contextPath` and `context-path` are one key. */
const relaxed = (key: string): string => key.toLowerCase().replace(/[-_]/g, "");
const namesIn = (list: string | undefined): string[] => list?.split(/\s*[,|]\s*/).filter(Boolean) ?? [];

function flatten(data: unknown, key: string): [string, string][] {
  if (Array.isArray(data) && data.every((entry) => typeof entry !== "object")) return [[key, data.join(",")]];
  if (typeof data !== "object") return [[key, String(data)]];
  return Object.entries(data ?? {}).flatMap(([name, inner]) => flatten(inner, key ? `${key}.${name}` : name));
}

function entriesIn(path: string, text: string): [string, string][][] {
  const properties = (part: string): [string, string][] =>
    [...part.matchAll(/^[ \t]*([\w.-]+)[ \t]*[=:](.*)$/gm)].map(([, key = "", value = ""]) => [key, value.trim()]);
  if (path.endsWith(".properties")) return text.split(/^[#!]---\s*$/m).map(properties);
  try {
    // Maven fills in `@name@`, which is not YAML until then.
    return parseAllDocuments(text.replace(/: (@[\w.-]+@)/g, ': "$1"')).map((document) => flatten(document.toJS(), ""));
  } catch {
    return [];
  }
}

function documentsIn(program: Program, path: string): SettingsDocument[] {
  return entriesIn(path, program.text(path) ?? "").map((entries) => {
    const values = new Map(entries.map(([key, value]) => [relaxed(key), value]));
    const named = values.get("spring.config.activate.onprofile") ?? values.get("spring.profiles");
    return { profiles: namesIn(named ?? SETTINGS_FILE.exec(path)?.[2]), values };
  });
}

/** The index after the brace that closes the one at `start`, or the end of the text. */
function endOfBraces(text: string, start: number): number {
  let open = 0;
  for (let index = start; index < text.length; index++) {
    if (text[index] === "{") open++;
    if (text[index] === "}") open--;
    if (open === 0) return index + 1;
  }
  return text.length;
}

/** Replaces each `${key}` and `${key:default}`, whose default may hold braces of its own. `#{…}` is marked. */
function fill(text: string, settings: ReadonlyMap<string, string>, depth: number = 0): string {
  const start = text.search(/[$#]\{/);
  if (start < 0) return text;
  const end = endOfBraces(text, start + 1);
  const inside = text.slice(start + 2, end - 1);
  const [, key = "", fallback] = /^([^:]*)(?::(.*))?$/s.exec(inside) ?? [];
  const value =
    text[start] === "$" && depth < MAX_PLACEHOLDER_DEPTH ? (settings.get(relaxed(key)) ?? fallback) : undefined;
  const filled = value === undefined || /^@.*@$/.test(value) ? marked(key) : fill(value, settings, depth + 1);
  return text.slice(0, start) + filled + fill(text.slice(end), settings, depth);
}

/** The settings under the active profiles. If those are not known, what any profile changes is marked. */
function activeSettings(documents: readonly SettingsDocument[]): Map<string, string> {
  const settings = new Map(documents.flatMap(({ profiles, values }) => (profiles.length ? [] : [...values])));
  const chosen = fill(`\${spring.profiles.include:},\${spring.profiles.active:}`, settings);
  const named = namesIn(chosen).length ? namesIn(chosen) : [settings.get("spring.profiles.default") ?? "default"];
  const active = named.flatMap((name) => [name, ...namesIn(settings.get(relaxed(`spring.profiles.group.${name}`)))]);
  const holds = (profile: string, name: string): boolean =>
    profile.startsWith("!") ? !active.includes(profile.slice(1)) : profile === name;
  for (const name of active)
    for (const { values } of documents.filter(({ profiles }) => profiles.some((profile) => holds(profile, name))))
      for (const [key, value] of values) settings.set(key, value);
  if (!isMarked(chosen)) return settings;
  for (const { values } of documents.filter(({ profiles }) => profiles.length))
    for (const [key, value] of values)
      if (settings.get(key) !== value) settings.set(key, marked(`${key} of the active profile`));
  return settings;
}

/** Fills placeholders from the `application` files of a class's module, or else of the only module that has any. */
export function placeholderFiller(program: Program): (text: string, file: string) => string {
  const files = program.paths.filter((path) => SETTINGS_FILE.test(path));
  const configured = [...new Set(files.map(moduleOf))];
  const modules = new Map<string, Map<string, string>>();
  // Properties win over YAML, and `config/` over the folder above it.
  const rank = (path: string): number =>
    Number(path.endsWith(".properties")) + 2 * Number(path.includes("/config/app"));

  return (text, file) => {
    const root = configured.length === 1 && !startsItself(program, file) ? (configured[0] ?? "") : moduleOf(file);
    const own = (): string[] => files.filter((path) => moduleOf(path) === root).sort((a, b) => rank(a) - rank(b));
    const settings = modules.get(root) ?? activeSettings(own().flatMap((path) => documentsIn(program, path)));
    modules.set(root, settings);
    return fill(text, settings);
  };
}

const applicationModules = new WeakMap<Program, Set<string>>();

/** Whether a file's module is an application of its own, and not a library of another. */
function startsItself(program: Program, file: string): boolean {
  const known =
    applicationModules.get(program) ??
    new Set(["SpringBootApplication", "ApplicationPath"].flatMap((word) => program.mentioning(word)).map(moduleOf));
  applicationModules.set(program, known);
  return known.has(moduleOf(file));
}

/** Whether configuration in one file can reach a controller in another. */
export function reaches(program: Program, configuration: string, controller: string): boolean {
  if (moduleOf(configuration) === moduleOf(controller)) return true;
  return !startsItself(program, configuration) || !startsItself(program, controller);
}
