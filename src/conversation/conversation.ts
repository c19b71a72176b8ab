import { bodyOf, type Prompt } from "../contracts/content.js";
import { type Message, type ToolResult, textOf } from "../contracts/message.js";
import { totalTokens, type Usage } from "../contracts/usage.js";
import { Step } from "./step.js";
import { noteTokens } from "./token-counts.js";

/** A hand-off that a model has asked for. */
export interface Handoff {
  to: string;
  note?: string;
}

/** How far a run has come: all that is needed, beside the steps, to carry it on. */
export interface AgentRunProgress {
  key?: string;
  /** A hash of the prompt, to notice a key that is used for another. */
  promptHash?: string;
  /** The same for its schema. Absent where any schema that the answer fits will do. */
  schemaHash?: string;
  turns: number;
  repairs: number;
  usage: Usage;
  /** A reply was cut off at a cap that Troupe chose, so the rest of the run has a larger one. */
  wasCutOff?: boolean;
  /** What a tool gave to `finish`. */
  answer?: string;
  /** The run has stopped at a call that nobody has approved or declined yet. */
  waitsForApproval?: boolean;
  /** The hand-off that is to follow the turn's calls. */
  handoff?: Handoff;
  /** How many hand-offs were made, and how many of `turns` came before the last one. */
  handoffs?: number;
  turnsOfOthers?: number;
}

/** Where a conversation stands. */
export interface ConversationState {
  head: Step;
  /** The end of the last finished run, which is what forks take. */
  settled: Step;
  /** Where this agent branched off, while that is still part of its conversation. */
  forkPoint?: Step;
  /** A run that began and has not finished. */
  open?: AgentRunProgress;
  /** The results so far, by index, if `head` is a reply with calls. */
  results?: Map<number, ToolResult>;
  /** Some keyed run was interrupted and other messages followed it. The journal keeps it aside, for its key to continue. */
  hasAsides?: boolean;
  /** The key of a run that was kept aside, if this is that run's branch and not the agent's main conversation. */
  aside?: string;
}

/** Where a session stores its conversations. */
export interface ConversationStore {
  saveConversation(agentId: string, state: Readonly<ConversationState>): void;
  saveCall(reply: Step, index: number, result: ToolResult): void;
}

const NO_RESULTS: ReadonlyMap<number, ToolResult> = new Map();
const CANCELLED = "This call was cancelled before it gave a result.";
/** A model that took the call for cancelled would make it again, and both might then be approved. */
const STILL_WAITING = "This call has not run yet: it waits for an approval, and goes on after that. Do not repeat it.";

export function said(text: string): Message {
  return { role: "assistant", parts: [{ type: "text", text }], stopReason: "end" };
}

/** The prompts and the written answers, without thinking and tool calls: what any model can read of another's work. */
export function writtenMessages(messages: readonly Message[]): Message[] {
  return messages.flatMap((message) => {
    if (message.role === "user") return [message];
    const isAnswer = message.role === "assistant" && message.stopReason !== "tool-calls" && textOf(message).trim();
    return isAnswer ? [said(textOf(message))] : [];
  });
}

/** The only writer of an agent's chain of steps. In a session, every change goes to the store as it is made. */
export class Conversation {
  readonly #state: ConversationState;
  /** Where the open run began, unless an earlier run began it. */
  #runStart: Step | undefined;

  constructor(
    private readonly agentId: string,
    state: ConversationState,
    private readonly store?: ConversationStore,
  ) {
    this.#state = state;
  }

  get head(): Step {
    return this.#state.head;
  }

  get settled(): Step {
    return this.#state.settled;
  }

  get forkPoint(): Step | undefined {
    return this.#state.forkPoint;
  }

  get hasAsides(): boolean {
    return this.#state.hasAsides === true;
  }

  /** The results that the last reply's calls have given so far, by index. */
  get results(): ReadonlyMap<number, ToolResult> {
    return this.#state.results ?? NO_RESULTS;
  }

