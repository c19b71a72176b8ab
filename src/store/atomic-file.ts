import { randomBytes } from "node:crypto";
import { access, constants, mkdir, open, rename, rm, stat, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { ignore } from "../contracts/async.js";

/**
 * Replaces a file in one step, so that a reader or a crash finds the old bytes or the new. It makes the folders, and
 * keeps the owner and, unless given one, the mode of a file that is there.
 */
export async function replaceFile(
  path: string,
  content: string | Uint8Array | AsyncIterable<string>,
  mode?: number,
): Promise<void> {
  const before = await stat(path).catch(() => undefined);
  // A rename would not ask whether the file itself may be written.
  if (before) await access(path, constants.W_OK);
  else await mkdir(dirname(path), { recursive: true });
  const finalMode = mode ?? before?.mode;
  const draft = join(dirname(path), `.troupe-${randomBytes(6).toString("hex")}.tmp`);
  const file = await open(draft, "wx", finalMode === undefined ? 0o666 : 0o600);
  try {
    await writeFile(file, content);
    if (before) await file.chown(before.uid, before.gid).catch(ignore);
    if (finalMode !== undefined) await file.chmod(finalMode & 0o7777);
    await file.datasync();
    await file.close();
    await rename(draft, path);
  } catch (error) {
    await file.close();
    await rm(draft, { force: true });
    throw error;
  }
}
