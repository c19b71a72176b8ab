// The one way to start a child process.
import { spawn } from "node:child_process";
import type { Readable, Writable } from "node:stream";
import { ignore } from "../contracts/async.js";
import { systemClock } from "../contracts/clock.js";
import { messageOf, TroupeError } from "../contracts/errors.js";
import type { ExecOptions, ExecResult } from "../contracts/tool.js";
import { outnumbers } from "./census.js";
import { childEnvironment } from "./environment.js";
import { BoundedOutput } from "./output.js";
import { tether } from "./tether.js";

const GRACE_MS = 500;
const CENSUS_MS = 20;
const DEFAULT_OUTPUT_BYTES = 16 * 1024 * 1024;

export interface Command {
  command: string;
  args: readonly string[];
  cwd?: string;
  /** Added to this process's environment, from which Troupe's credentials are taken out. */
  env?: Record<string, string>;
  /** Give the child `env` and nothing else. */
  bareEnv?: boolean;
  /** Kill the group once it is seen to have more processes and threads than this. */
  maxProcesses?: number;
  /** It may never end by itself, so it is worth a second process that ends it should this one be killed. */
  tethered?: boolean;
  /** Called once it has ended, or has failed to start. */
  onExit?(): void;
}

export interface Child {
  pid: number | undefined;
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
  /** Settles once the output has ended too. Rejects if the program could not start. */
  exited: Promise<{ code: number | null; signal: string | null }>;
  /** Asks the whole process group to end, then forces it. */
  stop(): void;
}

const groups = new Set<number>();

function signalGroup(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(process.platform === "win32" ? pid : -pid, signal);
  } catch {
    // The group has already gone.
  }
}

function killAll(): void {
  for (const pid of groups) signalGroup(pid, "SIGKILL");
}

/** Starts a program, without a shell, in a process group of its own. Whatever it leaves running ends with it. */
export function startProcess(
  { command, args, cwd, env, bareEnv, maxProcesses, tethered, onExit }: Command,
  signal?: AbortSignal,
): Child {
  signal?.throwIfAborted();
  const child = spawn(command, args, {
    cwd,
    env: bareEnv ? { ...env } : { ...childEnvironment(), ...env },
    detached: process.platform !== "win32",
  });
  const { pid, stdin, stdout, stderr } = child;
  stdin.on("error", ignore);
  const timers: NodeJS.Timeout[] = [];
  const stop = (): void => {
    if (pid === undefined || !groups.has(pid)) return;
    signalGroup(pid, "SIGTERM");
    timers.push(setTimeout(signalGroup, GRACE_MS, pid, "SIGKILL"));
  };
  if (pid !== undefined) {
    if (groups.size === 0) process.once("exit", killAll);
    groups.add(pid);
    const census = (): void => {
      if (!groups.has(pid) || !outnumbers(pid, maxProcesses ?? 0)) return;
      signalGroup(pid, "SIGKILL");
      if (stderr.readable) stderr.unshift(`Killed: it had more than ${maxProcesses} processes and threads.\n`);
    };
    if (maxProcesses) timers.push(setInterval(census, CENSUS_MS));
    if (tethered) child.once("exit", tether(pid));
    child.once("exit", () => {
      signalGroup(pid, "SIGKILL");
      groups.delete(pid);
      if (groups.size === 0) process.off("exit", killAll);
      // A grandchild that left the group could hold the pipes open for ever.
      timers.push(setTimeout(() => setImmediate(() => [stdout.destroy(), stderr.destroy()]), 4 * GRACE_MS));
    });
  }
  signal?.addEventListener("abort", stop, { once: true });
  const exited = new Promise<Awaited<Child["exited"]>>((resolve, reject) => {
    child.once("error", (cause) =>
      reject(new TroupeError("config", `Cannot start ${command}: ${messageOf(cause)}`, { cause })),
    );
    child.once("close", (code, killedBy) => resolve({ code, signal: killedBy }));
  }).finally(() => {
    for (const timer of timers) clearTimeout(timer);
    signal?.removeEventListener("abort", stop);
    onExit?.();
  });
  exited.catch(ignore);
  return { pid, stdin, stdout, stderr, exited, stop };
}

export interface ProcessOptions extends Pick<ExecOptions, "input" | "timeoutMs" | "maxOutputBytes"> {
  signal?: AbortSignal;
  onOutput?(chunk: Buffer, stream: "stdout" | "stderr"): void;
}

/** Runs a program to its end. A time-out or a failing exit code is a result; an abort rejects with its reason. */
export async function runProcess(command: Command, options: ProcessOptions = {}): Promise<ExecResult> {
  const { signal, timeoutMs = Number.POSITIVE_INFINITY, maxOutputBytes = DEFAULT_OUTPUT_BYTES } = options;
  const child = startProcess(command, signal);
  const output = { stdout: new BoundedOutput(maxOutputBytes), stderr: new BoundedOutput(maxOutputBytes) };
  for (const stream of ["stdout", "stderr"] as const) {
    child[stream].on("data", (chunk: Buffer) => {
      output[stream].add(chunk);
      options.onOutput?.(chunk, stream);
    });
  }
  child.stdin.end(options.input);
  let timedOut = false;
  const timer = systemClock.after(timeoutMs, () => {
    timedOut = true;
    child.stop();
  });
  const exit = await child.exited.finally(timer.cancel);
  signal?.throwIfAborted();
  const truncated = output.stdout.truncated || output.stderr.truncated;
  return { ...exit, stdout: String(output.stdout), stderr: String(output.stderr), timedOut, truncated };
}
