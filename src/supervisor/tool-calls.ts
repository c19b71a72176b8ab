import { AsyncLocalStorage } from "node:async_hooks";
import { setMaxListeners } from "node:events";
import { join } from "node:path";
import { timeoutMs } from "../config/settings.js";
import { abortable, type Deferred, deferred, ignore } from "../contracts/async.js";
import { withText, writtenTextOf } from "../contracts/content.js";
import { asTroupeError, messageOf, TroupeError } from "../contracts/errors.js";
import { callsOf, type MessageBody, type ToolCall, type ToolResult } from "../contracts/message.js";
import { isTool, needsApproval, type ToolContext } from "../contracts/tool.js";
import { resultBody } from "../contracts/tool-result.js";
import type { Step } from "../conversation/step.js";
import { dispatch, type ValidCall } from "../engine/dispatch.js";
import type { ToolsResult } from "../engine/loop.js";
import { headAndTail, spill } from "../engine/result-size.js";
import { notingVersion } from "../tools/file-versions.js";
import { WRITE_TOOLS } from "../tools/names.js";
import type { PortableTool } from "../tools/portable.js";
import type { ActiveRun } from "./active-run.js";
import { assertTakes } from "./agent-setup.js";
import type { EngineThread } from "./engine-thread.js";
import { handoffIn } from "./handoffs.js";
import { familyContext, takeNotes } from "./relatives.js";
import type { AgentRef } from "./scope.js";
import { guardedCall, toolContext } from "./tool-context.js";
import { decisionOrWait } from "./waiting.js";

export const SPILL_FOLDER = "tool-results";
const OUTCOME_UNKNOWN =
  "This call was interrupted and was not run again: outcome unknown. Check what it changed before you repeat it.";

/** Tells `fork()` that it is being called from inside one of that agent's own tool calls. */
export const currentCall = new AsyncLocalStorage<{ agent?: AgentRef; reply: Step; owned(): AbortSignal }>();

/** A run's tool calls. They belong to the run and not to a thread, so a restarted actor reattaches to them. */
export class ToolCalls {
  #running: { reply: Step; answered: Promise<ToolsResult> } | undefined;
  #thread: EngineThread | undefined;
  #nextThread: Deferred<void> | undefined;

  constructor(private readonly run: ActiveRun) {}

  /** Tools that run on a worker use this thread from now on. */
  useThread(thread: EngineThread): void {
    this.#thread = thread;
    this.#nextThread?.resolve();
    this.#nextThread = undefined;
  }

  /** Runs the calls of `reply`, once, and appends their results. */
  answer(reply: Step): Promise<ToolsResult> {
    if (this.#running?.reply !== reply) this.#running = { reply, answered: this.#answer(reply) };
    return this.#running.answered;
  }

  async #answer(reply: Step): Promise<ToolsResult> {
    const { agent, setup, conversation, signal, emit, progress, options, trace } = this.run;
    const { journal, shared } = agent.scope;
    const mutating = new Set<number>();
    const record = (index: number, result: ToolResult): void =>
      conversation.recordResult(reply, index, result, mutating.has(index));
    const results = await dispatch(callsOf(reply.message), {
      tools: setup.tools,
      clock: shared.clock,
      signal,
      timeoutMs: timeoutMs(shared.settings, "toolTimeoutSec"),
      known: conversation.results,
      emit,
      record,
      permit: async (call) => {
        await this.#authorize(call, reply);
        signal.throwIfAborted();
        // What a person has approved runs once, even if it only reads.
        if (call.readOnly && !needsApproval(call.tool, call.args)) return;
        mutating.add(call.index);
        // An agent's private worktree is rebuilt on a resume without the interrupted edit, so that edit can run again.
        if (agent.scope.keepChanges && WRITE_TOOLS.some((name) => name === call.tool.name)) return;
        // Stored first, so that whatever interrupts the call leaves this as its result.
        record(call.index, { callId: call.call.id, name: call.call.name, content: OUTCOME_UNKNOWN, isError: true });
        await journal?.durable().catch((error: unknown) => this.run.abort(asTroupeError(error, "storage")));
      },
      execute: (call, callSignal) => {
        const execute = (): Promise<MessageBody> => this.#execute(call, reply, callSignal);
        return this.#keepingChanges(call, trace ? trace.inToolCall(call.call.id, execute) : execute());
      },
      fit: (body, call) => {
        options.onToolResult?.(call, body.content);
        return this.#fit(body, call);
      },
    });
    signal.throwIfAborted();
    if (setup.handoffs) progress.handoff = handoffIn(reply, results, setup);
    conversation.append([{ role: "tool", results }, ...takeNotes(agent)]);
    return (progress.answer ?? progress.handoff) === undefined ? "answered" : "finished";
  }

