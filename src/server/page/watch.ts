import { RunProgress } from "../../analysis/report/run-progress.js";
import type { Finding } from "../../analysis/result.js";
import { rankOf } from "../../contracts/severity.js";
import type { LoggedEvent } from "../../runtime/runs/event-log.js";
import type { RunView } from "../schemas.js";
import { AgentTree } from "./agents.js";
import { ApiError, followEvents, get, runPath } from "./client.js";

/** How soon a broken stream is opened again, or a run of another process is asked after. */
const RETRY_MS = 1500;

/** What the page knows of one run. It follows the run across broken connections and resumes. */
export class Watch {
  run: RunView | undefined;
  tree: AgentTree = new AgentTree();
  readonly progress: RunProgress = new RunProgress();
  readonly notices: Set<string> = new Set();
  /** Why the run cannot be shown. */
  problem: string | undefined;
  readonly #findings = new Map<string, Finding>();
  #sorted: Finding[] | undefined;
  #lastId = "0";
  #following = false;

  constructor(
    readonly id: string,
    private readonly changed: () => void,
    private readonly signal: AbortSignal,
  ) {}

  /** Gravest first, refuted ones last. The same array until one of them changes. */
  get findings(): Finding[] {
    this.#sorted ??= [...this.#findings.values()].sort((a, b) => rankOf(a) - rankOf(b));
    return this.run?.result?.findings ?? this.#sorted;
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

  /** Gives whether there is no more to come. */
  async #catchUp(): Promise<boolean> {
    try {
      await this.#refresh();
      await followEvents(this.id, this.#lastId, this.signal, (event, eventId) => {
        this.#lastId = eventId;
        this.#apply(event);
        this.changed();
      });
      const { state, result } = await this.#refresh();
      if (state === "running") return false;
      if (result && this.tree.roots.length === 0) this.tree.fillFrom(result);
      this.tree.stop();
      return true;
    } catch (error) {
      if (error instanceof ApiError && error.status === 404) this.problem = error.message;
      return this.problem !== undefined;
    }
  }

  async #refresh(): Promise<RunView> {
    this.run = await get<RunView>(runPath(this.id), this.signal);
    this.changed();
    return this.run;
  }

  #apply(event: LoggedEvent): void {
    // A resumed run reports every task again, so its tree and its clock start anew.
    if (event.type === "swarm-start") this.tree = new AgentTree();
    if (event.type === "notice") this.notices.add(event.message);
    if (event.type === "finding") {
      this.#findings.set(event.finding.fingerprint, event.finding as Finding);
      this.#sorted = undefined;
    }
    this.progress.apply(event);
    this.tree.apply(event);
  }
}
