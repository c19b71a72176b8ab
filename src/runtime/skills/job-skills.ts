import { resolve } from "node:path";
import { isTerminal, type RunResult, type TroupeEvent } from "../../bus/events.js";
import { EventQueue } from "../../bus/queue.js";
import { bodyOf, joinBodies, type Prompt, withText, writtenTextOf } from "../../contracts/content.js";
import { asTroupeError, TroupeError } from "../../contracts/errors.js";
import { isTool, type Tool } from "../../contracts/tool.js";
import { openCatalog } from "../../skills/catalog.js";
import { areNamed, type Catalog, skillNamed, type Touched } from "../../skills/discover.js";
import { injectedTools } from "../../skills/inject.js";
import type { Exec } from "../../skills/launch.js";
import { loadSkillTool } from "../../skills/load-tool.js";
import { agentPrompt, expandCommand, invocation, listing, portablePaths } from "../../skills/prompt.js";
import { type PythonTool, pythonTools } from "../../skills/python-tools.js";
import { routesFor } from "../../skills/route.js";
import { scriptTool } from "../../skills/scripts.js";
import { extentOf, hasPage, SCRIPT_TOOL, type Skill } from "../../skills/skill.js";
import { todoTool } from "../../skills/todos.js";
import { lackingTool, listedTools, TROUPE_TOOL_NAMES } from "../../skills/tool-names.js";
import { whyUntrusted } from "../../skills/trust.js";
import type { Agent } from "../../supervisor/agent.js";
import { DEFAULT_SYSTEM_PROMPT } from "../../supervisor/agent-setup.js";
import type { Scope, ToolSource } from "../../supervisor/scope.js";
import { chooseTools, type OwnTools } from "../tools.js";
import { importer } from "./importer.js";
import { askSkillAgent } from "./skill-agent.js";
import type { Equipment, FoundSkills, RouteOptions, SkillSources, Skills } from "./skills.js";

const LISTING_KIND = "skills";
const LISTING_KEY = "offered";

export async function findJobSkills(workdir: string, given: SkillSources, touched?: Touched): Promise<FoundSkills> {
  const sources = areNamed(given) ? given.map((path) => resolve(workdir, path)) : given;
  const catalog = await openCatalog(workdir, sources, touched);
  return {
    readable: catalog.skills.map(extentOf),
    async open(scope, own): Promise<Skills> {
      const offered = await scope.session?.store.get<string>(LISTING_KIND, LISTING_KEY);
      return new JobSkills(sources, catalog, scope, own, offered);
    },
  };
}

class JobSkills implements Skills {
  readonly list: readonly Skill[];
  readonly warnings: string[];
  readonly #load: Tool;
  readonly #script: Tool;
  readonly #pythonTools = new Map<Skill, PythonTool[]>();

