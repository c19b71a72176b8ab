import { cp, lstat, readdir, readFile, realpath, rm } from "node:fs/promises";
import { join, parse, sep } from "node:path";
import { existingFolder } from "../../config/folder.js";
import { asTroupeError, TroupeError } from "../../contracts/errors.js";
import { READ_TOOLS } from "../../tools/names.js";
import { installedSkills } from "../discover.js";
import { describeTools, recordTools } from "../python-tools.js";
import { MERGED_FOLDER, readSkillFolder, SKILL_FILE, toolFilesIn } from "../read.js";
import { hasPage, SCRIPT_TOOL, type Script, type SkillFiles } from "../skill.js";
import { assertTrusted } from "../trust.js";
import { copyEntries, entriesOf, type SkillFile } from "./copy.js";
import { editYaml, markArgparse, type Staged } from "./edit.js";
import { type Installed, type InstallOptions, installedAs } from "./install.js";
import { withSource } from "./source.js";
import { installerExec, installPackages } from "./venv.js";
import { replaceInstalled } from "./workspace.js";

/** What is being merged. `declared` is absent for a bare folder of `tools.py` or `scripts/`. */
interface Addition {
  dir: string;
  name: string;
  entries: SkillFile[];
  declared: SkillFiles | undefined;
}

interface MergedPart<Added> {
  added: Added[];
  clashes: string[];
}

export interface Merged extends Installed {
  /** The names of the new tools and scripts. */
  added: string[];
}

/** Adds a source's tools, scripts and packages to an installed skill. On a clash the skill keeps what it had. */
export function mergeSkill(given: string, into: string, options: InstallOptions): Promise<Merged> {
  const { project } = options;
  return withSource(given, options, async ({ path, name }) => {
    const dir = await existingFolder(path);
    const addition = { dir, name, entries: await entriesOf(dir), declared: await readSkillFolder(dir, into) };
    if (scriptsOf(addition).length === 0 && (await toolFilesIn(dir)).length === 0)
      throw new TroupeError("config", `${dir} has no tools.py and no scripts to merge.`);
    const target = (await installedSkills(project)).find((skill) => skill.name === into);
    if (!target?.dir)
      throw new TroupeError("config", `No skill named ${JSON.stringify(into)} is installed in ${project}.`);
    const { dir: installed } = target;
    return replaceInstalled(project, into, async (staging) => {
      // The result will be trusted, which must not bless files that the user never named.
      await assertTrusted(target);
      await cp(installed, staging, { recursive: true, verbatimSymlinks: true });
      return merge(addition, (await readSkillFolder(staging)) as Staged, options);
    });
  }).catch((error: unknown) => Promise.reject(asTroupeError(error, "config")));
}

async function merge(addition: Addition, skill: Staged, options: InstallOptions): Promise<Merged> {
  const { project, signal, onProgress } = options;
  const packages = addition.declared?.packages.filter((one) => !skill.packages.includes(one)) ?? [];
  if (packages.length > 0) {
    onProgress?.(`Installing ${packages.join(", ")} into its .venv…`);
    await installPackages(skill.dir, packages, installerExec(addition.dir, signal));
    await editYaml(skill.manifestFile ?? skill.location, (document) =>
      document.set("requires_packages", [...skill.packages, ...packages]),
    );
  }
  const namesIn = async (files: readonly string[]): Promise<string[]> =>
    (await describeTools(skill.dir, files, () => installerExec(project, signal))).map(({ name }) => name);
  const had = await namesIn(skill.toolFiles);
  const tools = await addTools(addition, skill, had, namesIn);
  const scripts = await addScripts(addition, skill);
  await declare(skill, had, tools.added, scripts.added);
  const merged = (await readSkillFolder(skill.dir)) as Staged;
  const missing = await markArgparse(merged);
  await recordTools(merged.dir, merged.toolFiles, installerExec(project, signal));
  signal?.throwIfAborted();
  const clashes = [...tools.clashes, ...scripts.clashes].map(
    (what) => `Clash: ${skill.name} already has ${what}, and keeps its own.`,
  );
  const added = [...tools.added, ...scripts.added.map(({ name }) => name)];
  return { ...installedAs(skill, project, [...clashes, ...missing]), added };
}

/** The source keeps a folder of its own, so that its `tools.py` still finds the modules beside it. */
async function addTools(
  { dir, name, entries }: Addition,
  skill: Staged,
  had: readonly string[],
  namesIn: (files: readonly string[]) => Promise<string[]>,
): Promise<MergedPart<string>> {
  const earlier = await readdir(join(skill.dir, MERGED_FOLDER)).catch(() => []);
  const home = join(skill.dir, MERGED_FOLDER, `${String(earlier.length + 1).padStart(3, "0")}-${name}`);
  await copyEntries(dir, home, entries);
  const offered = await namesIn(await toolFilesIn(home));
  const added = offered.filter((tool) => !had.includes(tool));
  if (added.length === 0) await rm(home, { recursive: true });
  return { added, clashes: offered.filter((tool) => had.includes(tool)).map((tool) => `the tool ${tool}`) };
}

/** Those that it declares, or in a folder with no SKILL.md, the programs at the top of `scripts/`. */
function scriptsOf({ declared, entries }: Addition): readonly Script[] {
  if (declared && hasPage(declared)) return declared.scripts;
  return entries
    .map(({ name }) => parse(name))
    .filter(({ dir, base }) => dir === "scripts" && /^[^_.].*\.(py|[cm]?js|sh)$/.test(base))
    .map(({ name, base }) => ({ name, file: base, description: "", argv: false }));
}

async function addScripts(addition: Addition, skill: Staged): Promise<MergedPart<Script>> {
  const offered = scriptsOf(addition);
  const named = offered.filter(({ name }) => skill.scripts.some((script) => script.name === name));
  const clashes = named.map(({ name }) => `the script ${name}`);
  const refused = new Set(named.map(({ file }) => join("scripts", file)));
  for (const entry of addition.entries.filter(({ name }) => name.startsWith(`scripts${sep}`) && !refused.has(name))) {
    const [theirs, ours] = [join(addition.dir, entry.name), join(skill.dir, entry.name)];
    if (!(await lstat(ours).catch(() => undefined)))
      await cp(await realpath(theirs), ours, { recursive: true, dereference: true });
    else if (entry.target !== undefined || !(await readFile(ours)).equals(await readFile(theirs))) {
      clashes.push(`the file ${entry.name}`);
      refused.add(entry.name);
    }
  }
  return { added: offered.filter(({ file }) => !refused.has(join("scripts", file))), clashes };
}

/** Lets the skill's agent use what was added. A skill with no list of tools needs one only to run scripts. */
async function declare(skill: Staged, had: string[], tools: string[], scripts: readonly Script[]): Promise<void> {
  if (scripts.length === 0 && (tools.length === 0 || !skill.tools)) return;
  const listed = skill.tools ?? [...READ_TOOLS, ...had];
  const entries = scripts.map(({ name, file, description, argv }) => ({
    name,
    file,
    ...(description && { description }),
    ...(argv && { argv }),
  }));
  await editYaml(hasPage(skill) ? skill.location : join(skill.dir, SKILL_FILE), (document) => {
    if (!document.has("name")) document.set("name", skill.name);
    if (!document.has("description")) document.set("description", skill.description);
    document.set("tools", [...new Set([...listed, ...tools, ...(scripts.length > 0 ? [SCRIPT_TOOL] : [])])]);
    if (scripts.length > 0) document.set("scripts", [...((skill.frontMatter.scripts ?? []) as unknown[]), ...entries]);
  });
}
