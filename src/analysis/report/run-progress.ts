import type { BatchProgress, BatchState, PhaseProgress, TroupeEvent } from "../../bus/events.js";
import { counted, formatCount } from "../../contracts/format.js";
import { addUsage, type Budget, chargedUsage, NO_USAGE, type Usage } from "../../contracts/usage.js";

export interface PhaseState extends PhaseProgress {
  id: string;
  stage: "waiting" | "running" | "ended";
}

/** The first tasks of a plan run alone, so they say little of its pace. */
const PACE_TASKS = 3;

const NO_TASKS: PhaseProgress = { tasks: 0, done: 0, reused: 0, failed: 0, pending: 0 };

export function settledOf({ done, reused, failed, pending }: PhaseProgress): number {
  return done + reused + failed + pending;
}

const BATCH_STATES: Record<BatchState, string> = {
  submitting: "is being submitted",
  "in-doubt": "may not have arrived, and is being looked for at the vendor",
  waiting: "is at the vendor",
  ended: "has ended",
};

export function describeBatch({ handle, batch, state, requests, done }: BatchProgress): string {
  const answered = state === "waiting" && done > 0 ? `, ${formatCount(done)} done` : "";
  return `${handle ?? batch} (${counted(requests, "request")}${answered}) ${BATCH_STATES[state]}`;
}

/** Where a run stands, from its events. The terminal and the live page both show it. */
export class RunProgress {
  readonly phases: Map<string, PhaseState> = new Map();
  /** The batches that have not ended, by name. */
  readonly batches: Map<string, BatchProgress> = new Map();
  /** Over all of the session's resumes. */
  usage: Usage = NO_USAGE;
  budget: Budget = {};
  /** When the run began or was last resumed, in epoch milliseconds. */
  startedAt: number | undefined;
  /** Tasks that a model has answered since then. Reused and replayed ones take no time, so they set no pace. */
  #paid = 0;
  readonly #asked = new Set<string>();

  apply(event: TroupeEvent): void {
    switch (event.type) {
      case "swarm-start":
        this.startedAt = event.at;
        this.budget = event.budget;
        this.#paid = 0;
        this.batches.clear();
        for (const { id, tasks = 0 } of event.phases) this.phases.set(id, { ...NO_TASKS, id, tasks, stage: "waiting" });
        break;
      case "turn-done":
        this.usage = addUsage(this.usage, event.usage);
        this.#asked.add(event.agentId);
        break;
      case "batch":
        if (event.state === "ended") this.batches.delete(event.batch);
        else this.batches.set(event.batch, event);
        break;
      case "task-done":
        if (this.#asked.has(event.task)) this.#paid += 1;
        this.#asked.delete(event.task);
        break;
    }
    if ("spend" in event) this.usage = chargedUsage(event.spend);
    if ("phase" in event) {
      const stage = event.type === "phase-done" ? "ended" : "running";
      this.phases.set(event.phase, { ...event.progress, id: event.phase, stage });
    }
  }

  /** At the pace so far. Nothing until that is known, while a batch is out, or when only phases of unknown size are left. */
  leftMs(now: number): number | undefined {
    if (this.batches.size > 0) return undefined;
    const open = [...this.phases.values()].filter(({ stage }) => stage !== "ended");
    const left = open.reduce((sum, phase) => sum + phase.tasks - settledOf(phase), 0);
    if (this.startedAt === undefined || this.#paid < PACE_TASKS || left <= 0) return undefined;
    const elapsedMs = now - this.startedAt;
    const allowedMs = (this.budget.minutes ?? Number.POSITIVE_INFINITY) * 60_000 - elapsedMs;
    return Math.max(0, Math.min((elapsedMs / this.#paid) * left, allowedMs));
  }
}
