// Text and files, from the form in which programs give them to the form in which conversations hold them.
import { z } from "zod";
import { TroupeError } from "./errors.js";
import { estimateFileTokens, isMediaType, MEDIA_TYPES, mediaTypeOf } from "./file-types.js";
import { formatBytes } from "./format.js";
import { sha256 } from "./hash.js";
import type { EncodedFile, EncodedPart, MessageBody, TextPart } from "./message.js";

/** No service takes a larger one, so it is refused before it is hashed or copied. */
export const MAX_FILE_BYTES = 50 * 1024 * 1024;

/** An image or a PDF. */
export interface FilePart {
  type: "file";
  /** `image/png`, `image/jpeg`, `image/gif`, `image/webp` or `application/pdf`. */
  mediaType: string;
  data: Uint8Array | ArrayBuffer;
}

export type ContentPart = TextPart | FilePart;

/** A prompt, a history entry or a tool's result. */
export type Content = string | readonly ContentPart[];

/** Content that has been checked. Text alone may stay a string. */
export type Prompt = string | MessageBody;

const NO_FILES: readonly EncodedFile[] = [];

const bytesSchema = z.custom<Uint8Array | ArrayBuffer>(
  (data) => data instanceof Uint8Array || data instanceof ArrayBuffer,
  "Expected the file's bytes, such as a Buffer from readFile",
);
const partsSchema = z.array(
  z.discriminatedUnion("type", [
    z.object({ type: z.literal("text"), text: z.string() }),
    z.object({ type: z.literal("file"), mediaType: z.string(), data: bytesSchema }),
  ]),
);

/** Checks what a program gave, and copies its files. Throws a `config` error that names the part at fault. */
export function encodeContent(content: Content): MessageBody {
  if (typeof content === "string") return { content };
  const parsed = partsSchema.safeParse(content);
  if (!parsed.success) {
    const expected = 'Expected text, or a list of { type: "text", text } and { type: "file", mediaType, data }';
    throw new TroupeError("config", `${expected}:\n${z.prettifyError(parsed.error)}`);
  }
  return bodyOfParts(parsed.data.map((part) => (part.type === "file" ? encodeFile(part) : part)));
}

/** The reverse of `encodeContent`. */
export function decodeContent({ content, parts }: MessageBody): Content {
  if (!parts) return content;
  return parts.map((part) =>
    part.type === "file" ? { type: "file", mediaType: part.mediaType, data: Buffer.from(part.base64, "base64") } : part,
  );
}

function encodeFile({ mediaType: given, data }: FilePart): EncodedFile {
  const stated = given.toLowerCase().replace("image/jpg", "image/jpeg");
  if (!isMediaType(stated))
    throw new TroupeError("config", `No model takes ${JSON.stringify(given)}. Use one of: ${MEDIA_TYPES.join(", ")}.`);
  if (data.byteLength === 0) throw new TroupeError("config", `The ${stated} file is empty.`);
  assertFileFits(data.byteLength, `The ${stated} file`);
  const bytes = data instanceof Uint8Array ? Buffer.from(data.buffer, data.byteOffset, data.length) : Buffer.from(data);
  // A JPEG is often saved as `.png`, and services refuse a type that the bytes contradict.
  const mediaType = mediaTypeOf(bytes) ?? stated;
  const tokens = estimateFileTokens(mediaType, bytes);
  return { type: "file", mediaType, base64: bytes.toString("base64"), hash: sha256(bytes), tokens };
}

export function assertFileFits(bytes: number, name: string): void {
  if (bytes <= MAX_FILE_BYTES) return;
  const limit = `no service takes more than ${formatBytes(MAX_FILE_BYTES)}`;
  throw new TroupeError("config", `${name} has ${formatBytes(bytes)}, and ${limit}.`);
}

/** Blank text is left out, since services refuse it. With no file, only the text is kept. */
export function bodyOfParts(given: readonly EncodedPart[]): MessageBody {
  const parts = given.filter((part) => part.type === "file" || /\S/.test(part.text));
  const content = parts.map((part) => (part.type === "file" ? noteOf(part) : part.text)).join("\n");
  return parts.some((part) => part.type === "file") ? { content, parts } : { content };
}

/** Stands for a file in text. It holds the hash, so that texts are equal only if their files are. */
function noteOf({ mediaType, base64, hash }: EncodedFile): string {
  return `[${mediaType}, ${formatBytes(Buffer.byteLength(base64, "base64"))}, ${hash.slice(0, 16)}]`;
}

export function bodyOf(prompt: Prompt): MessageBody {
  return typeof prompt === "string" ? { content: prompt } : prompt;
}

export function partsOf({ content, parts }: MessageBody): readonly EncodedPart[] {
  return parts ?? [{ type: "text", text: content }];
}

export function filesOf({ parts }: MessageBody): readonly EncodedFile[] {
  return parts?.filter((part) => part.type === "file") ?? NO_FILES;
}

/** The text that was written, with no note for a file. */
export function writtenTextOf({ content, parts }: MessageBody): string {
  return parts?.flatMap((part) => (part.type === "text" ? part.text : [])).join("\n") ?? content;
}

/** Other text in place of a body's own, followed by its files. */
export function withText(body: MessageBody, text: string): MessageBody {
  if (!body.parts) return { content: text };
  return text === writtenTextOf(body) ? body : bodyOfParts([{ type: "text", text }, ...filesOf(body)]);
}

/** One body after another, as paragraphs. */
export function joinBodies(...prompts: readonly Prompt[]): MessageBody {
  const bodies = prompts.map(bodyOf);
  if (bodies.some(({ parts }) => parts)) return bodyOfParts(bodies.flatMap(partsOf));
  return { content: bodies.map(({ content }) => content).join("\n\n") };
}
