import { isDeepStrictEqual } from "node:util";
import { digest } from "../contracts/hash.js";
import { NO_USAGE } from "../contracts/usage.js";
import { readAnswer } from "../engine/structured.js";
import type { Store } from "../store/store.js";
import { droppedFrom, type Ending, type Task } from "./board.js";
import { type Briefing, briefingOf } from "./briefing.js";
import type { Answer, Corpus, Executor, Observation, Profile, Setup } from "./inputs.js";
import type { Phase } from "./plan.js";
import type { Prompts } from "./prompts.js";
import type { Reference } from "./references.js";
import { changedFiles, type Manifest, type ReuseStore } from "./reuse.js";

const TASK_KIND = "task";

/** A task with its prompt written and its keys worked out. */
export interface Prepared {
  task: Task;
  setup: Setup;
  prompt: string;
  from?: Briefing;
  /** Its key in the reuse store. */
  key: string;
  /** Its key in the session. */
  slot: string;
}

/** A success as a session keeps it. */
interface Kept {
  id: string;
  ending: Ending;
  briefing?: Required<Pick<Answer, "conversation" | "observations">> & { manifest: Manifest };
}

export interface MemoryOptions {
  corpus: Corpus;
  executor: Executor;
  /** The model of phases that name none. */
  model: string;
  session?: Store;
  reuse?: ReuseStore;
  /** Writes to the reuse store, but takes nothing from it. */
  fresh?: boolean;
}

/** Knows what has been paid for already, in this session or in any run that shares the reuse store. */
export class Memory {
  readonly #briefings = new Map<string, Briefing>();

  constructor(
    private readonly options: MemoryOptions,
    private readonly prompts: Prompts,
  ) {}

  setupOf(phase: Phase): Setup {
    return { model: phase.model ?? this.options.model, tools: phase.shown };
  }

  profileOf(phase: Phase): Promise<Profile> {
    return this.options.executor.profile(this.setupOf(phase));
  }

  /** Of a phase that others fork, once it has succeeded. */
  briefing(phase: string | undefined): Briefing | undefined {
    return phase === undefined ? undefined : this.#briefings.get(phase);
  }

  /** For a task whose phase has all that it waits for. Throws if its item can no longer be read. */
  async prepare(task: Task): Promise<Prepared> {
    const { phase, item } = task;
    const { model, identity } = await this.profileOf(phase);
    const from = this.briefing(phase.fork);
    const value = item.load();
    const prompt = this.prompts.render(phase, model, value);
    const fromRepo = phase.each?.root === "repo";
    // An entry's basis stands for the entry, and a briefing outlives changes to its background.
    const unkeyed = (reference: Reference): boolean =>
      reference.root === "item"
        ? !fromRepo && item.basis !== undefined
        : phase.briefs && reference.root === "repo" && reference.background;
    const keyed = this.prompts.render(phase, model, value, (reference) => (unkeyed(reference) ? "" : undefined));
    // A fork with no source of its own can only answer from the briefing, so it depends on all that the briefing saw.
    const own = fromRepo ? [value, item.basis] : item.basis;
    const ground = phase.briefs ? from?.id : (own ?? (await from?.view()));
    const { reserve: _, ...written } = phase.written;
    // A release may reword a named output. A reused answer is validated again, so its name is enough.
    const shape = typeof written.output === "string" ? undefined : phase.output?.shape;
    const key = digest(JSON.stringify([identity, written, phase.tools, shape, keyed, ground]));
    const slot = digest(`${key} ${item.place}`);
    task.id = `${phase.id}-${digest(`${slot} ${from?.id} ${prompt}`).slice(0, 12)}`;
    return { task, setup: this.setupOf(phase), prompt, from, key, slot };
  }

  /** The task's ending, if it need not run. */
  async recall(prepared: Prepared): Promise<Ending | undefined> {
    const { session, reuse, fresh } = this.options;
    const kept = await session?.get<Kept>(TASK_KIND, prepared.slot);
    if (kept) return this.#adopt(prepared, kept);
    const found = reuse && !fresh ? await this.#reusable(prepared, reuse) : undefined;
    if (!found) return undefined;
    const { text, output, usage } = found.answer;
    const ending: Ending = { state: "reused", usage: NO_USAGE, text, output, savedUsd: usage.costUsd };
    return this.#record(prepared, ending, found.answer, found.manifest);
  }

  /** Stores a success. */
  keep(prepared: Prepared, answer: Answer, startedAt: number): Ending {
    const { reuse, corpus } = this.options;
    const { text, output, usage } = answer;
    const manifest = prepared.task.phase.briefs ? [...corpus.digests] : undefined;
    const { output: _, ...rest } = answer;
    const stored = { ...rest, dropped: droppedFrom(prepared.task.phase, output) };
    if (manifest) reuse?.keepBriefing(prepared.key, stored, manifest);
    else reuse?.keep(prepared.key, stored);
    const ending: Ending = { state: "done", usage, text, output, startedAt, endedAt: Date.now() };
    return this.#record(prepared, ending, answer, manifest);
  }

  async #reusable(
    { task, key, setup }: Prepared,
    reuse: ReuseStore,
  ): Promise<{ answer: Answer; manifest?: Manifest } | undefined> {
    const { briefs, output } = task.phase;
    const briefing = briefs ? await reuse.briefing(key, this.options.corpus.digests) : undefined;
    const stored = briefs ? briefing?.answer : await reuse.answer(key);
    if (!stored) return undefined;
    if (!briefs) {
      const now = await this.#observe(setup, stored.observations);
      if (stored.observations.some((then, index) => then.digest !== now[index])) return undefined;
    }
    const schema = output?.lastResort ?? output?.schema;
    const reading = schema ? await readAnswer(stored.text, schema) : { ok: true, output: stored.text };
    // An entry that the files bore out then, and no longer do, is a reason to ask again.
    if (!reading.ok || !isDeepStrictEqual(droppedFrom(task.phase, reading.output), stored.dropped)) return undefined;
    return { answer: { ...stored, output: reading.output }, manifest: briefing?.manifest };
  }

  #observe(setup: Setup, calls: readonly Observation[]): Promise<string[]> {
    return Promise.all(calls.map((call) => this.options.executor.observe(setup, call)));
  }

  #record(prepared: Prepared, ending: Ending, { conversation, observations }: Answer, manifest?: Manifest): Ending {
    const briefing = conversation && manifest && { conversation, observations, manifest };
    const kept: Kept = { id: prepared.task.id, ending, briefing };
    this.options.session?.put(TASK_KIND, prepared.slot, kept);
    return this.#adopt(prepared, kept);
  }

  #adopt({ task, setup, prompt, from }: Prepared, { id, ending, briefing }: Kept): Ending {
    task.id = id;
    if (!briefing) return ending;
    const changed = changedFiles(briefing.manifest, this.options.corpus.digests);
    const look = async (): Promise<unknown> => [
      await from?.view(),
      prompt,
      await this.#observe(setup, briefing.observations),
    ];
    this.#briefings.set(task.phase.id, briefingOf(briefing.conversation, changed, look));
    return ending;
  }
}
