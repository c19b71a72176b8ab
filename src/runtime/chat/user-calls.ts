// `!command` and `@file`: tool calls that the user makes, whose results go to the model with a prompt.
import { stat } from "node:fs/promises";
import { resolve } from "node:path";
import { expandHome } from "../../config/home.js";
import { ignore } from "../../contracts/async.js";
import { joinBodies } from "../../contracts/content.js";
import { TroupeError } from "../../contracts/errors.js";
import type { MessageBody, ToolCall, ToolResult } from "../../contracts/message.js";
import { isInside, realPath } from "../../contracts/paths.js";
import { headAndTail } from "../../engine/result-size.js";
import type { Agent } from "../../supervisor/agent.js";
import { assertTakes } from "../../supervisor/agent-setup.js";
import { newId } from "../../supervisor/ids.js";
import type { ToolCaller } from "../../supervisor/tool-context.js";
import { callAlone } from "../../supervisor/tool-probe.js";
import { notingVersion } from "../../tools/file-versions.js";

const MAX_MENTIONS = 32;
/** `@path` or `@"a path"`, at the start of a word. */
const MENTION = /(?<![^\s(])@(?:"([^"\n]+)"|(\S+))/g;
const ATTACHMENT_START = /\n+<attachment /;

interface UserCall {
  name: "bash" | "read_file" | "ls";
  args: { command?: string; path?: string };
  /** A real path outside the folder, which this call may read. */
  outside?: string;
}

/** What the user typed, of a prompt that may have attachments. */
export function typedTextOf({ content }: MessageBody): string {
  return content.split(ATTACHMENT_START, 1)[0] ?? "";
}

/** Runs a command line. One that fails is a result too, so that the user can ask the model why. */
export async function runCommand(
  agent: Agent,
  command: string,
  signal: AbortSignal,
): Promise<{ output: string; failed: boolean; attachment: MessageBody }> {
  const { content, isError } = await callAsUser(agent, { name: "bash", args: { command } }, signal, ignore);
  const output = headAndTail(content, agent.scope.shared.settings.maxToolResultBytes);
  return { output, failed: isError === true, attachment: attachment("command", command, { content: output }) };
}

/** The files and folders that a prompt names after `@`. A word that names none, such as `@types/node`, is only text. */
export async function readMentions(agent: Agent, prompt: string, signal: AbortSignal): Promise<MessageBody[]> {
  const { workspace, bus } = agent.scope;
  const calls = new Map<string, UserCall>();
  for (const [, quoted, word = ""] of prompt.matchAll(MENTION)) {
    const call = await callFor(quoted ? [quoted] : [word, word.replace(/[.,;:!?)]{1,4}$/, "")], workspace.workdir);
    if (call?.args.path) calls.set(call.args.path, call);
    if (calls.size > MAX_MENTIONS) throw new TroupeError("config", `A prompt takes at most ${MAX_MENTIONS} files.`);
  }
  const attachments: MessageBody[] = [];
  for (const [path, call] of calls) {
    if (call.outside && !(await approvesOutside(agent, call, signal))) continue;
    const emit: ToolCaller["emit"] = (event) => void bus.emit(event, { agentId: agent.id, runId: "" });
    const result = await callAsUser(agent, call, signal, emit);
    if (result.isError) throw new TroupeError("config", `Nothing was sent, since @${path} cannot be attached.`);
    attachments.push(attachment("path", path, result));
  }
  return attachments;
}

async function callFor(spellings: readonly string[], workdir: string): Promise<UserCall | undefined> {
  for (const path of spellings.filter(Boolean).map((spelling) => expandHome(spelling))) {
    const found = await stat(resolve(workdir, path)).catch(ignore);
    if (!found) continue;
    const real = await realPath(resolve(workdir, path));
    const outside = isInside(workdir, real) ? undefined : real;
    return { name: found.isDirectory() ? "ls" : "read_file", args: { path }, outside };
  }
  return undefined;
}

/** Pasted text can name any file, so one outside the folder needs a yes. */
async function approvesOutside(agent: Agent, { name, outside }: UserCall, signal: AbortSignal): Promise<boolean> {
  const question = { toolName: name, args: { path: outside }, reason: "It is outside this folder." };
  return (await agent.scope.onAsk?.({ type: "approval", agentId: agent.id, ...question }, { signal })) === true;
}

/** It passes the rules, the sandbox and the trail like a model's call. Typing it is the approval that a rule may ask for. */
async function callAsUser(
  agent: Agent,
  { name, args, outside }: UserCall,
  signal: AbortSignal,
  emit: ToolCaller["emit"],
): Promise<ToolResult> {
  const { setup } = await agent.wake();
  const call: ToolCall = { type: "tool-call", id: newId("typed"), name, args: JSON.stringify(args) };
  return callAlone(agent, call, {
    runId: "",
    signal,
    emit,
    permit: (_, guarded) => agent.scope.guard.authorize({ ...guarded, approve: async () => true }),
    async around(context, execute) {
      if (outside) context.readable = [...context.readable, outside];
      const body = await (args.path ? notingVersion(context, args.path, execute) : execute());
      assertTakes(setup, body);
      return body;
    },
  });
}

function attachment(kind: "command" | "path", name: string, { content, parts }: MessageBody): MessageBody {
  return joinBodies(`<attachment ${kind}=${JSON.stringify(name)}>`, { content, parts }, "</attachment>");
}
