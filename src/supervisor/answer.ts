// The two things that a message can ask of an agent: to answer a prompt, or to compact its conversation.

import type { RunResult } from "../bus/events.js";
import { abortable } from "../contracts/async.js";
import { bodyOf, type Prompt } from "../contracts/content.js";
import { asTroupeError, type ErrorKind } from "../contracts/errors.js";
import { digest } from "../contracts/hash.js";
import { type Message, textOf } from "../contracts/message.js";
import { NO_USAGE } from "../contracts/usage.js";
import { type AgentRunProgress, said, writtenMessages } from "../conversation/conversation.js";
import { AnswerChecker } from "../engine/answer-checker.js";
import { schemaHashOf, withSchema } from "../engine/structured.js";
import { activateUntilAnswered } from "./activation.js";
import type { ActiveRun, RunControl } from "./active-run.js";
import { assertTakes, assertTakesAll, setupFor } from "./agent-setup.js";
import { compact } from "./compaction.js";
import { handOver, speakerSetup } from "./handoffs.js";
import { takeNotes } from "./relatives.js";
import { findEarlierRun } from "./replay.js";
import type { AgentRunOptions, AwakeAgent } from "./scope.js";

const BAD_REPLIES: ReadonlySet<ErrorKind> = new Set(["refused", "truncated", "invalid-output"]);

export async function answerPrompt(control: RunControl, given: Prompt, options: AgentRunOptions): Promise<RunResult> {
  const prompt = bodyOf(given);
  const { agent } = control;
  const { schema, lastResort, key } = options;
  const { setup: own, conversation: main } = await announce(control, prompt.content);
  const checker = schema && new AnswerChecker(schema, lastResort);
  const promptHash = key === undefined ? undefined : digest(prompt.content);
  const schemaHash = options.exactSchema && agent.scope.journal ? schemaHashOf(schema) : undefined;

  const earlier = key === undefined ? undefined : await findEarlierRun(agent, main, key, { promptHash, schemaHash });
  if (earlier?.kind === "finished") {
    const { text, usage, answeredBy } = earlier.stored;
    return {
      text,
      output: await checker?.outputOf(text, "session-mismatch"),
      usage,
      ...(answeredBy && { answeredBy }),
    };
  }

  const conversation = earlier?.conversation ?? main;
  const progress = earlier?.progress ?? newProgress(key, promptHash, schemaHash);
  const request = schema ? withSchema(prompt, schema) : prompt;
  const { frame } = conversation.head;
  const setup = frame.speaker === own.frame.speaker ? own : await setupFor(agent, own, frame);
  assertTakes(setup, prompt);
  let run = activeRun(control, { setup, conversation, progress, options, prompt, request, checker });
  if (!earlier) {
    conversation.beginRun(progress);
    conversation.append([...interruptionNote(run), ...takeNotes(agent), { role: "user", ...request }]);
  }
  try {
    await activateUntilAnswered(run);
    while (progress.handoff) {
      const next = await speakerSetup(agent, progress.handoff.to);
      assertTakesAll(next, writtenMessages(conversation.head.messages()));
      handOver(run, next, progress.handoff);
      run = activeRun(control, { ...run, setup: next });
      await activateUntilAnswered(run);
    }
    const last = conversation.head.message;
    const text = progress.answer ?? (last?.role === "assistant" ? textOf(last) : "");
    const output = await checker?.outputOf(text, "invalid-output");
    if (conversation !== main) main.appendExchange(request, text);
    return await finish(run, text, output);
  } catch (error) {
    if (!run.signal.aborted) rollBack(run, asTroupeError(error).kind);
    conversation.suspendRun();
    throw error;
  }
}

/** Replaces the whole conversation by a summary of it. */
export async function compactConversation(control: RunControl): Promise<RunResult> {
  const { setup: own, conversation } = await announce(control, "");
  const setup = await setupFor(control.agent, own, conversation.head.frame);
  const run = activeRun(control, { setup, conversation, progress: newProgress(), options: {} });
  conversation.beginRun(run.progress);
  try {
    await compact(run);
    return await finish(run, "", undefined);
  } catch (error) {
    conversation.suspendRun();
    throw error;
  }
}

async function announce({ agent, signal, emit }: RunControl, prompt: string): Promise<AwakeAgent> {
  const awake = await abortable(agent.wake(), signal);
  const { setup, conversation } = awake;
  emit({
    type: "run-start",
    prompt,
    service: setup.lane.name,
    model: setup.model.name,
    parentId: agent.parent?.id,
    forked: conversation.forkPoint !== undefined,
    cold: setup.cold,
    label: agent.label,
  });
  return awake;
}

function newProgress(key?: string, promptHash?: string, schemaHash?: string): AgentRunProgress {
  return { key, promptHash, schemaHash, turns: 0, repairs: 0, usage: NO_USAGE };
}

function activeRun(
  control: RunControl,
  parts: Omit<ActiveRun, keyof RunControl> & { progress: AgentRunProgress },
): ActiveRun {
  const { agent, agentId, runId, signal, trace, emit, abort } = control;
  control.progress = parts.progress;
  agent.actAs(parts.setup.speaker);
  trace?.use(parts.setup);
  return { agent, agentId, runId, signal, trace, emit, abort, ...parts };
}

/** The chat templates of many small models refuse a prompt that follows one which got no answer. */
function interruptionNote({ setup, conversation: { head, settled } }: ActiveRun): Message[] {
  const unanswered = head !== settled && head.message?.role !== "assistant";
  return unanswered && setup.lane.service.facts.codec !== "native" ? [said("(I was interrupted.)")] : [];
}

async function finish(run: ActiveRun, text: string, output: unknown): Promise<RunResult> {
  const { agent, setup, conversation } = run;
  const { key, promptHash, schemaHash, usage } = run.progress;
  const answeredBy = setup.speaker?.id ?? (setup.handoffs && agent.original.id);
  const { journal } = agent.scope;
  conversation.finishRun();
  if (key !== undefined) journal?.saveRun(agent.id, key, { promptHash, schemaHash, text, usage, answeredBy });
  await journal?.durable();
  return answeredBy ? { text, output, usage, answeredBy } : { text, output, usage };
}

/** Leaves a failed run so that its key can be tried again from its last good step, and another prompt can follow. */
function rollBack({ conversation, progress }: ActiveRun, kind: ErrorKind): void {
  const badReply = BAD_REPLIES.has(kind);
  if (badReply) conversation.dropReply();
  // Nothing was bought, and a prompt that the service will not take must not block the next one.
  // But a run that was cut off, and could not afford a larger cap, is kept: a retry would pay for the short reply again.
  if (progress.turns === 0 && !(kind === "budget" && progress.wasCutOff)) conversation.dropRun();
  if (badReply || kind === "max-turns")
    Object.assign(progress, { turns: 0, repairs: 0, answer: undefined, handoffs: 0, turnsOfOthers: 0 });
}
