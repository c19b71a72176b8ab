import { readdir, stat } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { troupeHome } from "../config/home.js";
import { messageOf, TroupeError } from "../contracts/errors.js";
import { packagePath } from "../contracts/package.js";
import { isInside } from "../contracts/paths.js";
import { didYouMean } from "../contracts/spelling.js";
import { readSkillFile, readSkillFolder } from "./read.js";
import { hasPage, type Skill, type SkillFiles, type SkillScope } from "./skill.js";

export const WORKSPACE = join(".troupe", "workspace");
/** The folder in the workspace that describes the main agent. It is no skill. */
export const CORE = "core";
const MAX_ROOT_ENTRIES = 500;
const PROJECT_ROOTS = [join(".agents", "skills"), join(".claude", "skills")];

/**
 * `project` is what chat uses, and `all` adds `$TROUPE_HOME/skills`. `calledFrom` adds to those the skills of the folder
 * that a run was started in. A list names skills, or folders of them.
 */
export type SkillSources = "project" | "all" | { calledFrom: string } | readonly string[];

export function areNamed(sources: SkillSources): sources is readonly string[] {
  return Array.isArray(sources);
}

/** Whether the change under review touches a path. */
export type Touched = (path: string) => boolean;

export interface Catalog {
  skills: Skill[];
  warnings: string[];
}

interface Root {
  path: string;
  scope: SkillScope;
  repository?: string;
}

/** The first skill of each name. A broken one becomes a warning, and so does a repository's that is `touched`. */
export async function discoverSkills(workdir: string, sources: SkillSources, touched?: Touched): Promise<Catalog> {
  const found = await Promise.all(rootsOf(workdir, sources).map((root) => readRoot(root, touched)));
  const skills = new Map<string, Skill>();
  for (const skill of found.flatMap((root) => root.skills)) if (!skills.has(skill.name)) skills.set(skill.name, skill);
  const chosen = [...skills.values()];
  return { skills: chosen, warnings: [...found, ...chosen].flatMap(({ warnings }) => warnings) };
}

/** The skills installed in just this project, shadowed or not. */
export async function installedSkills(project: string): Promise<Skill[]> {
  return (await readRoot(workspaceOf(project))).skills;
}

export function skillNamed<Named extends SkillFiles>(skills: readonly Named[], name: string): Named {
  const skill = skills.find((candidate) => candidate.name === name);
  if (skill) return skill;
  const names = skills.map((candidate) => candidate.name);
  throw new TroupeError("config", `There is no skill named ${JSON.stringify(name)}.${didYouMean(name, names)}`);
}

/** A folder and those above it, nearest first. */
export function upwardFrom(dir: string): string[] {
  return dirname(dir) === dir ? [dir] : [dir, ...upwardFrom(dirname(dir))];
}

function workspaceOf(repository: string): Root {
  return { path: join(repository, WORKSPACE), scope: "installed", repository };
}

function rootsOf(workdir: string, sources: SkillSources): Root[] {
  if (areNamed(sources)) return sources.map((path) => ({ path: resolve(workdir, path), scope: "given" }));
  const callers = typeof sources === "string" ? [] : upwardFrom(sources.calledFrom);
  const folders = [...callers.filter((folder) => !isInside(folder, workdir)), ...upwardFrom(workdir)];
  const project = folders.flatMap((repository) =>
    PROJECT_ROOTS.map((root): Root => ({ path: join(repository, root), scope: "project", repository })),
  );
  const user: Root[] = sources === "project" ? [] : [{ path: join(troupeHome(), "skills"), scope: "user" }];
  return [...project, ...folders.map(workspaceOf), ...user, { path: packagePath("skills"), scope: "built-in" }];
}

async function readRoot({ path, scope, repository }: Root, touched?: Touched): Promise<Catalog> {
  if (scope === "given") {
    if (!(await stat(path).catch(() => undefined))) throw new TroupeError("config", `${path} does not exist.`);
    const skill = await readEntry(path);
    if (skill) return { skills: [{ ...skill, scope, entry: path }], warnings: [] };
  }
  const catalog: Catalog = { skills: [], warnings: [] };
  const names = (await readdir(path).catch(() => [])).sort();
  if (names.length > MAX_ROOT_ENTRIES)
    catalog.warnings.push(`Only the first ${MAX_ROOT_ENTRIES} entries of ${path} were read.`);
  for (const name of names.slice(0, MAX_ROOT_ENTRIES)) {
    if (name.startsWith(".") || (scope === "installed" && name === CORE)) continue;
    const entry = join(path, name);
    try {
      const skill = await readEntry(entry);
      // A skill's folder becomes readable, so a repository's link must not make one of any folder with a manifest.
      if (repository && skill?.dir && !hasPage(skill) && !isInside(repository, skill.dir))
        throw new Error(`${entry} leads out of the repository, to a folder with no SKILL.md.`);
      if (repository && skill && touched?.(entry))
        throw new Error(`${entry} is part of the change under review, so it applies once that is merged.`);
      if (skill) catalog.skills.push({ ...skill, scope, entry, repository });
    } catch (error) {
      catalog.warnings.push(`Skipped a skill: ${messageOf(error)}`);
    }
  }
  return catalog;
}

async function readEntry(path: string): Promise<SkillFiles | undefined> {
  if ((await stat(path)).isDirectory()) return readSkillFolder(path);
  return path.endsWith(".md") ? readSkillFile(path) : undefined;
}
