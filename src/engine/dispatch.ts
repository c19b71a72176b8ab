import type { AgentEventBody } from "../bus/events.js";
import { abortable, withinTime } from "../contracts/async.js";
import type { Clock } from "../contracts/clock.js";
import { messageOf, TroupeError } from "../contracts/errors.js";
import type { MessageBody, ToolCall, ToolResult } from "../contracts/message.js";
import type { Tool } from "../contracts/tool.js";

const MAX_PARALLEL_CALLS = 8;

export interface ValidCall {
  /** Its place among the turn's calls. */
  index: number;
  call: ToolCall;
  tool: Tool;
  /** As the model gave them. */
  input: unknown;
  /** As the tool's schema gives them. */
  args: unknown;
  readOnly: boolean;
}

interface InvalidCall {
  index: number;
  call: ToolCall;
  input: unknown;
  problem: string;
}

export interface ToolDispatcher {
  tools: ReadonlyMap<string, Tool>;
  clock: Clock;
  signal: AbortSignal;
  timeoutMs: number;
  /** Results by index that an earlier try left. Those calls are not run again. */
  known: ReadonlyMap<number, ToolResult>;
  emit(event: AgentEventBody): void;
  /** Throws what the model is told if the call may not run. Its time does not count toward the deadline. */
  permit(call: ValidCall): Promise<void>;
  execute(call: ValidCall, signal: AbortSignal): Promise<MessageBody>;
  /** Brings a result within the size limit. */
  fit(body: MessageBody, call: ToolCall): MessageBody | Promise<MessageBody>;
  record(index: number, result: ToolResult): void;
}

/**
 * Answers a turn's calls, in the model's order: together if all are read-only, else one by one. Whatever goes wrong
 * with a call becomes its result. Rejects only when the signal aborts.
 */
export async function dispatch(calls: readonly ToolCall[], dispatcher: ToolDispatcher): Promise<ToolResult[]> {
  const checked = calls.map((call, index) => check(call, index, dispatcher.tools));
  const results = checked.map(({ index }) => dispatcher.known.get(index));
  const waiting = checked.filter(({ index }) => !results[index]);
  for (const { call, input } of waiting) {
    dispatcher.emit({ type: "tool-call-start", callId: call.id, toolName: call.name, args: input });
  }
  const together = waiting.every((call) => "problem" in call || call.readOnly);
  const atOnce = Math.min(together ? MAX_PARALLEL_CALLS : 1, waiting.length);
  await Promise.all(
    Array.from({ length: atOnce }, async () => {
      for (let next = waiting.shift(); next; next = waiting.shift())
        results[next.index] = await answer(next, dispatcher);
    }),
  );
  return results as ToolResult[];
}

function check(call: ToolCall, index: number, tools: ReadonlyMap<string, Tool>): ValidCall | InvalidCall {
  let input: unknown = call.args;
  if (call.problem) return { index, call, input, problem: call.problem };
  const tool = tools.get(call.name);
  try {
    input = JSON.parse(call.args.trim() || "{}");
    if (tool) {
      const args = tool.parse(input);
      return { index, call, tool, input, args, readOnly: tool.isReadOnly(args) };
    }
  } catch (error) {
    if (tool) return { index, call, input, problem: `Invalid arguments for ${call.name}:\n${messageOf(error)}` };
  }
  const known = tools.size > 0 ? `The tools are: ${[...tools.keys()].join(", ")}.` : "You have no tools.";
  return { index, call, input, problem: `There is no tool named ${JSON.stringify(call.name)}. ${known}` };
}

async function answer(checked: ValidCall | InvalidCall, dispatcher: ToolDispatcher): Promise<ToolResult> {
  const { call, index, input } = checked;
  const fields = { callId: call.id, toolName: call.name, args: input };
  let body: MessageBody;
  let isError = false;
  dispatcher.signal.throwIfAborted();
  try {
    if ("problem" in checked) throw new Error(checked.problem);
    await dispatcher.permit(checked);
    dispatcher.signal.throwIfAborted();
    dispatcher.emit({ type: "tool-exec-start", ...fields });
    body = await withinDeadline(checked, dispatcher);
  } catch (error) {
    dispatcher.signal.throwIfAborted();
    body = { content: messageOf(error) };
    isError = true;
  }
  const result = { callId: call.id, name: call.name, ...(await dispatcher.fit(body, call)), isError };
  dispatcher.record(index, result);
  dispatcher.emit({ type: "tool-exec-end", ...fields, result: result.content, isError });
  return result;
}

function withinDeadline(call: ValidCall, dispatcher: ToolDispatcher): Promise<MessageBody> {
  const timeoutMs = call.tool.timeoutMs ?? dispatcher.timeoutMs;
  const expired = (): TroupeError => {
    const outcome = call.readOnly ? "" : " What it had changed by then is unknown.";
    return new TroupeError("timeout", `${call.tool.name} timed out after ${timeoutMs / 1000} s.${outcome}`);
  };
  const execute = (signal: AbortSignal): Promise<MessageBody> => abortable(dispatcher.execute(call, signal), signal);
  return withinTime(timeoutMs, expired, dispatcher.signal, execute, dispatcher.clock);
}
