import { answerSource } from "../../config/task-settings.js";
import { ignore } from "../../contracts/async.js";
import { digest } from "../../contracts/hash.js";
import type { Frame } from "../../contracts/message.js";
import type { Store } from "../../store/store.js";
import type { AgentChoice, Profile } from "../../swarm/inputs.js";
import { CODE_TOOLS, DEFAULT_PLAN_TOOLS, READ_TOOLS } from "../../tools/names.js";
import type { ExecuteTask, TaskAgents } from "./executor.js";

const FRAME_KIND = "frame";

type FramedProfile = Profile & { frame: Frame };

/** Works out, once for each setup, all that shapes a task's answer from outside its plan. */
export class TaskProfiles {
  readonly #known = new Map<string, Promise<FramedProfile>>();

  constructor(private readonly agents: TaskAgents) {}

  of(setup: AgentChoice): Promise<FramedProfile> {
    const key = JSON.stringify(setup);
    const profile = this.#known.get(key) ?? this.#workOut(setup);
    profile.catch(ignore);
    this.#known.set(key, profile);
    return profile;
  }

  async #workOut(setup: AgentChoice): Promise<FramedProfile> {
    const sample = await this.agents.sample(setup).wake();
    const { lane, model } = sample.setup;
    const { head } = sample.conversation;
    const source = answerSource(lane.settings, lane.service);
    const frame = await this.#asBegun(head.frame);
    return { model, frame, identity: digest(JSON.stringify([source, frame])), frameBytes: head.bytes };
  }

  /** A session keeps the built-in wording that it began with, so that a release which changes it costs a resume nothing. */
  async #asBegun(frame: Frame): Promise<Frame> {
    const { session, shared } = this.agents.job.scope;
    const { model, tools, reasoningEffort, temperature } = frame;
    const chosen = [model, tools.map(({ name }) => name), reasoningEffort, temperature, shared.settings.systemPrompt];
    const key = digest(JSON.stringify(chosen));
    const begun = await session?.store.get<Frame>(FRAME_KIND, key);
    if (!begun) session?.store.put(FRAME_KIND, key, frame);
    return begun ?? frame;
  }
}

/** A session that began before plans had the code tools goes on without them, since its tasks' keys cover the tools. */
export async function defaultToolsOf(store: Store | undefined): Promise<readonly string[]> {
  const frames = (await store?.list<Frame>(FRAME_KIND)) ?? [];
  const names = new Set(frames.flatMap(({ value }) => value.tools.map(({ name }) => name)));
  const isEarlier = READ_TOOLS.some((name) => names.has(name)) && !CODE_TOOLS.some((name) => names.has(name));
  return isEarlier ? READ_TOOLS : DEFAULT_PLAN_TOOLS;
}

/** Shows each task the frame that its profile, and so its key, was made from. */
export function withProfiles(execute: ExecuteTask, profiles: TaskProfiles): ExecuteTask {
  return async (task) => execute({ ...task, frame: (await profiles.of(task.setup)).frame });
}