  /** The last step that is worth encoding once for all threads. */
  get sharedStep(): Step {
    return this.head.continues(this.settled) ? this.settled : this.head;
  }

  /** The whole conversation, with what a failed or cancelled run added, and every call answered. */
  whole(): Step {
    return this.head.closeCalls(this.#state.open?.waitsForApproval ? STILL_WAITING : CANCELLED, this.results);
  }

  /** The run that began under this key and has not finished. */
  unfinishedRun(key: string): AgentRunProgress | undefined {
    return this.#state.open?.key === key ? this.#state.open : undefined;
  }

  /** Opens a new run after whatever the last one left. It is stored with its first step. */
  beginRun(progress: AgentRunProgress): void {
    this.#setAside();
    this.#moveHead(this.whole());
    this.#runStart = this.head;
    this.#state.open = progress;
  }

  /** `tokens` is the conversation's size after the messages, where a service has reported it. */
  append(messages: readonly Message[], tokens?: number): void {
    for (const message of messages) this.#moveHead(this.head.append(message));
    noteTokens(this.head, tokens);
    this.#save();
  }

  /** Keeps the result of one of a reply's calls. A call whose result is `stored` is never run again. */
  recordResult(reply: Step, index: number, result: ToolResult, stored: boolean): void {
    if (stored) this.store?.saveCall(reply, index, result);
    // A call of a cancelled run may end after the next run has begun.
    if (reply !== this.head) return;
    this.#state.results ??= new Map();
    this.#state.results.set(index, result);
    if (stored && this.#state.open?.answer !== undefined) this.#save();
  }

  /** Starts the chain anew from these messages, such as a summary and the latest turns. */
  replaceHistory(messages: readonly Message[]): void {
    this.restartAt(Step.start(this.head.frame, messages));
  }

  /** Carries the open run on from the end of another chain. */
  restartAt(step: Step): void {
    this.#moveHead(step);
    this.#state.forkPoint = undefined;
    this.#save();
  }

  /** Stores what has changed in the open run's progress. */
  saveProgress(): void {
    this.#save();
  }

  finishRun(): void {
    this.#settleAt(this.head);
  }

  /** Takes back the last reply, so that trying the run again asks for another. */
  dropReply(): void {
    const { message, parent } = this.head;
    if (message?.role === "assistant" && parent) this.#moveHead(parent);
  }

  /** Takes back the open run and its prompt, if this process has just begun it. */
  dropRun(): void {
    if (!this.#runStart) return;
    this.#moveHead(this.#runStart);
    this.#state.open = undefined;
  }

  /** Leaves the open run as it stands, for its key to go on with. */
  suspendRun(): void {
    this.#runStart = undefined;
    this.#save();
  }

  /** Appends a question and an answer that were exchanged elsewhere, as a finished run. */
  appendExchange(question: Prompt, answer: string): void {
    this.#setAside();
    const asked = this.whole().append({ role: "user", ...bodyOf(question) });
    this.#settleAt(asked.append(said(answer.trim() || "Done.")));
  }

  /** Goes on from another step. Steps never change, so nothing is lost by it. */
  moveTo(step: Step): void {
    this.#state.forkPoint = undefined;
    this.#settleAt(step);
  }

  #save(): void {
    this.store?.saveConversation(this.agentId, this.#state);
  }

  #moveHead(step: Step): void {
    this.#state.head = step;
    this.#state.results = undefined;
  }

  #settleAt(step: Step): void {
    this.#moveHead(step);
    this.#state.settled = step;
    this.#state.open = undefined;
    this.#runStart = undefined;
    this.#save();
  }

  /** Stores an interrupted keyed run before another message follows it, so that a retry does not pay for its turns again. */
  #setAside(): void {
    const { open } = this.#state;
    if (!this.store || open?.key === undefined || open.turns + totalTokens(open.usage) === 0) return;
    this.store.saveConversation(this.agentId, { ...this.#state, aside: open.key });
    this.#state.hasAsides = true;
  }
}
