// Handing one of the user's messages to a child, and keeping what came of it in the parent's conversation.
import { bodyOf, type Prompt } from "../contracts/content.js";
import { type Message, textOf } from "../contracts/message.js";
import { said } from "../conversation/conversation.js";
import { bytesOf, type Step } from "../conversation/step.js";
import type { AgentRef } from "./scope.js";

/** The latest questions and their answers that fit in `maxBytes`, without tool calls or thinking. */
export function recentExchanges(last: Step, maxBytes: number): Message[] {
  const kept: Message[] = [];
  let answer: Message | undefined;
  let bytes = 0;
  for (let step: Step | undefined = last; step?.message; step = step.parent) {
    const { message } = step;
    if (message.role === "assistant" && textOf(message).trim()) answer ??= said(textOf(message));
    if (message.role !== "user" || !answer) continue;
    bytes += bytesOf(message) + bytesOf(answer);
    if (bytes > maxBytes) break;
    kept.unshift(message, answer);
    answer = undefined;
  }
  return kept;
}

/** Appends a question and a child's answer as if the agent had given it. A busy agent gets them as a note. */
export async function recordExchange(agent: AgentRef, question: Prompt, answer: string): Promise<void> {
  const { conversation } = await agent.wake();
  if (agent.busy) {
    agent.notes = [
      ...(agent.notes ?? []),
      `Meanwhile another agent was asked:\n${bodyOf(question).content}\n\nIt answered:\n${answer}`,
    ];
    return;
  }
  conversation.appendExchange(question, answer);
  await agent.scope.journal?.durable();
}
