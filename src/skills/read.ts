import { readdir, realpath } from "node:fs/promises";
import { basename, join, parse } from "node:path";
import { isScalar, parseDocument } from "yaml";
import type { z } from "zod";
import { readTextFile } from "../config/text-file.js";
import { parseYaml, validateYaml, type YamlFile } from "../config/yaml.js";
import { TroupeError } from "../contracts/errors.js";
import { isInside } from "../contracts/paths.js";
import { quoteProse, splitFrontMatter, tidied } from "./front-matter.js";
import {
  type FrontMatter,
  frontMatterSchema,
  MAX_DESCRIPTION_LENGTH,
  type Manifest,
  manifestSchema,
  nameSchema,
} from "./schema.js";
import { SCRIPT_TOOL, type SkillFiles, TODO_TOOL } from "./skill.js";

export const SKILL_FILE = "SKILL.md";
const PAGE_FILES = [SKILL_FILE, "skill.md"];
const MANIFEST_FILES = ["workspace.yaml", "workspace.yml", "MANIFEST.yaml", "MANIFEST.yml"];
/** Holds a folder for each source that `--merge-into` has added. */
export const MERGED_FOLDER = "merged";
const DECLARES_TOOLS = /^[ \t]*(@tool\b|(from|import) langchain)/m;

interface Declaration<Fields> {
  file: string;
  yaml: YamlFile;
  fields: Fields;
  version: string | undefined;
}

type Page = Declaration<FrontMatter> & { body: string };

/** The skill in a folder, or nothing if it holds none. Errors name the file and line. */
export async function readSkillFolder(
  folder: string,
  folderName: string = basename(folder),
): Promise<SkillFiles | undefined> {
  const dir = await realpath(folder);
  const page = await readPage(dir);
  const manifest = await readManifest(dir);
  if (!page && !manifest) return undefined;
  const systemPrompt = tidied((await readInside(dir, join("prompts", "system.md"))) ?? "").trim() || undefined;
  const toolFiles: string[] = [];
  for (const part of ["", ...(await namesIn(dir, MERGED_FOLDER))])
    toolFiles.push(...(await toolFilesIn(join(dir, part))));
  return { ...combine(page, manifest, folderName), dir, systemPrompt, toolFiles };
}

/** A skill that is one Markdown file, or nothing if the file has no front matter. */
export async function readSkillFile(file: string): Promise<SkillFiles | undefined> {
  const page = parsePage((await readTextFile(file)) ?? "", file);
  if (!page) return undefined;
  const stem = parse(file).name;
  const { name = stem } = page.fields;
  if (name !== stem && name.split(":").at(-1) !== stem)
    throw new TroupeError("config", `${page.yaml.at(["name"])}: the name "${name}" must match the file's, "${stem}".`);
  return { ...combine(page, undefined, stem), scripts: [] };
}

/** The real path of one of a skill's files, or nothing if it is missing. Refuses one that leads outside. */
export async function pathInside(dir: string, name: string): Promise<string | undefined> {
  const path = await realpath(join(dir, name)).catch(() => undefined);
  if (path === undefined || isInside(dir, path)) return path;
  throw new TroupeError("config", `${join(dir, name)} points outside the skill.`);
}

export async function readInside(dir: string, name: string): Promise<string | undefined> {
  const path = await pathInside(dir, name);
  return path === undefined ? undefined : readTextFile(path);
}

async function namesIn(dir: string, folder: string): Promise<string[]> {
  return (await readdir(join(dir, folder)).catch(() => [])).sort().map((name) => join(folder, name));
}

/** Those of a folder's `tools.py` and `tools/*.py` that declare tools. Any other is a helper, and is not imported. */
export async function toolFilesIn(dir: string): Promise<string[]> {
  const found: string[] = [];
  for (const name of ["tools.py", ...(await namesIn(dir, "tools"))])
    if (name.endsWith(".py") && DECLARES_TOOLS.test((await readInside(dir, name)) ?? "")) found.push(join(dir, name));
  return found;
}

async function readPage(dir: string): Promise<Page | undefined> {
  const found = await firstOf(dir, PAGE_FILES);
  const page = found && parsePage(found.text, found.file);
  if (page || !found) return page;
  throw new TroupeError(
    "config",
    `${found.file}:1: it must begin with a name and a description between two "---" lines.`,
  );
}

function parsePage(text: string, file: string): Page | undefined {
  const markdown = splitFrontMatter(text, file);
  return markdown && { ...declaration(markdown.header, file, frontMatterSchema), body: markdown.body };
}

