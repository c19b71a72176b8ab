import { join } from "node:path";
import { AGENT_TOOLS } from "../tools/agents.js";
import { AUTOPILOT_TOOLS, BUILT_IN_TOOLS, CODE_TOOLS, MCP_TOOLS } from "../tools/names.js";
import type { PythonToolSpec } from "./python-tools.js";
import { LOAD_TOOL, SCRIPT_TOOL, type SkillFiles, TODO_TOOL } from "./skill.js";

/** The tools that Troupe itself gives to some agent. A skill may list these, and may not inject one of the same name. */
export const TROUPE_TOOL_NAMES: ReadonlySet<string> = new Set([
  ...BUILT_IN_TOOLS,
  ...CODE_TOOLS,
  ...AGENT_TOOLS.map(({ name }) => name),
  ...AUTOPILOT_TOOLS,
  LOAD_TOOL,
  SCRIPT_TOOL,
  TODO_TOOL,
]);

/** A skill's list of tools, with each of its Python files replaced by the names of the tools in it. */
export function listedTools({ tools, dir = "" }: SkillFiles, python: readonly PythonToolSpec[]): string[] | undefined {
  const names = tools?.flatMap((entry) => {
    const inFile = python.filter(({ file }) => file === join(dir, entry));
    return inFile.length > 0 ? inFile.map(({ name }) => name) : entry;
  });
  return names && [...new Set(names)];
}

/** What is amiss in a skill's list of tools, given its own Python tools. */
export function toolWarnings(skill: SkillFiles, specs: readonly PythonToolSpec[]): string[] {
  const { name, injects } = skill;
  const tools = listedTools(skill, specs);
  if (!tools) return [];
  const python = specs.map((spec) => spec.name);
  const lacking = tools.filter(
    (tool) => !TROUPE_TOOL_NAMES.has(tool) && tool.split("__")[0] !== MCP_TOOLS && !python.includes(tool),
  );
  const unlisted = python.filter((tool) => !tools.includes(tool) && !injects.includes(tool));
  return [
    ...lacking.map((tool) => lackingTool(name, tool)),
    ...unlisted.map((tool) => `The skill ${name} does not list its Python tool ${tool}, so no agent can use it.`),
  ];
}

export function lackingTool(skill: string, tool: string): string {
  return `The skill ${skill} lists the tool ${tool}, which Troupe does not have here.`;
}
