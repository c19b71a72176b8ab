import { relative } from "node:path";
import { isInside } from "../contracts/paths.js";
import type { Sandbox } from "../guard/limits.js";
import { type GitPlace, gitBytes, gitText, stagePaths } from "./git-command.js";

/** One checkout, which task after task uses. Moving it to another state rewrites only the files that differ. */
export class Worktree {
  readonly root: string;
  /** What its index holds. */
  #state: string | undefined;
  /** Its files may differ from its index in ways that nobody noted. */
  #soiled = true;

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
    const soiled = this.#soiled;
    if (!soiled && state === this.#state) return;
    this.#soiled = true;
    // Without --reset, git looks only at the files that differ between the two states.
    await gitBytes(this.place, ["read-tree", soiled ? "--reset" : "-m", "-u", state]);
    if (soiled && this.#state) await gitBytes(this.place, ["clean", "-ffdxq"]);
    this.#state = state;
    this.#soiled = false;
  }

  /** To be called before a command runs in it. */
  soil(): void {
    this.#soiled = true;
  }

  /** Gives the state of its files. Where only one can have changed, its real path saves looking at the others. */
  async capture(file?: string): Promise<string> {
    const soiled = this.#soiled || file === undefined;
    this.#soiled = true;
    if (file === undefined) await gitBytes(this.place, ["add", "--all"]);
    else if (isInside(this.root, file)) await stagePaths(this.place, [relative(this.root, file)]);
    this.#state = await gitText(this.place, ["write-tree"]);
    this.#soiled = soiled;
    return this.#state;
  }
}
