import { relative, resolve, sep } from "node:path";
import { TroupeError } from "../../contracts/errors.js";
import { realPath } from "../../contracts/paths.js";
import type { Workspace } from "../../contracts/tool.js";
import { assertRoomIn } from "../../edits/disk.js";
import type { Trees } from "../../edits/trees.js";
import type { CheckCommand, CheckResult, Patch } from "../../edits/types.js";
import type { Worktree } from "../../edits/worktree.js";
import type { ValidCall } from "../../engine/dispatch.js";
import type { Scope } from "../../supervisor/scope.js";
import { OUTDATED } from "../../tools/file-versions.js";
import { WRITE_TOOLS } from "../../tools/names.js";
import { TreeGuard } from "./tree-guard.js";

/** One agent's own version of the files. It holds a worktree only while the agent works. */
export class OwnTree {
  /** The files as the agent has left them. */
  state: string;
  #held: Worktree | undefined;
  #latest: { state: string; patch: Patch } | undefined;

  /** It starts as `base`. `onChange` is called after each tool call that has changed a file. */
  constructor(
    readonly trees: Trees,
    readonly base: string,
    private readonly onChange: (patch: Patch) => void,
  ) {
    this.state = base;
  }

  /** Puts back the changes that a session kept from before a resume. False if they no longer fit. */
  async restore(diff: string): Promise<boolean> {
    const state = await this.trees.shadow.merge(this.base, diff);
    this.state = state ?? this.base;
    return state !== undefined;
  }

  async patch(): Promise<Patch> {
    const { state } = this;
    if (this.#latest?.state === state) return this.#latest.patch;
    const patch = await this.trees.shadow.patchBetween(this.base, state);
    this.#latest = { state, patch };
    return patch;
  }

  /** The agent may work until `work` ends. */
  hold<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    return this.trees.use(this.state, signal, (tree) => {
      this.#held = tree;
      return work().finally(() => {
        this.#held = undefined;
      });
    });
  }

  /** What the check writes, such as a build, is taken away again and is no part of the patch. */
  async check(command: CheckCommand, signal: AbortSignal): Promise<CheckResult> {
    const result = await this.trees.checkIn(this.worktree(), command, signal);
    if (!result.passed) await this.worktree().moveTo(this.state);
    return result;
  }

  /** The files that earlier patches have changed, marked so that `write_file` makes the agent read each one first. */
  async unseenFiles(workdir: string): Promise<Map<string, string>> {
    const { shadow, snapshot, top } = this.trees;
    const files = this.base === snapshot ? [] : await shadow.filesBetween(snapshot, this.base);
    return new Map(files.map(({ path }) => [relative(workdir, resolve(top, path)).replaceAll(sep, "/"), OUTDATED]));
  }

  /** Records what a tool call has done to the files as the agent's new state. */
  async keep({ tool, args }: ValidCall, failure: unknown): Promise<void> {
    const tree = this.worktree();
    if (failure) await assertRoomIn(tree.root);
    const writesOneFile = WRITE_TOOLS.some((name) => name === tool.name);
    const file = writesOneFile ? resolve(tree.workdir, (args as { path: string }).path) : undefined;
    const realFile = file && (await realPath(file).catch(() => file));
    const state = await tree.capture(realFile);
    if (state === this.state) return;
    this.state = state;
    this.onChange(await this.patch());
  }

  /** Throws unless the agent is at work. */
  worktree(): Worktree {
    if (!this.#held) throw notAtWork();
    return this.#held;
  }

  workspaceWithin(home: Workspace): Workspace {
    const readable = [...home.readable, ...this.trees.linked];
    return { ...home, workdir: this.#held?.workdir ?? home.workdir, readable };
  }
}

/** The scope `home`, with a tree in place of the user's folder. No tool runs unless that tree is held. */
export function scopeWithTree(home: Scope, treeIfOpen: () => OwnTree | undefined): Scope {
  const tree = (): OwnTree => {
    const open = treeIfOpen();
    if (!open) throw notAtWork();
    return open;
  };
  return {
    ...home,
    get workspace(): Workspace {
      return treeIfOpen()?.workspaceWithin(home.workspace) ?? home.workspace;
    },
    guard: new TreeGuard(home.guard, () => ({ top: tree().trees.top, worktree: tree().worktree() })),
    snapshots: undefined,
    keepChanges: (call, failure) => tree().keep(call, failure),
  };
}

function notAtWork(): TroupeError {
  return new TroupeError("cancelled", "The agent is not at work in its tree.");
}
