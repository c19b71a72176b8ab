import { TroupeError } from "../contracts/errors.js";
import type { Message } from "../contracts/message.js";
import type { ChildRequest, ChildResult, ToolContext } from "../contracts/tool.js";
import { addUsage, type Usage } from "../contracts/usage.js";
import type { Step } from "../conversation/step.js";
import type { ActiveRun } from "./active-run.js";
import { sameModelAs } from "./agent-setup.js";
import type { AgentRef } from "./scope.js";

export const MAX_CHILD_DEPTH = 4;
/** How many agents may be started, at all depths together, on the way to one answer. */
export const MAX_DESCENDANTS = 64;
const REMEMBERED_CHILDREN = 64;
const MAX_NOTES = 64;

const forkPoints = new WeakMap<Step, Step>();
/** How many agents a top-level run has started. Its children, at every depth, add to the same count. */
const families = new WeakMap<ActiveRun | AgentRef, { started: number }>();

function familyOf(run: ActiveRun): { started: number } {
  const family = families.get(run) ?? families.get(run.agent) ?? { started: 0 };
  families.set(run, family);
  return family;
}

/** Where the forks made inside a turn's calls branch off. They all get the same step, so they share one prefix. */
export function forkPointIn(reply: Step): Step {
  const step =
    forkPoints.get(reply) ?? reply.closeCalls("You are a branch of this conversation. This call goes on elsewhere.");
  forkPoints.set(reply, step);
  return step;
}

/** The parts of a tool's context that need a run. */
export type FamilyContext = Pick<ToolContext, "spawn" | "send" | "finish">;

/** For the `index`-th call of the run's last reply. `owned` gives a signal that aborts when the call ends. */
export function familyContext(run: ActiveRun, index: number, owned: () => AbortSignal): FamilyContext {
  const row = run.agent.scope.journal?.rowOf(run.conversation.head);
  let children = 0;
  return {
    spawn(request) {
      children += 1;
      return spawnChild(run, request, row === undefined ? undefined : `child-${row}-${index}-${children}`, owned());
    },
    send: (to, text) => sendToRelative(run, to, text, owned()),
    finish(answer) {
      run.progress.answer = answer;
    },
  };
}

/** Runs a child of a tool call. With `id`, a call that is run again after a crash meets the same child again. */
async function spawnChild(
  run: ActiveRun,
  request: ChildRequest,
  id: string | undefined,
  signal: AbortSignal,
): Promise<ChildResult> {
  const { agent, setup, conversation } = run;
  const { prompt, fork, system, tools = [...setup.sources.keys()], readOnly, budget, label } = request;
  if (agent.depth >= MAX_CHILD_DEPTH) throw new TroupeError("config", `Agents nest at most ${MAX_CHILD_DEPTH} deep.`);
  const sources = tools.map((name) => {
    const source = setup.sources.get(name);
    if (!source) throw new TroupeError("config", `A child can only have its parent's tools, and "${name}" is not one.`);
    return source;
  });
  const family = familyOf(run);
  family.started += 1;
  if (family.started > MAX_DESCENDANTS)
    throw new TroupeError(
      "config",
      `At most ${MAX_DESCENDANTS} agents may be started for one prompt. Do the rest yourself.`,
    );
  const options = { id, label, budget, readOnly, only: tools };
  const child = fork
    ? agent.child(options, forkPointIn(conversation.head))
    : agent.child({
        ...options,
        system: system ?? conversation.head.frame.system,
        ...sameModelAs(setup),
        tools: sources,
      });
  agent.children ??= new Map();
  agent.children.set(child.id, child);
  for (const oldest of agent.children.keys())
    if (agent.children.size > REMEMBERED_CHILDREN) agent.children.delete(oldest);
  return { agentId: child.id, ...(await delegate(run, child, prompt, { signal, key: id && "task" })) };
}

/** A child's run, whose usage is part of this one's whether it succeeds or fails. */
export async function delegate(
  run: ActiveRun,
  child: AgentRef,
  ...message: Parameters<AgentRef["send"]>
): Promise<{ text: string; usage: Usage }> {
  const count = (usage: Usage): void => {
    run.progress.usage = addUsage(run.progress.usage, usage);
  };
  families.set(child, familyOf(run));
  try {
    const { text, usage } = await child.send(...message);
    count(usage);
    return { text, usage };
  } catch (error) {
    if (error instanceof TroupeError) count(error.usage);
    throw error;
  }
}

/** Takes what relatives have written since the last turn. */
export function takeNotes(agent: AgentRef): Message[] {
  return (agent.notes?.splice(0) ?? []).map((content) => ({ role: "user", content }));
}

async function sendToRelative(
  run: ActiveRun,
  to: string,
  text: string,
  signal: AbortSignal,
): Promise<string | undefined> {
  const { agent } = run;
  const toParent = to === "parent" || to === agent.parent?.id;
  const relative = toParent ? agent.parent : agent.children?.get(to);
  if (!relative)
    throw new TroupeError("config", `${JSON.stringify(to)} is neither this agent's parent nor one of its children.`);
  run.emit({ type: "agent-message", to: relative.id, text });
  if (!toParent && !relative.busy) return (await delegate(run, relative, text, { signal })).text;
  relative.notes ??= [];
  if (relative.notes.length >= MAX_NOTES)
    throw new TroupeError("mailbox-full", `That agent has ${MAX_NOTES} unread messages.`);
  relative.notes.push(`A message from agent ${agent.label ?? agent.id}:\n${text}`);
  return undefined;
}
