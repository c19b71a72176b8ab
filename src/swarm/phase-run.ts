import { type Deferred, deferred, inOrder } from "../contracts/async.js";
import { asTroupeError, type ErrorKind, type TroupeError } from "../contracts/errors.js";
import { NO_USAGE } from "../contracts/usage.js";
import { Account } from "../supervisor/account.js";
import { fanOut } from "../supervisor/map.js";
import { Queue } from "../supervisor/queue.js";
import type { Allowance } from "./allowance.js";
import { type Board, type Ending, outputOf, succeeded, type Task } from "./board.js";
import type { Experience } from "./experience.js";
import type { Answer, Executor } from "./inputs.js";
import type { AnswerMemory, PreparedTask, Redo } from "./memory.js";
import type { Phase } from "./plan.js";
import type { TaskError } from "./types.js";

/** Failures that say nothing about the task, and that the next task would meet too. They stop the whole run. */
const STOPS_THE_RUN: readonly ErrorKind[] = ["storage", "cancelled"];
/** The same, where only the tasks on one service would meet them. Phases on other services go on. */
const STOPS_THE_SERVICE: readonly ErrorKind[] = ["auth", "quota", "config"];

/** A phase gives up after this many tasks in a row have died of the service's faults. */
export const MAX_FAILURES_IN_A_ROW = 25;

/** Each look-up waits for the stores' thread, which would hold back a long run of small tasks. */
export const ROWS_LOOKED_UP_AT_ONCE = 64;

/** The run, as one of its phases sees it. */
export interface SwarmState {
  board: Board;
  memory: AnswerMemory;
  experience: Experience;
  executor: Executor;
  account: Account;
  signal: AbortSignal;
  /** Why no new task may begin. */
  halt: TaskError | undefined;
  /** The same for the tasks of one service. */
  serviceHalts: Map<string | undefined, TaskError>;
  runOf(phase: string): PhaseRun;
  phaseStarted(phase: Phase): void;
  taskStarted(task: Task): void;
  taskEnded(task: Task, ending: Ending): void;
  phaseEnded(phase: Phase): void;
}

/** Takes one phase's tasks as they arrive, and ends every one of them in a named state. */
export class PhaseRun {
  readonly account: Account;
  readonly finished: Deferred<void> = deferred();
  ended = false;
  /** Why some of its tasks, or of those that it depends on, are left for a resume. */
  shortfall: TaskError | undefined;
  /** Tasks that wait, by rank. */
  readonly #waiting: Queue<Task>[] = [];
  #open = 0;
  #begun = false;
  #changed: Deferred<void> = deferred();
  #halt: TaskError | undefined;
  #failuresInARow = 0;

  constructor(
    readonly phase: Phase,
    private readonly swarm: SwarmState,
    private readonly allowance: Allowance | undefined,
  ) {
    this.account = new Account(`phase:${phase.id}`, {}, allowance ?? swarm.account);
    for (const task of swarm.board.tasksOf(phase.id)) this.add(task);
  }

  add(task: Task): void {
    const [rank = 0] = task.order;
    this.#waiting[rank] ??= new Queue();
    this.#waiting[rank].push(task);
    this.#open += 1;
    this.#notify();
  }

  async run(): Promise<void> {
    const { phase, swarm } = this;
    const source = phase.each?.root === "phase" ? swarm.runOf(phase.each.phase) : undefined;
    try {
      void source?.finished.promise.then(() => this.#notify());
      await Promise.all(phase.waitsFor.map((id) => swarm.runOf(id).finished.promise));
      this.#begun = true;
      const width = swarm.executor.width(swarm.memory.setupOf(phase));
      const results = fanOut(this.#unanswered(source), width, (prepared) => this.#perform(prepared));
      for await (const _ of results) {
        // Each task records its own ending, so there is nothing to collect.
      }
      this.shortfall ??= source?.lack(true);
      swarm.phaseEnded(phase);
    } finally {
      this.ended = true;
      this.finished.resolve();
      this.#notify();
    }
  }

  /** Has a task that has ended answer again. Its ending on the board stays as it is. */
  async redo(task: Task, redo: Redo): Promise<Ending> {
    const again: Task = { ...task, phase: { ...this.phase, briefs: false }, ending: undefined };
    const next = this.#unlessHalted(await this.#lookUp(again, redo));
    return "state" in next ? next : this.#attempt(next);
  }

  /** Resolves when it has no task in hand. */
  async caughtUp(): Promise<void> {
    while (this.#begun && !this.ended && this.#open > 0) await this.#changed.promise;
  }

  /** Why a phase that rests on this one, now ended, cannot run. */
  lack(needsSuccess: boolean): TaskError | undefined {
    if (this.shortfall || !needsSuccess || this.phase.each) return this.shortfall;
    const [task] = this.swarm.board.tasksOf(this.phase.id);
    if (!task?.ending?.error || succeeded(task)) return undefined;
    return { kind: task.ending.error.kind, message: `It needs the phase ${this.phase.id}, which failed.` };
  }

  #blocker(): TaskError | undefined {
    const { fork, prompt } = this.phase;
    const named = prompt.filter((part) => typeof part !== "string" && part.root === "phase");
    const lacks = named.map(({ phase, part }) =>
      this.swarm.runOf(phase).lack(part !== "results" && part !== "patches"),
    );
    return [fork === undefined ? undefined : this.swarm.runOf(fork).lack(true), ...lacks].find(Boolean);
  }

  /** The tasks that need the model. One is let through only when there is room for it, so they begin in order. */
  async *#unanswered(source: PhaseRun | undefined): AsyncGenerator<PreparedTask> {
    const { phase, swarm } = this;
    const blocker = this.#blocker();
    let announced = false;
    const lookUp = async (task: Task): Promise<[Task, PreparedTask | Ending]> => {
      if (blocker) return [task, { state: "pending", usage: NO_USAGE, error: blocker }];
      if (!announced) swarm.phaseStarted(phase);
      announced = true;
      return [task, await this.#lookUp(task)];
    };
    const width = phase.each?.root === "inputs" && !phase.written.edits ? ROWS_LOOKED_UP_AT_ONCE : 1;
    for await (const [task, found] of inOrder(this.#arrivals(source), width, lookUp)) {
      const next = this.#unlessHalted(found);
      if ("state" in next) this.#end(task, next);
      else yield next;
    }
  }

  /** Its tasks in order, until no more can come. */
  async *#arrivals(source: PhaseRun | undefined): AsyncGenerator<Task> {
    const { phase, swarm } = this;
    for await (const task of swarm.board.streamedTasks(phase, () => swarm.halt?.kind === "cancelled")) {
      this.#open += 1;
      yield task;
    }
    for (;;) {
      const task = this.#waiting.find((line) => line?.peek())?.shift();
      if (task) yield task;
      else if (source?.ended === false) await this.#changed.promise;
      else return;
    }
  }

  /** After a halt, a task that needs the model is left pending. One with a stored answer still gets it. */
  #unlessHalted(found: PreparedTask | Ending): PreparedTask | Ending {
    const halt = this.swarm.halt ?? this.swarm.serviceHalts.get(this.phase.service) ?? this.#halt;
    return halt && !("state" in found) ? { state: "pending", usage: NO_USAGE, error: halt } : found;
  }

  /** Gives its ending if it is answered already, or cannot be prepared. */
  async #lookUp(task: Task, redo?: Redo): Promise<PreparedTask | Ending> {
    const { memory, signal } = this.swarm;
    try {
      signal.throwIfAborted();
      const prepared = await memory.prepare(task, redo);
      return (await memory.recall(prepared)) ?? prepared;
    } catch (cause) {
      const error = asTroupeError(cause, signal.aborted ? "cancelled" : "crashed");
      // A file that has gone spoils only its own task.
      const unread: TaskError = { kind: "storage", message: error.message };
      return error.kind === "config" ? { state: "failed", usage: NO_USAGE, error: unread } : this.#failure(error);
    }
  }

