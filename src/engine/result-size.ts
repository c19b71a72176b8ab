import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { sha256 } from "../contracts/hash.js";
import type { ToolCall } from "../contracts/message.js";

/** In UTF-8, each byte of a character after its first begins with the bits 10. */
function continuesCharacter(byte: number): boolean {
  return (byte & 0xc0) === 0x80;
}

/** Moves an offset back to the start of the character that it falls in. */
function boundary(bytes: Buffer, offset: number): number {
  let start = Math.max(0, offset);
  while (start > 0 && continuesCharacter(bytes[start] ?? 0)) start--;
  return start;
}

/** At most `maxBytes` of a text: its head and its tail round a marker. */
export function headAndTail(text: string, maxBytes: number): string {
  if (Buffer.byteLength(text) <= maxBytes) return text;
  const bytes = Buffer.from(text);
  const marker = `\n[truncated: the middle of ${bytes.length} bytes is left out; ask for a smaller part]\n`;
  const half = Math.floor((maxBytes - marker.length) / 2);
  const head = bytes.toString("utf8", 0, boundary(bytes, half));
  return head + marker + bytes.toString("utf8", boundary(bytes, bytes.length - half + 3));
}

/** Keeps the whole of a long result in `folder`, and gives its head with the file's path. */
export async function spill(text: string, maxBytes: number, folder: string, call: ToolCall): Promise<string> {
  const bytes = Buffer.from(text);
  const stem = join(folder, `${call.name}-${call.id}`.replace(/[^\w-]/g, "_").slice(0, 160));
  let file = `${stem}.txt`;
  await mkdir(folder, { recursive: true });
  await writeFile(file, bytes, { flag: "wx" }).catch(() => {
    // Some servers give every call the same id, and the earlier result must stay readable.
    file = `${stem}-${sha256(bytes).slice(0, 8)}.txt`;
    return writeFile(file, bytes);
  });
  const note = `\n[truncated: all ${bytes.length} bytes are in ${file} and read_file can read them]`;
  return bytes.toString("utf8", 0, boundary(bytes, maxBytes - Buffer.byteLength(note))) + note;
}
