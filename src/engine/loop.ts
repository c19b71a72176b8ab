import { withinTime } from "../contracts/async.js";
import { asTroupeError, type ErrorData, TroupeError } from "../contracts/errors.js";
import type { AssistantMessage, Message } from "../contracts/message.js";
import type { ModelRequest, Reply } from "../contracts/provider.js";
import { assertWholePrompt, type Suspicion } from "./truncation.js";

/** The gate's leave to make one attempt. */
export type Grant = Pick<ModelRequest, "maxTokens" | "places" | "endpoint"> & {
  suspicion?: Suspicion;
  /** `maxTokens` was lowered to fit a budget. */
  lowered?: boolean;
};

/** What the loop needs from whoever holds the conversation. */
export interface Host {
  /** Waits for a slot and for money. */
  admit(): Promise<Grant>;
  /** Frees the slot, and makes the reply a step. */
  commit(reply: Reply): void;
  /** Frees the slot. Resolves when it is time to try again, or rejects if the failure is final. */
  retry(error: ErrorData): Promise<void>;
  /** Answers the last reply's calls. Gives nothing if a tool has finished the run. */
  runTools(): Promise<Message[] | undefined>;
  /** Gives the message that asks for a repair, or nothing if the last reply is an answer. */
  review(): Promise<Message | undefined>;
}

/** The conversation as the model service sees it. */
export interface Dialogue {
  append(message: Message): void;
  send(grant: Grant, signal: AbortSignal): Promise<Reply>;
}

export interface Task {
  /** A reply that was committed, but not yet acted on, when an earlier activation ended. */
  reply?: AssistantMessage;
  turnsLeft: number;
  /** The answer has a schema, so the host must see it. */
  reviewed: boolean;
  callTimeoutMs: number;
}

/** Ask, append, run tools, repeat. Returns once the conversation ends in an answer. A repair costs no turn. */
export async function runTurns(task: Task, host: Host, dialogue: Dialogue, signal: AbortSignal): Promise<void> {
  let { reply, turnsLeft } = task;
  for (; ; reply = undefined) {
    const known = reply !== undefined;
    if (!reply) {
      if (turnsLeft-- <= 0) throw new TroupeError("max-turns", "The run used all its turns. Raise max_turns to go on.");
      reply = await ask(host, dialogue, task.callTimeoutMs, signal);
    }

    const next = await decide(reply, host, task.reviewed);
    if (!next) return;
    if (reply.stopReason === "end") turnsLeft += 1;
    if (!known) dialogue.append(reply);
    for (const message of next) dialogue.append(message);
  }
}

/** What the model is told next, or nothing if the run is over. */
async function decide(reply: AssistantMessage, host: Host, reviewed: boolean): Promise<Message[] | undefined> {
  switch (reply.stopReason) {
    case "tool-calls":
      return host.runTools();
    case "end": {
      const repair = reviewed ? await host.review() : undefined;
      return repair && [repair];
    }
    case "length":
      throw new TroupeError("truncated", "The reply was cut off at its cap. Raise max_tokens, or ask for less.");
    case "refusal":
      throw new TroupeError("refused", "The model refused to answer.");
  }
}

/** One turn: as many attempts as the gate allows, each within its deadline. */
async function ask(host: Host, dialogue: Dialogue, timeoutMs: number, signal: AbortSignal): Promise<AssistantMessage> {
  const expired = (): TroupeError =>
    new TroupeError(
      "timeout",
      `The model gave no full reply in ${timeoutMs / 1000} s. Raise call_timeout_sec if it is slow.`,
    );
  for (;;) {
    const grant = await host.admit();
    try {
      if (signal.aborted) throw new TroupeError("cancelled", "The run was cancelled.", { fault: { free: true } });
      const reply = await withinTime(timeoutMs, expired, signal, (attempt) => dialogue.send(grant, attempt));
      assertWholePrompt(grant.suspicion, reply.tokens);
      assertNotCutByBudget(grant, reply);
      host.commit(reply);
      return reply.message;
    } catch (error) {
      await host.retry(asTroupeError(error, "service").toJSON());
    }
  }
}

/** Such a reply is not the task's failure: a larger budget cures it. */
function assertNotCutByBudget({ lowered, maxTokens }: Grant, { message, tokens }: Reply): void {
  if (!lowered || message.stopReason !== "length") return;
  const cause = `what was left paid for a reply of ${maxTokens} tokens, and the model needed more`;
  throw new TroupeError("budget", `The budget has run out: ${cause}.`, { fault: { tokens } });
}
