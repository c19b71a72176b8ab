import { timeoutMs } from "../../config/settings.js";
import { ignore } from "../../contracts/async.js";
import { digest } from "../../contracts/hash.js";
import type { Frame, ToolCall } from "../../contracts/message.js";
import { NO_USAGE } from "../../contracts/usage.js";
import { dispatch } from "../../engine/dispatch.js";
import type { Agent } from "../../supervisor/agent.js";
import { fanOutWidth } from "../../supervisor/map.js";
import type { RunState } from "../../supervisor/run-state.js";
import { guardedCall, toolContext } from "../../supervisor/tool-context.js";
import type { Answer, Conversation, Executor, Observation, Profile, Setup, TaskRequest } from "../../swarm/inputs.js";
import type { Job } from "../job.js";

const OBSERVATIONS_KIND = "observations";
const FRAME_KIND = "frame";

type Equipment = Pick<NonNullable<Parameters<Job["spawn"]>[0]>, "system" | "model" | "tools" | "readOnly">;

interface Probe {
  agent: Agent;
  profile: Promise<Profile & { frame: Frame }>;
}

/** Runs a swarm's tasks as agents of one job, and notes what their tools showed them. */
export class JobExecutor implements Executor {
  readonly width: number;
  /** The agent that stands at the end of each briefing, and that its tasks fork. */
  readonly #parents = new WeakMap<Conversation, Agent>();
  /** Agents that never run, by setup. They tell what a frame holds, and lend their tools to `observe`. */
  readonly #probes = new Map<string, Probe>();
  readonly #watched = new Map<string, { only: readonly string[]; observations: Observation[] }>();
  readonly #observed = new Map<string, Promise<string>>();

  constructor(
    private readonly job: Job,
    private readonly system: string,
    private readonly signal: AbortSignal,
  ) {
    this.width = fanOutWidth(job.scope.shared.settings.maxConcurrent);
    const earlier = job.scope.onToolResult;
    job.scope.onToolResult = (agentId, call, text) => {
      earlier?.(agentId, call, text);
      this.#note(agentId, call, text);
    };
  }

  profile(setup: Setup): Promise<Profile> {
    return this.#probe(setup).profile;
  }

  async execute(request: TaskRequest): Promise<Answer> {
    const { id, label, setup, from, prompt, account, maxTokens, maxTurns, signal } = request;
    const { schema, lastResort } = request.output ?? {};
    const probe = this.#probe(setup);
    const [{ kit }, { frame }] = await Promise.all([probe.agent.wake(), probe.profile]);
    // What skills add to the plan's tools may run wherever any tool may.
    const added = [...kit.tools.keys()].filter((name) => !setup.tools.includes(name));
    const only = request.only.length > 0 ? [...request.only, ...added] : [];
    const options = { id, label, only, account, maxTokens, maxTurns, expectsAnotherTurn: request.expectsAnotherTurn };
    const agent = from
      ? this.#parent(from, setup, frame).fork(options)
      : this.job.spawn({ ...this.#equip(setup), frame, ...options });
    const observations = (await this.job.scope.session?.store.get<Observation[]>(OBSERVATIONS_KIND, id)) ?? [];
    this.#watched.set(id, { only, observations });
    try {
      const { text, output, usage } = await agent.send(prompt, { schema, lastResort, signal, key: id });
      const { settled } = (await agent.wake()).talk;
      const conversation = request.briefs ? { messages: settled.messages(), tokens: settled.tokens } : undefined;
      return { text, output: schema ? output : text, usage, observations, conversation };
    } finally {
      this.#watched.delete(id);
    }
  }

  observe(setup: Setup, { name, args }: Omit<Observation, "digest">): Promise<string> {
    const key = digest(`${name} ${args}`);
    const seen = this.#observed.get(key) ?? this.#replay(setup, { type: "tool-call", id: key, name, args });
    this.#observed.set(key, seen);
    return seen;
  }

  #equip({ model, tools }: Setup): Equipment {
    const plain = { system: this.system, tools };
    return { ...(tools.length > 0 ? this.job.skills.offer(plain) : plain), model, readOnly: true };
  }

  #parent(conversation: Conversation, setup: Setup, frame: Frame): Agent {
    const { messages: history, tokens: historyTokens } = conversation;
    const parent =
      this.#parents.get(conversation) ?? this.job.spawn({ ...this.#equip(setup), frame, history, historyTokens });
    this.#parents.set(conversation, parent);
    return parent;
  }

