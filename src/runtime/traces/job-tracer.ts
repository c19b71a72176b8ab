// Spans are made on the supervisor's thread from events, so no context has to cross to a worker.
import { type Context, context } from "@opentelemetry/api";
import type { Bus } from "../../bus/bus.js";
import type { PhaseProgress, TroupeEvent } from "../../bus/events.js";
import { isMadeUpId } from "../../supervisor/ids.js";
import type { AgentRef, RunTrace, Tracer } from "../../supervisor/scope.js";
import { AgentSpans } from "./agent-spans.js";
import { Operation, type SpanFailure } from "./operation.js";

/** Makes a job's spans, and decides which one each agent's belong under. */
export class JobTracer implements Tracer {
  #workflow: Operation | undefined;
  readonly #phases = new Map<string, Operation>();
  /** The phase of each task that is open. */
  readonly #tasks = new Map<string, string>();
  readonly #working = new Map<AgentRef, Operation>();

  constructor(private readonly bus: Bus) {}

  follow(agent: AgentRef): RunTrace {
    const phase = this.#phaseOf(agent);
    const parent = (phase && this.#phases.get(phase)?.context) || this.#contextOf(agent);
    return new AgentSpans(agent, { parent, name: phase ?? givenName(agent), working: this.#working });
  }

  /** Makes a span of the run that this job is for, with its phases beneath it. `work` must not reject. */
  async workflow<Report extends { incomplete?: SpanFailure }>(
    { name, session }: { name: string; session: string },
    work: () => Promise<Report>,
  ): Promise<Report> {
    const workflow = new Operation(context.active(), `invoke_workflow ${name}`, {
      "gen_ai.operation.name": "invoke_workflow",
      "gen_ai.workflow.name": name,
      "gen_ai.conversation.id": session,
    });
    this.#workflow = workflow;
    this.bus.events$.subscribe((event) => this.#record(event, workflow));
    const report = await workflow.around(work);
    for (const phase of this.#phases.values()) phase.end(report.incomplete);
    workflow.end(report.incomplete);
    return report;
  }

  #record(event: TroupeEvent, workflow: Operation): void {
    if (event.type === "task-start") this.#tasks.set(event.task, event.phase);
    else if (event.type === "task-done") this.#tasks.delete(event.task);
    else if (event.type === "phase-done") this.#endPhase(event.phase, event.progress);
    else if (event.type === "swarm-done") workflow.span.setAttribute("troupe.findings", event.findings);
    else if (event.type === "phase-start") {
      const phase = new Operation(workflow.context, `phase ${event.phase}`, { "troupe.phase": event.phase });
      this.#phases.set(event.phase, phase);
    }
  }

  #endPhase(id: string, { done, reused, failed, pending }: PhaseProgress): void {
    const phase = this.#phases.get(id);
    this.#phases.delete(id);
    for (const [state, count] of Object.entries({ done, reused, failed, pending }))
      phase?.span.setAttribute(`troupe.tasks.${state}`, count);
    phase?.end(failed + pending > 0 ? { kind: "incomplete" } : undefined);
  }

  /** A task's agent has the task's id. If a fallback model takes the task over, its id is `TASK-` and a suffix. */
  #phaseOf({ id, depth }: AgentRef): string | undefined {
    if (depth > 0) return undefined;
    return this.#tasks.get(id) ?? [...this.#tasks].find(([task]) => id.startsWith(`${task}-`))?.[1];
  }

  /** The sender's span. A child that no tool call started, as for a compaction, goes under its parent's. */
  #contextOf({ parent, depth }: AgentRef): Context {
    const active = context.active();
    const owner = (parent && depth > parent.depth ? this.#working.get(parent) : undefined) ?? this.#workflow;
    if (!owner) return active;
    return Operation.of(active)?.isBeneath(owner) ? active : owner.context;
  }
}

/** The id that the program gave to the agent, or to the one that it is a fork of. */
function givenName({ original: { id, depth } }: AgentRef): string | undefined {
  return depth > 0 || isMadeUpId(id) ? undefined : id;
}
