import { createHash } from "node:crypto";
import { lstat, readFile, readlink } from "node:fs/promises";

const SHA1_DIGITS = 40;

/** Whether a path holds the content that has this id in git. An id of `null` asks whether nothing is there. */
export async function holdsContent(path: string, id: string | null): Promise<boolean> {
  const found = await lstat(path).catch(() => undefined);
  if (!found || id === null) return !found && id === null;
  if (!found.isFile() && !found.isSymbolicLink()) return false;
  const bytes = found.isFile() ? await readFile(path) : await readlink(path, "buffer");
  const hash = createHash(id.length === SHA1_DIGITS ? "sha1" : "sha256");
  return hash.update(`blob ${bytes.length}\0`).update(bytes).digest("hex") === id;
}
