import { mkdir, realpath } from "node:fs/promises";
import { join } from "node:path";
import { ignore } from "../contracts/async.js";
import { messageOf, TroupeError } from "../contracts/errors.js";
import { readOnlyAdvice } from "./disk.js";
import type { StoreMode } from "./protocol.js";
import { Store } from "./store.js";

export const JOURNAL_FILE = "journal.sqlite3";
const LOCK_FILE = "lock";

export interface Session {
  name: string;
  /** A real path. */
  dir: string;
  store: Store;
}

export function sessionDir(sessionsDir: string, name: string): string {
  if (!/^[A-Za-z0-9_-]{1,64}$/.test(name)) {
    throw new TroupeError(
      "config",
      `The session name ${JSON.stringify(name)} must be 1 to 64 letters, digits, "_" or "-".`,
    );
  }
  return join(sessionsDir, name);
}

/** Opens a session for writing, making it if need be. One holder has it at a time, until its store is closed. */
export async function holdSession(
  sessionsDir: string,
  name: string,
  mode: Exclude<StoreMode, "read"> = "write",
): Promise<Session> {
  const folder = sessionDir(sessionsDir, name);
  await mkdir(folder, { recursive: true, mode: 0o700 }).catch((cause: unknown) => {
    const why = readOnlyAdvice(sessionsDir) ?? `${messageOf(cause)}. Check sessions_dir.`;
    throw new TroupeError("storage", `Cannot make the session's folder: ${why}`);
  });
  const dir = await realpath(folder);
  return { name, dir, store: await Store.open(join(dir, JOURNAL_FILE), mode, join(dir, LOCK_FILE)) };
}

/** Does `work` while it has the lock of the session in `dir`, whose journal stays closed. False if it cannot get the lock. */
export async function unlessHeld(dir: string, work: () => Promise<void>): Promise<boolean> {
  const lock = await Store.open(":memory:", "write", join(dir, LOCK_FILE)).catch(ignore);
  if (!lock) return false;
  await work().finally(() => lock.close());
  return true;
}

/** Opens a session for reading, even while a run holds it. */
export async function readSession(sessionsDir: string, name: string): Promise<Session> {
  const dir = sessionDir(sessionsDir, name);
  return { name, dir, store: await Store.open(join(dir, JOURNAL_FILE), "read") };
}
