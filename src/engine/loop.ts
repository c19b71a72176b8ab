import { withinTime } from "../contracts/async.js";
import type { Clock } from "../contracts/clock.js";
import { asTroupeError, type ErrorData, type ErrorKind, TroupeError } from "../contracts/errors.js";
import type { AssistantMessage, StopReason } from "../contracts/message.js";
import type { ModelRequest, Reply } from "../contracts/provider.js";
import { assertWholePrompt, type Suspicion } from "./truncation.js";

export const MAX_REPAIRS = 2;
/** Compactions without a turn in between. */
const MAX_COMPACTIONS = 2;

/** The gate's permission to make one attempt. */
export type Grant = Pick<ModelRequest, "maxTokens" | "places" | "endpoint" | "answerSchema"> & {
  suspicion?: Suspicion;
  /** `maxTokens` was lowered to fit a budget. */
  lowered?: boolean;
  /** A reply that is cut off at `maxTokens` gets one more try, with a larger cap. */
  capCanGrow?: boolean;
  /** The reply has come in a batch already, and the supervisor holds it. */
  arrived?: boolean;
};

export type AdmitResult =
  | { kind: "granted"; grant: Grant }
  /** By our own count, the request would not fit the model's window. */
  | { kind: "near-window" }
  /** The request goes in a batch, which may take a day. */
  | { kind: "parked" };

/** `finished`: a tool has given the run's answer. */
export type ToolsResult = "answered" | "finished";

/** Does what the loop decides. It holds the conversation, the money and the tools, and decides nothing itself. */
export interface LoopHost {
  /** Waits for a slot and for money. */
  admit(checkWindow: boolean): Promise<AdmitResult>;
  /** Sends the conversation as it stands. */
  send(grant: Grant, signal: AbortSignal): Promise<Reply>;
  /** Frees the slot and appends the reply, which is the run's `turn`-th. */
  commit(reply: Reply, turn: number): void;
  /** Frees the slot, and waits until the request may be tried again. False if it may not. */
  backOff(error: ErrorData): Promise<boolean>;
  /** Runs the last reply's calls and appends their results. With `anotherTurn`, the next request may queue at once. */
  runTools(anotherTurn: boolean): Promise<ToolsResult>;
  /** What is wrong with the last reply as an answer, if anything. */
  checkAnswer(lastChance: boolean): Promise<string | undefined>;
  /** Appends the request for the run's `repair`-th repair. */
  askForRepair(problem: string, repair: number): void;
  /** Asks the service for the model's true window. Says whether that changed the reply cap. */
  learnWindow(): Promise<boolean>;
  /** Replaces the older part of the conversation by a summary. Says whether there was anything to gain. */
  compact(): Promise<boolean>;
}

/** Where a run stands, and its limits. A first message, a fork, a restart and a resume all look like this. */
export interface LoopStart extends Pick<AssistantMessage, "refusal" | "correction"> {
  /** Present if the conversation ends in a reply that has not been acted on. */
  stopReason?: StopReason;
  turns: number;
  repairs: number;
  maxTurns: number;
  hasSchema: boolean;
  compacts: boolean;
  /** Compactions since the last turn, if the run was parked after some. */
  compactions?: number;
  callTimeoutMs: number;
}

export type LoopResult =
  | { kind: "answered" }
  | { kind: "failed"; error: ErrorData }
  /** The run gives up its thread, and is to be activated again when its request is back from a batch. */
  | { kind: "parked"; compactions: number };

type TurnResult =
  { kind: "reply"; reply: Reply } | { kind: "near-window" | "parked" } | { kind: "failed"; error: ErrorData };

const ANSWERED: LoopResult = { kind: "answered" };

