// A run works from its own copy of each input, as JSON Lines. So a bad row is found before anything is paid for, a
// generator is read only once, and a resume does not depend on a file that may have changed.
import { createReadStream, createWriteStream } from "node:fs";
import { cp, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { z } from "zod";
import { validated } from "../config/settings.js";
import { asTroupeError, TroupeError } from "../contracts/errors.js";
import type { InputRow, InputSource, InputSummary } from "./types.js";

const isSource = (given: unknown): boolean =>
  typeof given === "string" || Symbol.iterator in Object(given) || Symbol.asyncIterator in Object(given);
const inputsSchema = z.record(
  z.string().regex(/^[A-Za-z][\w-]{0,63}$/),
  z.custom<InputSource>(isSource, "Expected the path of a file, or a list or another iterable"),
  { error: 'Expected inputs whose names are a letter and then letters, digits, "_" or "-"' },
);

const FOLDER_IN_SESSION = "inputs";

export class InputCopies {
  private constructor(
    private readonly dir: string,
    readonly summaries: readonly InputSummary[],
    readonly notices: readonly string[] = [],
  ) {}

  /** Copies the inputs to a temporary folder, which lasts until `use` settles. With no inputs it makes none. */
  static async during<T>(
    { inputs = {}, signal }: { inputs?: Readonly<Record<string, InputSource>>; signal?: AbortSignal },
    use: (copies: InputCopies | undefined) => Promise<T>,
  ): Promise<T> {
    const sources = Object.entries(validated(inputsSchema, inputs, "inputs"));
    if (sources.length === 0) return use(undefined);
    const { InputReader } = await import("./read-input.js");
    const dir = await mkdtemp(join(tmpdir(), "troupe-inputs-"));
    try {
      const readers = sources.map(([name, source]) => new InputReader(name, source));
      for (const reader of readers) {
        const copy = createWriteStream(fileOf(dir, reader.summary.name));
        await pipeline(reader.lines(), copy, { signal }).catch((error: unknown) => {
          throw asTroupeError(error, signal?.aborted ? "cancelled" : "storage");
        });
      }
      const summaries = readers.map(({ summary }) => summary);
      const notices = readers.flatMap((reader) => reader.notices);
      return await use(new InputCopies(dir, summaries, notices));
    } finally {
      await rm(dir, { recursive: true, force: true });
    }
  }

  static inSession(sessionDir: string, summaries: readonly InputSummary[]): InputCopies {
    return new InputCopies(join(sessionDir, FOLDER_IN_SESSION), summaries);
  }

  async saveInSession(sessionDir: string): Promise<void> {
    await cp(this.dir, join(sessionDir, FOLDER_IN_SESSION), { recursive: true }).catch((error: unknown) => {
      throw asTroupeError(error, "storage");
    });
  }

  /** Reads no further ahead than one chunk of the file. */
  async *rows(name: string): AsyncGenerator<InputRow> {
    const file = fileOf(this.dir, name);
    let count = 0;
    let rest = "";
    for await (const chunk of createReadStream(file, "utf8")) {
      const lines = `${rest}${chunk}`.split("\n");
      rest = lines.pop() ?? "";
      count += lines.length;
      for (const line of lines) yield JSON.parse(line) as InputRow;
    }
    if (count !== this.summaries.find((summary) => summary.name === name)?.rows)
      throw new TroupeError("storage", `${file} has lost rows. Start the run again: finished rows are reused.`);
  }
}

function fileOf(dir: string, name: string): string {
  return join(dir, `${name}.jsonl`);
}