  #probe(setup: Setup): Probe {
    const key = JSON.stringify(setup);
    const known = this.#probes.get(key);
    if (known) return known;
    const agent = this.job.spawn(this.#equip(setup));
    const { settings, service } = this.job.scope.shared;
    const { baseUrl, codec, nativeTools, maxToolResultBytes } = settings;
    // The host keeps a local stand-in's answers apart from those of the real model whose name it takes.
    const host = service.cluster?.ownEndpoints ? "cluster" : baseUrl && new URL(baseUrl).hostname;
    const source = [service.name, host, codec, nativeTools, maxToolResultBytes];
    const profile = agent.wake().then(async ({ kit, start }) => {
      const frame = await this.#asBegun(start.frame);
      return { model: kit.model, frame, identity: digest(JSON.stringify([source, frame])), frameBytes: start.bytes };
    });
    profile.catch(ignore);
    this.#probes.set(key, { agent, profile });
    return { agent, profile };
  }

  /** A session keeps the built-in wording that it began with, so that a release which changes it costs a resume nothing. */
  async #asBegun(frame: Frame): Promise<Frame> {
    const { session, shared } = this.job.scope;
    const { model, tools, reasoningEffort, temperature } = frame;
    const chosen = [model, tools.map(({ name }) => name), reasoningEffort, temperature, shared.settings.systemPrompt];
    const key = digest(JSON.stringify(chosen));
    const begun = await session?.store.get<Frame>(FRAME_KIND, key);
    if (!begun) session?.store.put(FRAME_KIND, key, frame);
    return begun ?? frame;
  }

  #note(agentId: string, { name, args }: ToolCall, text: string): void {
    const { session } = this.job.scope;
    const task = this.#watched.get(agentId);
    // A spilled result is a copy of one that has been noted whole.
    if (!task?.only.includes(name) || (session && args.includes(session.dir))) return;
    task.observations.push({ name, args, digest: this.#digestOf(text) });
    session?.store.put(OBSERVATIONS_KIND, agentId, task.observations);
  }

  #digestOf(text: string): string {
    return digest(text.replaceAll(this.job.scope.workspace.workdir, "."));
  }

  /** Makes a call as a task would, under the same rules, but leaves no trace in any conversation. */
  async #replay(setup: Setup, call: ToolCall): Promise<string> {
    const { agent } = this.#probe(setup);
    const { kit, talk } = await agent.wake();
    const { guard, shared } = this.job.scope;
    const { signal } = this;
    const progress = { turns: 0, repairs: 0, usage: NO_USAGE };
    const run: RunState = {
      agent,
      agentId: agent.id,
      runId: "reuse",
      kit,
      talk,
      progress,
      signal,
      emit: ignore,
      abort: ignore,
    };
    const [result] = await dispatch([call], {
      tools: kit.tools,
      signal,
      timeoutMs: timeoutMs(shared.settings, "toolTimeoutSec"),
      known: new Map(),
      emit: ignore,
      record: ignore,
      async permit(valid) {
        if (!valid.readOnly) throw new Error("Denied: only a read-only call is made again.");
        await guard.authorize(guardedCall(run, valid));
      },
      execute: (valid, callSignal) =>
        valid.tool.execute(
          valid.args,
          toolContext(run, valid, callSignal, () => callSignal),
        ),
      fit: (text) => this.#digestOf(text),
    });
    return result?.content ?? "";
  }
}
