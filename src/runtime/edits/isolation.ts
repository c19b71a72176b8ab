// `isolate: true`: a program's forks change files in trees of their own, and each result has the patch.
import type { RunResult } from "../../bus/events.js";
import { abortable, ignore, once } from "../../contracts/async.js";
import { TroupeError } from "../../contracts/errors.js";
import type { Trees } from "../../edits/trees.js";
import type { BranchOptions, Scope } from "../../supervisor/scope.js";
import type { Job } from "../job.js";
import { OwnTree, scopeWithTree } from "./own-tree.js";

/** A session keeps all that each agent has changed so far, from which a resume builds its tree again. */
const DRAFT_KIND = "isolated-draft";
/** It also keeps the patch that went with each keyed result. */
const PATCH_KIND = "isolated-patch";

/** The files that a fork begins with. Its patch is measured from `base`, which is as the user had them. */
interface StartingFiles {
  trees: Trees;
  base: string;
  state: string;
}

type FilesSource = () => Promise<StartingFiles>;

/** The trees of one job's isolated forks. Nothing is loaded or made until one of them works. */
export class Isolation {
  readonly #folders = new Map<Scope, SnapshotSource>();
  readonly #forks = new WeakMap<Scope, IsolatedFork>();

  constructor(private readonly job: Job) {}

  /** Whether this is the scope of an isolated fork. */
  covers(scope: Scope): boolean {
    return this.#forks.has(scope);
  }

  /** Gives a function that makes the options for one fork of an agent. All its forks begin with the same files. */
  forksOf(scope: Scope): (id: string | undefined) => BranchOptions {
    const parent = this.#forks.get(scope);
    const home = parent?.home ?? scope;
    const source = parent?.filesNow() ?? once(() => this.#folderOf(home).take());
    return (id) => {
      const fork = new IsolatedFork(home, source, id);
      this.#forks.set(fork.scope, fork);
      return { scope: fork.scope, aroundRun: (run, work) => fork.run(run.signal, run.key, work) };
    };
  }

  async close(): Promise<void> {
    await Promise.all([...this.#folders.values()].map((folder) => folder.close()));
  }

  #folderOf(scope: Scope): SnapshotSource {
    const folder = this.#folders.get(scope) ?? new SnapshotSource({ scope, guard: this.job.guard });
    this.#folders.set(scope, folder);
    return folder;
  }
}

/** Takes snapshots of one folder, one at a time. Those who ask while one is being taken share the next. */
class SnapshotSource {
  #trees: Trees | undefined;
  #latest: Promise<unknown> = Promise.resolve();
  #next: Promise<StartingFiles> | undefined;

  constructor(private readonly job: Pick<Job, "scope" | "guard">) {}

  take(): Promise<StartingFiles> {
    this.#next ??= this.#latest.then(() => {
      this.#next = undefined;
      return this.#takeNow();
    });
    this.#latest = this.#next.catch(ignore);
    return this.#next;
  }

  async close(): Promise<void> {
    await this.#latest;
    await this.#trees?.close();
  }

  async #takeNow(): Promise<StartingFiles> {
    const retaken = await this.#trees?.takeSnapshot();
    this.#trees ??= await (await import("./job-trees.js")).openTrees(this.job);
    const base = retaken ?? this.#trees.snapshot;
    return { trees: this.#trees, base, state: base };
  }
}

class IsolatedFork {
  readonly scope: Scope;
  #tree: OwnTree | undefined;
  /** The files as its last run left them. */
  #settled: StartingFiles | undefined;
  readonly #open = once(() => this.#openTree());

  /** `home` is the scope of the folder that its tree stands for. */
  constructor(
    readonly home: Scope,
    private readonly source: FilesSource,
    private readonly id: string | undefined,
  ) {
    this.scope = scopeWithTree(home, () => this.#tree);
  }

  /** What a fork of this one begins with. */
  filesNow(): FilesSource {
    const settled = this.#settled;
    return settled ? async () => settled : this.#open;
  }

  async run(signal: AbortSignal, key: string | undefined, work: () => Promise<RunResult>): Promise<RunResult> {
    const store = this.home.session?.store;
    const patchKey = this.id === undefined || key === undefined ? undefined : JSON.stringify([this.id, key]);
    const stored = patchKey && (await store?.get<{ patch: string }>(PATCH_KIND, patchKey));
    if (stored) return { ...(await work()), patch: stored.patch };

    const files = await abortable(this.#open(), signal);
    const tree = this.#tree as OwnTree;
    const result = await tree.hold(signal, work);
    this.#settled = { ...files, state: tree.state };
    const { diff: patch } = await tree.patch();
    if (patchKey) store?.put(PATCH_KIND, patchKey, { patch });
    return { ...result, patch };
  }

  /** Gives the files that it begins with, which in a session hold what it changed earlier. */
  async #openTree(): Promise<StartingFiles> {
    const { trees, base, state } = await this.source();
    const { id } = this;
    const store = this.home.session?.store;
    const tree = new OwnTree(trees, base, ({ diff }) => {
      if (id !== undefined) store?.put(DRAFT_KIND, id, { diff });
    });
    const draft = id === undefined ? undefined : await store?.get<{ diff: string }>(DRAFT_KIND, id);
    if (!draft) tree.state = state;
    else if (!(await tree.restore(draft.diff))) {
      const message = `The changes that "${id}" made earlier no longer fit the files. Use a new id, key or session.`;
      throw new TroupeError("session-mismatch", message);
    }
    this.#tree = tree;
    return { trees, base, state: tree.state };
  }
}
