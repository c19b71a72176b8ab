// What a sweep will send, and under what budget.
import { z } from "zod";
import { budgetSchema } from "../config/settings.js";
import type { ModelInfo } from "../contracts/provider.js";
import type { Budget } from "../contracts/usage.js";
import { budgetFor, mergeBudgets } from "../runtime/runs/budget.js";
import { type Shape, WORKLOADS } from "./result.js";
import type { Load } from "./rig.js";
import { SHORTEST_REPLY_TOKENS } from "./workloads.js";

const MOST_AGENTS = 4096;
const MOST_TOKENS = 1_000_000;
/** With few agents each takes more turns, so that a step has at least this many to rank. */
const FEWEST_TURNS = { warm: 6, cold: 4 };
/** Each cold fork pays for the whole prefix, so they are not run with more agents than this. */
const MOST_COLD_AGENTS = 16;
const PREFIX_TOKENS = 2000;
/** How far the prefix is above the shortest that the service caches, since its size is only estimated. */
const CACHE_MARGIN = 1.15;
const DEFAULT_BUDGET = { tokens: 3_000_000, minutes: 15 };

export const sweepSchema = z.strictObject({
  concurrency: z
    .array(z.int().min(1).max(MOST_AGENTS))
    .min(1)
    .transform((levels) => [...new Set(levels)].sort((a, b) => a - b)),
  workload: z.array(z.enum(WORKLOADS)).min(1),
  turns: z.int().min(1).max(1000),
  replyTokens: z.int().min(SHORTEST_REPLY_TOKENS).max(MOST_TOKENS),
  prefixTokens: z.int().min(1).max(MOST_TOKENS).optional(),
  budget: budgetSchema,
});

export type Sweep = z.output<typeof sweepSchema>;

export function shapeOf({ turns, replyTokens, prefixTokens }: Sweep, { cache, contextWindow }: ModelInfo): Shape {
  const cacheable = Math.max(PREFIX_TOKENS, CACHE_MARGIN * (cache?.minTokens ?? 0));
  const fitting = Math.min(cacheable, (contextWindow ?? Number.POSITIVE_INFINITY) / 3);
  return { turns, replyTokens, prefixTokens: prefixTokens ?? Math.round(fitting) };
}

/** Every workload at one concurrency comes before the next, so a sweep that ends early has the low steps of all. */
export function loadsOf({ concurrency: levels, workload: chosen, turns }: Sweep): Load[] {
  return levels.flatMap((concurrency, index) => {
    const loads = WORKLOADS.filter((workload) => chosen.includes(workload)).map(
      (workload): Load => ({
        workload,
        concurrency,
        turnsEach: turns * Math.ceil(FEWEST_TURNS.warm / (turns * concurrency)),
      }),
    );
    if (chosen.includes("fork") && (index === 0 || concurrency <= MOST_COLD_AGENTS))
      loads.push({ workload: "fork-cold", concurrency, turnsEach: Math.ceil(FEWEST_TURNS.cold / concurrency) });
    return loads;
  });
}

/** A real service always has a ceiling: dollars, or tokens where the price is unknown, and time in any case. */
export function ceilingFor(asked: Budget, model: ModelInfo): Budget {
  const { budget } = budgetFor(mergeBudgets(asked), [model], undefined);
  const tokens = budget.usd === undefined && model.takesReplyCap ? DEFAULT_BUDGET.tokens : undefined;
  // A sweep's default of tokens replaces a run's.
  return mergeBudgets({ minutes: DEFAULT_BUDGET.minutes }, budget, { tokens: asked.tokens ?? tokens });
}