  async #authorize(call: ValidCall, reply: Step): Promise<void> {
    const { tool, readOnly } = call;
    const { agent } = this.run;
    if (agent.rights.only?.has(tool.name) === false) throw new Error(`Denied: this agent may not use ${tool.name}.`);
    if (agent.rights.readOnly && !readOnly)
      throw new Error(`Denied: this agent is read-only, and this ${tool.name} call is not.`);
    const guarded = guardedCall(this.run, call);
    if (!agent.scope.onAsk && needsApproval(tool, call.args))
      guarded.approve = () => decisionOrWait(this.run, reply, call);
    await agent.scope.guard.authorize(guarded);
  }

  /** Changes that cannot be kept, as on a full disk, end the run. */
  #keepingChanges(call: ValidCall, running: Promise<MessageBody>): Promise<MessageBody> {
    const { keepChanges } = this.run.agent.scope;
    if (!keepChanges || call.readOnly) return running;
    return running
      .then(ignore, (failure: unknown) => failure)
      .then((failure) => keepChanges(call, failure))
      .catch((error: unknown) => this.run.abort(asTroupeError(error, "storage")))
      .then(() => running);
  }

  async #execute(call: ValidCall, reply: Step, signal: AbortSignal): Promise<MessageBody> {
    const source = this.run.setup.sources.get(call.tool.name);
    let owner: AbortController | undefined;
    const owned = (): AbortSignal => {
      if (!owner) {
        const controller = new AbortController();
        setMaxListeners(0, controller.signal);
        if (signal.aborted || !store.agent) controller.abort(new TroupeError("cancelled", "The tool call has ended."));
        signal.addEventListener("abort", () => controller.abort(signal.reason), { once: true });
        owner = controller;
      }
      return owner.signal;
    };
    const store: NonNullable<ReturnType<typeof currentCall.getStore>> = { agent: this.run.agent, reply, owned };
    const context = toolContext(this.run, call, signal, owned, familyContext(this.run, call.index, owned));
    try {
      const body =
        !source || isTool(source)
          ? resultBody(await currentCall.run(store, () => call.tool.execute(call.args, context)))
          : await this.#executePortable(source, call, context);
      this.#assertTakes(body);
      return body;
    } finally {
      store.agent = undefined;
      owner?.abort(new TroupeError("cancelled", "The tool call that started this has ended."));
    }
  }

  /** The model still reads the text that came with a file which it cannot be sent. */
  #assertTakes(body: MessageBody): void {
    try {
      assertTakes(this.run.setup, body);
    } catch (refusal) {
      throw new Error(`${messageOf(refusal)}\n${writtenTextOf(body)}`.trimEnd());
    }
  }

  #executePortable(tool: PortableTool, call: ValidCall, context: ToolContext): Promise<MessageBody> {
    const onWorker = (): Promise<MessageBody> => this.#executeOnWorker(tool, call, context);
    const readsFile = "builtIn" in tool && tool.builtIn === "read_file";
    if (!readsFile || !context.seenVersions) return onWorker();
    return notingVersion(context, (call.args as { path: string }).path, onWorker);
  }

  async #executeOnWorker(
    tool: PortableTool,
    { input, readOnly }: ValidCall,
    context: ToolContext,
  ): Promise<MessageBody> {
    const request = {
      ...this.run.agent.scope.workspace,
      tool,
      input,
      agentId: context.agentId,
      callId: context.callId,
    };
    for (;;) {
      const thread = await this.#liveThread(context.signal);
      try {
        return await thread.execute(request, context);
      } catch (error) {
        if (error !== thread.death) throw error;
        if (!readOnly) throw new Error(OUTCOME_UNKNOWN);
      }
    }
  }

  /** Waits for a restart if need be. */
  async #liveThread(signal: AbortSignal): Promise<EngineThread> {
    while (!this.#thread || this.#thread.death) {
      this.#nextThread ??= deferred();
      await abortable(this.#nextThread.promise, signal);
    }
    return this.#thread;
  }

  /** The limit is on text. Files have limits of their own. */
  #fit(body: MessageBody, call: ToolCall): MessageBody | Promise<MessageBody> {
    const { session, shared } = this.run.agent.scope;
    const maxBytes = shared.settings.maxToolResultBytes;
    const text = writtenTextOf(body);
    if (Buffer.byteLength(text) <= maxBytes) return body;
    const cut = (): MessageBody => withText(body, headAndTail(text, maxBytes));
    if (!session) return cut();
    return spill(text, maxBytes, join(session.dir, SPILL_FOLDER), call).then((head) => withText(body, head), cut);
  }
}
