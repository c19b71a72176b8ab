import { isDeepStrictEqual } from "node:util";
import { valueAt } from "../contracts/data.js";
import { messageOf } from "../contracts/errors.js";
import { digest } from "../contracts/hash.js";
import { NO_USAGE } from "../contracts/usage.js";
import type { CheckedPatch } from "../edits/types.js";
import { readAnswer } from "../engine/structured.js";
import type { Store } from "../store/store.js";
import { droppedFrom, type Ending, outputOf, type Task } from "./board.js";
import { type Briefing, briefingOf } from "./briefing.js";
import { checkCommand } from "./checks.js";
import type { AgentChoice, Answer, Corpus, Executor, Observation, Profile, TreeOrder } from "./inputs.js";
import type { Phase } from "./plan.js";
import type { Prompts } from "./prompts.js";
import type { Reference } from "./references.js";
import { changedFiles, type Manifest, type ReuseStore, type StoredAnswer } from "./reuse.js";
import type { SeenFile, SurveySnapshot } from "./snapshot.js";

const TASK_KIND = "task";
/** The ids of tasks whose conversations must not be taken up again. */
const DISCARDED_KIND = "discarded";

/** A task with its prompt written and its keys worked out. */
export interface PreparedTask {
  task: Task;
  setup: AgentChoice;
  /** The start of its message, where that is sent apart because other tasks share it. */
  opening?: string;
  prompt: string;
  from?: Briefing;
  /** Its key in the reuse store. */
  key: string;
  /** Its key in the session. */
  slot: string;
  /** The files that its prompt stands on, and when they were found to be as surveyed. */
  files: readonly string[];
  checkedAtMs: number;
  tree?: TreeOrder;
}

/** A task once more, on files with which its patch conflicts. */
export interface Redo {
  /** The id of the tree to start from. */
  state: string;
  /** Added to the prompt. */
  note: string;
  /** Stands for the conflicting files in the task's key. */
  basis: string;
}

/** A briefing's conversation, with what it rests on. `seen` may be missing from one that an earlier release stored. */
type KeptBriefing = Required<Pick<Answer, "conversation" | "observations">> & {
  manifest: Manifest;
  seen?: readonly SeenFile[];
};

/** A success as a session keeps it. */
interface Kept {
  id: string;
  ending: Ending;
  briefing?: KeptBriefing;
}

export interface MemoryOptions {
  corpus: Corpus;
  snapshot: SurveySnapshot;
  executor: Executor;
  /** The model of phases that name none. */
  model: string;
  /** The name of the run. An estimate has none. */
  id?: string;
  session?: Store;
  reuse?: ReuseStore;
  /** Writes to the reuse store, but takes nothing from it. */
  fresh?: boolean;
  /** Whether a stored answer from which these entries were dropped is of no use to this run, so that its task runs again. */
  mustAskAgain?(dropped: unknown): boolean;
  /** A stored patch as it stands on today's files. Nothing if it no longer fits them, or fails its check. An estimate does without. */
  confirmPatch?(patch: CheckedPatch, tree: TreeOrder): Promise<CheckedPatch | undefined>;
}

/** Knows what has been paid for already, in this session or in any run that shares the reuse store. */
export class AnswerMemory {
  readonly #briefings = new Map<string, Briefing>();
  #discarded: Promise<Set<string>> | undefined;

  constructor(
    private readonly options: MemoryOptions,
    private readonly prompts: Prompts,
  ) {}

  setupOf(phase: Phase): AgentChoice {
    const { service, model = this.options.model, shown: tools, tier } = phase;
    return { service, model, tools, batch: tier === "batch" || undefined };
  }

  profileOf(phase: Phase): Promise<Profile> {
    return this.options.executor.profile(this.setupOf(phase));
  }

  /** Of a phase that others fork, once it has succeeded. */
  briefing(phase: string | undefined): Briefing | undefined {
    return phase === undefined ? undefined : this.#briefings.get(phase);
  }

