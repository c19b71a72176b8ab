import type { ActivationCalls, AdmitAnswer, DeltaType, NewSteps, ToolsAnswer } from "../actors/protocol.js";
import { abortable } from "../contracts/async.js";
import type { ErrorData } from "../contracts/errors.js";
import { textOf } from "../contracts/message.js";
import type { Reply } from "../contracts/provider.js";
import type { Step } from "../conversation/step.js";
import { repairRequest } from "../engine/structured.js";
import type { ActiveRun } from "./active-run.js";
import { Attempts } from "./attempts.js";
import type { BatchedTurns } from "./batches/turns.js";
import { compact, isNearWindow } from "./compaction.js";
import { replyCapOf } from "./reply-caps.js";
import type { ToolCalls } from "./tool-calls.js";

/** The supervisor's side of one activation: it does to the run what the engine actor's loop asks. */
export class ActivationHost implements ActivationCalls {
  /** The step that the actor is acting on. Tools that were running across a restart may move the head past it. */
  lastStep: Step;
  /** The latest compaction, which goes on if the actor's thread dies. */
  compaction: Promise<boolean> | undefined;
  readonly #attempts: Attempts;
  /** The last step that the actor has been sent. */
  #sent: Step | undefined;
  #replyCap: number | undefined;

  constructor(
    private readonly run: ActiveRun,
    private readonly tools: ToolCalls,
    private readonly batched: BatchedTurns | undefined,
  ) {
    this.lastStep = run.conversation.head;
    this.#attempts = new Attempts(run, batched);
  }

  async admit(checkWindow: boolean): Promise<AdmitAnswer> {
    const hasArrived = this.batched?.arrival !== undefined;
    const near = checkWindow && !hasArrived && isNearWindow(this.run);
    if (near && (await near)) return { kind: "near-window" };
    if (!hasArrived && this.batched?.travelsNext) return { kind: "parked" };
    this.#replyCap = replyCapOf(this.run);
    const steps = hasArrived ? undefined : this.#unsentSteps();
    return { kind: "granted", grant: await this.#attempts.admit(), steps };
  }

  begin(): void {
    this.#attempts.begin();
  }

  delta(type: DeltaType, text: string): void {
    this.#attempts.delta(type, text);
  }

  relay(): Promise<Reply> {
    return this.#attempts.relay();
  }

  commit(reply: Reply, turn: number): void {
    this.#attempts.commit(reply, turn);
    this.lastStep = this.run.conversation.head;
  }

  backOff(error: ErrorData): Promise<boolean> {
    return this.#attempts.backOff(error);
  }

  async runTools(anotherTurn: boolean): Promise<ToolsAnswer> {
    const result = await this.tools.answer(this.lastStep);
    if (result === "finished" || !anotherTurn) return { result };
    return { result, admitted: await this.admit(this.run.options.compacts !== false) };
  }

  async checkAnswer(lastChance: boolean): Promise<string | undefined> {
    const { message } = this.lastStep;
    return this.run.checker?.problemWith(message?.role === "assistant" ? textOf(message) : "", lastChance);
  }

  askForRepair(problem: string, repair: number): void {
    const { conversation, progress, signal } = this.run;
    if (signal.aborted) return;
    progress.repairs = repair;
    const { message } = this.lastStep;
    const correction = message?.role === "assistant" ? message.correction : undefined;
    conversation.append([{ role: "user", content: correction ?? repairRequest(problem) }]);
  }

  async learnWindow(): Promise<boolean> {
    const { setup, signal } = this.run;
    await abortable(setup.lane.learnWindow(setup.model), signal);
    return this.#replyCap !== undefined && this.#replyCap !== replyCapOf(this.run);
  }

  compact(): Promise<boolean> {
    this.compaction = compact(this.run);
    return this.compaction;
  }

  /** To be called however the activation ends. */
  close(): void {
    const lost = this.#attempts.close();
    if (lost && !this.run.signal.aborted) this.run.emit({ type: "turn-retry", reason: "The agent's thread died." });
  }

  /** What the actor lacks of the conversation. One whose requests are relayed needs none of it. */
  #unsentSteps(): NewSteps | undefined {
    const { conversation, setup } = this.run;
    if (!setup.lane.service.spec) return undefined;
    const { head, forkPoint, sharedStep } = conversation;
    const sent = this.#sent;
    this.#sent = head;
    if (sent && head.continues(sent)) return { messages: head.messages(sent.length) };
    const prefix = sharedStep.length > 0 || forkPoint ? setup.lane.prefixes.of(sharedStep) : [];
    return { start: { frame: head.frame, prefix }, messages: head.messages(sharedStep.length) };
  }
}
