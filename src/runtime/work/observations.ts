// An answer can be reused only while its tool calls would give the same results, so each call is noted with a digest.
import { digest } from "../../contracts/hash.js";
import type { ToolCall } from "../../contracts/message.js";
import { probeTool } from "../../supervisor/tool-probe.js";
import type { Executor, Observation } from "../../swarm/inputs.js";
import type { Job } from "../job.js";
import type { ExecuteTask, TaskAgents } from "./executor.js";

const OBSERVATIONS_KIND = "observations";

/** Adds to each answer the tool calls that it rests on, those made before a resume included. */
export function withObservations(execute: ExecuteTask, agents: TaskAgents): ExecuteTask {
  const { session } = agents.job.scope;
  return async (task) => {
    const allowed = await agents.allowedTools(task);
    const observations = (await session?.store.get<Observation[]>(OBSERVATIONS_KIND, task.id)) ?? [];
    const onToolResult = (call: ToolCall, text: string): void => {
      const { name, args } = call;
      task.onToolResult?.(call, text);
      // A spilled result is a copy of one that has been noted whole.
      if (!allowed.includes(name) || (session && args.includes(session.dir))) return;
      observations.push({ name, args, digest: digestOf(text, agents.job), quoted: quotedFiles(text) });
      session?.store.put(OBSERVATIONS_KIND, task.id, observations);
    };
    return { ...(await execute({ ...task, onToolResult })), observations };
  };
}

/** Gives the digest of what a noted call gives now. Each call is made once. */
export function observer(agents: TaskAgents, signal: AbortSignal): Executor["observe"] {
  const observed = new Map<string, Promise<string>>();
  return (setup, { name, args }) => {
    const id = digest(`${name} ${args}`);
    const probe = async (): Promise<string> => {
      const text = await probeTool(agents.sample(setup), { type: "tool-call", id, name, args }, signal);
      return digestOf(text, agents.job);
    };
    const seen = observed.get(id) ?? probe();
    observed.set(id, seen);
    return seen;
  };
}

/** A search gives each match as `path:line:text`. */
function quotedFiles(text: string): string[] {
  return [...new Set(text.match(/^.+?(?=:\d+:)/gm))];
}

function digestOf(text: string, job: Job): string {
  return digest(text.replaceAll(job.scope.workspace.workdir, "."));
}
