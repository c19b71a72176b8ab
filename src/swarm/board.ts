import type { AnswerOrigin, PhaseProgress, TaskState } from "../bus/events.js";
import { valueAt } from "../contracts/data.js";
import { oneLine } from "../contracts/text.js";
import { NO_USAGE, type Usage } from "../contracts/usage.js";
import type { CheckedPatch } from "../edits/types.js";
import type { Corpus, Item, ItemStream, ListTraits, Output } from "./inputs.js";
import { givenItemsOf } from "./phase-items.js";
import type { Phase, Plan } from "./plan.js";
import type { PhaseReference } from "./references.js";
import { show } from "./template.js";
import type { ItemOutcome, TaskError } from "./types.js";

const LABEL_WIDTH = 80;
/** A phase over rows drops its ended tasks from memory. It keeps this many failed and this many pending, for the report. */
const KEPT_WITHOUT_ANSWER = 100;

/** How a task ended. Only `done` and `reused` have an output. */
export interface Ending {
  state: TaskState;
  usage: Usage;
  text?: string;
  output?: unknown;
  patch?: CheckedPatch;
  error?: TaskError;
  /** What a reused answer once cost. */
  savedUsd?: number | null;
  reusedFrom?: AnswerOrigin;
  /** Epoch milliseconds. */
  startedAt?: number;
  endedAt?: number;
}

export interface Task {
  readonly phase: Phase;
  /** A phase of one task has an item with no value. */
  item: Item;
  /** Where it stands in the results, whenever it arrived. The first number is its rank. */
  order: readonly number[];
  id: string;
  ending?: Ending;
}

const NOT_RUN: Ending = { state: "pending", usage: NO_USAGE };

export function succeeded(task: Task): boolean {
  return task.ending?.state === "done" || task.ending?.state === "reused";
}

export function hasPatch(task: Task): boolean {
  return succeeded(task) && Boolean(task.ending?.patch?.diff);
}

export function outcomeOf(task: Task): ItemOutcome {
  const { output, patch, error = { kind: "cancelled", message: "It has not run." } } = task.ending ?? NOT_RUN;
  if (!succeeded(task)) return { item: task.item.brief, ok: false, error };
  return { item: task.item.brief, ok: true, output, ...(patch && { patch: patch.diff }) };
}

export function outputOf({ phase: { output }, item }: Task): Output | undefined {
  return output?.forItem?.(item) ?? output;
}

/** The entries that were removed from an answer because they still failed their checks after the last repair. */
export function droppedFrom({ output }: Phase, answer: unknown): unknown {
  return output?.lastResort && valueAt(answer, ["dropped"]);
}

/** Every task that is known so far, and what the ended ones gave. A run and an estimate fill it the same way. */
export class Board {
  readonly #tasks = new Map<string, Map<string, Task>>();
  readonly #progress = new Map<string, PhaseProgress>();
  readonly #streams = new Map<string, ItemStream>();

  constructor(
    private readonly plan: Plan,
    corpus: Corpus,
  ) {
    for (const phase of plan.phases) {
      this.#tasks.set(phase.id, new Map());
      const items = givenItemsOf(phase, corpus);
      const isStream = "read" in items;
      this.#progress.set(phase.id, { tasks: isStream ? items.count : 0, done: 0, reused: 0, failed: 0, pending: 0 });
      if (isStream) this.#streams.set(phase.id, items);
      else for (const [index, item] of items.entries()) this.#add(phase, item, phase.each ? [0, index] : [0]);
    }
  }

  /** The tasks of a phase whose items are a stream, made as they are asked for. Other phases have none. */
  async *streamedTasks(phase: Phase, isCancelled: () => boolean = () => false): AsyncGenerator<Task> {
    let index = 0;
    const progress = this.#progress.get(phase.id) as PhaseProgress;
    for await (const item of this.#streams.get(phase.id)?.read() ?? []) {
      // A cancelled run must end at once, however many rows are left.
      if (phase.forgetsTasks && isCancelled()) {
        progress.pending += progress.tasks - index;
        return;
      }
      const task: Task = { phase, item, order: [0, index], id: `${phase.id}-${index + 1}` };
      if (!phase.forgetsTasks) this.#tasks.get(phase.id)?.set(item.place, task);
      index += 1;
      yield task;
    }
  }

