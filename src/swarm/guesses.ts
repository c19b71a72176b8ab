// What cannot be known of a run before it is made: the built-in guesses, and what earlier runs put in their place.
import { formatCount } from "../contracts/format.js";
import { isHandedContext, isHandedFiles, type Tally } from "./experience.js";
import type { Phase } from "./plan.js";

/** What is guessed of any request. */
export interface RequestGuesses {
  bytesPerToken: number;
  /** A turn that calls tools, and their results. */
  callTokens: number;
  resultTokens: number;
  /** The last reply of a task. The reply cap lowers it. */
  answerTokens: number;
  /** One entry of a list in an answer, or one result, where a prompt inserts it. */
  entryTokens: number;
  /** Further calls that mend an answer which does not fit its schema. */
  repairs: number;
  /** Whether a fork finds its briefing in the service's cache, and only what is read again is written there. */
  cacheWorks: boolean;
  secondsPerRequest: number;
  tokensPerSecond: number;
}

export interface Guesses extends RequestGuesses {
  /** The model calls of a task that may use tools: a first one that others fork, one that is handed its files, any other. */
  turns: { briefing: number; handed: number; other: number };
  /** The length of a list in an answer: of a phase's only task, and of each task of a fan-out. */
  entries: { single: number; each: number };
}

/** The guesses for one phase. Both numbers are averages, and need not be whole. */
export interface PhaseGuesses extends RequestGuesses {
  turns: number;
  /** Its tasks for each task of the phase over whose list it fans out. */
  entries: number;
}

export const EXPECTED: Guesses = {
  bytesPerToken: 3.6,
  turns: { briefing: 4, handed: 1, other: 2 },
  repairs: 0,
  callTokens: 100,
  resultTokens: 1500,
  answerTokens: 600,
  entries: { single: 8, each: 0.2 },
  entryTokens: 250,
  cacheWorks: true,
  secondsPerRequest: 2,
  tokensPerSecond: 60,
};

export const CEILING: Guesses = {
  bytesPerToken: 2.5,
  turns: { briefing: 16, handed: 4, other: 6 },
  repairs: 1,
  callTokens: 500,
  resultTokens: 5000,
  answerTokens: Number.POSITIVE_INFINITY,
  entries: { single: 50, each: 4 },
  entryTokens: 600,
  cacheWorks: false,
  secondsPerRequest: 5,
  tokensPerSecond: 30,
};

/** By what factor turns, replies and lists may miss their guess: a built-in one, one from a few tasks, one from many. */
const DOUBT = { builtIn: 3, few: 2, many: 1.4, manyFromTasks: 10 };

/** The bytes in a token of source code, under a thrifty tokenizer and under a lavish one. */
const BYTES_PER_TOKEN = { low: 4.2, high: 2.8 };

/** How many times as large an entry is with the code round it. */
const ENTRY_WITH_CONTEXT = 6;

/** The turns that a task adds by editing: one for the edit, and one to look at it again or to mend it. */
const EDITING_TURNS = 2;

function kindOfTask(phase: Phase): keyof Guesses["turns"] {
  if (phase.briefs && !phase.fork) return "briefing";
  return isHandedFiles(phase) ? "handed" : "other";
}

/** The built-in guesses for a phase. `source` is the phase over whose list it fans out. */
export function builtInGuesses(
  { turns, entries, ...rest }: Guesses,
  phase: Phase,
  source: Phase | undefined,
): PhaseGuesses {
  const kind = kindOfTask(phase);
  const entryTokens = rest.entryTokens * (isHandedContext(phase) ? ENTRY_WITH_CONTEXT : 1);
  const isOverPatches = phase.each?.root === "phase" && phase.each.part === "patches";
  const listed = source?.each ? entries.each : entries.single;
  const editing = phase.written.edits ? EDITING_TURNS : 0;
  return { ...rest, entryTokens, turns: turns[kind] + editing, entries: isOverPatches ? 1 : listed };
}

/** The averages of the tasks that were seen, in place of the guesses. */
export function learnedGuesses(guesses: PhaseGuesses, tally: Tally): PhaseGuesses {
  const [tasks = 0, ...later] = tally.reached;
  const toolTurns = later.reduce((sum, count) => sum + count, 0);
  // The guess counts as one task, since one run that found nothing does not promise the same of the next.
  const entries = (tally.entries + guesses.entries) / (tally.sources + 1);
  return {
    ...guesses,
    entries,
    ...(tasks > 0 && { turns: 1 + toolTurns / tasks, answerTokens: tally.answerTokens / tasks }),
    ...(toolTurns > 0 && { callTokens: tally.callTokens / toolTurns, resultTokens: tally.resultTokens / toolTurns }),
  };
}

/** The guesses at one end of the likely range. The more tasks were seen, the nearer they are to the expected ones. */
export function guessesAtEnd(
  end: "low" | "high",
  guesses: PhaseGuesses,
  { reached: [tasks = 0] }: Tally,
): PhaseGuesses {
  const learnedDoubt = tasks < DOUBT.manyFromTasks ? DOUBT.few : DOUBT.many;
  const doubt = tasks === 0 ? DOUBT.builtIn : learnedDoubt;
  const factor = end === "high" ? doubt : 1 / doubt;
  return {
    ...guesses,
    bytesPerToken: BYTES_PER_TOKEN[end],
    // Even a task that should need no tool may call one.
    turns: Math.max(1, 0.75 + (guesses.turns - 0.75) * factor),
    callTokens: guesses.callTokens * factor,
    answerTokens: guesses.answerTokens * factor,
    entries: guesses.entries * factor,
  };
}

/** One phase's guesses as a sentence. */
export function describeGuesses(phase: Phase, guesses: PhaseGuesses, { reached: [tasks = 0] }: Tally): string {
  const round = (value: number): string => formatCount(Number(value.toPrecision(2)));
  const parts = [
    ...(phase.each?.root === "phase" ? [`${round(guesses.entries)} tasks for each of ${phase.each.phase}`] : []),
    `${round(guesses.turns)} ${round(guesses.turns) === "1" ? "turn" : "turns"}`,
    `an answer of ${round(guesses.answerTokens)} tokens`,
  ];
  const basis = tasks > 0 ? `from ${formatCount(Math.round(tasks))} of your earlier tasks` : "a built-in guess";
  return `${phase.id}: ${parts.join(", ")} (${basis}).`;
}
