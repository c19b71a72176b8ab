import { namedPlans } from "../../analysis/autopilot/extensions.js";
import { History } from "../../analysis/autopilot/history.js";
import { historyTools } from "../../analysis/autopilot/history-tools.js";
import type { Notebook } from "../../analysis/autopilot/notebook.js";
import { AUTOPILOT_SYSTEM_PROMPT } from "../../analysis/autopilot/prompt.js";
import { haltScanTool, reportFindingTool } from "../../analysis/autopilot/reporting-tools.js";
import { runExtensionTool, runScanTool, type Scanner } from "../../analysis/autopilot/scan-tools.js";
import { SourceText } from "../../analysis/source-text.js";
import { type Settings, timeoutMs } from "../../config/settings.js";
import { TroupeError } from "../../contracts/errors.js";
import { didYouMean } from "../../contracts/spelling.js";
import type { ExecOptions, Tool, ToolContext } from "../../contracts/tool.js";
import type { GuardedCall } from "../../guard/guard.js";
import type { Policy } from "../../guard/permissions.js";
import { scriptTool } from "../../skills/scripts.js";
import { SCRIPT_TOOL } from "../../skills/skill.js";
import { TROUPE_TOOL_NAMES } from "../../skills/tool-names.js";
import { isSkillTrusted } from "../../skills/trust.js";
import { isReadable } from "../../source/index.js";
import { AUTOPILOT_TOOLS, BACKGROUND_TOOLS, BASIC_TOOLS, CODE_TOOLS, MCP_TOOLS } from "../../tools/names.js";
import type { Job } from "../job.js";
import type { Equipment } from "../skills/skills.js";

/** Autopilot reads untrusted code with nobody watching, so a tool that could carry out orders planted there needs a rule. */
const NEED_A_RULE = ["bash", "write_file", "edit_file", "web_fetch", MCP_TOOLS];

/** `allow` is what the user gave with `--allow`. */
export function autopilotPolicy(allow: readonly string[], { strict }: Settings): Policy {
  const granted = allow.map((name) => {
    if (name.split("__")[0] === MCP_TOOLS) return name.split("__").length < 3 ? `${name}__*` : name;
    if (TROUPE_TOOL_NAMES.has(name)) return name;
    throw new TroupeError(
      "config",
      `--allow: there is no tool named ${JSON.stringify(name)}.${didYouMean(name, NEED_A_RULE)}`,
    );
  });
  return { needRule: NEED_A_RULE, allow: [...granted, ...(strict ? AUTOPILOT_TOOLS : [])] };
}

/** The agent's system prompt and tools. `id` is its run's. */
export function equipAutopilot(
  job: Job,
  id: string,
  notebook: Notebook,
  given: Omit<Scanner, "runScript">,
): Promise<Equipment> {
  const { settings } = job.scope.shared;
  const { dir } = given.request;
  const scanner: Scanner = { ...given, runScript: (...call) => runScript(job, ...call) };
  const citable = new Set(given.survey.files.filter(isReadable).map(({ path }) => path));
  const own: Tool[] = [
    reportFindingTool(notebook, new SourceText(dir, citable)),
    haltScanTool,
    runScanTool(scanner),
    runExtensionTool(scanner),
    ...historyTools(new History(settings.sessionsDir, dir, (file) => citable.has(file)), id),
  ];
  return job.skills.equip({
    system: settings.systemPrompt ?? AUTOPILOT_SYSTEM_PROMPT,
    tools: [...BASIC_TOOLS, ...CODE_TOOLS, ...BACKGROUND_TOOLS, ...own, MCP_TOOLS],
  });
}

/** What `run_extension` can run now. */
export async function extensionNames({ scope, skills }: Job): Promise<string[]> {
  const names = (await namedPlans(scope.workspace.workdir)).flatMap(({ name, trusted }) => (trusted ? name : []));
  for (const skill of skills.list) {
    if (skill.tools?.includes(SCRIPT_TOOL) && skill.scripts.length > 0 && (await isSkillTrusted(skill)))
      names.push(...skill.scripts.map(({ name }) => `${skill.name}/${name}`));
  }
  return [...new Set(names)];
}

/** It is put to the rules, and timed, as a call of the script tool, so that `run_extension` is no way round either. */
async function runScript(
  { guard, scope, skills }: Job,
  skill: string,
  script: string,
  given: Record<string, unknown>,
  context: ToolContext,
): Promise<unknown> {
  const tool = scriptTool(skills.list);
  const args = tool.parse({ skill_name: skill, script_name: script, args: given });
  const source = { agentId: context.agentId, runId: "" };
  const emit: GuardedCall["emit"] = (event) => void scope.bus.emit(event, source);
  await guard.authorize({ ...source, tool, args, emit, approve: async () => undefined });
  const limit = Math.min(timeoutMs(scope.shared.settings, "toolTimeoutSec"), guard.commandTimeoutMs ?? Infinity);
  const exec = (command: string, words: readonly string[], options?: ExecOptions): ReturnType<ToolContext["exec"]> =>
    context.exec(command, words, { timeoutMs: limit, ...options });
  return tool.execute(args, { ...context, exec });
}
