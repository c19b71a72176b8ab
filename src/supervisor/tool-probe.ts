import { timeoutMs } from "../config/settings.js";
import { ignore } from "../contracts/async.js";
import type { ToolCall } from "../contracts/message.js";
import { resultBody } from "../contracts/tool-result.js";
import { dispatch } from "../engine/dispatch.js";
import type { FamilyContext } from "./relatives.js";
import type { AgentRef } from "./scope.js";
import { guardedCall, type ToolCaller, toolContext } from "./tool-context.js";

function refuse(): never {
  throw new Error("Denied: this call is not part of a run.");
}

export const NO_FAMILY: FamilyContext = { spawn: refuse, send: refuse, finish: ignore };

/** The whole of what a read-only call gives now, under the agent's rules. It leaves no trace in any conversation. */
export async function probeTool(agent: AgentRef, call: ToolCall, signal: AbortSignal): Promise<string> {
  const { setup } = await agent.wake();
  const { guard, shared } = agent.scope;
  const caller: ToolCaller = { agent, agentId: agent.id, runId: "reuse", setup, signal, emit: ignore };
  const [result] = await dispatch([call], {
    tools: setup.tools,
    clock: shared.clock,
    signal,
    timeoutMs: timeoutMs(shared.settings, "toolTimeoutSec"),
    known: new Map(),
    emit: ignore,
    record: ignore,
    async permit(valid) {
      if (!valid.readOnly) throw new Error("Denied: only a read-only call is made again.");
      await guard.authorize(guardedCall(caller, valid));
    },
    async execute(valid, callSignal) {
      const context = toolContext(caller, valid, callSignal, () => callSignal, NO_FAMILY);
      return resultBody(await valid.tool.execute(valid.args, context));
    },
    fit: (body) => body,
  });
  return result?.content ?? "";
}
