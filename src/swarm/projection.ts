// Plays a plan through on paper, under one set of guesses.
import { DEFAULT_MAX_TURNS, type Settings } from "../config/settings.js";
import type { ModelInfo } from "../contracts/provider.js";
import { replyCap } from "../engine/context.js";
import { type Amount, NOTHING } from "../supervisor/account.js";
import { atTier, reservationFor } from "../supervisor/funding.js";
import type { Experience } from "./experience.js";
import { addLoad, type Load, loadOf, minutesOf, NO_LOAD, UNCAPPED_REPLY_TOKENS } from "./forecast.js";
import type { PhaseGuesses } from "./guesses.js";
import type { Phase } from "./plan.js";
import type { PhaseFacts, PromptSize } from "./plan-facts.js";
import { insertionLimit } from "./prompts.js";

/** What the reservation for a prompt that the service has not seen adds to its bytes. */
const UNSEEN_MARGIN_TOKENS = 1024;

/** What one task is expected to take, and the files that it answers for. */
export interface TaskCost extends Amount {
  files: readonly string[];
}

/** What follows for a phase from one set of guesses. */
export interface Projection {
  guesses: PhaseGuesses;
  tasks: number;
  load: Load;
  taskCosts: TaskCost[];
  minutes: number;
  /** From the start of the run. */
  endsAfterMinutes: number;
  answerTokens: number;
  contextTokens: number;
  /** What is set aside before its largest request. */
  reservation: Amount;
}

export interface Scenario {
  facts: ReadonlyMap<string, PhaseFacts>;
  /** As each service sees them, by its name. */
  settingsOf(service: string | undefined): Settings;
  /** A cap on dollars or tokens lowers the default cap on a reply. */
  budgeted: boolean;
  experience: Experience;
  guessesFor(phase: Phase): PhaseGuesses;
  tierOf(phase: Phase): Phase["tier"];
}

export class Projections {
  readonly #byPhase = new Map<string, Projection>();

  constructor(private readonly scenario: Scenario) {
    for (const [id, facts] of scenario.facts) this.#byPhase.set(id, this.#project(facts));
  }

  of(phase: string): Projection {
    return this.#byPhase.get(phase) as Projection;
  }

