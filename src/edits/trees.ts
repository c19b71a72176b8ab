import { mkdir } from "node:fs/promises";
import { availableParallelism, tmpdir } from "node:os";
import { join, relative, resolve } from "node:path";
import { ignore, once } from "../contracts/async.js";
import { asTroupeError } from "../contracts/errors.js";
import { type SandboxOptions, sandboxWithScratch, trySandbox } from "../guard/sandbox.js";
import { runProcess } from "../process/start.js";
import { runCheck } from "./check.js";
import { assertRoomIn } from "./disk.js";
import { gitText, repositoryTop } from "./git-command.js";
import { Pool } from "./pool.js";
import { makeScratchFolder, removeFolder, type ScratchFolder } from "./scratch.js";
import { ShadowRepository } from "./shadow.js";
import type { CheckCommand, CheckResult } from "./types.js";
import { listWorkingFiles } from "./working-files.js";
import { Worktree } from "./worktree.js";

const MAX_TREES = 32;
const MAX_CHECKS_AT_ONCE = 4;

export interface TreesOptions {
  /** A real path, anywhere in a git repository. */
  dir: string;
  /** The most trees that are wanted at once. */
  size: number;
  /** The absolute paths of Troupe's own files and folders, which are no part of the snapshot. */
  leftOut: readonly string[];
  sandbox: SandboxOptions;
}

interface Opened extends TreesOptions {
  top: string;
  folder: ScratchFolder;
  shadow: ShadowRepository;
  snapshot: string;
  linked: readonly string[];
}

/**
 * A snapshot of a repository, uncommitted work included, and a pool of worktrees in which to change it. A "state",
 * here and in all code that edits, is one version of all the files, named by the id of its git tree.
 */
export class Trees {
  /** The top of the user's repository. */
  readonly top: string;
  readonly shadow: ShadowRepository;
  /** The state that the user's files were in when it opened. */
  readonly snapshot: string;
  /** The user's folders that every tree has a link to, as absolute paths. */
  linked: readonly string[];
  readonly #trees: Pool<Worktree>;
  readonly #runningChecks = turnsFor(Math.min(MAX_CHECKS_AT_ONCE, availableParallelism()));
  /** Checks that borrow a tree wait here first, so that a long list of them does not fill the pool with idle trees. */
  readonly #borrowingChecks = turnsFor(MAX_CHECKS_AT_ONCE);
  /** Rejects, with the cause, unless checks can be confined here. */
  readonly trySandbox = once((): Promise<void> => this.#trialOfSandbox());
  #made = 0;

  private constructor(private readonly opened: Opened) {
    this.top = opened.top;
    this.shadow = opened.shadow;
    this.snapshot = opened.snapshot;
    this.linked = opened.linked;
    this.#trees = new Pool(Math.min(opened.size, MAX_TREES), () => this.#makeTree());
  }

  static async open(options: TreesOptions): Promise<Trees> {
    const top = await repositoryTop(options.dir);
    const files = await listWorkingFiles(top, options.leftOut);
    const folder = await makeScratchFolder(tmpdir(), "troupe-trees");
    try {
      const shadow = new ShadowRepository(folder.path);
      await shadow.create(top);
      const snapshot = await shadow.takeSnapshot(top, files);
      // CI systems keep their token in the repository's configuration.
      const config = await gitText({ cwd: top }, ["rev-parse", "--git-path", "config"]);
      const secrets = [config, ...files.secrets].map((path) => resolve(top, path));
      const sandbox = { ...options.sandbox, credentials: [...options.sandbox.credentials, ...secrets] };
      const linked = files.linked.map((path) => join(top, path));
      return new Trees({ ...options, sandbox, top, folder, shadow, snapshot, linked });
    } catch (error) {
      await folder.remove().catch(ignore);
      throw asTroupeError(error, "storage");
    }
  }

  /** The state that the user's files are in now. */
  async takeSnapshot(): Promise<string> {
    const files = await listWorkingFiles(this.top, this.opened.leftOut);
    this.linked = files.linked.map((path) => join(this.top, path));
    return this.shadow.takeSnapshot(this.top, files);
  }

  /** Lends `work` a tree whose files are those of `state`. */
  use<T>(state: string, signal: AbortSignal, work: (tree: Worktree) => Promise<T>): Promise<T> {
    return this.#trees.use(signal, async (tree) => {
      await tree.moveTo(state);
      try {
        return await work(tree);
      } catch (error) {
        // A cancelled tool call may have written a file that was never captured. The next task must not find it.
        tree.markDirty();
        throw error;
      }
    });
  }

  /** Runs a check in a tree that the caller holds. What the check leaves there stays until the tree is next moved. */
  async checkIn(tree: Worktree, command: CheckCommand, signal: AbortSignal): Promise<CheckResult> {
    await this.trySandbox();
    const scratch = scratchOf(tree.root);
    tree.markDirty();
    const result = await this.#runningChecks.use(signal, () => runCheck(tree, command, signal));
    // A check that failed because the disk is full must not go back to the agent as a fault in its change.
    if (!result.passed) await assertRoomIn(tree.root);
    await removeFolder(scratch);
    await mkdir(scratch);
    return result;
  }

  /** Runs a check on a state, in a tree that it borrows. */
  check(state: string, command: CheckCommand, signal: AbortSignal): Promise<CheckResult> {
    const checkIn = (tree: Worktree): Promise<CheckResult> => this.checkIn(tree, command, signal);
    return this.#borrowingChecks.use(signal, () => this.use(state, signal, checkIn));
  }

  async close(): Promise<void> {
    const { folder } = this.opened;
    // Node removes a large checkout many times more slowly than `rm` does.
    await runProcess({ command: "rm", args: ["-rf", folder.path] }).catch(ignore);
    await folder.remove();
  }

  async #makeTree(): Promise<Worktree> {
    const name = `tree-${++this.#made}`;
    const root = join(this.opened.folder.path, name);
    const place = await this.shadow.addWorktree(root, name, this.snapshot);
    await mkdir(scratchOf(root));
    const workdir = join(root, relative(this.top, this.opened.dir));
    return new Worktree(place, workdir, sandboxWithScratch(this.#sandboxOptions(root), scratchOf(root)));
  }

  async #trialOfSandbox(): Promise<void> {
    const root = join(this.opened.folder.path, "trial");
    await mkdir(root, { recursive: true });
    const options = this.#sandboxOptions(root);
    await trySandbox(sandboxWithScratch(options, root), options);
  }

  #sandboxOptions(workdir: string): SandboxOptions {
    const { sandbox } = this.opened;
    return { ...sandbox, workspace: { ...sandbox.workspace, workdir } };
  }
}

/** The temporary folder of the commands that run in a tree. */
function scratchOf(root: string): string {
  return `${root}-tmp`;
}

/** Lets so many callers in at a time. */
function turnsFor(count: number): Pool<object> {
  return new Pool(count, async () => ({}));
}