  async #perform(prepared: PreparedTask): Promise<void> {
    this.swarm.taskStarted(prepared.task);
    this.#end(prepared.task, await this.#attempt(prepared));
  }

  #attempt(prepared: PreparedTask): Promise<Ending> {
    const startedAt = Date.now();
    return this.#answer(prepared).then(
      (answer) => {
        this.#failuresInARow = 0;
        return this.swarm.memory.keep(prepared, answer, startedAt);
      },
      (error: unknown) => ({ ...this.#failure(asTroupeError(error)), startedAt, endedAt: Date.now() }),
    );
  }

  async #answer({ task, setup, opening, prompt, from, tree }: PreparedTask): Promise<Answer> {
    const { phase, allowance, account, swarm } = this;
    for (;;) {
      const round = allowance?.round;
      try {
        return await swarm.executor.execute({
          id: task.id,
          label: phase.each ? `${phase.id}: ${task.item.label}` : phase.id,
          setup,
          from: from?.conversation,
          cold: phase.cold,
          opening,
          prompt,
          output: outputOf(task),
          only: phase.tools,
          maxTokens: phase.written.max_tokens,
          maxTurns: phase.written.max_turns,
          expectsAnotherTurn: (turn) => swarm.experience.expectsAnotherTurn(phase, turn),
          account,
          signal: swarm.signal,
          briefs: phase.briefs,
          tree,
        });
      } catch (cause) {
        const error = asTroupeError(cause);
        if (error.kind !== "budget" || !allowance || account.deadline <= Date.now()) throw error;
        const ahead = allowance.reservedFor.map(({ id }) => swarm.runOf(id));
        await Promise.all(ahead.map((run) => run.caughtUp()));
        allowance.raise(ahead.filter((run) => !run.ended).map((run) => run.phase));
        if (allowance.round === round && phase.each && swarm.board.progressOf(phase.id).done === 0) allowance.lend();
        if (allowance.round === round) throw error;
      }
    }
  }

  #failure({ kind, message, usage }: TroupeError): Ending {
    const { serviceHalts } = this.swarm;
    const { service } = this.phase;
    const error = { kind, message: service === undefined ? message : `On the service ${service}: ${message}` };
    const stopsService = STOPS_THE_SERVICE.includes(kind);
    const stopsRun = STOPS_THE_RUN.includes(error.kind);
    const faulted = error.kind === "service" || error.kind === "timeout";
    if (faulted) this.#failuresInARow += 1;
    const failsTooOften = faulted && this.#failuresInARow >= MAX_FAILURES_IN_A_ROW;
    if (stopsRun) this.swarm.halt ??= error;
    else if (stopsService) serviceHalts.set(service, serviceHalts.get(service) ?? error);
    else if (error.kind === "budget" || failsTooOften) this.#halt ??= error;
    const neverRan = stopsRun || stopsService || kind === "budget" || kind === "batch";
    return { state: neverRan ? "pending" : "failed", usage, error };
  }

  #end(task: Task, ending: Ending): void {
    if (ending.state === "pending") this.shortfall ??= ending.error;
    this.swarm.taskEnded(task, ending);
    this.#open -= 1;
    this.#notify();
  }

  #notify(): void {
    this.#changed.resolve();
    this.#changed = deferred();
  }
}
