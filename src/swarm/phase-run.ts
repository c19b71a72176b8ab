import { type Deferred, deferred, inOrder } from "../contracts/async.js";
import { asTroupeError, type ErrorKind, type TroupeError } from "../contracts/errors.js";
import { NO_USAGE } from "../contracts/usage.js";
import { Account } from "../supervisor/account.js";
import { Line } from "../supervisor/line.js";
import { fanOut } from "../supervisor/map.js";
import type { Allowance } from "./allowance.js";
import { type Board, type Ending, outputOf, succeeded, type Task } from "./board.js";
import type { Experience } from "./experience.js";
import type { Answer, Executor } from "./inputs.js";
import type { Memory, Prepared, Redo } from "./memory.js";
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
export interface Stage {
  board: Board;
  memory: Memory;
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
  /** Why its results, or what they rest on, are not all there yet. */
  shortfall: TaskError | undefined;
  /** Tasks that wait, by rank. */
  readonly #waiting: Line<Task>[] = [];
  #open = 0;
  #begun = false;
  #changed: Deferred<void> = deferred();
  #halt: TaskError | undefined;
  #failuresInARow = 0;

  constructor(
    readonly phase: Phase,
    private readonly stage: Stage,
    private readonly allowance: Allowance | undefined,
  ) {
    this.account = new Account(`phase:${phase.id}`, {}, allowance ?? stage.account);
    for (const task of stage.board.tasksOf(phase.id)) this.add(task);
  }

  add(task: Task): void {
    const [rank = 0] = task.order;
    this.#waiting[rank] ??= new Line();
    this.#waiting[rank].push(task);
    this.#open += 1;
    this.#notify();
  }

  async run(): Promise<void> {
    const { phase, stage } = this;
    const source = phase.each?.root === "phase" ? stage.runOf(phase.each.phase) : undefined;
    try {
      void source?.finished.promise.then(() => this.#notify());
      await Promise.all(phase.waitsFor.map((id) => stage.runOf(id).finished.promise));
      this.#begun = true;
      const width = stage.executor.width(stage.memory.setupOf(phase));
      const results = fanOut(this.#unanswered(source), width, (prepared) => this.#perform(prepared));
      while (!(await results.next()).done);
      this.shortfall ??= source?.lack(true);
      stage.phaseEnded(phase);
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
    const [task] = this.stage.board.tasksOf(this.phase.id);
    if (!task?.ending?.error || succeeded(task)) return undefined;
    return { kind: task.ending.error.kind, message: `It needs the phase ${this.phase.id}, which failed.` };
  }

  #blocker(): TaskError | undefined {
    const { fork, prompt } = this.phase;
    const named = prompt.filter((part) => typeof part !== "string" && part.root === "phase");
    const lacks = named.map(({ phase, part }) =>
      this.stage.runOf(phase).lack(part !== "results" && part !== "patches"),
    );
    return [fork === undefined ? undefined : this.stage.runOf(fork).lack(true), ...lacks].find(Boolean);
  }

  /** The tasks that need the model. One is let through only when there is room for it, so they begin in order. */
  async *#unanswered(source: PhaseRun | undefined): AsyncGenerator<Prepared> {
    const { phase, stage } = this;
    const blocker = this.#blocker();
    let announced = false;
    const lookUp = async (task: Task): Promise<[Task, Prepared | Ending]> => {
      if (blocker) return [task, { state: "pending", usage: NO_USAGE, error: blocker }];
      if (!announced) stage.phaseStarted(phase);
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
    const { phase, stage } = this;
    for await (const task of stage.board.streamedTasks(phase, () => stage.halt?.kind === "cancelled")) {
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

  /** What is paid for is used even after a halt. */
  #unlessHalted(found: Prepared | Ending): Prepared | Ending {
    const halt = this.stage.halt ?? this.stage.serviceHalts.get(this.phase.service) ?? this.#halt;
    return halt && !("state" in found) ? { state: "pending", usage: NO_USAGE, error: halt } : found;
  }

  /** Gives its ending if it is answered already, or cannot be prepared. */
  async #lookUp(task: Task, redo?: Redo): Promise<Prepared | Ending> {
    const { memory, signal } = this.stage;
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

  async #perform(prepared: Prepared): Promise<void> {
    this.stage.taskStarted(prepared.task);
    this.#end(prepared.task, await this.#attempt(prepared));
  }

  #attempt(prepared: Prepared): Promise<Ending> {
    const startedAt = Date.now();
    return this.#answer(prepared).then(
      (answer) => {
        this.#failuresInARow = 0;
        return this.stage.memory.keep(prepared, answer, startedAt);
      },
      (error: unknown) => ({ ...this.#failure(asTroupeError(error)), startedAt, endedAt: Date.now() }),
    );
  }

  async #answer({ task, setup, opening, prompt, from, tree }: Prepared): Promise<Answer> {
    const { phase, allowance, account, stage } = this;
    for (;;) {
      const round = allowance?.round;
      try {
        return await stage.executor.execute({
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
          expectsAnotherTurn: (turn) => stage.experience.expectsAnotherTurn(phase, turn),
          account,
          signal: stage.signal,
          briefs: phase.briefs,
          tree,
        });
      } catch (cause) {
        const error = asTroupeError(cause);
        if (error.kind !== "budget" || !allowance || account.deadline <= Date.now()) throw error;
        const ahead = allowance.reservedFor.map(({ id }) => stage.runOf(id));
        await Promise.all(ahead.map((run) => run.caughtUp()));
        allowance.raise(ahead.filter((run) => !run.ended).map((run) => run.phase));
        if (allowance.round === round && phase.each && stage.board.progressOf(phase.id).done === 0) allowance.lend();
        if (allowance.round === round) throw error;
      }
    }
  }

  #failure({ kind, message, usage }: TroupeError): Ending {
    const { serviceHalts } = this.stage;
    const { service } = this.phase;
    const error = { kind, message: service === undefined ? message : `On the service ${service}: ${message}` };
    const stopsService = STOPS_THE_SERVICE.includes(kind);
    const stopsRun = STOPS_THE_RUN.includes(error.kind);
    const faulted = error.kind === "service" || error.kind === "timeout";
    if (stopsRun) this.stage.halt ??= error;
    else if (stopsService) serviceHalts.set(service, serviceHalts.get(service) ?? error);
    else if (error.kind === "budget" || (faulted && ++this.#failuresInARow >= MAX_FAILURES_IN_A_ROW))
      this.#halt ??= error;
    const neverRan = stopsRun || stopsService || kind === "budget" || kind === "batch";
    return { state: neverRan ? "pending" : "failed", usage, error };
  }

  #end(task: Task, ending: Ending): void {
    if (ending.state === "pending") this.shortfall ??= ending.error;
    this.stage.taskEnded(task, ending);
    this.#open -= 1;
    this.#notify();
  }

  #notify(): void {
    this.#changed.resolve();
    this.#changed = deferred();
  }
}
