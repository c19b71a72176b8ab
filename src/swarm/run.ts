import type { Bus } from "../bus/bus.js";
import type { PhaseOutline, Spend } from "../bus/events.js";
import type { Account } from "../supervisor/account.js";
import { Allowance, reservesAhead } from "./allowance.js";
import { Board, type Ending, outcomeOf, succeeded, type Task } from "./board.js";
import type { Experience } from "./experience.js";
import { totalUsd } from "./forecast.js";
import type { Executor } from "./inputs.js";
import { AnswerMemory, type MemoryOptions } from "./memory.js";
import { PhaseRun, type SwarmState } from "./phase-run.js";
import type { Phase, Plan } from "./plan.js";
import { Prompts } from "./prompts.js";
import type { PhaseReport, TaskError, TaskReport } from "./types.js";

export interface SwarmOptions extends MemoryOptions {
  plan: Plan;
  /** The session's name, which events carry. */
  id: string;
  account: Account;
  experience: Experience;
  bus: Bus;
  signal: AbortSignal;
  /** Why no task may begin. What the session has paid for is still used. */
  halt?: TaskError;
  notice(message: string): void;
  /** Called as each task ends, before any task that its answer leads to. */
  onTask?(task: Task): void;
  /** Called when all phases have ended. It may redo tasks, and revise their endings. */
  afterPhases?(swarm: Swarm): Promise<void>;
}

export interface SwarmResult {
  /** The chief reason why some task has no answer. Absent if all have. */
  stop?: TaskError;
  /** Phase by phase. Of a phase that forgets its tasks, only the first that have no answer. */
  tasks: Task[];
  outputs: Record<string, unknown>;
  phases: PhaseReport[];
  timeline: TaskReport[];
  reuseSavedUsd: number | null;
}

export function spendOf({ spent: { usage, usd, tokens, lost } }: Account): Spend {
  return { usage, usd, tokens, ...(lost.attempts > 0 && { lost }) };
}

/** One run of a plan. All phases start together, and each waits for what it names. */
export class Swarm implements SwarmState {
  readonly board: Board;
  readonly memory: AnswerMemory;
  readonly experience: Experience;
  readonly executor: Executor;
  readonly account: Account;
  readonly signal: AbortSignal;
  halt: TaskError | undefined;
  readonly serviceHalts: SwarmState["serviceHalts"] = new Map();
  readonly #runs = new Map<string, PhaseRun>();
  /** What the reused tasks that have been forgotten once cost. */
  #forgottenSavingsUsd: number | null = 0;

  constructor(private readonly options: SwarmOptions) {
    const { plan, corpus, account } = options;
    this.board = new Board(plan, corpus);
    this.memory = new AnswerMemory(options, new Prompts(this.board, corpus, options.notice));
    this.experience = options.experience;
    this.executor = options.executor;
    this.account = account;
    this.signal = options.signal;
    this.halt = options.halt;
    const limited = account.budget.usd !== undefined || account.budget.tokens !== undefined;
    const allowances = new Map<string, Allowance>();
    for (const phase of plan.phases) {
      const ahead = limited ? reservesAhead(phase, plan.phases) : [];
      const names = ahead.map(({ id }) => id).join();
      if (names && !allowances.has(names)) allowances.set(names, new Allowance(account, ahead));
      this.#runs.set(phase.id, new PhaseRun(phase, this, allowances.get(names)));
    }
  }

  outline(): PhaseOutline[] {
    return this.options.plan.phases.map(({ id, fork, service, each }) => {
      if (each?.root === "phase") return { id, fork, service };
      const files = this.board.tasksOf(id).flatMap(({ item }) => item.files ?? []);
      return { id, fork, service, tasks: this.board.progressOf(id).tasks, files };
    });
  }

