// What a job's users see of its skills. The code behind it is in `skills/`, and loads only when they are on.

import type { RunResult, TroupeEvent } from "../../bus/events.js";
import type { Prompt } from "../../contracts/content.js";
import type { SkillSources } from "../../skills/discover.js";
import type { Skill } from "../../skills/skill.js";
import type { Agent } from "../../supervisor/agent.js";
import type { Scope, SendOptions } from "../../supervisor/scope.js";
import type { OwnTools, ToolChoice } from "../tools.js";

export type { SkillSources };

export interface Equipment {
  system?: string;
  tools?: readonly ToolChoice[];
}

export interface RouteOptions<Output = unknown> extends SendOptions<Output> {
  /** Sends the prompt to this skill's agent, whatever its words. */
  skill?: string;
  /** False turns off routing by keyword. */
  route?: boolean;
  /** They follow the prompt, and have no part in choosing a skill or in its arguments. */
  attachments?: readonly Prompt[];
  /** Gets one line for the user when a skill's agent takes the prompt. */
  onRoute?(line: string): void;
}

export interface Skills {
  /** Where they were looked for, with paths made absolute. An empty list if they are off. */
  readonly sources: SkillSources;
  readonly list: readonly Skill[];
  /** What was wrong or ignored so far. Each that comes after they were found is a `notice` event too. */
  readonly warnings: readonly string[];
  /**
   * Adds the list of skills and `load_skill`, and so no code. Task keys hold that list, so its paths are the same in any
   * checkout, and a session keeps the one that it began with.
   */
  offer(agent: Equipment): Equipment;
  /** Adds all that a main agent gets: the list, `load_skill`, scripts and injected tools. */
  equip(agent: Equipment): Promise<Equipment>;
  /** Loads the injected tools, and gives an `equip` that does not have to wait. */
  prepare(): Promise<(agent: Equipment) => Equipment>;
  /** Expands `/skill:NAME args`, and leaves any other prompt as it is. */
  expand(prompt: string): string;
  /** `agent.send`, after expanding. A prompt for a skill's agent goes to a child, and `agent` learns the answer. */
  send<Output = undefined>(agent: Agent, prompt: Prompt, options?: RouteOptions<Output>): Promise<RunResult<Output>>;
  /** The same as events, which end with one `run-done` or `error`. */
  stream(agent: Agent, prompt: Prompt, options?: RouteOptions): AsyncIterableIterator<TroupeEvent>;
}

export interface FoundSkills {
  /** Where their files are, which the job's agents may read. */
  readable: readonly string[];
  /** `own` holds the job's built-in tools, and gains those of skills. */
  open(scope: Scope, own: OwnTools): Promise<Skills>;
}
