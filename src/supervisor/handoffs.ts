// Passing a conversation to another agent. The mailbox and the budget stay; the model, prompt, tools and rights change.
// The conversation's frame names who has it, so forks, failures and resumes need no record of their own.
import { z } from "zod";
import { joinBodies } from "../contracts/content.js";
import { TroupeError } from "../contracts/errors.js";
import { callsOf, type Message, type ToolResult } from "../contracts/message.js";
import { type Tool, tool } from "../contracts/tool.js";
import { type Handoff, writtenMessages } from "../conversation/conversation.js";
import { Step } from "../conversation/step.js";
import type { ActiveRun } from "./active-run.js";
import type { AgentRef, AgentSetup } from "./scope.js";

/** On the way to one answer. */
const MAX_HANDOFFS = 8;

const transferSchema = z.object({
  note: z.string().optional().describe("What you found out. They see what was said, but not your tools' results."),
});

function toolNameFor({ id }: AgentRef): string {
  return `transfer_to_${id.replace(/[^\w-]/g, "_")}`.slice(0, 64);
}

/** The tool with which a model asks for a hand-off. It does nothing: the run acts once the turn's calls are done. */
export function transferTool(target: AgentRef): Tool {
  const description = `Pass this conversation to ${target.id}, who answers from then on. ${target.description ?? ""}`;
  return tool(toolNameFor(target), description.trim(), transferSchema, () => `Passed to ${target.id}.`, {
    readOnly: true,
    security: { network: "none", filesystem: "none", sideEffects: "none" },
  });
}

/** The first hand-off that a reply asked for and was allowed. */
export function handoffIn(reply: Step, results: readonly ToolResult[], setup: AgentSetup): Handoff | undefined {
  for (const [index, call] of callsOf(reply.message).entries()) {
    const target = setup.handoffs?.find((candidate) => toolNameFor(candidate) === call.name);
    if (target && !results[index]?.isError)
      return { to: target.id, note: transferSchema.parse(JSON.parse(call.args.trim() || "{}")).note };
  }
  return undefined;
}

/** The setup of the agent with this id, among those that `agent`'s conversation can be passed to. */
export async function speakerSetup(agent: AgentRef, id: string): Promise<AgentSetup> {
  const team = new Set([agent.original]);
  for (const member of team) for (const target of member.handoffs) team.add(target);
  const speaker = [...team].find((member) => member.id === id);
  if (!speaker)
    throw new TroupeError("session-mismatch", `Agent "${agent.id}" was passed to "${id}", who is not in its handoffs.`);
  if (!agent.account.chain.includes(speaker.account)) {
    const rule = "A hand-off stays in one Troupe and keeps the first agent's budget";
    throw new TroupeError("config", `${rule}, so "${id}" cannot have a budget of its own.`);
  }
  const { setup } = await speaker.wake();
  return { ...setup, speaker, frame: { ...setup.frame, speaker: id } };
}

/** Starts the run's conversation anew, from what was said, in the frame of the agent that takes over. */
export function handOver({ agent, conversation, progress, emit }: ActiveRun, next: AgentSetup, handoff: Handoff): void {
  const handoffs = (progress.handoffs ?? 0) + 1;
  if (handoffs > MAX_HANDOFFS)
    throw new TroupeError("max-turns", `The agents passed one message on ${MAX_HANDOFFS} times and did not answer it.`);
  const from = conversation.head.frame.speaker ?? agent.original.id;
  const messages = withNote(writtenMessages(conversation.head.messages()), from, handoff.note);
  Object.assign(progress, { handoff: undefined, answer: undefined, handoffs, turnsOfOthers: progress.turns });
  conversation.restartAt(Step.start(next.frame, messages));
  emit({ type: "handoff", from, to: handoff.to });
}

/** Some chat templates refuse two user messages in a row, so the note joins the last one. */
function withNote(messages: Message[], from: string, note: string | undefined): Message[] {
  const last = messages.at(-1);
  if (!note?.trim() || last?.role !== "user") return messages;
  const body = joinBodies(last, `[A note from the agent ${from}, and not from the user: ${note}]`);
  return messages.with(-1, { role: "user", ...body });
}
