import { messageOf } from "../contracts/errors.js";
import type { Tool } from "../contracts/tool.js";
import { toolForScript } from "./scripts.js";
import type { Skill } from "./skill.js";

/** Sorts the names that a skill wants to give to the main agent into those it can give, and warnings for the rest. */
export function acceptInjections(
  skill: Pick<Skill, "name" | "injects">,
  offered: readonly string[],
  taken: ReadonlySet<string>,
): { accepted: string[]; warnings: string[] } {
  const accepted: string[] = [];
  const warnings: string[] = [];
  for (const name of skill.injects) {
    const skipped = `Skipped injecting ${name} from the skill ${skill.name}`;
    if (taken.has(name)) warnings.push(`${skipped}: that name is taken.`);
    else if (!offered.includes(name)) warnings.push(`${skipped}: it has no such tool or script.`);
    else accepted.push(name);
  }
  return { accepted, warnings };
}

/** What trusted skills give to the main agent. One whose tools cannot load gives a warning and nothing else. */
export async function injectedTools(
  skills: readonly Skill[],
  pythonToolsOf: (skill: Skill) => Promise<Tool[]>,
  reserved: Iterable<string>,
): Promise<{ tools: Tool[]; warnings: string[] }> {
  const taken = new Set(reserved);
  const tools: Tool[] = [];
  const warnings: string[] = [];
  for (const skill of skills) {
    try {
      const scripts = skill.scripts.filter(({ name }) => skill.injects.includes(name));
      const own = [...scripts.map((script) => toolForScript(skill, script)), ...(await pythonToolsOf(skill))];
      const offered = new Map(own.map((tool) => [tool.name, tool]));
      const sorted = acceptInjections(skill, [...offered.keys()], taken);
      warnings.push(...sorted.warnings);
      for (const name of sorted.accepted) {
        tools.push(offered.get(name) as Tool);
        taken.add(name);
      }
    } catch (error) {
      warnings.push(`The skill ${skill.name} injects no tool. ${messageOf(error)}`);
    }
  }
  return { tools, warnings };
}
