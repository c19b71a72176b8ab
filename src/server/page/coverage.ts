import type { FileReport } from "../../analysis/result.js";
import type { TaskState, TroupeEvent } from "../../bus/events.js";

/** As in a report, a file that several tasks read takes the state that comes first here. */
const WORST_FIRST: readonly TaskState[] = ["failed", "pending", "done", "reused"];

/** What has become of the files that a run is to read, until it has a report. */
export class LiveCoverage {
  /** Skipped ones included. */
  total = 0;
  /** The phases whose files were known at the start. */
  #phases = new Set<string>();
  readonly #byPath = new Map<string, { tasksLeft: number; states: Set<TaskState> }>();
  #files: FileReport[] | undefined;

  /** The same array until one of them changes. */
  get files(): FileReport[] {
    this.#files ??= [...this.#byPath].map(([path, { tasksLeft, states }]) => {
      const state = WORST_FIRST.find((each) => states.has(each) || (each === "pending" && tasksLeft > 0));
      return { path, state: state ?? "pending" };
    });
    return this.#files;
  }

  apply(event: TroupeEvent): void {
    if (event.type === "swarm-start") {
      this.total = event.files;
      this.#phases = new Set(event.phases.filter(({ files }) => files).map(({ id }) => id));
      this.#byPath.clear();
      for (const path of event.phases.flatMap(({ files = [] }) => files).sort()) {
        const tasksLeft = (this.#byPath.get(path)?.tasksLeft ?? 0) + 1;
        this.#byPath.set(path, { tasksLeft, states: new Set() });
      }
      this.#files = undefined;
    } else if (event.type === "task-done" && this.#phases.has(event.phase)) {
      for (const file of (event.files ?? []).flatMap((path) => this.#byPath.get(path) ?? [])) {
        file.tasksLeft -= 1;
        file.states.add(event.state);
        this.#files = undefined;
      }
    }
  }
}
