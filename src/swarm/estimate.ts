import { settingsOfService } from "../config/services.js";
import type { Settings } from "../config/settings.js";
import { DEFAULT_SLOTS } from "../config/slots.js";
import { formatCount, formatDuration } from "../contracts/format.js";
import { type Account, type Amount, MEASURES } from "../supervisor/account.js";
import { budgetToSpend, reservesAhead } from "./allowance.js";
import type { Experience } from "./experience.js";
import { addLoad, type Load, likelyRange, minutesOf, NO_LOAD, totalUsd } from "./forecast.js";
import {
  builtInGuesses,
  CEILING,
  describeGuesses,
  EXPECTED,
  guessesAtEnd,
  learnedGuesses,
  type PhaseGuesses,
} from "./guesses.js";
import type { Phase, Plan } from "./plan.js";
import { type FactsOptions, gatherFacts, type PhaseFacts } from "./plan-facts.js";
import { Projections, type TaskCost } from "./projection.js";
import type { Forecast, Outlook, Pricing } from "./types.js";

/** A run that takes longer than this is worth a word on how to speed it up. */
const SLOW_MINUTES = 5;

const BATCH_WAITS =
  "The time leaves out the wait for batches, one for each turn of a fan-out: most end within an hour, and any may take a day. The cache works in them as it does live, which no vendor promises.";

export interface EstimateOptions extends FactsOptions {
  settings: Settings;
  /** The run's. A cap on dollars or tokens lowers the default cap on a reply. */
  account: Account;
  experience: Experience;
}

/** Prices what is left of a plan, from its real prompts and what earlier tasks took. It calls no model. */
export async function estimatePlan(options: EstimateOptions): Promise<Pricing & { taskCosts: TaskCost[] }> {
  const { plan, settings, account, experience } = options;
  const facts = await gatherFacts(options);
  const all = [...facts.values()];
  const play = (
    guessesFor: (phase: Phase) => PhaseGuesses,
    pace: Settings = settings,
    inBatches?: boolean,
  ): Projections =>
    new Projections({
      facts,
      settingsOf: (service) => settingsOfService(pace, service),
      budgeted: account.capped,
      experience,
      guessesFor,
      tierOf: (phase) => tierOf(phase, inBatches),
    });
  const sourceOf = ({ each }: Phase): Phase | undefined =>
    each?.root === "phase" ? facts.get(each.phase)?.phase : undefined;
  const usual = (phase: Phase): PhaseGuesses =>
    learnedGuesses(builtInGuesses(EXPECTED, phase, sourceOf(phase)), experience.tallyOf(phase));

  const expected = play(usual);
  const low = play((phase) => guessesAtEnd("low", usual(phase), experience.tallyOf(phase)));
  const high = play((phase) => guessesAtEnd("high", usual(phase), experience.tallyOf(phase)));
  const ceiling = play((phase) => builtInGuesses(CEILING, phase, sourceOf(phase)));
  const outlookOf = (chosen: readonly PhaseFacts[]): Outlook => ({
    expected: forecastOf(expected, chosen, settings),
    ceiling: forecastOf(ceiling, chosen, settings),
    reusedTasks: chosen.reduce((sum, each) => sum + each.reusedTasks, 0),
    reuseSavedUsd: totalUsd(chosen.map((each) => each.reuseSavedUsd)),
    cacheSavedUsd: isPriced(chosen) ? totalLoad(expected, chosen).cacheSavedUsd : null,
  });
  const outlook = outlookOf(all);

  if (settings.maxConcurrent === DEFAULT_SLOTS && outlook.expected.minutes > SLOW_MINUTES) {
    const auto = { ...settings, maxConcurrent: "auto" as const };
    const { minutes } = forecastOf(play(usual, auto), all, auto);
    if (minutes < outlook.expected.minutes / 2) options.notice(fasterWithAuto(minutes));
  }
  const enough = budgetThatFinishes(plan, high);
  const usdOf = (inBatches: boolean): number => totalLoad(play(usual, settings, inBatches), all).usd;
  const open = plan.phases.filter(({ id }) => expected.of(id).tasks > 0);
  const hasChoice = isPriced(all) && open.some(({ mayBatch }) => mayBatch);
  return {
    ...outlook,
    batching: hasChoice ? { liveUsd: usdOf(false), batchUsd: usdOf(true) } : undefined,
    likely: likelyRange(outlook.expected, forecastOf(low, all, settings), forecastOf(high, all, settings)),
    enough: { usd: isPriced(all) ? enough.usd : null, tokens: enough.tokens },
    phases: all.map((each) => ({
      id: each.phase.id,
      service: each.phase.service,
      model: each.profile.model.name,
      ...outlookOf([each]),
    })),
    taskCosts: plan.phases.flatMap(({ id }) => expected.of(id).taskCosts),
    assumptions: [
      ...open.map((phase) => describeGuesses(phase, expected.of(phase.id).guesses, experience.tallyOf(phase))),
      `A token is ${EXPECTED.bytesPerToken} bytes. A request takes ${EXPECTED.secondsPerRequest} seconds, and then writes ${formatCount(EXPECTED.tokensPerSecond)} tokens a second. None is retried.`,
      ...(open.some(({ tier }) => tier === "batch") ? [BATCH_WAITS] : []),
    ],
  };
}

