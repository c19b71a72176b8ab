/** One file that a patch changes. `before` and `after` are git's ids of its content, and `null` where it is absent. */
export interface PatchedFile {
  /** From the top of the repository. */
  path: string;
  before: string | null;
  after: string | null;
}

export interface Patch {
  /** In git's format, with paths from the top of the repository. Empty if nothing changed. */
  diff: string;
  files: PatchedFile[];
}

export const NO_PATCH: Patch = { diff: "", files: [] };

/** A line for bash, and the values that it takes as `$1`, `$2` and so on. */
export interface CheckCommand {
  script: string;
  args: readonly string[];
  /** The same line as a person would type it. */
  shown: string;
  timeoutMs: number;
}

export interface CheckResult {
  command: string;
  passed: boolean;
  /** Why it did not pass, such as "exited with 1". */
  problem?: string;
  /** The start and the end of what it printed. */
  output: string;
}

/** What an editing task made. */
export interface CheckedPatch extends Patch {
  check?: CheckResult;
  /** The id of the tree that it was checked on top of. On any other it must be checked again. */
  checkedOn: string;
}

/** What became of one editing task. */
export interface TaskEdit {
  id: string;
  phase: string;
  label: string;
  /** Only a `changed` task is in the merged patch. */
  state: "changed" | "unchanged" | "failed";
  /** Why it failed. */
  reason?: string;
  /** What the agent said of its work, such as why it changed nothing. */
  note?: string;
  /** A changed task's applies on top of those before it. A failed task's is what it last tried, if anything. */
  patch: string;
  files: string[];
  check?: CheckResult;
  /** In `troupe fix`: what it was to mend. */
  finding?: { id: string; fingerprint: string };
}

/** All that a run would change. */
export interface RunEdits {
  /** The patches of the changed tasks, as one. */
  patch: string;
  files: PatchedFile[];
  /** The plan's own check, on the merged patch. */
  check?: CheckResult;
  /** In the order in which they were merged. */
  tasks: TaskEdit[];
}
