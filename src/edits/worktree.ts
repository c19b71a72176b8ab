import { relative } from "node:path";
import { isInside } from "../contracts/paths.js";
import type { Sandbox } from "../guard/limits.js";
import { type GitPlace, gitBytes, gitText, stagePaths } from "./git-command.js";

/** One checkout, which task after task uses. Moving it to another state rewrites only the files that differ. */
export class Worktree {
  readonly root: string;
  /** What its index holds. */
  #state: string | undefined;
  /** Its files may differ from its index. It is set while git works too, in case git fails half way. */
  #dirty = true;

  /** `workdir` stands for the run's folder, which may lie below the top of the repository. */
  constructor(
    private readonly place: GitPlace,
    readonly workdir: string,
    readonly sandbox: Sandbox,
  ) {
    this.root = place.cwd;
  }

  /** Makes the files exactly those of `state`. */
  async moveTo(state: string): Promise<void> {
    const wasDirty = this.#dirty;
    if (!wasDirty && state === this.#state) return;
    this.#dirty = true;
    // Without --reset, git looks only at the files that differ between the two states.
    await gitBytes(this.place, ["read-tree", wasDirty ? "--reset" : "-m", "-u", state]);
    if (wasDirty && this.#state) await gitBytes(this.place, ["clean", "-ffdxq"]);
    this.#state = state;
    this.#dirty = false;
  }

  /** Has the next move look at every file. To be called when something may write there unseen, such as a command. */
  markDirty(): void {
    this.#dirty = true;
  }

  /** Gives the state of its files. Where only one can have changed, its real path saves looking at the others. */
  async capture(file?: string): Promise<string> {
    // `git add` passes over ignored files, so the tree stays dirty after a command.
    const staysDirty = this.#dirty || file === undefined;
    this.#dirty = true;
    if (file === undefined) await gitBytes(this.place, ["add", "--all"]);
    else if (isInside(this.root, file)) await stagePaths(this.place, [relative(this.root, file)]);
    this.#state = await gitText(this.place, ["write-tree"]);
    this.#dirty = staysDirty;
    return this.#state;
  }
}
