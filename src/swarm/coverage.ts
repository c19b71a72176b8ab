import type { Task } from "./board.js";
import type { FileReport, FileState } from "./types.js";

/** A file that several tasks read takes the state that comes first here. */
const WORST_FIRST: readonly FileState[] = ["failed", "pending", "done", "reused"];

/** The state of each file that some task answers for, by path. `otherwise`: those of a task that names none. */
export function coverageOf(tasks: readonly Task[], otherwise: readonly string[] = []): Map<string, FileReport> {
  const files = new Map<string, FileReport>();
  // Each refusal names its own amount, which would make one cause read as many.
  const outOfBudget = tasks.find(({ ending }) => ending?.error?.kind === "budget")?.ending?.error;
  for (const { item, ending, phase } of tasks) {
    const state = ending?.state ?? "pending";
    const error = ending?.error?.kind === "budget" ? outOfBudget : ending?.error;
    const reason = error && `${phase.id}: ${error.message}`;
    for (const path of item.files ?? otherwise) {
      const earlier = files.get(path);
      if (!earlier || WORST_FIRST.indexOf(state) < WORST_FIRST.indexOf(earlier.state))
        files.set(path, { path, state, ...(reason && { reason }) });
    }
  }
  return files;
}
