import { isUtf8 } from "node:buffer";
import { readFileSync, statSync } from "node:fs";
import { decodeText, looksBinary } from "../contracts/decode.js";
import { messageOf } from "../contracts/errors.js";
import { sha256 } from "../contracts/hash.js";
import { systemReason } from "../contracts/paths.js";
import { isPrivateKey } from "../contracts/secrets.js";
import { isCode, languageOf } from "./paths.js";
import { MEDIA } from "./roles/names.js";
import { LEFT_OUT, type SourceFile } from "./types.js";

const MAX_FILE_BYTES = 2 * 1024 * 1024;
const SNIFFED_LENGTH = 8000;

export interface FileContent extends Pick<SourceFile, "state" | "reason" | "hash" | "bytes" | "lines"> {
  text?: string;
  /** It is in an encoding that has no byte-order mark and is not UTF-8, so only its ASCII reads right. */
  garbled?: boolean;
}

/** Reads a file, and gives its text unless it is binary, too large or a key. Never throws. */
export function readContent(dir: string, path: string): FileContent {
  try {
    const file = `${dir}/${path}`;
    const bytes = statSync(file).size;
    if (bytes > MAX_FILE_BYTES) return { state: "skipped", reason: "larger than 2 MiB", bytes, lines: 0 };
    const data = readFileSync(file);
    const hash = sha256(data);
    const head = decodeText(data.subarray(0, SNIFFED_LENGTH));
    if (isBinary(path, head)) return { state: "skipped", reason: "binary", hash, bytes, lines: 0 };
    const text = data.length > SNIFFED_LENGTH ? decodeText(data) : head;
    // Bytes that are not UTF-8 grow when they are replaced, and shards are sized by the text.
    const known = { hash, bytes: Math.max(bytes, Buffer.byteLength(text)), lines: countLines(text) };
    // A script still runs with a key's first line above it.
    if (isPrivateKey(text) && !isCode(languageOf(path)))
      return { state: "skipped", reason: LEFT_OUT.secrets, ...known };
    const garbled = text.includes("\uFFFD") && !isUtf8(data);
    return { state: "text", ...known, text, ...(garbled && { garbled }) };
  } catch (error) {
    return { state: "failed", reason: `unreadable: ${causeOf(error)}`, bytes: 0, lines: 0 };
  }
}

/** A system error's meaning, without the absolute path that its message holds. */
export function causeOf(error: unknown): string {
  return systemReason(error) ?? messageOf(error);
}

function isBinary(path: string, head: string): boolean {
  if (languageOf(path)) return false;
  return MEDIA.test(path) ? head.includes("\0") : looksBinary(head);
}

function countLines(text: string): number {
  let lines = text === "" || text.endsWith("\n") ? 0 : 1;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) lines++;
  return lines;
}