  /** Failures, a spent budget and a cancellation are all in the result. */
  async run(): Promise<SwarmResult> {
    const turns = this.options.bus.events$.subscribe((event) => {
      if (event.type === "turn-done") this.experience.turnDone(event.agentId, event.usage);
    });
    await Promise.all([...this.#runs.values()].map((run) => run.run())).finally(() => turns.unsubscribe());
    await this.options.afterPhases?.(this);
    const { phases } = this.options.plan;
    const tasks = phases.flatMap(({ id }) => this.board.tasksOf(id));
    const savings = tasks.flatMap(({ ending }) => (ending?.state === "reused" ? [ending.savedUsd ?? null] : []));
    const failures = phases.reduce((sum, { id }) => sum + this.board.progressOf(id).failed, 0);
    // The answers for rows are read one by one from the session, unless they are findings or the like.
    const reported = phases.filter(
      ({ each, written }) => each?.root !== "inputs" || typeof written.output === "string",
    );
    return {
      stop: this.halt ?? [...this.serviceHalts.values()][0] ?? chiefCause(tasks, failures),
      tasks,
      outputs: Object.fromEntries(reported.map((phase) => [phase.id, this.#outputOf(phase)])),
      phases: phases.map((phase) => ({
        id: phase.id,
        fork: phase.fork,
        service: phase.service,
        model: this.memory.setupOf(phase).model,
        ...this.board.progressOf(phase.id),
        usage: this.runOf(phase.id).account.spent.usage,
      })),
      timeline: tasks.map(reportOf),
      reuseSavedUsd: totalUsd([this.#forgottenSavingsUsd, ...savings]),
    };
  }

  runOf(phase: string): PhaseRun {
    return this.#runs.get(phase) as PhaseRun;
  }

  phaseStarted(phase: Phase): void {
    this.options.bus.emit({ type: "phase-start", ...this.#about(phase) });
  }

  taskStarted({ phase, id, item }: Task): void {
    this.experience.taskStarted(id);
    this.options.bus.emit({ type: "task-start", ...this.#about(phase), task: id, label: item.label });
  }

  taskEnded(task: Task, ending: Ending): void {
    const { state, usage, error, startedAt, reusedFrom } = ending;
    const followers = this.board.end(task, ending);
    const fromAnswer = followers.filter(({ item }) => !item.foreseen).map(({ phase }) => phase);
    this.experience.taskEnded(task.id, task.phase, state === "done" ? fromAnswer : undefined);
    if (task.phase.forgetsTasks && state === "reused")
      this.#forgottenSavingsUsd = totalUsd([this.#forgottenSavingsUsd, ending.savedUsd ?? null]);
    this.options.onTask?.(task);
    for (const follower of followers) this.runOf(follower.phase.id).add(follower);
    if (state === "pending" && startedAt === undefined) return;
    const what = { task: task.id, label: task.item.label, state, usage, error, files: task.item.files, reusedFrom };
    this.options.bus.emit({ type: "task-done", ...this.#about(task.phase), ...what, spend: spendOf(this.account) });
  }

  phaseEnded(phase: Phase): void {
    const output = phase.each ? undefined : this.#outputOf(phase);
    this.options.bus.emit({ type: "phase-done", ...this.#about(phase), output });
  }

  #about({ id }: Phase): { session: string; at: number; phase: string; progress: ReturnType<Board["progressOf"]> } {
    return { session: this.options.id, at: Date.now(), phase: id, progress: this.board.progressOf(id) };
  }

  #outputOf(phase: Phase): unknown {
    const tasks = this.board.tasksOf(phase.id);
    return phase.each ? tasks.map(outcomeOf) : tasks[0]?.ending?.output;
  }
}

/** A spent budget, since it has a cure of its own, or else the first failure. */
function chiefCause(tasks: readonly Task[], failures: number): TaskError | undefined {
  const unanswered = tasks.filter((task) => !succeeded(task));
  const spent = unanswered.find(({ ending }) => ending?.error?.kind === "budget");
  if (spent) return spent.ending?.error;
  const failed = unanswered.filter(({ ending }) => ending?.state === "failed");
  const first = failed[0] ?? unanswered[0];
  if (!first?.ending?.error) return undefined;
  const which = first.phase.each ? `${first.phase.id} (${first.item.label})` : first.phase.id;
  const lead = failures > 1 ? `${failures} tasks failed, first ${which}` : `The task ${which} failed`;
  return { kind: first.ending.error.kind, message: `${lead}: ${first.ending.error.message}` };
}

function reportOf({ id, phase, item, ending }: Task): TaskReport {
  const { state, usage, error, startedAt, endedAt, reusedFrom } = ending as Ending;
  return { id, phase: phase.id, label: item.label, state, startedAt, endedAt, usage, error, reusedFrom };
}
