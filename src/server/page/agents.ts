import { matcherOf } from "../../analysis/report/browser/search.js";
import type { Extent, Span } from "../../analysis/report/views/parts.js";
import type { RunReport, TaskReport } from "../../analysis/result.js";
import type { AnswerOrigin, PhaseOutline, TaskState } from "../../bus/events.js";
import { addUsage, NO_USAGE, type Usage } from "../../contracts/usage.js";
import type { LoggedEvent } from "../../runtime/runs/event-log.js";

export type Activity = "waiting" | "streaming" | "tools";

/** An agent, or a phase. A phase of one task is that task's agent. */
export interface AgentNode {
  /** Unique in the tree, and safe as an element's id. */
  readonly key: string;
  label: string;
  phase?: string;
  /** The named service that a phase runs on. */
  service?: string;
  agentId?: string;
  /** What it was given to read, once it has ended. */
  files?: readonly string[];
  reusedFrom?: AnswerOrigin;
  parent?: AgentNode;
  readonly children: AgentNode[];
  /** It branches from its parent's conversation. */
  forked: boolean;
  folded: boolean;
  state?: Activity | TaskState;
  /** The last is open, and runs to infinity, while the agent works. */
  readonly spans: Span[];
  usage: Usage;
  restarts: number;
  retries: number;
  runningTools: number;
  /** The reply that is being streamed. */
  draft: string;
  error?: string;
  /** Rises whenever its conversation may have grown. */
  version: number;
}

export interface Row {
  node: AgentNode;
  level: number;
}

/** A run's phases and agents, with what each spent its time on. */
export class AgentTree {
  readonly roots: AgentNode[] = [];
  readonly extent: Extent = { from: Number.POSITIVE_INFINITY, to: 0 };
  readonly #agents = new Map<string, AgentNode>();
  readonly #ofChildRuns = new Map<string, AgentNode>();
  readonly #phases = new Map<string, AgentNode>();
  #nodes = 0;