  #project(facts: PhaseFacts): Projection {
    const { phase, profile } = facts;
    const { budgeted, experience } = this.scenario;
    const settings = this.scenario.settingsOf(phase.service);
    const listed = settings.promptCache ? profile.model : { ...profile.model, cache: undefined };
    const tier = this.scenario.tierOf(phase);
    const model = atTier(listed, tier);
    const maxTokens = phase.written.max_tokens ?? settings.maxTokens;
    const cap = replyCap(model, maxTokens, budgeted, settings.reasoningEffort) ?? UNCAPPED_REPLY_TOKENS;
    const guesses = this.#withinLimits(phase, cap);
    const shape = {
      prefix: this.#prefixTokens(facts, guesses),
      turns: guesses.turns + (phase.output ? guesses.repairs : 0),
      answer: guesses.answerTokens,
      writes: (turn: number) => !guesses.cacheWorks || experience.expectsAnotherTurn(phase, turn),
    };
    // A briefing that is replayed has left the cache, so its first fork writes it again.
    const startsCold = !phase.fork || phase.cold || this.of(phase.fork).tasks === 0;
    const totals = { tasks: 0, load: NO_LOAD, contextTokens: facts.briefingTokens ?? 0, reservation: NOTHING };
    const taskCosts: TaskCost[] = [];
    for (const { tokens, times, files, opening } of this.#promptsOf(facts, model, guesses)) {
      // The first task with an opening writes it to the cache, and the others read it from there.
      const shared = (opening?.bytes ?? 0) / guesses.bytesPerToken;
      const isFirst = opening ? !opening.isRepeat : startsCold && totals.tasks === 0 && times === 1;
      const { load, context } = loadOf(
        { ...shape, prefix: shape.prefix + shared, prompt: tokens - shared, warm: guesses.cacheWorks && !isFirst },
        model,
        guesses,
      );
      // What the service has not counted yet is reserved for by its bytes.
      const unseen = tokens + (phase.fork && !phase.cold ? 0 : shape.prefix);
      const bound =
        context + Math.max(unseen, guesses.resultTokens) * (guesses.bytesPerToken - 1) + UNSEEN_MARGIN_TOKENS;
      const reservation = reservationFor(
        // A service may serve a flex request at its full price.
        tier === "flex" ? listed : model,
        bound,
        replyCap(model, maxTokens, true, settings.reasoningEffort) ?? cap,
      );
      if (reservation.tokens > totals.reservation.tokens) totals.reservation = reservation;
      if (files) taskCosts.push({ files, usd: load.usd, tokens: load.tokens });
      totals.tasks += times;
      totals.load = addLoad(totals.load, load, times);
      totals.contextTokens = context;
    }
    const minutes = minutesOf(totals.load, totals.tasks, settings);
    const startsAfter = Math.max(0, ...[...phase.upstream].map((id) => this.of(id).endsAfterMinutes));
    return {
      ...totals,
      guesses,
      taskCosts,
      minutes,
      endsAfterMinutes: startsAfter + minutes,
      answerTokens: shape.answer,
    };
  }

  /** What all of a phase's tasks begin with. A cold fork has only its parent's prompt and answer. */
  #prefixTokens({ phase: { fork, cold }, profile }: PhaseFacts, guesses: PhaseGuesses): number {
    if (fork === undefined) return profile.frameBytes / guesses.bytesPerToken;
    if (!cold) return this.of(fork).contextTokens;
    const parent = this.scenario.facts.get(fork) as PhaseFacts;
    return this.#prefixTokens(parent, guesses) + parent.bareBytes / guesses.bytesPerToken + this.of(fork).answerTokens;
  }

  #withinLimits(phase: Phase, replyCap: number): PhaseGuesses {
    const guesses = this.scenario.guessesFor(phase);
    const maxTurns = phase.written.max_turns ?? this.scenario.settingsOf(phase.service).maxTurns ?? DEFAULT_MAX_TURNS;
    return {
      ...guesses,
      turns: Math.min(guesses.turns, phase.tools.length > 0 ? maxTurns : 1),
      callTokens: Math.min(guesses.callTokens, replyCap),
      answerTokens: Math.min(guesses.answerTokens, replyCap),
    };
  }

  /** The prompts that are known, and one that stands for all the tasks whose items do not exist yet. */
  #promptsOf(
    { phase, prompts, bareBytes }: PhaseFacts,
    model: ModelInfo,
    guesses: PhaseGuesses,
  ): (Omit<PromptSize, "bytes"> & { tokens: number; times: number })[] {
    const inserted = this.#insertedTokens(phase, model, guesses);
    const known = prompts.map(({ bytes, times = 1, ...rest }) => ({
      tokens: bytes / guesses.bytesPerToken + inserted,
      times,
      ...rest,
    }));
    if (phase.each?.root !== "phase") return known;
    const times = Math.ceil(this.of(phase.each.phase).tasks * (phase.each.part === "results" ? 1 : guesses.entries));
    const tokens = bareBytes / guesses.bytesPerToken + guesses.entryTokens + inserted;
    return times > 0 ? [...known, { tokens, times }] : known;
  }

  /** What a prompt takes from answers that do not exist yet. */
  #insertedTokens(phase: Phase, model: ModelInfo, guesses: PhaseGuesses): number {
    let sum = 0;
    for (const part of phase.prompt) {
      if (typeof part === "string" || part.root !== "phase") continue;
      const source = this.scenario.facts.get(part.phase) as PhaseFacts;
      const { tasks, answerTokens } = this.of(part.phase);
      const tokens = source.phase.each ? (tasks + source.reusedTasks) * guesses.entryTokens : answerTokens;
      if (!source.settled) sum += Math.min(tokens, insertionLimit(model) / guesses.bytesPerToken);
    }
    return sum;
  }
}
