// The user's rules name files in the user's folder, so a call in a tree is judged as if it had been made there.
import { isAbsolute, join, relative, resolve } from "node:path";
import { isMapping } from "../../contracts/data.js";
import { isInside, realPath } from "../../contracts/paths.js";
import type { Worktree } from "../../edits/worktree.js";
import type { Guard, GuardedCall } from "../../guard/guard.js";
import type { Command } from "../../process/start.js";

/** A job's guard, for an agent that works in a tree. */
export class TreeGuard implements Guard {
  readonly sandbox: Guard["sandbox"];
  readonly commandTimeoutMs: number | undefined;

  /** `held` throws unless the agent holds a worktree. `top` is the top of the user's repository. */
  constructor(
    private readonly guard: Guard,
    private readonly held: () => { top: string; worktree: Worktree },
  ) {
    this.sandbox = guard.sandbox;
    this.commandTimeoutMs = guard.commandTimeoutMs;
  }

  async authorize(call: GuardedCall): Promise<void> {
    // It would go on writing after the worktree had been lent to another agent.
    if (call.tool.name === "bash" && isMapping(call.args) && call.args.background)
      throw new Error("Denied: an agent with a tree of its own cannot run a command in the background.");
    await this.guard.authorize({ ...call, args: await this.#argsAtHome(call.args) });
  }

  async checkUrl(call: GuardedCall, url: string, privateAddress?: string): Promise<void> {
    await this.guard.checkUrl(call, url, privateAddress);
  }

  async visible(paths: readonly string[], toolName: string, args?: unknown): Promise<string[]> {
    const atHome = paths.map((path) => this.#atHome(path));
    const shown = new Set(await this.guard.visible(atHome, toolName, await this.#argsAtHome(args)));
    return paths.filter((path) => shown.has(this.#atHome(path)));
  }

  /** The job's own sandbox would let a command write to the user's folder, and not to the tree. */
  confine(command: Command): Promise<Command> | Command {
    return this.sandbox ? this.held().worktree.sandbox.wrap(command) : command;
  }

  async audit(call: GuardedCall, action: string, details: Record<string, unknown>): Promise<void> {
    await this.guard.audit(call, action, details);
  }

  /** The job closes its guard. */
  close(): void {}

  #atHome(path: string): string {
    const { top, worktree } = this.held();
    return isInside(worktree.root, path) ? join(top, relative(worktree.root, path)) : path;
  }

  async #argsAtHome(args: unknown): Promise<unknown> {
    const { workdir } = this.held().worktree;
    if (!isMapping(args) || typeof args.path !== "string") return args;
    const written = resolve(workdir, args.path);
    const real = await realPath(written).catch(() => written);
    return real === written && !isAbsolute(args.path) ? args : { ...args, path: this.#atHome(real) };
  }
}
