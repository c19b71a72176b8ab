// The arithmetic of an estimate: from the shape of a task to tokens, dollars and minutes.
import type { Settings } from "../config/settings.js";
import { cacheSavingOf, costOf } from "../contracts/price.js";
import type { ModelInfo } from "../contracts/provider.js";
import { type Tokens, totalTokens } from "../contracts/usage.js";
import type { RequestGuesses } from "./guesses.js";
import type { Forecast, LikelyRange } from "./types.js";

/** A reply's length at most, where neither the settings nor the model say. */
export const UNCAPPED_REPLY_TOKENS = 32_000;

/** The top of a likely range is at most this many times its bottom. */
const WIDEST_RANGE = 4;

/** The slots that `max_concurrent: auto` is taken to find. */
const SLOTS_OF_AUTO = 32;

/** One task, in tokens. */
export interface TaskShape {
  /** What it shares with the other tasks of its phase, and whether the service has that already. */
  prefix: number;
  warm: boolean;
  prompt: number;
  /** An average, which need not be whole. */
  turns: number;
  answer: number;
  /** Whether the request of this turn, from 1, is written to the cache. */
  writes(turn: number): boolean;
}

/** What some requests take. */
export interface Load {
  requests: number;
  tokens: number;
  /** Those of them that a limit on the rate counts. */
  uncachedTokens: number;
  usd: number;
  cacheSavedUsd: number;
  seconds: number;
}

export const NO_LOAD: Load = { requests: 0, tokens: 0, uncachedTokens: 0, usd: 0, cacheSavedUsd: 0, seconds: 0 };

export function addLoad(sum: Load, load: Load, times: number = 1): Load {
  const measures = Object.keys(NO_LOAD) as (keyof Load)[];
  const added = { ...sum };
  for (const measure of measures) added[measure] += load[measure] * times;
  return added;
}

/** Dollars, which are unknown if any part is. */
export function totalUsd(amounts: readonly (number | null)[]): number | null {
  return amounts.reduce<number | null>((sum, usd) => (sum === null || usd === null ? null : sum + usd), 0);
}

/** What a task takes. `context` is the size of its conversation at the end. */
export function loadOf(task: TaskShape, model: ModelInfo, guesses: RequestGuesses): { load: Load; context: number } {
  const shorter = playThrough({ ...task, turns: Math.floor(task.turns) }, model, guesses);
  const shareOfLonger = task.turns % 1;
  if (shareOfLonger === 0) return shorter;
  const longer = playThrough({ ...task, turns: Math.ceil(task.turns) }, model, guesses);
  return {
    load: addLoad(addLoad(NO_LOAD, shorter.load, 1 - shareOfLonger), longer.load, shareOfLonger),
    context: shorter.context + (longer.context - shorter.context) * shareOfLonger,
  };
}

function playThrough(task: TaskShape, model: ModelInfo, guesses: RequestGuesses): { load: Load; context: number } {
  const cacheable = (tokens: number): number => (tokens >= (model.cache?.minTokens ?? Infinity) ? tokens : 0);
  let load = NO_LOAD;
  let context = task.prefix + task.prompt;
  let cached = task.warm ? cacheable(task.prefix) : 0;
  for (let turn = 1; turn <= task.turns; turn++) {
    const outputTokens = turn === task.turns ? task.answer : guesses.callTokens;
    const marked = Math.max(cached, cacheable(task.writes(turn) ? context : task.prefix));
    const tokens: Tokens = {
      cacheReadTokens: cached,
      cacheWriteTokens: marked - cached,
      inputTokens: context - marked,
      outputTokens,
    };
    load = addLoad(load, {
      requests: 1,
      tokens: totalTokens(tokens),
      uncachedTokens: totalTokens(tokens) - cached,
      usd: model.price ? costOf(model.price, tokens) : 0,
      cacheSavedUsd: model.price ? cacheSavingOf(model.price, tokens) : 0,
      seconds: guesses.secondsPerRequest + outputTokens / guesses.tokensPerSecond,
    });
    cached = marked;
    const grown = context + outputTokens + (turn < task.turns ? guesses.resultTokens : 0);
    context = Math.min(grown, Math.max(context, model.contextWindow ?? grown));
  }
  return { load, context };
}

export type Pace = Pick<Settings, "maxConcurrent" | "requestsPerMinute" | "tokensPerMinute">;

/** How long a load takes when at most `abreast` of its tasks can run side by side. */
export function minutesOf(load: Load, abreast: number, pace: Pace): number {
  const slots = pace.maxConcurrent === "auto" ? SLOTS_OF_AUTO : pace.maxConcurrent || abreast;
  return Math.max(
    load.seconds / Math.max(1, Math.min(abreast, slots)) / 60,
    load.requests / (pace.requestsPerMinute ?? Number.POSITIVE_INFINITY),
    load.uncachedTokens / (pace.tokensPerMinute ?? Number.POSITIVE_INFINITY),
  );
}

/** A range round the expected run that is narrow enough to plan by. One that is too wide loses most at its bottom. */
export function likelyRange(expected: Forecast, low: Forecast, high: Forecast): LikelyRange {
  const narrowed = (pick: (forecast: Forecast) => number): [number, number] => {
    const middle = pick(expected);
    const top = Math.min(Math.max(pick(high), middle), middle * WIDEST_RANGE * 0.75);
    return [Math.max(Math.min(pick(low), middle), top / WIDEST_RANGE), top];
  };
  const tokens = narrowed((forecast) => forecast.tokens);
  const usd = narrowed((forecast) => forecast.usd ?? 0);
  const minutes = narrowed((forecast) => forecast.minutes);
  const priced = expected.usd !== null;
  return {
    low: { tasks: low.tasks, tokens: Math.ceil(tokens[0]), usd: priced ? usd[0] : null, minutes: minutes[0] },
    high: { tasks: high.tasks, tokens: Math.floor(tokens[1]), usd: priced ? usd[1] : null, minutes: minutes[1] },
  };
}

/** Rounds up to two significant digits, for a figure that people will type. */
export function roundUp(value: number): number {
  if (value <= 0) return 0;
  const unit = 10 ** (Math.floor(Math.log10(value)) - 1);
  return Number((Math.ceil(value / unit - 1e-9) * unit).toPrecision(2));
}