  /** For a task whose phase has all that it waits for. Throws if its files are no longer as they were surveyed. */
  async prepare(task: Task, redo?: Redo): Promise<PreparedTask> {
    const { phase, item } = task;
    const { model, identity } = await this.profileOf(phase);
    const from = this.briefing(phase.fork) ?? this.briefing(phase.forkOtherwise);
    const checkedAtMs = Date.now();
    const value = item.load();
    const files = item.files ?? [String(valueAt(value, ["file"]) ?? "")];
    this.options.snapshot.assertUnchanged(files);
    const prompt = this.prompts.render(phase, model, value) + (redo?.note ?? "");
    const fromRepo = phase.each?.root === "repo";
    // Left out of the key: an item whose `basis` is in the key instead, and a briefing's `background` values.
    const unkeyed = (reference: Reference): boolean =>
      reference.root === "item"
        ? !fromRepo && item.basis !== undefined
        : phase.briefs && reference.root === "repo" && reference.background;
    const keyed = this.prompts.render(phase, model, value, (reference) => (unkeyed(reference) ? "" : undefined));
    // A fork with no source of its own can only answer from the briefing, so it depends on all that the briefing saw.
    const own = fromRepo ? [value, item.basis] : item.basis;
    const ground = phase.briefs ? from?.id : (own ?? (await from?.view()));
    const { reserve: _reserve, service: _service, skip_if: _skipIf, batch: _batch, ...written } = phase.written;
    // A release may reword a named output. A reused answer is validated again, so its name is enough.
    const shape = typeof written.output === "string" ? undefined : phase.output?.shape;
    const tree = treeOrderOf(task, value, from, redo);
    const editing = tree ? [tree.check?.args, item.patch?.diff, redo?.basis, own] : [];
    const key = digest(JSON.stringify([identity, written, phase.tools, shape, keyed, ground, ...editing]));
    const slot = digest(`${key} ${item.place}`);
    task.id = `${phase.id}-${digest(`${slot} ${from?.id} ${prompt}`).slice(0, 12)}`;
    await this.#skipDiscardedIds(task);
    const shared = item.sharesOpening && !from ? this.prompts.opening(phase, model, value) : "";
    const rest = prompt.slice(shared.length);
    const parts = shared && rest.trim() ? { opening: shared, prompt: rest } : { prompt };
    return { task, setup: this.setupOf(phase), ...parts, from, key, slot, files, checkedAtMs, tree };
  }

  /** The task's ending, if it need not run. */
  async recall(prepared: PreparedTask): Promise<Ending | undefined> {
    const { session, reuse, fresh } = this.options;
    const kept = await session?.get<Kept>(TASK_KIND, prepared.slot);
    if (kept) {
      const stillHolds = await this.#stillHolds(prepared, kept);
      const ending = stillHolds ? await this.#confirmed(prepared, kept.ending) : undefined;
      if (ending) return this.#adopt(prepared, { ...kept, ending });
      await this.#discard(prepared.task, kept.id);
    }
    const found = reuse && !fresh ? await this.#reusable(prepared, reuse) : undefined;
    if (!found) return undefined;
    const { text, output, usage, patch, origin: reusedFrom } = found.answer;
    const reused: Ending = { state: "reused", usage: NO_USAGE, text, output, patch, savedUsd: usage.costUsd };
    const ending = await this.#confirmed(prepared, { ...reused, reusedFrom });
    return ending && this.#record(prepared, ending, found.briefing);
  }

  /** Stores a success. If a file changed under the task, it has failed instead, and nothing is stored. */
  async keep(prepared: PreparedTask, answer: Answer, startedAt: number): Promise<Ending> {
    const { id, reuse, corpus, snapshot } = this.options;
    const { task, key, files, from, checkedAtMs } = prepared;
    const { output, ...rest } = answer;
    const { text, usage, conversation, observations } = answer;
    const times = { startedAt, endedAt: Date.now() };
    try {
      // A fork with no files of its own answers from what its briefing read.
      const calls = [...observations, ...(task.phase.each ? [] : (from?.observations ?? []))];
      const named = snapshot.surveyedIn(
        [text, ...calls.flatMap(({ args, quoted = [] }) => [args, ...quoted])].join("\n"),
      );
      snapshot.assertUnchanged([...files, ...named], checkedAtMs);
    } catch (error) {
      this.options.session?.put(DISCARDED_KIND, task.id, true);
      return { state: "failed", usage, error: { kind: "storage", message: messageOf(error) }, ...times };
    }
    const ending: Ending = { state: "done", usage, text, output, patch: answer.patch, ...times };
    const origin = id === undefined ? undefined : { session: id, task: task.id };
    const stored = { ...rest, origin, dropped: droppedFrom(task.phase, output) };
    if (!task.phase.briefs || !conversation) {
      reuse?.keep(key, stored);
      return this.#record(prepared, ending);
    }
    const manifest = [...corpus.digests];
    const seen = await snapshot.seenIn(JSON.stringify(conversation.messages));
    reuse?.keepBriefing(key, { ...stored, seen }, manifest);
    return this.#record(prepared, ending, { conversation, observations, manifest, seen });
  }

