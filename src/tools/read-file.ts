import { createReadStream } from "node:fs";
import { readFile, stat } from "node:fs/promises";
import { basename, join } from "node:path";
import { z } from "zod";
import type { Content } from "../contracts/content.js";
import { decoderFor, looksBinary } from "../contracts/decode.js";
import { assertFileFits } from "../contracts/encode-content.js";
import { type MediaType, mediaTypeOf } from "../contracts/file-types.js";
import { type Tool, type ToolContext, tool } from "../contracts/tool.js";
import { NOTE_BYTES, splitLines } from "./listing.js";
import { READS_WORKSPACE } from "./security.js";
import { explained, isHiddenKey, locate, pathSchema } from "./workspace.js";

const EMPTY = "[The file is empty.]";
const LINE_GOES_ON = "[truncated: this line goes on.";

const pageSchema = z.object({
  path: pathSchema,
  offset: z.number().int().nonnegative().default(1).describe("The first line, counted from 1."),
  limit: z.number().int().positive().default(2000).describe("How many lines."),
  column: z.number().int().positive().default(1).describe("Where to start in the first line, if it is very long."),
});

type Page = z.output<typeof pageSchema>;

export const readFileTool: Tool = tool(
  "read_file",
  "Read a text file, an image or a PDF. Each line of text comes after its number and a tab, which are not part of the file.",
  pageSchema,
  async (page, context) => readPage(await locate(context, page.path), page, context),
  READS_WORKSPACE,
);

/** `folder` is where the session keeps results that were too long. */
export function readSpilledTool(folder: string | undefined): Tool {
  return tool(
    "read_spilled",
    "Read on in a tool result that was cut short and kept in a file. Give that file's name or path.",
    pageSchema,
    (page, context) => {
      if (!folder) throw new Error("Results are only kept in a session. Repeat the call and ask for a smaller part.");
      return readPage(join(folder, basename(page.path)), page, context);
    },
    READS_WORKSPACE,
  );
}

/** The first and last line that a result of `read_file` shows to its end. Nothing if it shows none, as an error does. */
export function linesShownIn(result: string): [first: number, last: number] | undefined {
  if (result === EMPTY) return [1, 1];
  const numbers = result.split("\n").flatMap((line) => /^\d+(?=\t)/.exec(line) ?? []);
  const isCut = result.includes(`\n${LINE_GOES_ON}`);
  return /^\d+\t/.test(result) && !isCut ? [Number(numbers[0]), Number(numbers.at(-1))] : undefined;
}

/** One result's worth of a file of any size, ending with how to go on if there is more. */
async function readPage(file: string, page: Page, context: ToolContext): Promise<Content> {
  const { path, limit, column } = page;
  const found = await explained(path, stat(file));
  if (!found.isFile()) throw new Error(`${path} is ${found.isDirectory() ? "a folder. Use ls" : "not a plain file"}.`);
  if (await explained(path, isHiddenKey(context, file))) throw new Error(`Denied: ${path} is a private key.`);
  const offset = Math.max(1, page.offset);
  const { text, linesBefore, mediaType } = await explained(path, textFrom(file, { ...page, offset }, context));
  if (mediaType) {
    assertFileFits(found.size, path);
    return [{ type: "file", mediaType, data: await explained(path, readFile(file, { signal: context.signal })) }];
  }
  if (looksBinary(text)) throw new Error(`${path} is a binary file of ${found.size} bytes, or is not UTF-8.`);
  if (text === "") return found.size === 0 ? EMPTY : `[The file ends at line ${linesBefore}.]`;

  const shown: string[] = [];
  let room = context.maxResultBytes - NOTE_BYTES;
  for (const line of splitLines(text)) {
    const number = offset + shown.length;
    const numbered = `${number}\t${line}`;
    const bytes = Buffer.byteLength(numbered) + 1;
    if (bytes > room && shown.length === 0) {
      const { read } = new TextEncoder().encodeInto(line, new Uint8Array(room - `${number}\t`.length));
      const next = `offset ${number} and column ${column + read}`;
      return `${number}\t${line.slice(0, read)}\n${LINE_GOES_ON} Continue with ${next}, or use grep.]`;
    }
    if (bytes > room || shown.length === limit) {
      return `${shown.join("\n")}\n[truncated: there are more lines. Continue with offset ${number}.]`;
    }
    shown.push(numbered);
    room -= bytes;
  }
  return shown.join("\n");
}

/** The text from a line and column on, read until there is more than a result can hold. An image or a PDF gives its type. */
async function textFrom(
  file: string,
  { offset, column }: Page,
  { signal, maxResultBytes }: ToolContext,
): Promise<{ text: string; linesBefore: number; mediaType?: MediaType }> {
  let decoder: ReturnType<typeof decoderFor> | undefined;
  let text = "";
  let line = 1;
  let lineBegun = false;
  let columnsLeft = column - 1;
  for await (const chunk of createReadStream(file, { signal })) {
    const mediaType = decoder ? undefined : mediaTypeOf(chunk);
    if (mediaType) return { text: "", linesBefore: 0, mediaType };
    decoder ??= decoderFor(chunk);
    const piece = decoder.decode(chunk, { stream: true });
    let start = 0;
    while (line < offset && start < piece.length) {
      const end = piece.indexOf("\n", start);
      lineBegun = end < 0;
      start = lineBegun ? piece.length : end + 1;
      if (!lineBegun) line += 1;
    }
    for (; columnsLeft > 0 && start < piece.length; start++, columnsLeft--) {
      if (piece[start] === "\n") throw new Error(`Line ${offset} ends before column ${column}.`);
    }
    text += piece.slice(start);
    if (text.length > maxResultBytes) break;
  }
  return { text: text + (decoder?.decode() ?? ""), linesBefore: lineBegun ? line : line - 1 };
}
