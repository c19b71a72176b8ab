import { withoutCiCommands } from "../contracts/ci-commands.js";
import { messageOf, TroupeError } from "../contracts/errors.js";
import { printable } from "../contracts/text.js";

export const EXIT = { done: 0, findings: 1, usage: 2, incomplete: 3, interrupted: 130 } as const;

/** After Ctrl-C, work has this long to save what it has finished. */
const INTERRUPT_GRACE_MS = 1800;

let interrupt: AbortController | undefined;

/** Aborts on Ctrl-C or SIGTERM. From then on the process ends within two seconds, with code 130. */
export function interruption(): AbortSignal {
  if (interrupt) return interrupt.signal;
  const controller = new AbortController();
  const quit = (): never => process.exit(EXIT.interrupted);
  for (const name of ["SIGINT", "SIGTERM"] as const) {
    process.on(name, () => {
      if (controller.signal.aborted) quit();
      process.once("exit", () => {
        process.exitCode = EXIT.interrupted;
      });
      setTimeout(quit, INTERRUPT_GRACE_MS).unref();
      controller.abort(new TroupeError("cancelled", "Interrupted."));
    });
  }
  interrupt = controller;
  return controller.signal;
}

export function exitCodeOf(error: unknown): number {
  const wrongUse = error instanceof TroupeError && (error.kind === "config" || error.kind === "session-mismatch");
  return wrongUse ? EXIT.usage : EXIT.incomplete;
}

/** One line of progress or warning, on stderr. */
export function note(text: string): void {
  process.stderr.write(`${withoutCiCommands(printable(text))}\n`);
}

/** The cause and the cure, with a stack trace only under `TROUPE_DEBUG`. */
export function reportError(error: unknown, advice?: string): void {
  note(`troupe: ${process.env.TROUPE_DEBUG && error instanceof Error ? error.stack : messageOf(error)}`);
  if (advice) note(advice);
}
