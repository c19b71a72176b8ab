import { resolve } from "node:path";
import { abortable } from "../contracts/async.js";
import { TroupeError } from "../contracts/errors.js";
import { realPath } from "../contracts/paths.js";
import type { ToolContext } from "../contracts/tool.js";
import type { ValidCall } from "../engine/dispatch.js";
import type { GuardedCall } from "../guard/guard.js";
import { runProcess } from "../process/start.js";
import type { ActiveRun } from "./active-run.js";
import type { FamilyContext } from "./relatives.js";

/** Who makes a tool call. */
export type ToolCaller = Pick<ActiveRun, "agent" | "agentId" | "runId" | "setup" | "signal" | "emit">;

/** A call as the guard sees it. An approval goes to the job's one handler, however deep the agent is. */
export function guardedCall(
  { agent, agentId, runId, setup, signal, emit }: ToolCaller,
  { tool, args, input }: ValidCall,
): GuardedCall {
  const approve = async (reason?: string, shown: unknown = input): Promise<boolean | undefined> => {
    const { onAsk } = agent.scope;
    if (!onAsk) return undefined;
    const answer = onAsk(
      { type: "approval", agentId, label: agent.label, toolName: tool.name, args: shown, reason },
      { signal },
    );
    return (await abortable(Promise.resolve(answer), signal)) === true;
  };
  return { agentId, runId, tool, tools: setup.tools, args, emit, approve };
}

/** What one tool call can reach. `owned` gives a signal that aborts when the call ends, for the work that it starts. */
export function toolContext(
  run: ToolCaller,
  valid: ValidCall,
  signal: AbortSignal,
  owned: () => AbortSignal,
  family: FamilyContext,
): ToolContext {
  const { call, input } = valid;
  const { agent } = run;
  const { workspace, guard, onAsk, shared, snapshots } = agent.scope;
  return {
    ...workspace,
    agentId: agent.id,
    callId: call.id,
    signal,
    get lifetime(): AbortSignal {
      return agent.lifetime;
    },
    seenVersions: run.setup.tools.has("write_file") ? agent.seenVersions : undefined,
    progress(text) {
      if (!signal.aborted)
        run.emit({ type: "tool-exec-progress", callId: call.id, toolName: call.name, args: input, progress: text });
    },
    async exec(command, args, { cwd = ".", env, timeoutMs = guard.commandTimeoutMs, ...options } = {}) {
      const confined = await guard.confine({ command, args, env, cwd: resolve(workspace.workdir, cwd) });
      return runProcess(confined, { ...options, timeoutMs, signal: owned() });
    },
    lock: (path, work) => shared.locks.hold(resolve(workspace.workdir, path), work),
    snapshot: async (path) => void (await snapshots?.take(await realPath(resolve(workspace.workdir, path)))),
    visible: async (paths) => guard.visible(paths, call.name, valid.args),
    checkUrl: async (url, privateAddress) => guard.checkUrl(guardedCall(run, valid), url, privateAddress),
    audit: async (action, details) => guard.audit(guardedCall(run, valid), action, details),
    ...family,
    async ask(question, options) {
      if (!onAsk)
        throw new TroupeError("config", "There is nobody to ask. Decide for yourself, and say what you assumed.");
      const answer = onAsk(
        { type: "question", agentId: agent.id, label: agent.label, question, options },
        { signal: owned() },
      );
      return String(await abortable(Promise.resolve(answer), signal));
    },
  };
}
