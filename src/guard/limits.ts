// Limits on what one command may use.
import type { z } from "zod";
import { resourcesSchema, validated } from "../config/settings.js";
import { TroupeError } from "../contracts/errors.js";
import { type Command, runProcess } from "../process/start.js";

/** Something that rewrites a command so that it runs confined. */
export interface Sandbox {
  id: string;
  /** The kernel itself holds a command to every limit. */
  hardResourceLimits?: boolean;
  wrap(command: Command): Command | Promise<Command>;
  close?(): void | Promise<void>;
}

/** `null` does without a limit, on a system that cannot enforce it. */
export type ResourceLimits = Required<z.output<typeof resourcesSchema>>;

export const DEFAULT_RESOURCE_LIMITS: Readonly<ResourceLimits> = Object.freeze({
  cpuSeconds: 120,
  memoryBytes: 2 * 1024 ** 3,
  maxProcesses: 512,
});

const PROBE_TIMEOUT_MS = 20_000;
const BARE: Sandbox = { id: "none", wrap: (command) => command };

function overDefaults(limits: Partial<ResourceLimits>): ResourceLimits {
  const given = Object.entries(validated(resourcesSchema, limits, "resource limits"));
  return { ...DEFAULT_RESOURCE_LIMITS, ...Object.fromEntries(given.filter(([, value]) => value !== undefined)) };
}

/** The same sandbox with limits inside it, which merge over `DEFAULT_RESOURCE_LIMITS`. */
export function resourceLimitedSandbox(sandbox: Sandbox, limits: Partial<ResourceLimits> = {}): Sandbox {
  const { cpuSeconds, memoryBytes, maxProcesses } = overDefaults(limits);
  // Memory is capped with -d: Node, WebAssembly and Java reserve more address space than -v could ever allow.
  const flags = Object.entries({ t: cpuSeconds, d: memoryBytes && Math.ceil(memoryBytes / 1024), u: maxProcesses });
  const steps = flags.filter(([, value]) => value !== null).map(([flag, value]) => `ulimit -${flag} ${value}`);
  const script = [...steps, 'exec -- "$@"'].join(" && ");
  // The kernel does not hold root to a number of processes, so there they are counted from outside.
  const watched = process.getuid?.() === 0 && maxProcesses !== null ? { maxProcesses } : undefined;
  return {
    id: sandbox.id,
    hardResourceLimits: steps.length === flags.length && !watched,
    wrap: async ({ command, args, ...rest }) => ({
      ...(await sandbox.wrap({ ...rest, command: "bash", args: ["--norc", "-c", script, "limits", command, ...args] })),
      ...watched,
    }),
    close: () => sandbox.close?.(),
  };
}

/** Rejects, naming the limit, unless these can be set and a command that goes past such a limit is really stopped. */
export async function probeResourceLimits(limits: Partial<ResourceLimits> = {}): Promise<void> {
  const wanted = overDefaults(limits);
  const none = { cpuSeconds: null, memoryBytes: null, maxProcesses: null };
  const run = async (within: Partial<ResourceLimits>, script: string): ReturnType<typeof runProcess> => {
    const limited = resourceLimitedSandbox(BARE, { ...none, ...within });
    const command = await limited.wrap({ command: "bash", args: ["--norc", "--posix", "-c", script] });
    return runProcess(command, { timeoutMs: PROBE_TIMEOUT_MS });
  };
  // For each limit, a small value and a script that fails only if that value is enforced.
  const overruns = {
    memoryBytes: [16 * 1024 ** 2, "printf -v filler %33554432s"],
    // Where the kernel refuses a fork, bash would retry for 15 seconds; sh gives up at once.
    maxProcesses: [2, "exec sh -c 'sleep 5 & sleep 5 & sleep 5 & wait'"],
  } as const;
  const checks = Object.entries(overruns).map(async ([name, [small, script]]) => {
    if (wanted[name as keyof ResourceLimits] === null) return;
    const overrun = await run({ [name]: small }, script);
    if (overrun.code !== 0) return;
    const cure = `Set resources.${name} to null to do without it.`;
    throw new TroupeError("config", `This system does not enforce the limit ${name}. ${cure}`);
  });
  const [set] = await Promise.all([run(wanted, ":"), ...checks]);
  if (set.code !== 0)
    throw new TroupeError(
      "config",
      `No command can run under these resource limits: ${set.stderr.trim() || set.signal}`,
    );
}
