import type { Settings } from "../../config/settings.js";
import type { ModelInfo } from "../../contracts/provider.js";
import { inputBudget, replyCap } from "../../engine/context.js";
import { reservationFor } from "../../supervisor/funding.js";
import {
  addLoad,
  type Load,
  likelyRange,
  loadOf,
  minutesOf,
  NO_LOAD,
  UNCAPPED_REPLY_TOKENS,
} from "../../swarm/forecast.js";
import { CEILING, EXPECTED, type Guesses } from "../../swarm/guesses.js";
import type { Forecast, Outlook, Pricing } from "../result.js";

/** Turns that read no file: finding its way, reporting and halting. */
const OTHER_TURNS = 10;
/** The share of a full conversation that a compaction leaves. */
const KEPT_SHARE = 0.25;

/** The top of the likely range. */
const LAVISH: Guesses = { ...EXPECTED, callTokens: 3 * EXPECTED.callTokens, resultTokens: 1.5 * EXPECTED.resultTokens };

export interface AutopilotFacts {
  model: ModelInfo;
  settings: Settings;
  budgeted: boolean;
  /** Of the system prompt, the tools and the opening message. */
  openingBytes: number;
  files: number;
  maxTurns: number;
}

export function estimateAutopilot(facts: AutopilotFacts): Pricing {
  const { model, settings, files, maxTurns } = facts;
  const turns = Math.min(maxTurns, files + OTHER_TURNS);
  const [expected, ceiling] = [loadOver(turns, EXPECTED, facts), loadOver(maxTurns, CEILING, facts)];
  const forecastOf = (load: Load): Forecast => ({
    tasks: 1,
    tokens: Math.round(load.tokens),
    usd: model.price ? load.usd : null,
    minutes: minutesOf(load, 1, settings),
  });
  const outlook: Outlook = {
    expected: forecastOf(expected),
    ceiling: forecastOf(ceiling),
    reusedTasks: 0,
    reuseSavedUsd: 0,
    cacheSavedUsd: model.price ? expected.cacheSavedUsd : null,
  };
  const assumptions = [
    `The agent takes ${turns} turns: one for each file and ${OTHER_TURNS} more, within its limit.`,
    `Each of its turns writes ${EXPECTED.callTokens} tokens and gets ${EXPECTED.resultTokens} back. Where the service has a cache, it reads all earlier turns from it.`,
    "The agent starts no scan. One that it does start adds to this, up to the budget.",
  ];
  const low = loadOver(Math.ceil(turns / 2), EXPECTED, facts);
  const high = loadOver(Math.min(maxTurns, 2 * turns), LAVISH, facts);
  const likely = likelyRange(outlook.expected, forecastOf(low), forecastOf(high));
  // Its last request is reserved for as if none of it were cached.
  const lastInput = Math.min(high.uncachedTokens + settings.maxToolResultBytes, model.contextWindow ?? Infinity);
  const last = reservationFor(
    model,
    lastInput,
    replyCap(model, settings.maxTokens, true, settings.reasoningEffort) ?? UNCAPPED_REPLY_TOKENS,
  );
  const enough = { usd: model.price ? high.usd + last.usd : null, tokens: high.tokens + last.tokens };
  return { ...outlook, likely, enough, phases: [{ id: "autopilot", model: model.name, ...outlook }], assumptions };
}

/** The conversation grows until it fills the window, one more request summarises it, and it starts again, uncached. */
function loadOver(turns: number, guesses: Guesses, { settings, budgeted, ...facts }: AutopilotFacts): Load {
  const model = settings.promptCache ? facts.model : { ...facts.model, cache: undefined };
  const cap = replyCap(model, settings.maxTokens, budgeted, settings.reasoningEffort);
  const room = inputBudget(model.contextWindow ?? Number.POSITIVE_INFINITY, cap);
  const shape = {
    prefix: facts.openingBytes / guesses.bytesPerToken,
    warm: false,
    writes: () => true,
    answer: Math.min(guesses.answerTokens, cap ?? UNCAPPED_REPLY_TOKENS),
  };
  let load = NO_LOAD;
  for (let left = turns, kept = 0; left > 0; kept = room * KEPT_SHARE) {
    const fitting = Math.floor((room - shape.prefix - kept) / (guesses.callTokens + guesses.resultTokens));
    const stretch = Math.min(left, Math.max(1, fitting));
    left -= stretch;
    load = addLoad(load, loadOf({ ...shape, prompt: kept, turns: stretch + (left > 0 ? 1 : 0) }, model, guesses).load);
  }
  return load;
}
