import { readdir, readFile, stat } from "node:fs/promises";
import { messageOf, TroupeError } from "../contracts/errors.js";

/** The limit on a file that people write for Troupe: settings, plans, permissions, skills and schemas. */
export const MAX_TEXT_FILE_BYTES = 1024 * 1024;

/** A file's text without a byte-order mark, or nothing if there is no such file. */
export async function readTextFile(file: string): Promise<string | undefined> {
  try {
    const found = await stat(file);
    // While a sandboxed command runs, an empty folder holds the place of a settings file that is missing.
    if (found.isDirectory() && (await readdir(file)).length === 0) return undefined;
    if (!found.isFile()) throw new Error("it is not a file");
    if (found.size > MAX_TEXT_FILE_BYTES) throw new Error("it is larger than 1 MiB");
    return new TextDecoder("utf-8", { fatal: true }).decode(await readFile(file));
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code === "ENOENT") return undefined;
    throw new TroupeError("config", `Cannot read ${file}: ${messageOf(cause)}.`, { cause });
  }
}

/** The text of a file that the user has named, which must be there and hold something. */
export async function readNamedFile(file: string): Promise<string> {
  const text = await readTextFile(file);
  if (text?.trim()) return text;
  throw new TroupeError("config", text === undefined ? `There is no file ${file}.` : `${file} is empty.`);
}