  get agents(): AgentNode[] {
    return [...this.#agents.values()];
  }

  /** By its id here, or by its id in the scan or preparation that this run started. */
  agent(id: string | undefined): AgentNode | undefined {
    return id === undefined ? undefined : (this.#agents.get(id) ?? this.#ofChildRuns.get(id));
  }

  /** In reading order, without what is folded away. With a query, those that match it and all that is above them. */
  rows(query: string = ""): Row[] {
    const matches = matcherOf(query);
    const walk = (nodes: AgentNode[], level: number): Row[] =>
      nodes.flatMap((node) => {
        const below = node.folded && !query ? [] : walk(node.children, level + 1);
        return !query || below.length > 0 || matches(searchableTextOf(node)) ? [{ node, level }, ...below] : [];
      });
    return walk(this.roots, 1);
  }

  apply(event: LoggedEvent): void {
    this.#reach(event.at);
    if (event.type === "swarm-start") this.#addPhases(event.phases);
    else if (event.type === "task-start") become(this.#task(event.task, event), "waiting", event.at);
    else if (event.type === "task-done") {
      const { usage, error, files, reusedFrom } = event;
      const node = Object.assign(this.#task(event.task, event), { usage, error: error?.message, files, reusedFrom });
      become(node, event.state, event.at);
    } else if (event.type === "run-start" && !this.#agents.has(event.agentId)) {
      const node = this.#add(event.label ?? event.agentId, this.#agents.get(event.parentId ?? ""));
      this.#agents.set(event.agentId, Object.assign(node, { agentId: event.agentId, forked: event.forked }));
      this.#ofChildRuns.set(event.agentId.slice(event.agentId.indexOf(":") + 1), node);
    }
    const agent = this.#agents.get(event.agentId);
    const state = agent && stateAfter(agent, event);
    if (state) become(agent, state, event.at);
  }

  /** The report has the last word on each task. Some have no events: they never began, or the run kept none. */
  fillFrom({ phases, timeline }: RunReport): void {
    this.#addPhases(phases);
    for (const task of timeline) {
      const { id, state, usage, error, reusedFrom, startedAt: from, endedAt: to } = task;
      const hasEvents = this.#agents.has(id);
      const node = Object.assign(this.#task(id, task), { usage, error: error?.message, reusedFrom });
      become(node, state, to ?? this.extent.to);
      if (hasEvents || from === undefined || to === undefined) continue;
      node.spans.push({ kind: state, from, to });
      this.#reach(from);
      this.#reach(to);
    }
  }

  /** The run has ended. If it was killed, its agents never said so. */
  stop(): void {
    for (const node of this.#agents.values()) if (isActive(node)) become(node, "pending", this.extent.to);
  }

  #reach(at: number): void {
    this.extent.from = Math.min(this.extent.from, at);
    this.extent.to = Math.max(this.extent.to, at);
  }

  /** A phase may be written before the one that it forks. */
  #addPhases(phases: readonly PhaseOutline[]): void {
    const add = ({ id, fork, service }: PhaseOutline): AgentNode => {
      const source = phases.find((phase) => phase.id === fork);
      const node = this.#phases.get(id) ?? this.#add(id, source && add(source));
      this.#phases.set(id, Object.assign(node, { phase: id, service, forked: source !== undefined }));
      return node;
    };
    phases.forEach(add);
  }

  #task(agentId: string, { phase, label }: Pick<TaskReport, "phase" | "label">): AgentNode {
    // The phases that follow a preparation are not announced at the start.
    if (!this.#phases.has(phase)) this.#addPhases([{ id: phase }]);
    const group = this.#phases.get(phase) as AgentNode;
    const node = this.#agents.get(agentId) ?? (label === phase && !group.agentId ? group : this.#add(label, group));
    this.#agents.set(agentId, Object.assign(node, { agentId }));
    return node;
  }

  #add(label: string, parent: AgentNode | undefined): AgentNode {
    this.#nodes += 1;
    const counts = { restarts: 0, retries: 0, runningTools: 0, version: 0 };
    const blank = { children: [], spans: [], forked: false, folded: false, usage: NO_USAGE, draft: "" };
    const node: AgentNode = { key: `agent-${this.#nodes}`, label, parent, ...counts, ...blank };
    (parent?.children ?? this.roots).push(node);
    return node;
  }
}

function searchableTextOf({ label, agentId, state, parent, files = [] }: AgentNode): string {
  return [label, agentId, state, parent?.phase, ...files].join("\n").normalize().toLowerCase();
}

function isActive({ state }: Pick<AgentNode, "state">): boolean {
  return state === "waiting" || state === "streaming" || state === "tools";
}

function become(node: AgentNode, state: Activity | TaskState, at: number): void {
  if (node.state === state) return;
  const last = node.spans.at(-1);
  if (last) last.to = Math.min(last.to, at);
  if (isActive({ state })) node.spans.push({ kind: state, from: at, to: Number.POSITIVE_INFINITY });
  node.state = state;
  node.draft = "";
  node.version += 1;
}

/** Takes note of an agent's own event, and gives the state that follows it. */
function stateAfter(node: AgentNode, event: LoggedEvent): Activity | TaskState | undefined {
  switch (event.type) {
    case "run-start":
      return "waiting";
    case "turn-start":
      return "streaming";
    case "text-delta":
    case "thinking-delta":
      node.draft += event.delta;
      return undefined;
    case "turn-retry":
      node.retries += 1;
      return "waiting";
    case "turn-done":
      node.usage = addUsage(node.usage, event.usage);
      return "waiting";
    case "tool-exec-start":
      node.runningTools += 1;
      return "tools";
    case "tool-exec-end":
      node.runningTools = Math.max(0, node.runningTools - 1);
      return node.runningTools > 0 ? "tools" : "waiting";
    case "agent-restart":
      node.restarts += 1;
      node.runningTools = 0;
      node.spans.splice(-1, 0, { kind: "failed", from: event.at, to: event.at, title: event.reason });
      return "waiting";
    case "run-done":
      node.error = undefined;
      return "done";
    case "error":
      node.error = event.message;
      return "failed";
    default:
      return undefined;
  }
}