/** Every decision of a run: act on the last reply, ask for the next, and make room when the window is full. */
export async function runLoop(
  start: LoopStart,
  host: LoopHost,
  clock: Clock,
  signal: AbortSignal,
): Promise<LoopResult> {
  let { stopReason, refusal, correction, turns, repairs, compactions = 0 } = start;
  // A repair costs no turn.
  const hasTurnsLeft = (): boolean => turns - repairs < start.maxTurns;

  for (;;) {
    switch (stopReason) {
      case "tool-calls":
        if ((await host.runTools(hasTurnsLeft())) === "finished") return ANSWERED;
        break;
      case "end": {
        const lastChance = repairs >= MAX_REPAIRS;
        const problem = correction ?? (start.hasSchema ? await host.checkAnswer(lastChance) : undefined);
        if (problem === undefined) return ANSWERED;
        if (lastChance && correction)
          return failed(
            "invalid-output",
            `The model's tool calls were still malformed after ${MAX_REPAIRS} corrections.`,
          );
        if (lastChance)
          return failed("invalid-output", `The answer was still invalid after ${MAX_REPAIRS} repairs:\n${problem}`);
        repairs += 1;
        host.askForRepair(problem, repairs);
        break;
      }
      case "length":
        return failed("truncated", "The reply was cut off at its cap. Raise max_tokens, or ask for less.");
      case "refusal":
        return failed("refused", refusal ?? "The model refused to answer.");
    }
    stopReason = undefined;
    if (!hasTurnsLeft()) return failed("max-turns", "The run used all its turns. Raise max_turns to go on.");

    // Our token count is an estimate, so it starts at most one compaction. After that the request is sent anyway.
    const checkWindow = start.compacts && compactions === 0;
    const turn = await askModel(host, checkWindow, start.callTimeoutMs, clock, signal);
    switch (turn.kind) {
      case "reply":
        turns += 1;
        compactions = 0;
        ({ stopReason, refusal, correction } = turn.reply.message);
        host.commit(turn.reply, turns);
        break;
      case "parked":
        return { kind: "parked", compactions };
      case "near-window":
        compactions += 1;
        await host.compact();
        break;
      case "failed":
        if (turn.error.kind !== "context") return turn;
        // A server counts the reply cap against its window, so it may have been the cap alone that did not fit.
        if (await host.learnWindow()) break;
        compactions += 1;
        if (!start.compacts || compactions > MAX_COMPACTIONS || !(await host.compact())) return turn;
    }
  }
}

/** As many attempts as the gate allows, each within its deadline. */
async function askModel(
  host: LoopHost,
  checkWindow: boolean,
  timeoutMs: number,
  clock: Clock,
  signal: AbortSignal,
): Promise<TurnResult> {
  const expired = (): TroupeError =>
    new TroupeError(
      "timeout",
      `The model gave no full reply in ${timeoutMs / 1000} s. Raise call_timeout_sec if it is slow.`,
    );
  for (;;) {
    const admitted = await host.admit(checkWindow);
    if (admitted.kind !== "granted") return admitted;
    const { grant } = admitted;
    try {
      if (signal.aborted) throw new TroupeError("cancelled", "The run was cancelled.", { fault: { free: true } });
      const reply = await withinTime(timeoutMs, expired, signal, (attempt) => host.send(grant, attempt), clock);
      assertWholePrompt(grant.suspicion, reply.tokens);
      assertNotCutByOurCap(grant, reply);
      return { kind: "reply", reply };
    } catch (cause) {
      const error = asTroupeError(cause, "service").toJSON();
      if (!(await host.backOff(error))) return { kind: "failed", error };
    }
  }
}

/** Such a reply is not the task's failure: a larger cap cures it, or a larger budget. */
function assertNotCutByOurCap({ lowered, capCanGrow, maxTokens }: Grant, { message, tokens, receipt }: Reply): void {
  if (message.stopReason !== "length") return;
  if (lowered) {
    const cause = `what was left paid for a reply of ${maxTokens} tokens, and the model needed more`;
    throw new TroupeError("budget", `The budget has run out: ${cause}.`, { fault: { tokens, receipt } });
  }
  if (!capCanGrow) return;
  const fault = { tokens, receipt, needsLargerCap: true };
  throw new TroupeError("truncated", `The reply was cut off at ${maxTokens} tokens, so it gets more room.`, { fault });
}

function failed(kind: ErrorKind, message: string): LoopResult {
  return { kind: "failed", error: new TroupeError(kind, message).toJSON() };
}
