// Images and PDFs in requests, however a wire format writes them.
import { z } from "zod";
import { MEDIA_TYPES } from "../contracts/file-types.js";
import { sha256 } from "../contracts/hash.js";
import type { SimulatedMessage } from "./types.js";

/** As much text as the simulator counts as 1,000 tokens, which is what it bills for a file of any size. */
const FILE_TEXT_BYTES = 4000;

/** A block of a request, once it has been read. */
export interface ReadBlock {
  text: string;
  file?: SentFile;
}

class SentFile {
  readonly data: Buffer;

  constructor(
    readonly mediaType: string,
    base64: string,
  ) {
    this.data = Buffer.from(base64, "base64");
  }

  /** What stands for the file where a prompt is counted and cached. */
  toJSON(): string {
    return sha256(this.data).padEnd(FILE_TEXT_BYTES);
  }
}

export const base64Source = z
  .strictObject({ type: z.literal("base64"), media_type: z.enum(MEDIA_TYPES), data: z.base64() })
  .transform(({ media_type, data }) => new SentFile(media_type, data));

export const dataUrl = z
  .string()
  .regex(/^data:[\w/]+;base64,/)
  .transform((url) => new SentFile(url.slice("data:".length, url.indexOf(";")), url.slice(url.indexOf(",") + 1)));

/** The text of some blocks, and their files if they have any. */
export function saidIn(blocks: readonly ReadBlock[]): Pick<SimulatedMessage, "text" | "files"> {
  const text = blocks.map((block) => block.text).join("");
  const files = blocks.flatMap(({ file }) => (file ? { mediaType: file.mediaType, data: file.data } : []));
  return files.length > 0 ? { text, files } : { text };
}
