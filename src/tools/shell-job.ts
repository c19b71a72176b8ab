import { ignore } from "../contracts/async.js";
import { systemClock } from "../contracts/clock.js";
import { BoundedOutput } from "../process/output.js";
import { type Child, type Command, startProcess } from "../process/start.js";

const MAX_OUTPUT_BYTES = 5 * 1024 * 1024;

export interface ShellJobOptions {
  timeoutMs: number;
  signal?: AbortSignal;
  onOutput?(text: string): void;
}

/** A running command, with its stdout and stderr as one text that is read once. */
export class ShellJob {
  /** Rejects if the command could not start. */
  readonly ended: Promise<void>;
  running = true;
  failed = false;
  /** How it stands or how it ended, in words. */
  status = "still running";
  readonly #child: Child;
  #unread = new BoundedOutput(MAX_OUTPUT_BYTES);
  #stoppedBecause: string | undefined;

  constructor(command: Command, { timeoutMs, signal, onOutput }: ShellJobOptions) {
    this.#child = startProcess({ ...command, tethered: true }, signal);
    this.#child.stdin.end();
    for (const stream of [this.#child.stdout, this.#child.stderr]) {
      stream.setEncoding("utf8").on("data", (text: string) => {
        this.#unread.add(Buffer.from(text));
        onOutput?.(text);
      });
    }
    const timer = systemClock.after(timeoutMs, () => this.stop(`timed out after ${timeoutMs / 1000} s`));
    this.ended = this.#child.exited
      .then(({ code, signal: killedBy }) => {
        this.status = this.#stoppedBecause ?? (killedBy ? `ended by ${killedBy}` : `exit code ${code}`);
        this.failed = code !== 0 || this.#stoppedBecause !== undefined;
      })
      .finally(() => {
        this.running = false;
        timer.cancel();
      });
    this.ended.catch(ignore);
  }

  /** Ends its whole process group. */
  stop(because: string): void {
    this.#stoppedBecause ??= because;
    this.#child.stop();
  }

  /** What it has printed since the last report, then its status. */
  report(): string {
    const output = String(this.#unread).trimEnd();
    this.#unread = new BoundedOutput(MAX_OUTPUT_BYTES);
    return `${output}${output && "\n"}[${this.status}]`;
  }
}
