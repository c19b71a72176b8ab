import type { Bus } from "../bus/bus.js";
import type { Settings } from "../config/settings.js";
import { closeAll, ignore } from "../contracts/async.js";
import { TroupeError } from "../contracts/errors.js";
import type { Workspace } from "../contracts/tool.js";
import type { Command } from "../process/start.js";
import type { Guard, GuardedCall } from "./guard.js";
import type { Ruling } from "./judge.js";
import type { Sandbox } from "./limits.js";
import { Permissions, type Policy } from "./permissions.js";
import type { Trail, TrailOptions } from "./trail.js";

const SANDBOXED_TIMEOUT_MS = 120_000;
const UNRULED: Ruling = { effect: "allow", reason: "no rule applies" };

export interface GuardOptions extends TrailOptions {
  policy?: Policy;
}

interface JobFacts {
  settings: Settings;
  workspace: Workspace;
  bus: Bus;
  sessionId?: string;
}

/** One job's rules, sandbox and trail. */
export class JobGuard implements Guard {
  readonly commandTimeoutMs: number | undefined;
  #trail: Promise<Trail> | undefined;
  #closed = false;

  private constructor(
    private readonly job: JobFacts,
    private readonly options: TrailOptions,
    readonly permissions: Permissions,
    readonly sandbox: Sandbox | undefined,
  ) {
    this.commandTimeoutMs = sandbox && SANDBOXED_TIMEOUT_MS;
  }

  /** Rejects if the rules are malformed, or if a sandbox is called for and cannot be enforced. */
  static async open(job: JobFacts, options: GuardOptions = {}): Promise<JobGuard> {
    const { settings, workspace } = job;
    const permissions = await Permissions.open(settings, workspace.workdir, options.policy);
    const sandboxes = settings.sandbox || settings.strict ? await import("./sandbox.js") : undefined;
    const sandbox = await sandboxes?.openSandbox(sandboxes.sandboxOptionsOf(settings, workspace, permissions.ownFiles));
    const guard = new JobGuard(job, options, permissions, sandbox);
    try {
      const trail = settings.strict ? await guard.trail() : undefined;
      await trail?.check();
      return guard;
    } catch (error) {
      await guard.close().catch(ignore);
      throw error;
    }
  }

  /** The audit trail. Outside strict mode it is not loaded until there is something to record. */
  trail(): Promise<Trail> {
    // A cancelled tool can outlast its job, and must not open a store that nobody will close.
    if (this.#closed) return Promise.reject(new TroupeError("cancelled", "The job has ended."));
    const { settings, workspace, bus, sessionId = "" } = this.job;
    this.#trail ??= import("./trail.js").then(
      ({ Trail }) =>
        new Trail({ workdir: workspace.workdir, sessionId, bus, everyEvent: settings.strict }, this.options),
    );
    return this.#trail;
  }

  async authorize(call: GuardedCall): Promise<void> {
    const { settings, sessionId } = this.job;
    const verdict = await this.permissions.decide(call);
    const isRecorded = verdict || settings.strict || (sessionId && !call.tool.isReadOnly(call.args));
    if (isRecorded) await this.#enforce(call, verdict ?? UNRULED);
  }

  async checkUrl(call: GuardedCall, url: string, privateAddress?: string): Promise<void> {
    const verdict = await this.permissions.decideUrl(call, url, privateAddress);
    if (verdict) await this.#enforce({ ...call, args: { ...(call.args as object), url } }, verdict);
  }

  visible(paths: readonly string[], toolName: string, args?: unknown): Promise<string[]> {
    return this.permissions.visible(paths, toolName, args);
  }

  confine(command: Command): Promise<Command> | Command {
    return this.sandbox?.wrap(command) ?? command;
  }

  async audit(call: GuardedCall, action: string, details: Record<string, unknown>): Promise<void> {
    const trail = await this.trail();
    this.job.bus.emit({ type: "audit", action, toolName: call.tool.name, details }, call);
    await trail.flush();
  }

  async close(): Promise<void> {
    this.#closed = true;
    const trail = await this.#trail;
    const closing = closeAll([() => trail?.close(), () => trail?.closeStore(), () => this.sandbox?.close?.()]);
    // Outside strict mode a failed trail has already been reported as a notice, and does not fail the run.
    await (this.job.settings.strict ? closing : closing.catch(ignore));
  }

  /** Puts a verdict on the record, and throws if it is a denial. */
  async #enforce({ tool, args, emit }: GuardedCall, { effect, reason, ruleId }: Ruling): Promise<void> {
    const { settings, sessionId } = this.job;
    const trail = settings.strict || sessionId ? await this.trail() : undefined;
    const decision = effect === "allow" ? effect : "deny";
    emit({ type: "permission_decision", toolName: tool.name, args, decision, reason, ruleId });
    if (decision === "deny") throw new Error(`Denied: ${reason.replace(/\.$/, "")}.`);
    // In strict mode nothing runs before its verdict is kept.
    if (settings.strict) await trail?.flush();
  }
}
