import { counted } from "../contracts/format.js";
import { oneLine } from "../contracts/text.js";
import { withoutSecrets } from "../process/environment.js";
import { runProcess } from "../process/start.js";
import type { CheckCommand, CheckResult } from "./types.js";
import type { Worktree } from "./worktree.js";

/** A check that prints more than this is stopped. */
const MAX_CHECK_OUTPUT_MIB = 32;
/** How much of a check's output is kept, from its start and its end. */
const KEPT_BYTES = 8000;
/** How many characters are kept if the check passes, all from the end. */
const KEPT_OF_A_PASS = 600;
const QUOTED_WIDTH = 400;

/** Runs a check in a tree's sandbox. That it fails, hangs or floods its output is a result. */
export async function runCheck(tree: Worktree, check: CheckCommand, signal: AbortSignal): Promise<CheckResult> {
  const { script, args, shown: command, timeoutMs } = check;
  // One stream keeps output and errors in order.
  const line = ["--norc", "-c", `exec 2>&1 </dev/null; ${script}`, "check", ...args];
  const confined = await tree.sandbox.wrap({ command: "bash", args: line, cwd: tree.workdir });
  const flood = new AbortController();
  let bytes = 0;
  const onOutput = (chunk: Buffer): void => {
    bytes += chunk.length;
    if (bytes > MAX_CHECK_OUTPUT_MIB * 1024 ** 2) flood.abort();
  };
  const options = { timeoutMs, onOutput, maxOutputBytes: KEPT_BYTES, signal: AbortSignal.any([signal, flood.signal]) };
  try {
    const {
      code,
      signal: killedBy,
      timedOut,
      stdout,
      stderr,
    } = await runProcess({ ...confined, tethered: true }, options);
    const printed = `${stdout}${stderr}`.replaceAll(`${tree.workdir}/`, "").replaceAll(tree.workdir, ".");
    const output = withoutSecrets(printed, "[secret]").trimEnd();
    if (code === 0 && !timedOut) return { command, passed: true, output: lastLines(output) };
    const ending = code === null ? `was killed by ${killedBy}` : `exited with ${code}`;
    const problem = timedOut ? `did not end within ${counted(timeoutMs / 1000, "second")}` : ending;
    return { command, passed: false, problem, output };
  } catch (error) {
    if (signal.aborted || !flood.signal.aborted) throw error;
    return { command, passed: false, problem: `printed more than ${MAX_CHECK_OUTPUT_MIB} MiB of output`, output: "" };
  }
}

/** A sentence on a check that failed, such as "The check `npm test` exited with 1". */
export function checkFailure({ command, problem }: CheckResult): string {
  return `The check \`${command}\` ${problem}`;
}

/** The same in full, with the start of what it printed. `where` is such as "on the untouched files". */
export function checkFailureWithOutput(result: CheckResult, where?: string): string {
  const failure = where ? `${checkFailure(result)} ${where}` : checkFailure(result);
  return result.output ? `${failure}, and printed: ${oneLine(result.output, QUOTED_WIDTH)}` : `${failure}.`;
}

function lastLines(output: string): string {
  if (output.length <= KEPT_OF_A_PASS) return output;
  const tail = output.slice(-KEPT_OF_A_PASS);
  return tail.slice(tail.indexOf("\n") + 1).toWellFormed();
}
