// What becomes of a task that a service refuses: it is not sent there again, and the service's `fallback` may take it.
import { serviceName, settingsOfService } from "../../config/services.js";
import type { Settings } from "../../config/settings.js";
import { asTroupeError, type ErrorKind, TroupeError } from "../../contracts/errors.js";
import { addUsage } from "../../contracts/usage.js";
import { writtenMessages } from "../../conversation/conversation.js";
import type { Scope } from "../../supervisor/scope.js";
import type { Answer } from "../../swarm/inputs.js";
import type { AgentTask, ExecuteTask } from "./executor.js";

const REFUSAL_KIND = "refusal";
/**
 * If the fallback fails with one of these, the task is left for a resume. Any other failure is reported as the refusal,
 * so that a wrong key for the fallback, say, does not stop the first service's other tasks.
 */
const LEAVE_PENDING: readonly ErrorKind[] = ["budget", "cancelled", "storage"];

/** Throws if a `fallback` names no service, or its own. */
export function assertFallbacksExist(settings: Settings): void {
  for (const name of [undefined, ...Object.keys(settings.services)]) {
    const { fallback } = settingsOfService(settings, name);
    if (fallback === undefined) continue;
    if (serviceName(fallback) === name)
      throw new TroupeError("config", `The service "${fallback}" cannot be its own fallback.`);
    settingsOfService(settings, fallback);
  }
}

/** A task that this session has seen refused fails with the same reason, and with no request. */
export function withRefusalsKept(execute: ExecuteTask, { session }: Scope): ExecuteTask {
  return async (task) => {
    const reason = await session?.store.get<string>(REFUSAL_KIND, task.id);
    if (reason !== undefined) throw new TroupeError("refused", reason);
    return execute(task).catch((error: unknown) => {
      if (error instanceof TroupeError && error.kind === "refused")
        session?.store.put(REFUSAL_KIND, task.id, error.message);
      throw error;
    });
  };
}

export function withFallback(execute: ExecuteTask, scope: Scope, notice: (message: string) => void): ExecuteTask {
  return (task) =>
    execute(task).catch(async (cause: unknown) => {
      const { fallback } = settingsOfService(scope.shared.settings, task.setup.service);
      if (!(cause instanceof TroupeError) || cause.kind !== "refused" || fallback === undefined) throw cause;
      try {
        const answer = await executeOn(fallback, task, execute, scope);
        notice(`${task.label} was refused, and the service ${fallback} answered instead.`);
        return { ...answer, usage: addUsage(cause.usage, answer.usage) };
      } catch (second) {
        const { kind, message, usage } = asTroupeError(second);
        const spent = { usage: addUsage(cause.usage, usage) };
        if (LEAVE_PENDING.includes(kind)) throw new TroupeError(kind, message, spent);
        throw new TroupeError("refused", `${cause.message} The fallback ${fallback} failed too: ${message}`, spent);
      }
    });
}

async function executeOn(service: string, task: AgentTask, execute: ExecuteTask, { shared }: Scope): Promise<Answer> {
  const { name: model } = await shared.describe({ service });
  const setup = { service: serviceName(service), model, tools: task.setup.tools };
  const answer = await execute({ ...task, id: `${task.id}-${service}-${model}`, setup, cold: task.from !== undefined });
  // Its forks go back to the first service, which cannot read another's thinking or tool calls.
  const conversation = answer.conversation && { messages: writtenMessages(answer.conversation.messages) };
  return { ...answer, conversation };
}
