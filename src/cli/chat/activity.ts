import { counted, formatUsage } from "../../contracts/format.js";
import { oneLine } from "../../contracts/text.js";
import { addUsage, NO_USAGE, type Usage } from "../../contracts/usage.js";
import type { ChatEvent } from "../../runtime/chat/events.js";
import { callTitle, type ShownCall } from "./cards.js";
import { bad, bold, dim, good } from "./theme.js";

interface RunningCall extends ShownCall {
  progress?: string;
}

interface Member {
  label: string;
  children: Member[];
  calls: Map<string, RunningCall>;
  callsMade: number;
  usage: Usage;
  /** Absent while it works. */
  ending?: { error?: string };
}

function member(label: string): Member {
  return { label, children: [], calls: new Map(), callsMade: 0, usage: NO_USAGE };
}

/** What is under way: the calls of the speaker, which is the agent that answers the user, and the tree of the others. */
export class Activity {
  readonly #speaker = member("");
  readonly #others = new Map<string, Member>();

  /** The speaker's calls that have begun and not ended. Children and questions are shown in their own way. */
  get calls(): RunningCall[] {
    return [...this.#speaker.calls.values()].filter(({ toolName }) => !["spawn_agent", "ask_user"].includes(toolName));
  }

  /** Empty for the agent that speaks. */
  labelOf(agentId: string): string {
    return this.#others.get(agentId)?.label ?? "";
  }

  follow(event: ChatEvent): void {
    const { speaks } = event;
    if (event.type === "run-start" && !speaks) {
      const child = member(oneLine(event.label ?? event.agentId));
      const parent = this.#others.get(event.parentId ?? "") ?? this.#speaker;
      parent.children.push(child);
      this.#others.set(event.agentId, child);
    }
    const agent = speaks ? this.#speaker : this.#others.get(event.agentId);
    if (agent) update(agent, event);
  }

  lines(spinner: string): string[] {
    const calls = this.calls.map(
      (call) => `${spinner} ${callTitle(call)}${call.progress ? dim(` · ${call.progress}`) : ""}`,
    );
    return [...calls, ...branches(this.#speaker.children, "", spinner)];
  }

  /** Once every agent in the tree has ended, gives its last picture and starts a new one. */
  takeFinishedTree(): string[] | undefined {
    const { children } = this.#speaker;
    if (children.length === 0 || [...this.#others.values()].some(({ ending }) => !ending)) return undefined;
    this.#others.clear();
    return branches(children.splice(0), "", "");
  }
}

function update(agent: Member, event: ChatEvent): void {
  switch (event.type) {
    case "tool-exec-start":
      agent.calls.set(event.callId, { toolName: event.toolName, args: event.args });
      agent.callsMade += 1;
      break;
    case "tool-exec-progress": {
      const call = agent.calls.get(event.callId);
      const lines = event.progress.trimEnd().split(/[\r\n]/);
      if (call) call.progress = oneLine(lines.at(-1) ?? "", 200);
      break;
    }
    case "tool-exec-end":
      agent.calls.delete(event.callId);
      break;
    case "turn-done":
      agent.usage = addUsage(agent.usage, event.usage);
      break;
    case "run-done":
    case "error":
      agent.calls.clear();
      agent.ending = event.type === "error" ? { error: oneLine(event.message, 200) } : {};
      break;
  }
}

function branches(members: readonly Member[], indent: string, spinner: string): string[] {
  return members.flatMap((agent, index) => {
    const last = index === members.length - 1;
    const line = `${dim(indent + (last ? "└─" : "├─"))} ${statusOf(agent, spinner)}`;
    return [line, ...branches(agent.children, indent + (last ? "   " : "│  "), spinner)];
  });
}

function statusOf({ label, calls, callsMade, usage, ending }: Member, spinner: string): string {
  const made = callsMade > 0 ? `· ${counted(callsMade, "call")} ` : "";
  if (ending?.error) return `${bad("✗")} ${bold(label)} ${bad(ending.error)}`;
  if (ending) return `${good("✓")} ${bold(label)} ${dim(`${made}· ${formatUsage(usage)}`)}`;
  const current = [...calls.values()].at(-1);
  return `${spinner} ${bold(label)} ${dim("·")} ${describeWork(current)}`;
}

function describeWork(call: ShownCall | undefined): string {
  if (!call) return dim("working");
  return call.toolName === "spawn_agent" ? dim("waiting") : callTitle(call);
}
