// What `troupe bench --json` prints.
import type { ErrorData } from "../contracts/errors.js";
import type { Budget, Usage } from "../contracts/usage.js";

export const WORKLOADS = ["chat", "loop", "fork"] as const;

export type Workload = (typeof WORKLOADS)[number];

/** What a step runs. `fork` brings its control, `fork-cold`, in which no two branches share a prefix. */
export type Series = Workload | "fork-cold";

export type TurnFailure = Pick<ErrorData, "kind" | "message">;

/** Milliseconds. A failed turn ranks as the slowest, and a percentile that falls on one is `null`. */
export type Spread = Record<"p50" | "p95" | "p99", number | null>;

/** What Troupe's own process used, on all its threads. */
export interface ClientLoad {
  cpuMs: number;
  peakRssBytes: number;
  /** The share of the time that the event loop of the busiest thread was busy. */
  loopBusy: number;
  /** How late the main thread's timers fired, at p99. */
  loopLagMs: number;
}

/** One workload at one concurrency, without its warm-up. A figure that could not be measured is `null`. */
export interface Step {
  workload: Series;
  concurrency: number;
  wallMs: number;
  /** The turns that succeeded. */
  turns: number;
  /** Those of them that ran into the reply cap. */
  cappedTurns: number;
  /** Those of them that called a tool. */
  toolTurns: number;
  retries: number;
  /** The cause of one of them. */
  retryReason: string | null;
  errors: number;
  failures: (TurnFailure & { count: number })[];
  /** The fewest requests that the gate let run at once, if the service refused some as too many. */
  throttledTo: number | null;
  turnsPerSecond: number;
  outputTokensPerSecond: number | null;
  inputTokensPerSecond: number | null;
  firstTokenMs: Spread | null;
  betweenTokensMs: Spread | null;
  turnMs: Spread | null;
  gateWaitMs: Spread | null;
  usage: Usage;
  cacheShare: number | null;
  /** All that the budget was charged, failed attempts included, for each turn that succeeded. */
  costPerTurnUsd: number | null;
  cpuPerTurnMs: number | null;
  client: ClientLoad;
  /** Why the figures may be the client's and not the service's. */
  clientLimit: "cpu" | "lag" | null;
}

export interface Knee {
  workload: Workload;
  concurrency: number;
  turnsPerSecond: number;
  /** What more agents met: no more throughput, refusals or errors, or nothing, because the sweep ended here. */
  beyond: "flat" | "failures" | "untried";
}

/** The size of the work. */
export interface Shape {
  /** Each agent's turns in one step. */
  turns: number;
  replyTokens: number;
  prefixTokens: number;
}

export interface BenchReport {
  version: 1;
  complete: boolean;
  /** Why the sweep ended early. */
  stopped: TurnFailure | null;
  simulated: boolean;
  provider: string;
  model: string;
  startedAt: string;
  host: { troupe: string; node: string; cores: number };
  shape: Shape;
  budget: Budget;
  /** All that the service reported, warm-up included. */
  usage: Usage;
  /** What counted against the budget: `usage`, and the whole reservation of each attempt that reported none. */
  charged: { usd: number | null; tokens: number };
  steps: Step[];
  knees: Knee[];
  /** The `max_concurrent` to set. */
  maxConcurrent: number | null;
  warnings: string[];
}