/** The phase's tier as the run has it, or else with batches on or off. */
function tierOf({ tier, mayBatch }: Phase, inBatches: boolean | undefined): Phase["tier"] {
  if (inBatches === undefined || !mayBatch) return tier;
  return inBatches ? "batch" : undefined;
}

function fasterWithAuto(minutes: number): string {
  const cure = `With --max-concurrent auto, Troupe finds how many the service takes`;
  return `Only ${DEFAULT_SLOTS} requests go at once. ${cure}, and the run could end in ${formatDuration(minutes * 60_000)}.`;
}

function isPriced(chosen: readonly PhaseFacts[]): boolean {
  return chosen.every(({ profile }) => profile.model.price);
}

function totalLoad(projections: Projections, chosen: readonly PhaseFacts[]): Load {
  return chosen.reduce((sum, { phase }) => addLoad(sum, projections.of(phase.id).load), NO_LOAD);
}

function forecastOf(projections: Projections, chosen: readonly PhaseFacts[], settings: Settings): Forecast {
  const parts = chosen.map(({ phase }) => projections.of(phase.id));
  const load = totalLoad(projections, chosen);
  const tasks = parts.reduce((sum, part) => sum + part.tasks, 0);
  const longest = Math.max(0, ...parts.map((part) => (parts.length > 1 ? part.endsAfterMinutes : part.minutes)));
  // Phases on one service wait for the same slots.
  const byService = [...new Set(chosen.map(({ phase }) => phase.service))].map((service) => {
    const own = chosen.filter(({ phase }) => phase.service === service);
    const ownTasks = own.reduce((sum, { phase }) => sum + projections.of(phase.id).tasks, 0);
    return minutesOf(totalLoad(projections, own), ownTasks, settingsOfService(settings, service));
  });
  const minutes = Math.max(longest, ...byService);
  return { tasks, tokens: Math.round(load.tokens), usd: isPriced(chosen) ? load.usd : null, minutes };
}

/** More than the cost itself: each request must fit at its worst, beside the reserves of later phases. */
function budgetThatFinishes({ phases }: Plan, projections: Projections): Amount {
  const enough = { usd: 0, tokens: 0 };
  for (const measure of MEASURES) {
    let spent = 0;
    for (const phase of phases) {
      const { load, reservation, tasks } = projections.of(phase.id);
      spent += load[measure];
      const needed = tasks > 0 ? budgetToSpend(spent, reservation[measure], reservesAhead(phase, phases)) : 0;
      enough[measure] = Math.max(enough[measure], needed);
    }
  }
  return enough;
}
