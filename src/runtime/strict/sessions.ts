// What strict mode asks of stored state: it is sound, it stays strict, and it is not kept for ever.
import { existsSync } from "node:fs";
import { readdir, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { TroupeError } from "../../contracts/errors.js";
import { assertSound, RETENTION_MS } from "../../guard/project.js";
import { measureFolder } from "../../store/disk.js";
import { type Session, unlessHeld } from "../../store/session.js";

const STRICT_SESSIONS_BYTES = 1024 ** 3;
/** An empty file in the folder of each session that has run in strict mode. */
const MARKER = "strict";

/** A session that has been strict stays so: in ordinary mode its conversations could go to any provider. */
export async function admitSession({ dir, name, store }: Session, strict: boolean): Promise<void> {
  if (strict) {
    if (!existsSync(join(dir, MARKER))) await writeFile(join(dir, MARKER), "");
    await assertSound(store);
    await pruneStrictSessions(dirname(dir));
  } else if (existsSync(join(dir, MARKER))) {
    throw new TroupeError("session-mismatch", `The session "${name}" is strict. Add --strict to go on with it.`);
  }
}

/** Removes strict sessions that are past their time, then the oldest while all of them are too large. */
export async function pruneStrictSessions(
  sessionsDir: string,
  maxBytes: number = STRICT_SESSIONS_BYTES,
): Promise<void> {
  const folders = (await readdir(sessionsDir)).map((name) => join(sessionsDir, name));
  const strict = folders.filter((dir) => existsSync(join(dir, MARKER)));
  const measured = await Promise.all(strict.map(async (dir) => ({ dir, ...(await measureFolder(dir)) })));
  let total = measured.reduce((sum, { bytes }) => sum + bytes, 0);
  for (const { dir, bytes, writtenMs } of measured.sort((a, b) => a.writtenMs - b.writtenMs)) {
    if (total <= maxBytes && writtenMs > Date.now() - RETENTION_MS) return;
    const removed = await unlessHeld(dir, () => rm(dir, { recursive: true, force: true }));
    if (removed) total -= bytes;
  }
}
