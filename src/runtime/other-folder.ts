import { realpathSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { isMapping } from "../contracts/data.js";
import { TroupeError } from "../contracts/errors.js";
import { isInside } from "../contracts/paths.js";
import type { Guard } from "../guard/guard.js";
import type { Scope } from "../supervisor/scope.js";

/** Gives the job's scope with its tools in another folder, and the same scope each time for the same folder. */
export function otherFolders(job: Scope): (path: string) => Scope {
  const scopes = new Map([[job.workspace.workdir, job]]);
  return (path) => {
    const given = resolve(job.workspace.workdir, path);
    if (!statSync(given, { throwIfNoEntry: false })?.isDirectory())
      throw new TroupeError("config", `The workdir ${given} is not a folder.`);
    const workdir = realpathSync(given);
    if (job.guard.sandbox && !isInside(job.workspace.workdir, workdir))
      throw new TroupeError("config", `The sandbox covers ${job.workspace.workdir}, and ${workdir} is outside it.`);
    const workspace = { ...job.workspace, workdir };
    const scope = scopes.get(workdir) ?? { ...job, workspace, guard: guardIn(workdir, job.guard) };
    scopes.set(workdir, scope);
    return scope;
  };
}

/** The job's rules and trail, for calls whose relative paths start from `cwd`. */
function guardIn(cwd: string, guard: Guard): Guard {
  const withAbsolutePath = (args: unknown): unknown =>
    isMapping(args) && typeof args.path === "string" ? { ...args, path: resolve(cwd, args.path) } : args;
  return {
    sandbox: guard.sandbox,
    commandTimeoutMs: guard.commandTimeoutMs,
    authorize: (call) => guard.authorize({ ...call, cwd }),
    checkUrl: (call, url, privateAddress) => guard.checkUrl({ ...call, cwd }, url, privateAddress),
    visible: (paths, toolName, args) => guard.visible(paths, toolName, withAbsolutePath(args)),
    confine: (command) => guard.confine(command),
    audit: (call, action, details) => guard.audit(call, action, details),
    close() {},
  };
}
