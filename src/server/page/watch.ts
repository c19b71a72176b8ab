import { type PhaseState, RunProgress } from "../../analysis/report/run-progress.js";
import type { ShownFinding } from "../../analysis/report/views/finding.js";
import type { FileReport, Finding } from "../../analysis/result.js";
import type { Budget } from "../../contracts/usage.js";
import type { LoggedEvent } from "../../runtime/runs/event-log.js";
import { currentFindings } from "../current-findings.js";
import type { RunSummary, RunView } from "../schemas.js";
import { AgentTree } from "./agents.js";
import { ApiError, followEvents, get, runPath } from "./client.js";
import { LiveCoverage } from "./coverage.js";
import { LiveFindings } from "./live-findings.js";

/** How soon a broken stream is opened again, or a run of another process is asked for more. */
const RETRY_MS = 1000;

/**
 * What the page knows of one run. It follows the run across broken connections and resumes. Each figure is the
 * report's if there is one, and else comes from the events.
 */
export class Watch {
  run: RunView | undefined;
  tree: AgentTree = new AgentTree();
  readonly progress: RunProgress = new RunProgress();
  readonly notices: Set<string> = new Set();
  readonly announced: LiveFindings = new LiveFindings();
  /** Why the run cannot be shown. */
  problem: string | undefined;
  readonly #coverage = new LiveCoverage();
  #findings: ShownFinding[] | undefined;
  #lastId = "0";
  #following = false;

  constructor(
    readonly id: string,
    private readonly changed: () => void,
    private readonly signal: AbortSignal,
  ) {}

  /** Dismissed and refuted ones too. The same array until one of them, or a task that it links to, changes. */
  get findings(): ShownFinding[] {
    const { result, dismissals } = this.run ?? {};
    this.#findings ??= result ? currentFindings(result, dismissals) : this.announced.all;
    return this.#findings;
  }

  /** Without a report, only those that are to be read. */
  get files(): FileReport[] {
    return this.run?.result?.files ?? this.#coverage.files;
  }

  get fileCount(): number {
    return this.run?.result?.files.length ?? this.#coverage.total;
  }

  get phases(): PhaseState[] {
    const live = [...this.progress.phases.values()];
    if (this.run?.state === "running") return live;
    // A killed run never said that the tasks which it had not reached are pending.
    return (this.run?.result?.phases ?? live).map(({ id, tasks, done, reused, failed }) => {
      return { id, tasks, done, reused, failed, pending: tasks - done - reused - failed, stage: "ended" };
    });
  }

  get budget(): Budget {
    return (this.run?.result ?? this.progress).budget;
  }

  get stoppedShort(): boolean {
    return this.run?.state === "incomplete" || this.run?.state === "cancelled";
  }

  /** Follows the run until it ends. Call it again when the run has been resumed. */
  async follow(): Promise<void> {
    if (this.#following) return;
    this.#following = true;
    while (!this.signal.aborted && !(await this.#catchUp())) {
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
    this.#following = false;
    this.changed();
  }

  /** Reads the run again if someone else has resumed it, or dismissed one of its findings. */
  compareWith(listed: RunSummary | undefined): void {
    const facts = ["state", "endedAt", "findings"] as const;
    if (listed && facts.some((fact) => listed[fact] !== this.run?.[fact])) void this.follow();
  }

  /** Takes the run as the server has just given it. */
  update(run: RunView): void {
    if (run.result || this.run?.result) this.#findings = undefined;
    this.run = run;
    this.problem = undefined;
    this.changed();
  }

  async refresh(): Promise<RunView> {
    const run = await get<RunView>(runPath(this.id), this.signal);
    this.update(run);
    return run;
  }

  /** Gives whether there is no more to come. */
  async #catchUp(): Promise<boolean> {
    try {
      const before = await this.refresh();
      await followEvents(this.id, this.#lastId, this.signal, (event, eventId) => {
        this.#lastId = eventId;
        this.#apply(event);
        this.changed();
      });
      // The stream of another process's run ends with the events so far, so its last ones need another look.
      if (before.elsewhere) return false;
      const { state, result } = before.state === "running" ? await this.refresh() : (this.run ?? before);
      if (state === "running") return false;
      if (result) this.tree.fillFrom(result);
      this.tree.stop();
      this.#findings = undefined;
      return true;
    } catch (error) {
      if (error instanceof ApiError && error.status === 404) this.problem = error.message;
      return this.problem !== undefined;
    }
  }

  #apply(event: LoggedEvent): void {
    // A resumed run reports every task again, so its tree and its clock start anew.
    if (event.type === "swarm-start") this.tree = new AgentTree();
    if (event.type === "notice") this.notices.add(event.message);
    if (event.type === "finding") this.announced.add(event.finding as Finding);
    if (!this.run?.result && (event.type === "finding" || event.type === "task-done")) this.#findings = undefined;
    this.progress.apply(event);
    this.tree.apply(event);
    this.#coverage.apply(event);
  }
}
