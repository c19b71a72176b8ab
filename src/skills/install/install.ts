import { existsSync } from "node:fs";
import { copyFile, mkdir, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { validated } from "../../config/settings.js";
import { asTroupeError, TroupeError } from "../../contracts/errors.js";
import { CORE, discoverSkills, installedSkills, skillNamed, upwardFrom, WORKSPACE } from "../discover.js";
import { acceptInjections } from "../inject.js";
import { recordTools } from "../python-tools.js";
import { MERGED_FOLDER, readSkillFile, readSkillFolder, SKILL_FILE } from "../read.js";
import { nameSchema } from "../schema.js";
import type { SkillFiles } from "../skill.js";
import { TROUPE_TOOL_NAMES, toolWarnings } from "../tool-names.js";
import { copyEntries, entriesOf } from "./copy.js";
import { keepInjections, markArgparse, type Staged } from "./edit.js";
import { type InstallSource, withSource } from "./source.js";
import { installerExec, installPackages } from "./venv.js";
import { replaceInstalled } from "./workspace.js";

const MAX_SUGGESTIONS = 20;

export interface InstallOptions {
  /** The real path of the folder whose `.troupe/workspace` gets the skill. */
  project: string;
  signal?: AbortSignal;
  onProgress?(line: string): void;
}

export interface Installed {
  name: string;
  version: string;
  folder: string;
  warnings: string[];
}

export function installedAs({ name, version = "0.0.0" }: SkillFiles, project: string, warnings: string[]): Installed {
  return { name, version: version.replace(/^v(?=\d)/, ""), folder: join(project, WORKSPACE, name), warnings };
}

/** Installs, or replaces, the skill at a path or git URL, and trusts it. */
export function installSkill(given: string, options: InstallOptions): Promise<Installed> {
  const { project } = options;
  return withSource(given, options, async (source) => {
    const { name, dir } = await skillAt(source);
    if (name === CORE)
      throw new TroupeError("config", `The name "${CORE}" is kept for the main agent. Choose another.`);
    const entries = dir === undefined ? [] : await entriesOf(dir);
    const folder = join(project, WORKSPACE, name);
    const hadMerges = existsSync(join(folder, MERGED_FOLDER));
    const installed = await replaceInstalled(project, name, async (staging) => {
      await mkdir(staging);
      await (dir === undefined ? copyFile(source.path, join(staging, SKILL_FILE)) : copyEntries(dir, staging, entries));
      const skill = (await readSkillFolder(staging)) as Staged;
      const warnings = await setUp(skill, options);
      options.signal?.throwIfAborted();
      return installedAs(
        skill,
        project,
        warnings.map((warning) => warning.replaceAll(staging, folder)),
      );
    });
    if (hadMerges) installed.warnings.push(`What had been merged into ${name} was replaced too. Merge it again.`);
    const winner = skillNamed((await discoverSkills(project, "project")).skills, name);
    if (winner.dir !== folder)
      installed.warnings.push(`${winner.location} has the same name, and is used in its place.`);
    return installed;
  }).catch((error: unknown) => Promise.reject(asTroupeError(error, "config")));
}

/** Removes the nearest installed skill of that name, broken or not, and gives the folder that it had. */
export async function uninstallSkill(name: string, cwd: string): Promise<string> {
  validated(nameSchema, name, "name");
  const project = upwardFrom(cwd).find((folder) => name !== CORE && existsSync(join(folder, WORKSPACE, name)));
  if (project === undefined) {
    const { location, scope } = skillNamed((await discoverSkills(cwd, "all")).skills, name);
    throw new TroupeError("config", `${name} is a ${scope} skill, not an installed one. It is at ${location}.`);
  }
  await replaceInstalled(project, name, async () => {});
  return join(project, WORKSPACE, name);
}

async function skillAt({ path, name }: InstallSource): Promise<SkillFiles> {
  const isFolder = (await stat(path)).isDirectory();
  const skill = await (isFolder ? readSkillFolder(path, name) : readSkillFile(path));
  if (skill) return skill;
  if (!isFolder) throw new TroupeError("config", `${path} is not a skill: it has no front matter.`);
  const { default: glob } = await import("fast-glob");
  const nested = await glob(`**/${SKILL_FILE}`, {
    cwd: path,
    deep: 4,
    dot: true,
    followSymbolicLinks: false,
    suppressErrors: true,
  });
  const folders = nested.sort().slice(0, MAX_SUGGESTIONS).map(dirname).join(", ");
  const cure = folders
    ? `Name one of the folders in it that do (after a "#" in a git URL): ${folders}.`
    : "To add a tools.py to an installed skill, use --merge-into.";
  throw new TroupeError("config", `${path} has no ${SKILL_FILE}, workspace.yaml or MANIFEST.yaml. ${cure}`);
}

/** Makes a copied skill ready to run, and gives what the user should know about it. */
async function setUp(skill: Staged, { project, signal, onProgress }: InstallOptions): Promise<string[]> {
  const { dir, packages } = skill;
  const missing = await markArgparse(skill);
  if (packages.length > 0) {
    onProgress?.(`Installing ${packages.join(", ")} into its .venv…`);
    await installPackages(dir, packages, installerExec(dir, signal));
  }
  const python = await recordTools(dir, skill.toolFiles, installerExec(project, signal));
  const others = (await installedSkills(project)).filter(({ name }) => name !== skill.name);
  const taken = new Set([...TROUPE_TOOL_NAMES, ...others.flatMap(({ injects }) => injects)]);
  const injected = acceptInjections(
    skill,
    [...python, ...skill.scripts].map(({ name }) => name),
    taken,
  );
  await keepInjections(skill, injected.accepted);
  return [...skill.warnings, ...missing, ...toolWarnings(skill, python), ...injected.warnings];
}
