import { randomBytes } from "node:crypto";
import { z } from "zod";
import { abortable, ignore } from "../contracts/async.js";
import { type Tool, type ToolContext, tool } from "../contracts/tool.js";
import type { Guard } from "../guard/guard.js";
import { credentialNames } from "../process/environment.js";
import type { Command } from "../process/start.js";
import { CHANGES_WORKSPACE as security } from "./security.js";
import { ShellJob } from "./shell-job.js";

const MAX_BACKGROUND_JOBS = 4;
const MAX_BACKGROUND_MS = 30 * 60_000;
const MAX_REMEMBERED_JOBS = 16;
const MAX_WAIT_SEC = 120;
const PROGRESS_MS = 100;
const PROGRESS_CHARACTERS = 4096;

const bashSchema = z.object({
  command: z
    .string()
    .min(1)
    .refine((command) => !command.includes("\0"), "A command cannot hold a NUL character"),
  timeout: z.number().positive().optional().describe("In seconds."),
  background: z.boolean().default(false).describe("Return at once, with an id for BashOutput and KillBash."),
});

export type ShellGuard = Pick<Guard, "sandbox" | "commandTimeoutMs" | "confine">;

/** `bash`, `BashOutput` and `KillBash`, over the background jobs that they share. */
export class Shell {
  readonly #jobs = new Map<string, ShellJob>();

  /** `limitMs` is the longest that a command may run in the foreground. */
  constructor(
    private readonly guard: ShellGuard,
    private readonly limitMs: number,
  ) {}

  readonly tools: readonly Tool[] = [
    tool(
      "bash",
      "Run a command line with bash in the working directory. Each call is a new shell with no input, and whatever " +
        "it leaves running ends with it: start a server with background.",
      bashSchema,
      (args, context) => this.#run(args, context),
      // It keeps its own deadline, so that a command that runs out of time still gives its output.
      { security, timeoutMs: Number.POSITIVE_INFINITY },
    ),
    tool(
      "BashOutput",
      "Give a background job's status and what it has printed since you last asked.",
      z.object({
        id: z.string(),
        wait: z.number().min(0).max(MAX_WAIT_SEC).default(0).describe("Seconds to wait for the job to end."),
      }),
      async ({ id, wait }, { signal }) => {
        const job = this.#find(id);
        const endedOrWaited = abortable(job.ended, AbortSignal.timeout(Math.ceil(wait * 1000))).catch(ignore);
        await abortable(endedOrWaited, signal);
        // This throws if the job could not start.
        if (!job.running) await job.ended;
        return job.report();
      },
      { security, readOnly: true },
    ),
    tool(
      "KillBash",
      "End a background job and all that it started.",
      z.object({ id: z.string() }),
      async ({ id }) => {
        const job = this.#find(id);
        job.stop("killed");
        await job.ended;
        return job.report();
      },
      { security },
    ),
  ];

  async close(): Promise<void> {
    const jobs = [...this.#jobs.values()];
    for (const job of jobs) job.stop("killed");
    await Promise.allSettled(jobs.map((job) => job.ended));
  }

  async #run(
    { command: line, timeout, background }: z.output<typeof bashSchema>,
    context: ToolContext,
  ): Promise<string> {
    const { catastrophic } = await import("../guard/catastrophic.js");
    const harm = catastrophic(line);
    if (harm) throw new Error(`Refused, because ${harm}. No rule can allow this command.`);
    // One stream keeps output and errors in order. The sandbox hides the user's profile, which often holds keys.
    const script = `exec 2>&1 </dev/null; ${line}`;
    const shell = this.guard.sandbox ? { command: "bash", args: ["--noprofile", "-lc", script] } : loginShell(script);
    const command = await this.guard.confine({ ...shell, cwd: context.workdir });
    const askedMs = timeout === undefined ? undefined : timeout * 1000;
    try {
      context.signal.throwIfAborted();
      if (background) this.#assertRoomForJob();
    } catch (error) {
      // The sandbox has already made placeholders in the workspace for this command.
      command.onExit?.();
      throw error;
    }
    if (background) return this.#startJob(command, Math.min(askedMs ?? Infinity, MAX_BACKGROUND_MS), context);
    return runToEnd(command, Math.min(askedMs ?? this.guard.commandTimeoutMs ?? Infinity, this.limitMs), context);
  }

  #assertRoomForJob(): void {
    const running = [...this.#jobs].filter(([, job]) => job.running).map(([id]) => id);
    if (running.length >= MAX_BACKGROUND_JOBS) {
      throw new Error(`${running.length} background jobs are running, which is the limit: ${running.join(", ")}.`);
    }
  }

  #startJob(command: Command, timeoutMs: number, { lifetime }: ToolContext): string {
    for (const [id, job] of this.#jobs) {
      if (!job.running && this.#jobs.size >= MAX_REMEMBERED_JOBS) this.#jobs.delete(id);
    }
    // Random, so that an id from before a resume never names a later job.
    const id = `job-${randomBytes(3).toString("hex")}`;
    this.#jobs.set(id, new ShellJob(command, { timeoutMs, signal: lifetime }));
    return `Started ${id}.`;
  }

  #find(id: string): ShellJob {
    const job = this.#jobs.get(id);
    if (job) return job;
    throw new Error(`There is no background job ${id}. The jobs are: ${[...this.#jobs.keys()].join(", ") || "none"}.`);
  }
}

/** A login profile exports the user's keys again, and Debian's also replaces PATH, so both are put right after it. */
function loginShell(line: string): Command {
  const unwanted = ["TROUPE_PATH", ...credentialNames().filter((name) => /^[a-z_]\w*$/i.test(name))];
  const preamble = `PATH=$TROUPE_PATH:$PATH; unset ${unwanted.join(" ")};`;
  return { command: "bash", args: ["-lc", `${preamble} ${line}`], env: { TROUPE_PATH: process.env.PATH || "/bin" } };
}

async function runToEnd(command: Command, timeoutMs: number, { signal, progress }: ToolContext): Promise<string> {
  let latest = "";
  const flush = (): void => {
    if (latest) progress(latest.toWellFormed());
    latest = "";
  };
  const onOutput = (text: string): void => {
    latest = (latest + text).slice(-PROGRESS_CHARACTERS);
  };
  const job = new ShellJob(command, { timeoutMs, signal, onOutput });
  const ticker = setInterval(flush, PROGRESS_MS);
  await job.ended.finally(() => clearInterval(ticker));
  flush();
  if (job.failed) throw new Error(job.report());
  return job.report();
}
