import type { EventBody } from "../bus/events.js";
import { ignore } from "../contracts/async.js";
import type { StopReason } from "../contracts/message.js";
import type { Usage } from "../contracts/usage.js";
import type { TurnFailure } from "./result.js";

export interface GoodTurn {
  ok: true;
  /** The cause of each. */
  retries: string[];
  /** From asking the gate for the first attempt, so waits and retries are in it. */
  turnMs: number;
  gateWaitMs: number;
  /** From the same moment. Absent if the reply had no text, as when it only calls a tool. */
  firstTokenMs?: number;
  /** Absent unless the reply came in several pieces and its tokens were counted. */
  betweenTokensMs?: number;
  usage: Usage;
  stopReason: StopReason;
}

export type Turn = GoodTurn | ({ ok: false; retries: string[] } & TurnFailure);

interface OpenTurn {
  askedAt: number;
  gateWaitMs: number;
  retries: string[];
  firstDeltaAt?: number;
  deltas: number;
}

/** Times the turns of one agent, or of several that work one after another. */
export class TurnTimer {
  readonly turns: Turn[] = [];
  #open: OpenTurn | undefined;

  constructor(private readonly onTurn: () => void = ignore) {}

  see(event: EventBody, now: number): void {
    const open = this.#open;
    switch (event.type) {
      case "turn-start":
        this.#open ??= { askedAt: now - event.waitedMs, gateWaitMs: 0, retries: [], deltas: 0 };
        this.#open.gateWaitMs += event.waitedMs;
        return;
      case "text-delta":
      case "thinking-delta":
        if (!open) return;
        open.firstDeltaAt ??= now;
        open.deltas += 1;
        return;
      case "turn-retry":
        if (open)
          this.#open = { ...open, retries: [...open.retries, event.reason], firstDeltaAt: undefined, deltas: 0 };
        return;
      case "turn-done":
        // A refusal is quick because no work was done, so it is left for the error that follows.
        if (open && event.stopReason !== "refusal") this.#close(goodTurn(open, event, now));
        return;
      case "error":
        // The caps on a reply and on turns are the benchmark's own, and end a run after a turn that was served.
        if (event.kind !== "truncated" && event.kind !== "max-turns")
          this.#close({ ok: false, retries: open?.retries ?? [], kind: event.kind, message: event.message });
        return;
      default:
    }
  }

  #close(turn: Turn): void {
    this.turns.push(turn);
    this.#open = undefined;
    this.onTurn();
  }
}

function goodTurn(open: OpenTurn, { usage, stopReason }: Pick<GoodTurn, "usage" | "stopReason">, now: number): Turn {
  const { askedAt, gateWaitMs, retries, firstDeltaAt, deltas } = open;
  const turn: GoodTurn = { ok: true, retries, turnMs: now - askedAt, gateWaitMs, usage, stopReason };
  if (firstDeltaAt === undefined) return turn;
  turn.firstTokenMs = firstDeltaAt - askedAt;
  // Deltas are merged on their way here, so only the service knows how many tokens there were.
  if (deltas > 1 && usage.outputTokens > 1) turn.betweenTokensMs = (now - firstDeltaAt) / (usage.outputTokens - 1);
  return turn;
}
