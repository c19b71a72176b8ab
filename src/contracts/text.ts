import { stripVTControlCharacters } from "node:util";

/** Such as a window's title or a link. Node's own stripping leaves most of their text behind. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what it removes
const SYSTEM_COMMAND = /\x1b\]\P{Cc}*(?:\x07|\x1b\\)/gu;

/** Text that is safe to print: no escape sequence, control character or reordering mark, apart from tabs and newlines. */
export function printable(text: string): string {
  const plain = stripVTControlCharacters(text.replace(SYSTEM_COMMAND, ""));
  return plain.replace(/[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu, "");
}

/** Printable text on one line of at most `width` characters. */
export function oneLine(text: string, width: number = Number.POSITIVE_INFINITY): string {
  const line = printable(text).replace(/\s+/g, " ").trim();
  return line.length > width ? `${line.slice(0, width - 1).toWellFormed()}…` : line;
}

export const BYTES_PER_TOKEN = 3;

/** A rough count, for estimates and for windows. Never a bound. */
export function approximateTokens(bytes: number): number {
  return Math.ceil(bytes / BYTES_PER_TOKEN);
}

/** The first `length` characters, and a mark if there were more. */
export function shortened(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length).toWellFormed()}…` : text;
}

/** `RegExp.escape`, which Node 20 lacks. */
export function escapeRegex(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

/** Text that a shell reads as one word. */
export function shellWord(text: string): string {
  return /^[\w./:=@+-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}
