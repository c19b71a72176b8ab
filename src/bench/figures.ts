// From one step's turns to its figures. A failed turn counts towards time and cost, but never as work done.

import { groupBy } from "../contracts/data.js";
import { cacheShare } from "../contracts/format.js";
import { addUsage, NO_USAGE, promptTokens, type Usage } from "../contracts/usage.js";
import type { ClientLoad, Spread, Step } from "./result.js";
import type { GoodTurn, Turn } from "./turns.js";

/** A thread that is busy for this share of the time makes its own queue. */
const SATURATED = 0.85;
/** Timers that are this late, both outright and as a share of a turn, show in the figures. */
const NOTICEABLE_LAG = { ms: 50, share: 0.2 };

export interface Measurement extends Pick<Step, "workload" | "concurrency" | "wallMs" | "throttledTo" | "client"> {
  turns: readonly Turn[];
  /** What the budget was charged meanwhile. `null` where the price is unknown. */
  chargedUsd: number | null;
}

/** Nearest-rank percentiles of the values and, after them all, the failures. */
export function spreadOf(values: readonly number[], failures: number): Spread | null {
  const count = values.length + failures;
  if (count === 0) return null;
  const sorted = values.toSorted((a, b) => a - b);
  const at = (percent: number): number | null => sorted[Math.ceil((percent * count) / 100) - 1] ?? null;
  return { p50: at(50), p95: at(95), p99: at(99) };
}

function clientLimitOf({ loopBusy, loopLagMs }: ClientLoad, turnMs: number): Step["clientLimit"] {
  if (loopBusy >= SATURATED) return "cpu";
  return loopLagMs >= Math.max(NOTICEABLE_LAG.ms, NOTICEABLE_LAG.share * turnMs) ? "lag" : null;
}

function usageOf(turns: readonly GoodTurn[]): Usage {
  return turns.map(({ usage }) => usage).reduce(addUsage, NO_USAGE);
}

export function stepOf({ turns, chargedUsd, ...measured }: Measurement): Step {
  const { wallMs, client } = measured;
  const good = turns.filter((turn) => turn.ok);
  const failed = turns.filter((turn) => !turn.ok);
  const retries = turns.flatMap((turn) => turn.retries);
  const usage = usageOf(good);
  // A retry may read from the cache what its own failed attempt wrote there.
  const firstTries = usageOf(good.filter(({ retries }) => retries.length === 0));
  const timed = (timeOf: (turn: GoodTurn) => number | undefined): Spread | null =>
    spreadOf(
      good.flatMap((turn) => timeOf(turn) ?? []),
      failed.length,
    );
  const perSecond = (amount: number): number => (1000 * amount) / wallMs;
  const perTurn = (amount: number | null): number | null =>
    amount === null || good.length === 0 ? null : amount / good.length;
  const counted = promptTokens(usage) > 0;
  const turnMs = timed((turn) => turn.turnMs);
  return {
    ...measured,
    turns: good.length,
    cappedTurns: good.filter(({ stopReason }) => stopReason === "length").length,
    toolTurns: good.filter(({ stopReason }) => stopReason === "tool-calls").length,
    retries: retries.length,
    retryReason: retries[0] ?? null,
    errors: failed.length,
    failures: [...groupBy(failed, ({ kind }) => kind)].map(([kind, group]) => ({
      kind,
      message: group[0]?.message ?? "",
      count: group.length,
    })),
    turnsPerSecond: perSecond(good.length),
    outputTokensPerSecond: counted ? perSecond(usage.outputTokens) : null,
    inputTokensPerSecond: counted ? perSecond(promptTokens(usage)) : null,
    firstTokenMs: timed((turn) => turn.firstTokenMs),
    betweenTokensMs: timed((turn) => turn.betweenTokensMs),
    turnMs,
    gateWaitMs: timed((turn) => turn.gateWaitMs),
    usage,
    cacheShare: promptTokens(firstTries) > 0 ? cacheShare(firstTries) : null,
    costPerTurnUsd: perTurn(counted ? chargedUsd : null),
    cpuPerTurnMs: perTurn(client.cpuMs),
    clientLimit: good.length > 0 ? clientLimitOf(client, turnMs?.p50 ?? wallMs) : null,
  };
}
