import { existsSync } from "node:fs";
import { join } from "node:path";
import { ignore } from "../contracts/async.js";
import { areNamed, type Catalog, discoverSkills, type SkillSources, type Touched, upwardFrom } from "./discover.js";
import { refreshOwnCore } from "./install/core.js";
import { VENV } from "./launch.js";
import type { Skill } from "./skill.js";
import { toolWarnings } from "./tool-names.js";
import { distrust, looksTrusted, powersOf } from "./trust.js";

/** The skills for a folder, with all the warnings that can be given without running their code. */
export async function openCatalog(workdir: string, sources: SkillSources, touched?: Touched): Promise<Catalog> {
  const { skills, warnings } = await discoverSkills(workdir, sources, touched);
  for (const skill of skills) warnings.push(...(await warningsFor(skill)));
  // The files in `core/` are only for people to read, so failing to rewrite them is no reason to stop.
  if (!areNamed(sources)) for (const folder of upwardFrom(workdir)) await refreshOwnCore(folder).catch(ignore);
  return { skills, warnings };
}

async function warningsFor(skill: Skill): Promise<string[]> {
  const { name, dir, packages, toolFiles } = skill;
  if (powersOf(skill).length > 0 && !(await looksTrusted(skill))) return [distrust(skill)];
  const warnings = toolFiles.length === 0 ? toolWarnings(skill, []) : [];
  if (dir && packages.length > 0 && !existsSync(join(dir, VENV)))
    warnings.push(`The skill ${name} has no ${VENV} for its packages. Install it with: troupe skill install ${dir}`);
  return warnings;
}
