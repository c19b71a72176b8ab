import { access, constants, lstat, stat, writeFile } from "node:fs/promises";
import { dirname, extname } from "node:path";
import { type Command, Option } from "commander";
import { FORMATS, type Format, isRowFormat, ROW_FORMATS, type RowFormat } from "../analysis/report/formats.js";
import { causeAndCure } from "../analysis/report/incomplete.js";
import { PLAIN, type Screen } from "../analysis/report/terminal.js";
import type { Estimate, RunReport } from "../analysis/result.js";
import { messageOf, TroupeError } from "../contracts/errors.js";
import { note } from "./exit.js";

export interface OutputOptions {
  format?: Format | RowFormat;
  json?: boolean;
  output?: string;
}

export interface ResultWriter {
  format: Format;
  /** Throws if rows are to be written, and the run will have none. */
  assertFits(run: { hasRows: boolean }): void;
  /** For what is neither a run nor an estimate, and is rendered by its own command. */
  print(render: (screen: Screen) => string): Promise<void>;
  /** A patch is printed from the session in `sessionsDir`, since the report masks secrets. */
  report(report: RunReport, sessionsDir?: string): Promise<void>;
  estimate(estimate: Estimate): Promise<void>;
}

const PIECE_LENGTH = 64 * 1024;

const BY_EXTENSION: Record<string, RowFormat | Format> = {
  ".json": "json",
  ".md": "markdown",
  ".sarif": "sarif",
  ".html": "html",
  ".patch": "patch",
  ".jsonl": "jsonl",
  ".csv": "csv",
};

export function addOutputFlags(command: Command): Command {
  return command
    .addOption(
      new Option("--format <name>", "the report's format; by default text, or what --output ends in").choices([
        ...FORMATS,
        ...ROW_FORMATS,
      ]),
    )
    .option("--json", "the same as --format json")
    .option("-o, --output <file>", "write the report to this file");
}

/** How text should look on a stream. Node decides on colour, by `NO_COLOR`, `FORCE_COLOR` and `TERM`. */
export function screenOf(stream: NodeJS.WriteStream): Screen {
  return stream.isTTY ? { width: stream.columns || PLAIN.width, color: stream.hasColors() } : PLAIN;
}

async function assertWritable(file: string, flag: string): Promise<void> {
  const found = await stat(file).catch(() => undefined);
  if (found?.isDirectory()) throw new TroupeError("config", `${flag} ${file} is a folder. Name a file.`);
  await access(found ? file : dirname(file), constants.W_OK).catch((cause: unknown) => {
    throw new TroupeError("config", `Cannot write ${flag} ${file}: ${messageOf(cause)}. Name another file.`);
  });
}

/** Joins lines into larger pieces, since each write waits for the system. */
async function* joined(lines: AsyncIterable<string>): AsyncGenerator<string> {
  let piece = "";
  for await (const line of lines) {
    piece += line;
    if (piece.length < PIECE_LENGTH) continue;
    yield piece;
    piece = "";
  }
  yield piece;
}

async function printAll(pieces: Iterable<string> | AsyncIterable<string>): Promise<void> {
  for await (const piece of pieces) await new Promise((resolve) => process.stdout.write(piece, resolve));
}

/** Call it before the run, so that a wrong flag is refused before anything is paid for. */
export async function openOutput(options: OutputOptions, fileFlag: string = "--output"): Promise<ResultWriter> {
  if (options.json && options.format && options.format !== "json") {
    throw new TroupeError("config", `--json and --format ${options.format} disagree. Give one of them.`);
  }
  const file = options.output === "-" ? undefined : options.output;
  const chosen = options.json ? "json" : (options.format ?? BY_EXTENSION[extname(file ?? "").toLowerCase()] ?? "text");
  // Where there are no rows, a file that is only named like them gets text.
  const format = isRowFormat(chosen) ? "text" : chosen;
  const assertFits: ResultWriter["assertFits"] = ({ hasRows }) => {
    if (isRowFormat(options.format) && !hasRows)
      throw new TroupeError("config", `--format ${options.format} writes the rows of a run that was given --input.`);
  };
  const screen = file ? PLAIN : screenOf(process.stdout);
  if (file) await assertWritable(file, fileFlag);

  const write = async (text: string | AsyncIterable<string>, cure: string): Promise<void> => {
    if (!file) return printAll(typeof text === "string" ? [text] : text);
    const { replaceFile } = await import("../store/atomic-file.js");
    // A full disk must not cost the report that is there. A link, pipe or device is written through.
    const earlier = await lstat(file).catch(() => undefined);
    await (earlier?.isFile() ? replaceFile(file, text) : writeFile(file, text)).catch((cause: unknown) => {
      throw new TroupeError("storage", `Cannot write ${file}: ${messageOf(cause)}.${cure}`);
    });
    note(`Wrote ${file}.`);
  };
  return {
    format,
    assertFits,
    async print(render) {
      assertFits({ hasRows: false });
      await write(render(screen), "");
    },
    async report(masked, sessionsDir) {
      assertFits({ hasRows: masked.inputs !== undefined });
      const { renderReport } = await import("../analysis/report/render.js");
      const wantsPatch = format === "patch" && sessionsDir !== undefined;
      const report = wantsPatch
        ? await (await import("../analysis/stored.js")).withExactPatch(masked, sessionsDir)
        : masked;
      const cure = report.session ? ` The run is kept: "troupe report ${report.session}" prints it.` : "";
      if (isRowFormat(chosen) && report.inputs && sessionsDir !== undefined) {
        const { renderRows } = await import("../analysis/report/rows.js");
        await write(joined(renderRows(sessionsDir, report, chosen, !file)), cure);
      } else await write(renderReport(report, format, screen), cure);
      if (file && report.complete) {
        const { resultLine } = await import("../analysis/report/sections/run.js");
        note(resultLine(report));
      }
      const inSight = chosen === "text" && !file && process.stdout.isTTY && process.stderr.isTTY;
      if (report.incomplete && !inSight) {
        note(`Incomplete. ${causeAndCure(report.incomplete, "\n")}`);
      }
    },
    async estimate(estimate) {
      const isForRuns = format === "sarif" || format === "openapi" || format === "codequality" || format === "patch";
      if (isForRuns || isRowFormat(options.format)) {
        throw new TroupeError("config", `An estimate has no ${chosen} form. Use text, json, markdown or html.`);
      }
      const { renderEstimate } = await import("../analysis/report/render.js");
      await write(renderEstimate(estimate, format, screen), "");
    },
  };
}