  /** A stored ending, unless it has a patch that no longer holds. */
  async #confirmed({ tree }: PreparedTask, ending: Ending): Promise<Ending | undefined> {
    const { confirmPatch } = this.options;
    if (!tree || !ending.patch || !confirmPatch) return ending;
    const patch = await confirmPatch(ending.patch, tree);
    return patch && { ...ending, patch };
  }

  async #stillHolds({ task, setup }: PreparedTask, { ending, briefing }: Kept): Promise<boolean> {
    if (this.options.mustAskAgain?.(droppedFrom(task.phase, ending.output))) return false;
    return !briefing || this.#mayReplay(setup, briefing);
  }

  /** Whether every file that a briefing saw is present, in scope and allowed now. */
  async #mayReplay(setup: AgentChoice, { conversation, observations, manifest, seen }: KeptBriefing): Promise<boolean> {
    const { corpus, snapshot } = this.options;
    if (seen) return snapshot.mayShow(seen);
    // Without that list, the files are those of its manifest that it names, and the others that it opened.
    const text = JSON.stringify(conversation.messages);
    const lost = manifest.filter(([path]) => !corpus.digests.has(path) && text.includes(path));
    if (!(await snapshot.mayShow(lost.map(([path]) => [path, true])))) return false;
    const opensAnother = ({ name, args }: Observation): boolean =>
      name === "read_file" && !manifest.some(([path]) => args.includes(path));
    return this.#giveTheSame(setup, observations.filter(opensAnother));
  }

  async #reusable(
    { task, key, setup }: PreparedTask,
    reuse: ReuseStore,
  ): Promise<{ answer: Answer & StoredAnswer; briefing?: KeptBriefing } | undefined> {
    const { briefs } = task.phase;
    const output = outputOf(task);
    const found = briefs ? await reuse.briefing(key, this.options.corpus.digests) : undefined;
    const stored = briefs ? found?.answer : await reuse.answer(key);
    if (!stored || this.options.mustAskAgain?.(stored.dropped)) return undefined;
    const { conversation, observations, seen } = stored;
    const briefing = found && conversation && { conversation, observations, manifest: found.manifest, seen };
    const isCurrent = briefing ? await this.#mayReplay(setup, briefing) : await this.#giveTheSame(setup, observations);
    if (!isCurrent) return undefined;
    const schema = output?.lastResort ?? output?.schema;
    const reading = schema ? await readAnswer(stored.text, schema) : { ok: true, output: stored.text };
    // Ask again if today's files would drop other entries from the answer than were dropped when it was stored.
    if (!reading.ok || !isDeepStrictEqual(droppedFrom(task.phase, reading.output), stored.dropped)) return undefined;
    return { answer: { ...stored, output: reading.output }, briefing };
  }

  /** The journal would answer a task with this id from its old conversation, so the task gets another. */
  async #discard(task: Task, id: string): Promise<void> {
    (await this.#discardedIds()).add(id);
    this.options.session?.put(DISCARDED_KIND, id, true);
    await this.#skipDiscardedIds(task);
  }

  async #skipDiscardedIds(task: Task): Promise<void> {
    const discarded = await this.#discardedIds();
    while (discarded.has(task.id)) task.id = `${task.phase.id}-${digest(task.id).slice(0, 12)}`;
  }

  #discardedIds(): Promise<Set<string>> {
    const listing = async (): Promise<{ key: string }[]> => (await this.options.session?.list(DISCARDED_KIND)) ?? [];
    this.#discarded ??= listing().then((rows) => new Set(rows.map(({ key }) => key)));
    return this.#discarded;
  }

  async #giveTheSame(setup: AgentChoice, calls: readonly Observation[]): Promise<boolean> {
    const now = await this.#observe(setup, calls);
    return calls.every((then, index) => then.digest === now[index]);
  }

  #observe(setup: AgentChoice, calls: readonly Observation[]): Promise<string[]> {
    return Promise.all(calls.map((call) => this.options.executor.observe(setup, call)));
  }

  #record(prepared: PreparedTask, ending: Ending, briefing?: KeptBriefing): Ending {
    const kept: Kept = { id: prepared.task.id, ending, briefing };
    this.options.session?.put(TASK_KIND, prepared.slot, kept);
    return this.#adopt(prepared, kept);
  }

  #adopt({ task, setup, prompt, from }: PreparedTask, { id, ending, briefing }: Kept): Ending {
    task.id = id;
    if (!briefing) return ending;
    const changed = changedFiles(briefing.manifest, this.options.corpus.digests);
    const look = async (): Promise<unknown> => [
      await from?.view(),
      prompt,
      await this.#observe(setup, briefing.observations),
    ];
    const patches = [...(from?.patches ?? []), ...(ending.patch ? [ending.patch] : [])];
    this.#briefings.set(task.phase.id, { ...briefingOf(briefing, changed, look), patches });
    return ending;
  }
}

/** Nothing for a task that works in the user's own folder, where it can only read. */
function treeOrderOf({ phase, item }: Task, value: unknown, from?: Briefing, redo?: Redo): TreeOrder | undefined {
  const { check, written } = phase;
  if (!written.edits && !item.patch) return undefined;
  return {
    after: [...(from?.patches ?? []), ...(item.patch ? [item.patch] : [])],
    state: redo?.state,
    edits: written.edits === true,
    check: check && checkCommand(check, value),
    checkFailsFirst: check?.failsFirst,
  };
}
