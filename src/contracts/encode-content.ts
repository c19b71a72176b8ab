// Text and files, from the form in which programs give them to the form in which conversations hold them, and back.
import { z } from "zod";
import { bodyOfParts, type Content, type FilePart } from "./content.js";
import { TroupeError } from "./errors.js";
import { estimateFileTokens, isMediaType, MEDIA_TYPES, mediaTypeOf } from "./file-types.js";
import { formatBytes } from "./format.js";
import { sha256 } from "./hash.js";
import type { EncodedFile, MessageBody } from "./message.js";

/** No service takes a larger one, so it is refused before it is hashed or copied. */
export const MAX_FILE_BYTES = 50 * 1024 * 1024;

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
