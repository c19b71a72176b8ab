import { TroupeError } from "../contracts/errors.js";
import { digest } from "../contracts/hash.js";
import type { Step } from "../conversation/step.js";
import type { ValidCall } from "../engine/dispatch.js";
import type { ActiveRun } from "./active-run.js";
import { Approvals } from "./approvals.js";
import { newId } from "./ids.js";

/**
 * The stored decision on a call. Where there is none yet, the call is listed as waiting and the run ends, to go on
 * under its key. Returns nothing if the call cannot wait: there is no session, or this is a child of another's tool call.
 */
export async function decisionOrWait(run: ActiveRun, reply: Step, call: ValidCall): Promise<boolean | undefined> {
  const { agent, progress, prompt } = run;
  const { journal } = agent.scope;
  if (!journal || !prompt || agent.depth > 0) return undefined;
  const id = Approvals.idOf(agent.id, journal.rowOf(reply), call.index);
  const decision = await journal.approvals.decisionOn(id);
  run.signal.throwIfAborted();
  progress.waitsForApproval = decision === undefined;
  if (decision !== undefined) return decision;

  progress.key ??= newId("message");
  progress.promptHash = digest(prompt.content);
  run.conversation.saveProgress();
  const toolName = call.tool.name;
  journal.approvals.add({ id, agentId: agent.id, key: progress.key, toolName, args: call.input }, prompt);
  const waiting = new TroupeError("needs-approval", `A call of ${toolName} waits for approval, as ${id}.`);
  run.abort(waiting);
  throw waiting;
}
