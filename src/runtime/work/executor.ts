import type { Frame, ToolCall } from "../../contracts/message.js";
import { writtenMessages } from "../../conversation/conversation.js";
import { reportedTokens } from "../../conversation/token-counts.js";
import type { Agent } from "../../supervisor/agent.js";
import type { Scope } from "../../supervisor/scope.js";
import type { AgentChoice, Answer, MessageHistory, TaskRequest } from "../../swarm/inputs.js";
import type { Job } from "../job.js";

/** A plan's task, with what the executor's wrappers add to it. */
export interface AgentTask extends TaskRequest {
  /** What the model is shown, in place of today's wording of the system prompt and the tools. */
  frame?: Frame;
  /** The job's scope with the task's own tree as its workspace. */
  scope?: Scope;
  seenVersions?: Map<string, string>;
  /** Names a message after the first, which goes on in the same conversation. */
  key?: string;
  /** Sees the whole of what each tool call gave. */
  onToolResult?(call: ToolCall, text: string): void;
}

/** Runs one task. A wrapper takes one of these and gives another. */
export type ExecuteTask = (task: AgentTask) => Promise<Answer>;

export type TaskAgentOptions = NonNullable<Parameters<Job["spawn"]>[0]>;

/** Makes the agents of a plan's tasks. */
export class TaskAgents {
  readonly #samples = new Map<string, Agent>();

  constructor(
    readonly job: Job,
    private readonly system: string,
  ) {}

  spawn({ service, model, tools }: AgentChoice, options: TaskAgentOptions = {}): Agent {
    const plain = { system: this.system, tools };
    const equipment = tools.length > 0 ? this.job.skills.offer(plain) : plain;
    return this.job.spawn({ ...equipment, service, model, readOnly: true, ...options });
  }

  /** An agent that never runs. It shows what a task of this setup would be given. */
  sample(setup: AgentChoice): Agent {
    const key = JSON.stringify(setup);
    const agent = this.#samples.get(key) ?? this.spawn(setup);
    this.#samples.set(key, agent);
    return agent;
  }

  /** The names of the tools that a task may run. What skills add to the plan's tools may run wherever any tool may. */
  async allowedTools({ setup, only }: TaskRequest): Promise<string[]> {
    if (only.length === 0) return [];
    const { tools } = (await this.sample(setup).wake()).setup;
    return [...only, ...[...tools.keys()].filter((name) => !setup.tools.includes(name))];
  }
}

/** Runs each task as one agent, and does nothing else. */
export function executeAsAgents(agents: TaskAgents): ExecuteTask {
  /** By briefing and setup, the agent that stands at the briefing's end and that its tasks fork. */
  const parents = new WeakMap<MessageHistory, Map<Agent, Agent>>();
  const parentOf = (from: MessageHistory, { setup, frame, cold }: AgentTask): Agent => {
    const bySample = parents.get(from) ?? new Map<Agent, Agent>();
    const sample = agents.sample(setup);
    let parent = bySample.get(sample);
    if (!parent) {
      const history = cold ? writtenMessages(from.messages) : from.messages;
      parent = agents.spawn(setup, {
        frame,
        cold,
        readOnly: false,
        history,
        historyTokens: cold ? undefined : from.tokens,
      });
      parents.set(from, bySample.set(sample, parent));
    }
    return parent;
  };

  return async (task) => {
    const { id, label, setup, frame, from, prompt, account, maxTokens, maxTurns, signal, onToolResult } = task;
    const { schema, lastResort } = task.output ?? {};
    const only = await agents.allowedTools(task);
    const options = { id, label, only, account, maxTokens, maxTurns, expectsAnotherTurn: task.expectsAnotherTurn };
    const { scope, seenVersions, key = id } = task;
    const own = { ...options, scope, seenVersions, readOnly: !(scope && task.tree?.edits) };
    const agent = from ? parentOf(from, task).fork(own) : agents.spawn(setup, { frame, ...own });
    const { text, output, usage } = await agent.send(prompt, {
      schema,
      lastResort,
      signal,
      key,
      onToolResult,
      final: !task.briefs && !task.tree?.check,
      batch: setup.batch,
    });
    const { settled } = (await agent.wake()).conversation;
    const conversation = task.briefs ? { messages: settled.messages(), tokens: reportedTokens(settled) } : undefined;
    return { text, output: schema ? output : text, usage, observations: [], conversation };
  };
}
