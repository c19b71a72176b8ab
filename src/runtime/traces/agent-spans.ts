import { type Attributes, type Context, SpanKind } from "@opentelemetry/api";
import type { AgentEventBody } from "../../bus/events.js";
import { addUsage, NO_USAGE, type Usage } from "../../contracts/usage.js";
import type { AgentRef, AgentSetup, RunTrace } from "../../supervisor/scope.js";
import { clipped, messagesJson, modelAttributes, usageAttributes } from "./attributes.js";
import { Operation, type SpanFailure } from "./operation.js";

type EventOf<Type> = Extract<AgentEventBody, { type: Type }>;

export interface AgentPlace {
  parent: Context;
  name: string | undefined;
  /** The spans of the job's agents that are at work. This one is listed while it is. */
  working: Map<AgentRef, Operation>;
}

/** The spans of one message to an agent: its own, and beneath it one for each model call and each tool call. */
export class AgentSpans implements RunTrace {
  #invocation: Operation | undefined;
  #setup: AgentSetup | undefined;
  #chat: Operation | undefined;
  #replyText = "";
  #usage: Usage = NO_USAGE;
  readonly #tools = new Map<string, Operation>();

  constructor(
    private readonly agent: AgentRef,
    private readonly place: AgentPlace,
  ) {}

  use(setup: AgentSetup): void {
    this.#setup = setup;
    this.#own.span.setAttributes(modelAttributes(setup));
  }

  inToolCall<T>(callId: string, work: () => T): T {
    return (this.#tools.get(callId) ?? this.#own).around(work);
  }

  record(event: AgentEventBody): void {
    switch (event.type) {
      case "run-start":
        this.#begin(event);
        break;
      case "turn-start":
        this.#beginChat(event);
        break;
      case "text-delta":
        if (this.#chat?.capturesContent) this.#replyText += event.delta;
        break;
      case "turn-done":
        this.#finishChat(event);
        break;
      case "turn-retry":
        this.#endChat({ kind: "retried", message: event.reason });
        break;
      case "agent-restart":
        this.#endChat({ kind: "crashed", message: event.reason });
        this.#own.span.addEvent("troupe.restart");
        break;
      case "tool-exec-start":
        this.#tools.set(event.callId, this.#beginTool(event));
        break;
      case "tool-exec-end":
        this.#endTool(event);
        break;
      case "handoff":
        this.#own.span.addEvent("troupe.handoff", { from: event.from, to: event.to });
        break;
      case "compaction":
        this.#own.span.addEvent("troupe.compaction", { before: event.beforeTokens, after: event.afterTokens });
        break;
      case "run-done":
        this.#own.span.setAttributes({ "troupe.answered_by": event.answeredBy });
        this.#own.setContent(() => ({ "gen_ai.output.messages": messagesJson("assistant", event.text, "end") }));
        this.#end();
        break;
      case "error":
        this.#end(event);
        break;
    }
  }

  /** The agent's own span. It starts at first use, since a message that is cancelled while it waits has no `run-start`. */
  get #own(): Operation {
    if (this.#invocation) return this.#invocation;
    const { parent, name, working } = this.place;
    this.#invocation = new Operation(parent, name ? `invoke_agent ${name}` : "invoke_agent", {
      ...this.#about("invoke_agent"),
      "gen_ai.agent.id": this.agent.id,
      "gen_ai.agent.name": name,
    });
    if (!working.has(this.agent)) working.set(this.agent, this.#invocation);
    return this.#invocation;
  }

  #about(operation: string): Attributes {
    return { "gen_ai.operation.name": operation, "gen_ai.conversation.id": this.agent.scope.session?.name };
  }

  #begin({ prompt, model, parentId, forked, label }: EventOf<"run-start">): void {
    this.#own.span.setAttributes({
      "gen_ai.request.model": model,
      "troupe.agent.parent_id": parentId,
      "troupe.agent.forked": forked,
    });
    this.#own.setContent(() => ({ "gen_ai.input.messages": messagesJson("user", prompt), "troupe.label": label }));
  }

  #beginChat({ turn, waitedMs }: EventOf<"turn-start">): void {
    const setup = this.#setup as AgentSetup;
    const attributes = {
      ...this.#about("chat"),
      ...modelAttributes(setup),
      "troupe.turn": turn,
      "troupe.waited_ms": Math.round(waitedMs),
    };
    // The last call is still open if the service refused it and no retry was announced, as when it was too long.
    this.#endChat({ kind: "service" });
    this.#chat = new Operation(this.#own.context, `chat ${setup.model.name}`, attributes, SpanKind.CLIENT);
  }

  #finishChat({ usage, stopReason }: EventOf<"turn-done">): void {
    const chat = this.#chat;
    this.#usage = addUsage(this.#usage, usage);
    chat?.charge(usage);
    chat?.span.setAttributes({ ...usageAttributes(usage), "gen_ai.response.finish_reasons": [stopReason] });
    chat?.setContent(() => ({ "gen_ai.output.messages": messagesJson("assistant", this.#replyText, stopReason) }));
    this.#endChat();
  }

  #endChat(failure?: SpanFailure): void {
    this.#chat?.end(failure);
    this.#chat = undefined;
    this.#replyText = "";
  }

  #beginTool({ callId, toolName, args }: EventOf<"tool-exec-start" | "tool-exec-end">): Operation {
    const call = new Operation(this.#own.context, `execute_tool ${toolName}`, {
      ...this.#about("execute_tool"),
      "gen_ai.tool.name": toolName,
      "gen_ai.tool.call.id": callId,
    });
    call.setContent(() => ({ "gen_ai.tool.call.arguments": clipped(JSON.stringify(args)) }));
    return call;
  }

  /** A call that was denied, or was not valid, ends without having started. */
  #endTool(event: EventOf<"tool-exec-end">): void {
    const started = this.#tools.get(event.callId);
    const call = started ?? this.#beginTool(event);
    this.#tools.delete(event.callId);
    call.setContent(() => ({ "gen_ai.tool.call.result": clipped(event.result) }));
    call.end(event.isError ? { kind: started ? "tool-failed" : "tool-not-run", message: event.result } : undefined);
  }

  #end(failure?: SpanFailure): void {
    const { working } = this.place;
    const own = this.#own;
    this.#endChat(failure);
    for (const call of this.#tools.values()) call.end(failure);
    own.span.setAttributes(usageAttributes(this.#usage));
    own.end(failure);
    if (working.get(this.agent) === own) working.delete(this.agent);
  }
}
