// What tasks have really taken, in this run and in earlier ones. It steers the estimate and what is written to the cache.
import { digest } from "../contracts/hash.js";
import { promptTokens, type Tokens, totalTokens } from "../contracts/usage.js";
import type { Executor } from "./inputs.js";
import type { Phase, Plan } from "./plan.js";
import type { ReuseStore } from "./reuse.js";

/** Earlier runs count as at most this many tasks, so that a change in how a model works soon shows. */
const REMEMBERED_TASKS = 200;

/** A cache write costs a quarter more than plain input and a read saves nine tenths, so writing pays from about these odds. */
const ODDS_WORTH_WRITING = 0.25;

/** The odds of another turn before any task has been seen, and how many tasks that guess counts as. */
const FIRST_ODDS = { handed: 0.1, searching: 0.6, weight: 3 };

/** Sums over the tasks of one phase that succeeded. */
export interface Tally {
  /** How many took at least one turn, at least two, and so on. */
  reached: number[];
  /** What the turns before the last wrote, and what came back to them. */
  callTokens: number;
  resultTokens: number;
  answerTokens: number;
  /** Of a phase that fans out over another's list: that one's tasks, and the entries that they gave. */
  sources: number;
  entries: number;
}

const NO_TALLY: Tally = { reached: [], callTokens: 0, resultTokens: 0, answerTokens: 0, sources: 0, entries: 0 };

/** Whether a phase's tasks are given their files in the prompt, and so seldom need a tool. */
export function isHandedFiles({ each, prompt }: Phase): boolean {
  const insertsText = prompt.some(
    (part) => typeof part !== "string" && part.root === "item" && (part.path[0] ?? "text") === "text",
  );
  return (insertsText && each?.root === "repo") || isHandedContext({ prompt });
}

/** Whether a phase's tasks are given the code round their item. */
export function isHandedContext({ prompt }: Pick<Phase, "prompt">): boolean {
  return prompt.some((part) => typeof part !== "string" && part.root === "repo" && part.name === "surroundings");
}

export class Experience {
  readonly #tallies = new Map<string, Tally>();
  readonly #keys = new Map<string, string>();
  /** The requests of each open task. */
  readonly #turns = new Map<string, Tokens[]>();

  constructor(private readonly plan: Plan) {}

  /** Takes up what earlier runs stored of the same phases, on the same model and service. */
  async recall(
    { executor, model }: { executor: Executor; model: string },
    reuse: ReuseStore | undefined,
  ): Promise<void> {
    for (const phase of this.plan.phases) {
      const { identity } = await executor.profile({ model: phase.model ?? model, tools: phase.shown });
      const key = digest(JSON.stringify([identity, phase.id, phase.written.prompt, phase.tools]));
      const stored = await reuse?.tally<Tally>(key);
      this.#keys.set(phase.id, key);
      if (stored) this.#tallies.set(phase.id, faded(stored));
    }
  }

  store(reuse: ReuseStore | undefined): void {
    for (const [id, key] of this.#keys) if (this.#tallies.has(id)) reuse?.keepTally(key, this.#tallies.get(id));
  }

  tallyOf({ id }: Phase): Tally {
    return this.#tallies.get(id) ?? NO_TALLY;
  }

  /** Whether a request of this turn, from 1, is likely enough to be read again that writing it to the cache pays. */
  expectsAnotherTurn(phase: Phase, turn: number): boolean {
    if (phase.briefs) return true;
    const { reached } = this.tallyOf(phase);
    const oddsWithTools = turn === 1 && isHandedFiles(phase) ? FIRST_ODDS.handed : FIRST_ODDS.searching;
    const guess = phase.tools.length === 0 ? 0 : oddsWithTools;
    const wentOn = (reached[turn] ?? 0) + guess * FIRST_ODDS.weight;
    return wentOn / ((reached[turn - 1] ?? 0) + FIRST_ODDS.weight) >= ODDS_WORTH_WRITING;
  }

  taskStarted(taskId: string): void {
    this.#turns.set(taskId, []);
  }

  turnDone(taskId: string, tokens: Tokens): void {
    this.#turns.get(taskId)?.push(tokens);
  }

  /** `followers` has the phase of each task that its answer led to. A task that did not succeed teaches nothing. */
  taskEnded(taskId: string, phase: Phase, followers: readonly Phase[] | undefined): void {
    const turns = this.#turns.get(taskId) ?? [];
    this.#turns.delete(taskId);
    // A service that reports no usage would teach that replies are free.
    if (!followers || turns.length === 0 || turns.some((turn) => totalTokens(turn) === 0)) return;
    addTurns(this.#ownTally(phase), turns);
    for (const later of this.plan.phases) {
      if (later.each?.root !== "phase" || later.each.phase !== phase.id) continue;
      const tally = this.#ownTally(later);
      tally.sources += 1;
      tally.entries += followers.filter((follower) => follower === later).length;
    }
  }

  #ownTally({ id }: Phase): Tally {
    const tally = this.#tallies.get(id) ?? { ...NO_TALLY, reached: [] };
    this.#tallies.set(id, tally);
    return tally;
  }
}

function addTurns(tally: Tally, turns: readonly Tokens[]): void {
  for (const [index, turn] of turns.entries()) {
    const next = turns[index + 1];
    tally.reached[index] = (tally.reached[index] ?? 0) + 1;
    if (next) {
      tally.callTokens += turn.outputTokens;
      tally.resultTokens += Math.max(0, promptTokens(next) - totalTokens(turn));
    } else tally.answerTokens += turn.outputTokens;
  }
}

function faded({ reached, callTokens, resultTokens, answerTokens, sources, entries }: Tally): Tally {
  const [tasks = 0] = reached;
  const share = Math.min(1, REMEMBERED_TASKS / tasks);
  const sourceShare = Math.min(1, REMEMBERED_TASKS / sources);
  return {
    reached: reached.map((count) => count * share),
    callTokens: callTokens * share,
    resultTokens: resultTokens * share,
    answerTokens: answerTokens * share,
    sources: sources * sourceShare,
    entries: entries * sourceShare,
  };
}
