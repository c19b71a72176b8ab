import { timeoutMs } from "../config/settings.js";
import { ignore } from "../contracts/async.js";
import type { MessageBody, ToolCall, ToolResult } from "../contracts/message.js";
import type { ToolContext } from "../contracts/tool.js";
import { resultBody } from "../contracts/tool-result.js";
import { dispatch, type ValidCall } from "../engine/dispatch.js";
import type { GuardedCall } from "../guard/guard.js";
import type { FamilyContext } from "./relatives.js";
import type { AgentRef } from "./scope.js";
import { guardedCall, type ToolCaller, toolContext } from "./tool-context.js";

function refuse(): never {
  throw new Error("Denied: this call is not part of a run.");
}

const NO_FAMILY: FamilyContext = { spawn: refuse, send: refuse, finish: ignore };

interface LoneCallOptions extends Pick<ToolCaller, "runId" | "signal" | "emit"> {
  /** Throws what the result should say, if the call may not run. */
  permit(call: ValidCall, guarded: GuardedCall): Promise<void> | void;
  /** Wraps the tool's own work. */
  around?(context: ToolContext, execute: () => Promise<MessageBody>): Promise<MessageBody>;
}

/** Makes one call with an agent's tools, outside any run. It leaves no trace in any conversation. */
export async function callAlone(agent: AgentRef, call: ToolCall, options: LoneCallOptions): Promise<ToolResult> {
  const { runId, signal, emit, permit, around } = options;
  const { setup } = await agent.wake();
  const { shared } = agent.scope;
  const caller: ToolCaller = { agent, agentId: agent.id, runId, setup, signal, emit };
  const [result] = await dispatch([call], {
    tools: setup.tools,
    clock: shared.clock,
    signal,
    timeoutMs: timeoutMs(shared.settings, "toolTimeoutSec"),
    known: new Map(),
    emit,
    record: ignore,
    permit: async (valid) => permit(valid, guardedCall(caller, valid)),
    execute(valid, callSignal) {
      const context = toolContext(caller, valid, callSignal, () => callSignal, NO_FAMILY);
      const execute = async (): Promise<MessageBody> => resultBody(await valid.tool.execute(valid.args, context));
      return around ? around(context, execute) : execute();
    },
    fit: (body) => body,
  });
  return result as ToolResult;
}

/** The whole of what a read-only call gives now, under the agent's rules. */
export async function probeTool(agent: AgentRef, call: ToolCall, signal: AbortSignal): Promise<string> {
  const permit: LoneCallOptions["permit"] = ({ readOnly }, guarded) => {
    if (!readOnly) throw new Error("Denied: only a read-only call is made again.");
    return agent.scope.guard.authorize(guarded);
  };
  return (await callAlone(agent, call, { runId: "reuse", signal, emit: ignore, permit })).content;
}
