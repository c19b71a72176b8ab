import type { Link } from "../bus/link.js";
import type { MessageBody } from "../contracts/message.js";
import type { ToolContext } from "../contracts/tool.js";
import { resultBody } from "../contracts/tool-result.js";
import { loadTool } from "../tools/portable.js";
import type { ContextMethod, SupervisorSide, ToolRequest } from "./protocol.js";

/** Runs a tool on this thread, with a context whose effects happen on the supervisor's side. */
export async function runWorkerTool(
  link: Link<SupervisorSide>,
  id: number,
  request: ToolRequest,
  signal: AbortSignal,
): Promise<MessageBody> {
  const { tool: reference, input, ...fields } = request;
  const forward =
    <Result>(method: ContextMethod) =>
    (...args: unknown[]): Promise<Result> =>
      link.call("context", id, method, args) as Promise<Result>;
  const context: ToolContext = {
    ...fields,
    signal,
    exec: forward("exec"),
    snapshot: forward("snapshot"),
    visible: forward("visible"),
    checkUrl: forward("checkUrl"),
    audit: forward("audit"),
    spawn: forward("spawn"),
    send: forward("send"),
    ask: forward("ask"),
    progress: (text) => void link.tell("context", id, "progress", [text]),
    finish: (answer) => void link.tell("context", id, "finish", [answer]),
    async lock(path, work) {
      await link.call("lock", id, path);
      try {
        return await work();
      } finally {
        link.tell("unlock", id, path);
      }
    },
  };
  const tool = await loadTool(reference);
  // If the tool ends the thread, what the other agents and tools have said so far is already out.
  link.flush();
  return resultBody(await tool.execute(tool.parse(input), context));
}
