import { setImmediate as nextTurn } from "node:timers/promises";
import { inOrder } from "../contracts/async.js";
import { digest } from "../contracts/hash.js";
import { bytesOf } from "../conversation/step.js";
import { withSchema } from "../engine/structured.js";
import { Board, type Task } from "./board.js";
import { totalUsd } from "./forecast.js";
import { EXPECTED } from "./guesses.js";
import type { Item, Profile } from "./inputs.js";
import { AnswerMemory, type MemoryOptions } from "./memory.js";
import { ROWS_LOOKED_UP_AT_ONCE } from "./phase-run.js";
import type { Phase, Plan } from "./plan.js";
import { Prompts } from "./prompts.js";
import type { Reference } from "./references.js";

export interface FactsOptions extends MemoryOptions {
  plan: Plan;
  signal: AbortSignal;
  notice(message: string): void;
}

/** One prompt, or the mean of `times` that are nearly of one size. */
export interface PromptSize {
  bytes: number;
  times?: number;
  files?: readonly string[];
  /** The part of it that other tasks begin with too, and whether one of those comes earlier. */
  opening?: { bytes: number; isRepeat: boolean };
}

/** Prompts whose sizes differ by less than this factor are priced together, where there may be very many. */
const SAME_SIZE = 1.02;

/** What is certain of a phase. */
export interface PhaseFacts {
  phase: Phase;
  profile: Profile;
  /** Each prompt that must be sent. Its size leaves out what it takes from answers that do not exist yet. */
  prompts: PromptSize[];
  /** The size of the prompt of a task whose item does not exist yet. */
  bareBytes: number;
  reusedTasks: number;
  reuseSavedUsd: number | null;
  /** The reuse store answers all of it, so what it gives is known. */
  settled: boolean;
  /** The size of its conversation, if that is a briefing which will be replayed. */
  briefingTokens?: number;
}

/** Renders every prompt that can be known, and asks the session and the reuse store which are answered already. */
export async function gatherFacts(options: FactsOptions): Promise<Map<string, PhaseFacts>> {
  const { plan, corpus } = options;
  const board = new Board(plan, corpus);
  const prompts = new Prompts(board, corpus, options.notice);
  const memory = new AnswerMemory(options, prompts);
  const facts = new Map<string, PhaseFacts>();
  const isSettled = (id: string): boolean => facts.get(id)?.settled === true;
  const blank = (reference: Reference): string | undefined =>
    reference.root === "phase" && !isSettled(reference.phase) ? "" : undefined;
  for (const phase of plan.phases) {
    const profile = await memory.profileOf(phase);
    const sizeOf = (item: unknown): number => {
      const prompt = prompts.render(phase, profile.model, item, blank);
      return Buffer.byteLength(phase.output ? withSchema({ content: prompt }, phase.output.schema).content : prompt);
    };
    const openings = new Set<string>();
    const promptOf = (item: Item): PromptSize => {
      const value = item.load();
      const known = { bytes: sizeOf(value), files: item.files };
      if (!item.sharesOpening || phase.fork) return known;
      const text = prompts.opening(phase, profile.model, value, blank);
      const key = digest(text);
      const opening = { bytes: Buffer.byteLength(text), isRepeat: openings.has(key) };
      openings.add(key);
      return { ...known, opening };
    };
    const ready = phase.waitsFor.every(isSettled);
    const savings = { tasks: 0, usd: 0 as number | null };
    const isAnswered = async (task: Task): Promise<boolean> => {
      // Reading a large repository takes a while, and must not hold up an interrupt or another run.
      await nextTurn();
      options.signal.throwIfAborted();
      // A fork with source of its own can be reused even when its briefing has to be made again.
      const grounded = phase.each?.root === "repo" || task.item.basis !== undefined;
      const knowable = ready || (grounded && phase.waitsFor.every((id) => isSettled(id) || id === phase.fork));
      const ending = knowable ? await memory.recall(await memory.prepare(task)) : undefined;
      if (!ending) return false;
      board.end(task, ending);
      savings.tasks += 1;
      savings.usd = totalUsd([savings.usd, ending.state === "done" ? 0 : (ending.savedUsd ?? null)]);
      return true;
    };
    const unanswered: PromptSize[] = [];
    for (const task of board.tasksOf(phase.id)) if (!(await isAnswered(task))) unanswered.push(promptOf(task.item));
    const bySize = new Map<number, { bytes: number; times: number }>();
    const sizeToBuy = async (task: Task): Promise<number | undefined> =>
      (await isAnswered(task)) ? undefined : sizeOf(task.item.load());
    for await (const bytes of inOrder(board.streamedTasks(phase), ROWS_LOOKED_UP_AT_ONCE, sizeToBuy)) {
      if (bytes === undefined) continue;
      // The first may have to write the cache, so it is priced apart.
      const group = bySize.size === 0 ? -1 : Math.round(Math.log(bytes) / Math.log(SAME_SIZE));
      const { bytes: mean, times } = bySize.get(group) ?? { bytes: 0, times: 0 };
      bySize.set(group, { bytes: (mean * times + bytes) / (times + 1), times: times + 1 });
    }
    unanswered.push(...bySize.values());
    for (const item of board.foreseen(phase)) unanswered.push(promptOf(item));
    const briefing = memory.briefing(phase.id)?.conversation;
    const briefingBytes = briefing?.messages.reduce((sum, message) => sum + bytesOf(message), profile.frameBytes);
    facts.set(phase.id, {
      phase,
      profile,
      prompts: unanswered,
      bareBytes: sizeOf(undefined),
      reusedTasks: savings.tasks,
      reuseSavedUsd: savings.usd,
      settled: unanswered.length === 0 && (phase.each?.root !== "phase" || isSettled(phase.each.phase)),
      briefingTokens: briefingBytes && (briefing?.tokens ?? briefingBytes / EXPECTED.bytesPerToken),
    });
  }
  return facts;
}