  /** In an order that does not depend on which answer came first. */
  tasksOf(phase: string): Task[] {
    return [...(this.#tasks.get(phase)?.values() ?? [])].sort((a, b) => compare(a.order, b.order));
  }

  progressOf(phase: string): PhaseProgress {
    return { ...(this.#progress.get(phase) as PhaseProgress) };
  }

  /** Records a task's end, and gives the tasks that its answer adds to later phases. */
  end(task: Task, ending: Ending): Task[] {
    task.ending = ending;
    const progress = this.#progress.get(task.phase.id) as PhaseProgress;
    progress[ending.state] += 1;
    if (task.phase.forgetsTasks && !succeeded(task) && progress[ending.state] <= KEPT_WITHOUT_ANSWER)
      this.#tasks.get(task.phase.id)?.set(task.item.place, task);
    if (ending.state === "pending") return [];
    return this.plan.phases.flatMap((phase) => {
      const list = phase.each;
      if (list?.root !== "phase" || list.phase !== task.phase.id) return [];
      return [...itemsIn(task, list)].flatMap(({ item, order }) => this.#add(phase, item, order) ?? []);
    });
  }

  /** The items that a phase is sure to get from tasks which have not ended. */
  foreseen({ each }: Phase): Item[] {
    if (each?.root !== "phase") return [];
    const open = this.tasksOf(each.phase).filter((task) => !task.ending && derivedOf(task, each));
    const items = open.flatMap((task) => [...itemsIn(task, each)].map(({ item }) => item));
    return [...new Map(items.map((item) => [item.place, item])).values()];
  }

  /** Replaces the ending of a task, once all phases have ended. */
  revise(task: Task, ending: Ending): void {
    const progress = this.#progress.get(task.phase.id) as PhaseProgress;
    progress[(task.ending as Ending).state] -= 1;
    progress[ending.state] += 1;
    task.ending = ending;
  }

  /** The value of a reference to a phase that has ended. Over a fan-out, it is the list of its tasks' values. */
  value(reference: PhaseReference): unknown {
    const tasks = this.tasksOf(reference.phase);
    if (reference.part === "results") return tasks.map(outcomeOf);
    if (reference.part === "patches") return tasks.filter(hasPatch).map(outcomeOf);
    const [first] = tasks;
    const isDerived = first && derivedOf(first, reference);
    if (first && !first.phase.each && !isDerived) return partOf(first, reference);
    const answered = tasks.filter(succeeded);
    if (!first || !(isDerived || traitsOf(first, reference)))
      return answered.flatMap((task) => partOf(task, reference) ?? []);
    const entries = answered.flatMap((task) => [...itemsIn(task, reference)]).sort((a, b) => compare(a.order, b.order));
    const distinct = new Map<string, unknown>();
    for (const { item } of entries) if (!distinct.has(item.place)) distinct.set(item.place, item.brief);
    return [...distinct.values()];
  }

  /** Gives nothing for a duplicate. Of duplicates, the one that sorts first stands in the results. */
  #add(phase: Phase, item: Item, order: readonly number[]): Task | undefined {
    const tasks = this.#tasks.get(phase.id) as Map<string, Task>;
    const twin = tasks.get(item.place);
    if (twin && compare(order, twin.order) < 0) Object.assign(twin, { item, order });
    if (twin) return undefined;
    const task: Task = { phase, item, order, id: `${phase.id}-${tasks.size + 1}` };
    tasks.set(item.place, task);
    (this.#progress.get(phase.id) as PhaseProgress).tasks += 1;
    return task;
  }
}

function partOf({ ending }: Task, { part, path }: PhaseReference): unknown {
  return part === "text" ? ending?.text : valueAt(ending?.output, path);
}

function traitsOf(task: Task, { part, path }: PhaseReference): ListTraits | undefined {
  return part === "output" ? task.phase.output?.lists?.[path.join(".")] : undefined;
}

function derivedOf(
  { phase }: Task,
  { part, path }: PhaseReference,
): NonNullable<Output["derived"]>[string] | undefined {
  const derived = phase.output?.derived ?? {};
  const name = path.join(".");
  return part === "output" && Object.hasOwn(derived, name) ? derived[name] : undefined;
}

function* itemsIn(task: Task, list: PhaseReference): Generator<{ item: Item; order: number[] }> {
  if (list.part === "patches") {
    if (hasPatch(task)) yield { item: patchItem(task), order: task.order.slice() };
    return;
  }
  const derive = derivedOf(task, list);
  if (derive) {
    for (const [index, { rank, ...item }] of derive(task.ending?.output, task.item).entries())
      yield { item: { ...item, label: oneLine(item.label, LABEL_WIDTH) }, order: [rank, ...task.order, index] };
    return;
  }
  const entries = list.part === "results" ? [outcomeOf(task)] : partOf(task, list);
  const traits = traitsOf(task, list);
  for (const [index, entry] of (Array.isArray(entries) ? (entries as unknown[]) : []).entries()) {
    const place = traits ? traits.identity(entry) : `${task.item.place}#${index}`;
    if (place === undefined) continue;
    const label = oneLine(traits?.label(entry) ?? show(entry), LABEL_WIDTH);
    const item = { place, label, brief: traits ? traits.brief(entry) : entry, basis: traits?.basis(entry) };
    yield { item: { ...item, load: () => entry }, order: [traits?.rank(entry) ?? 0, ...task.order, index] };
  }
}

/** A task's patch as the item of a later task, which then stands on the same files. */
export function patchItem(task: Task): Item {
  const { place, label, brief, files } = task.item;
  return { place, label, brief, files, patch: task.ending?.patch, load: () => outcomeOf(task) };
}

function compare(a: readonly number[], b: readonly number[]): number {
  const at = a.findIndex((value, index) => value !== b[index]);
  return at < 0 ? 0 : (a[at] ?? 0) - (b[at] ?? 0);
}