async function readManifest(dir: string): Promise<Declaration<Manifest> | undefined> {
  const found = await firstOf(dir, MANIFEST_FILES);
  return found && declaration(quoteProse(tidied(found.text)), found.file, manifestSchema);
}

async function firstOf(dir: string, names: readonly string[]): Promise<{ file: string; text: string } | undefined> {
  for (const name of names) {
    const text = await readInside(dir, name);
    if (text !== undefined) return { file: join(dir, name), text };
  }
  return undefined;
}

function declaration<Schema extends z.ZodType>(
  text: string,
  file: string,
  schema: Schema,
): Declaration<z.output<Schema>> {
  const parsed = parseYaml(text, file);
  const yaml = { ...parsed, value: parsed.value ?? {} };
  const fields = validateYaml(yaml, schema);
  // As it was typed: YAML would make 1.1 of `version: 1.10`.
  const document = parseDocument(text);
  const version = [["version"], ["metadata", "version"]].map((path) => document.getIn(path, true)).find(isScalar);
  return { file, yaml, fields, version: version?.source?.trim() || undefined };
}

function combine(page: Page | undefined, manifest: Declaration<Manifest> | undefined, folderName: string): SkillFiles {
  const main = (page ?? manifest) as Declaration<Manifest>;
  const front: Partial<FrontMatter> = page?.fields ?? {};
  const fromManifest: Partial<Manifest> = manifest?.fields ?? {};
  const name = fromManifest.name ?? front.name ?? nameSchema.safeParse(folderName).data;
  if (name === undefined) throw new TroupeError("config", `${main.file}:1: it has no name.`);
  const description = front.description || fromManifest.description || (page ? undefined : `The tools of ${name}.`);
  if (!description) throw new TroupeError("config", `${main.yaml.at(["description"])}: it has no description.`);

  const warnings: string[] = [];
  const warn = (path: string[], problem: string): number => warnings.push(`${main.yaml.at(path)}: ${problem}.`);
  const characters = [...description];
  if (characters.length > MAX_DESCRIPTION_LENGTH)
    warn(["description"], `only the first ${MAX_DESCRIPTION_LENGTH} characters of the description are used`);
  const foreign = /[_:]/.exec(name)?.[0];
  if (foreign) {
    const { yaml } = manifest?.fields.name ? manifest : main;
    warnings.push(`${yaml.at(["name"])}: a name should have "-" in place of "${foreign}". It is used as it is.`);
  }
  if (front.name && front.name !== name) warn(["name"], `the manifest's name, "${name}", is used`);
  if (front.scripts?.length && !front.tools?.includes(SCRIPT_TOOL))
    warn(["scripts"], `these scripts cannot run until "tools" lists ${SCRIPT_TOOL}`);
  const wantsTodos = front.metadata?.enable_todo_list === true;
  const todoList = wantsTodos && front.tools?.includes(TODO_TOOL) === true;
  if (wantsTodos && !todoList)
    warn(["metadata", "enable_todo_list"], `it has no effect until "tools" lists ${TODO_TOOL}`);

  const injection = fromManifest.inject_into_core ?? front.inject_into_core;
  const both = [front, fromManifest];
  return {
    name,
    description: characters.slice(0, MAX_DESCRIPTION_LENGTH).join(""),
    version: manifest?.version ?? page?.version,
    location: main.file,
    dir: undefined,
    manifestFile: manifest?.file,
    body: page?.body ?? "",
    systemPrompt: undefined,
    tools: front.tools && [...new Set(front.tools)],
    scripts: (front.scripts ?? []).map((script) => ({
      name: script.name || parse(script.file).name,
      file: script.file.replace(/^(\.\/)?(scripts\/)?/, ""),
      description: script.description ?? "",
      argv: script.argv === true,
    })),
    toolFiles: [],
    routeKeywords: [...new Set(both.flatMap((fields) => fields.route_keywords ?? []))],
    packages: both.flatMap((fields) => [...(fields.requires_packages ?? []), ...(fields.requires?.packages ?? [])]),
    injects: [...new Set(injection?.tools)],
    injectDescription: injection?.description,
    rubric: front.metadata?.rubric_middleware === true,
    todoList,
    hidden: front["disable-model-invocation"] === true,
    frontMatter: (page?.yaml.value ?? {}) as Record<string, unknown>,
    warnings,
  };
}