  constructor(
    readonly sources: SkillSources,
    { skills, warnings }: Catalog,
    private readonly scope: Scope,
    private readonly own: OwnTools,
    /** The list that `offer` first gave in this session. */
    private offered: string | undefined,
  ) {
    this.list = skills;
    this.warnings = warnings;
    this.#load = loadSkillTool(skills, scope.shared.settings.maxToolResultBytes);
    this.#script = scriptTool(skills);
    for (const tool of [this.#load, this.#script, todoTool]) own.set(tool.name, tool);
  }

  offer(agent: Equipment): Equipment {
    const { workspace, shared, session } = this.scope;
    const show = portablePaths(workspace.workdir);
    if (this.offered === undefined) {
      this.offered = listing(this.list, show);
      session?.store.put(LISTING_KIND, LISTING_KEY, this.offered);
    }
    if (!this.offered) return agent;
    return this.#add(agent, this.offered, [loadSkillTool(this.list, shared.settings.maxToolResultBytes, show)]);
  }

  async equip(agent: Equipment): Promise<Equipment> {
    return (await this.prepare())(agent);
  }

  async prepare(): Promise<(agent: Equipment) => Equipment> {
    if (this.list.length === 0) return (agent) => agent;
    const injecting: Skill[] = [];
    for (const skill of this.list) if (skill.injects.length > 0 && (await this.#trusts(skill))) injecting.push(skill);
    const injected = await injectedTools(injecting, (skill) => this.#toolsIn(skill), TROUPE_TOOL_NAMES);
    for (const warning of injected.warnings) this.#warn(warning);
    const hasScripts = this.list.some((skill) => skill.scripts.length > 0 && skill.tools?.includes(SCRIPT_TOOL));
    const tools = [this.#load, ...(hasScripts ? [this.#script] : []), ...injected.tools];
    const list = listing(this.list);
    return (agent) => this.#add(agent, list, tools);
  }

  expand(prompt: string): string {
    return expandCommand(this.list, prompt) ?? prompt;
  }

  async send<Output>(agent: Agent, given: Prompt, options: RouteOptions<Output> = {}): Promise<RunResult<Output>> {
    const { skill: name, route = true, onRoute, attachments = [], ...send } = options;
    const body = bodyOf(given);
    const saying = (text: string): Prompt => joinBodies(withText(body, text), ...attachments);
    const prompt = writtenTextOf(body);
    const expanded = expandCommand(this.list, prompt);
    const named = name === undefined ? undefined : skillNamed(this.list, name);
    const routes = route && !named && expanded === undefined ? routesFor(this.list, prompt) : [];
    for (const { skill, keywords } of named ? [{ skill: named, keywords: [] }] : routes) {
      if (!(await this.#trusts(skill))) continue;
      const why = keywords.map((keyword) => JSON.stringify(keyword)).join(", ");
      onRoute?.(`Routed to the skill ${skill.name}${why && `, for ${why}`}.`);
      const tools = await this.#toolsFor(skill, agent, send.signal);
      const system = agentPrompt(skill, this.#baseSystem()).replaceAll("$ARGUMENTS", "(what the user asks)");
      return askSkillAgent(agent, { skill, system, tools }, saying(expanded ?? prompt), send);
    }
    // A skill that is not trusted has no agent of its own, but it can be read.
    return agent.send(saying(named ? invocation(named, prompt) : (expanded ?? prompt)), send);
  }

  stream(agent: Agent, prompt: Prompt, options: RouteOptions = {}): AsyncIterableIterator<TroupeEvent> {
    const left = new AbortController();
    const queue = new EventQueue(() => left.abort());
    const signal = options.signal ? AbortSignal.any([options.signal, left.signal]) : left.signal;
    let ended = false;
    const onEvent = (event: TroupeEvent): void => {
      ended = isTerminal(event);
      queue.push(event);
    };
    this.send(agent, prompt, { ...options, signal, onEvent }).catch((cause: unknown) => {
      if (ended) return;
      const error = asTroupeError(cause).toJSON();
      const body = { type: "error", error, kind: error.kind, message: error.message } as const;
      queue.push(this.scope.bus.emit(body, { agentId: agent.id, runId: "" }));
    });
    return queue;
  }

  #baseSystem(): string {
    return this.scope.shared.settings.systemPrompt ?? DEFAULT_SYSTEM_PROMPT;
  }

  #add(agent: Equipment, list: string, added: readonly Tool[]): Equipment {
    const { system = this.#baseSystem(), tools = [] } = agent;
    const taken = new Set(tools.map((choice) => (isTool(choice) ? choice.name : choice)));
    for (const { name } of added)
      if (taken.has(name) && !this.own.has(name)) this.#warn(`Skipped injecting ${name}: that name is taken.`);
    return {
      system: [system, list].filter(Boolean).join("\n\n"),
      tools: [...tools, ...added.filter(({ name }) => !taken.has(name))],
    };
  }

  /** Those that it lists. With no list: its Python tools and, if it has a SKILL.md, its parent's tools. */
  async #toolsFor(skill: Skill, parent: Agent, signal?: AbortSignal): Promise<ToolSource[]> {
    const python = await this.#toolsIn(skill, parent, signal);
    const { sources } = (await parent.wake()).setup;
    const unlisted = new Set([...(hasPage(skill) ? sources.keys() : []), ...python.map(({ name }) => name)]);
    return (listedTools(skill, python) ?? [...unlisted]).flatMap((name) => {
      try {
        return python.find((tool) => tool.name === name) ?? sources.get(name) ?? chooseTools([name], this.own);
      } catch {
        this.#warn(lackingTool(skill.name, name));
        return [];
      }
    });
  }

  async #toolsIn(skill: Skill, agent?: Agent, signal?: AbortSignal): Promise<PythonTool[]> {
    const load = (file: string): Exec => importer(this.scope, this.#script, { skill: skill.name, file, agent, signal });
    try {
      const tools = this.#pythonTools.get(skill) ?? (await pythonTools(skill, load));
      this.#pythonTools.set(skill, tools);
      return tools;
    } catch (error) {
      throw signal?.aborted ? new TroupeError("cancelled", "The run was cancelled.") : asTroupeError(error, "config");
    }
  }

  async #trusts(skill: Skill): Promise<boolean> {
    const reason = await whyUntrusted(skill);
    if (reason) this.#warn(reason);
    return !reason;
  }

  #warn(message: string): void {
    if (this.warnings.includes(message)) return;
    this.warnings.push(message);
    this.scope.bus.emit({ type: "notice", message });
  }
}
