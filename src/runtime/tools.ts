import { join } from "node:path";
import { timeoutMs } from "../config/settings.js";
import { once } from "../contracts/async.js";
import { TroupeError } from "../contracts/errors.js";
import { isModuleRef, portable } from "../contracts/module.js";
import type { ModuleRef } from "../contracts/provider.js";
import { isTool, type Tool } from "../contracts/tool.js";
import type { LOAD_TOOL, SCRIPT_TOOL, TODO_TOOL } from "../skills/skill.js";
import type { Scope, ToolLoader, ToolSource } from "../supervisor/scope.js";
import { currentCall, SPILL_FOLDER } from "../supervisor/tool-calls.js";
import { AGENT_TOOLS } from "../tools/agents.js";
import type { ShellGuard } from "../tools/bash.js";
import {
  BACKGROUND_TOOLS,
  type BUILT_IN_TOOLS,
  CODE_TOOLS,
  MCP_TOOLS,
  TASK_TOOLS,
  WRITE_TOOLS,
} from "../tools/names.js";
import { PORTABLE_TOOL_NAMES } from "../tools/portable.js";
import type { JobProgram } from "./job-program.js";
import { mcpLoaders } from "./mcp.js";

/** A built-in's name, a tool that runs on the caller's thread, or a module whose tool runs on the worker. */
export type ToolChoice = string | Tool | ModuleRef;

/** What a job can have under a name. */
export type BuiltInName =
  | (typeof BUILT_IN_TOOLS | typeof CODE_TOOLS)[number]
  | ("spawn_agent" | "send_message")
  | (typeof LOAD_TOOL | typeof SCRIPT_TOOL | typeof TODO_TOOL)
  | (typeof MCP_TOOLS | `${typeof MCP_TOOLS}__${string}`);

/** The built-ins that belong to one job, by name. They keep state or change things, so they outlive any thread. */
export type OwnTools = Map<string, Tool | ToolLoader>;

/** Each family of tools loads when an agent first needs one of them. `close` ends the processes that they started. */
export function openTools(scope: Scope, program: JobProgram): { own: OwnTools; close(): Promise<void> } {
  const { session, shared } = scope;
  const closers: (() => unknown)[] = [];
  let closed = false;
  // An agent can still be waking when its job closes.
  const onClose = (close: () => unknown): void => {
    if (closed) close();
    else closers.push(close);
  };
  const own: OwnTools = new Map(mcpLoaders(scope, onClose));
  const add = (names: readonly string[], load: ToolLoader): void => {
    const family = once(load);
    for (const name of names) own.set(name, pick(family, name));
  };

  for (const tool of AGENT_TOOLS) own.set(tool.name, tool);
  add(["bash", ...BACKGROUND_TOOLS], async () => {
    const { Shell } = await import("../tools/bash.js");
    const shell = new Shell(guardOfCaller(scope), timeoutMs(shared.settings, "toolTimeoutSec"));
    onClose(() => shell.close());
    return shell.tools;
  });
  add(WRITE_TOOLS, async () => {
    const { writeFileTool, editFileTool } = await import("../tools/write.js");
    return [writeFileTool, editFileTool];
  });
  add(CODE_TOOLS, async () => {
    const { codeTools } = await import("../analysis/code-tools.js");
    return codeTools((signal) => program.survey(signal));
  });
  add(["web_fetch"], async () => {
    const { webFetchTool } = await import("../tools/web-fetch.js");
    return [webFetchTool({ browser: shared.settings.browser })];
  });
  add(["read_spilled"], async () => {
    const { readSpilledTool } = await import("../tools/read-file.js");
    return [readSpilledTool(session && join(session.dir, SPILL_FOLDER))];
  });
  add(["ask_user", "final_answer"], async () => {
    const { askUserTool, finalAnswerTool } = await import("../tools/dialogue.js");
    return [askUserTool, finalAnswerTool];
  });
  add(TASK_TOOLS, async () => (await import("../tools/tasks.js")).taskTools(session?.store));
  return {
    own,
    async close() {
      closed = true;
      await Promise.all(closers.map((close) => close()));
    },
  };
}

/** A command is confined by the guard of the agent that runs it, whose folder may be a tree of its own. */
function guardOfCaller(job: Scope): ShellGuard {
  const { sandbox, commandTimeoutMs } = job.guard;
  const confine: ShellGuard["confine"] = (command) =>
    (currentCall.getStore()?.agent?.scope ?? job).guard.confine(command);
  return { sandbox, commandTimeoutMs, confine };
}

export function chooseTools(choices: readonly ToolChoice[], own: OwnTools): ToolSource[] {
  return choices.map((choice) => {
    if (isTool(choice)) return choice;
    if (isModuleRef(choice)) return portable(choice);
    const source = PORTABLE_TOOL_NAMES.includes(choice)
      ? { builtIn: choice }
      : (own.get(choice) ?? mcpTool(choice, own));
    if (source) return source;
    const names = [...PORTABLE_TOOL_NAMES, ...own.keys()].join(", ");
    throw new TroupeError("config", `There is no built-in tool named ${JSON.stringify(choice)}. They are: ${names}.`);
  });
}

function mcpTool(name: string, own: OwnTools): ToolLoader | undefined {
  const [prefix, server] = String(name).split("__");
  const family = prefix === MCP_TOOLS && own.get(`${prefix}__${server}`);
  return typeof family === "function" ? pick(family, name) : undefined;
}

function pick(family: ToolLoader, name: string): ToolLoader {
  return async () => {
    const tools = await family();
    const tool = tools.find((candidate) => candidate.name === name);
    if (tool) return [tool];
    throw new TroupeError("config", `There is no tool ${name}, only: ${tools.map((other) => other.name).join(", ")}.`);
  };
}
