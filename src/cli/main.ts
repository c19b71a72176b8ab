#!/usr/bin/env node
import { CommanderError } from "commander";
import { EXIT, exitCodeOf, reportError } from "./exit.js";
import { runProgram } from "./program.js";

// A reader such as `head` may leave before the output ends.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") reportError(error);
  process.exit(error.code === "EPIPE" ? EXIT.done : EXIT.incomplete);
});

// Node lets a write past `ulimit -f` fail like one to a full disk, but a library's exit hook would make it fatal.
process.on("SIGXFSZ", () => {});

try {
  await runProgram(process.argv.slice(2));
} catch (error) {
  if (error instanceof CommanderError) {
    // Commander has printed its message already. It also throws after --help and --version, with the code 0.
    process.exitCode = error.exitCode === 0 ? EXIT.done : EXIT.usage;
  } else {
    const { adviceOnHome } = await import("./read-only-home.js");
    reportError(error, adviceOnHome(error));
    process.exitCode = exitCodeOf(error);
  }
}
