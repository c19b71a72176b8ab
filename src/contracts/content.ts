// Text and files: the form in which programs give them, and what can be done with the form that conversations hold.
import { formatBytes } from "./format.js";
import type { EncodedFile, EncodedPart, MessageBody, TextPart } from "./message.js";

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
