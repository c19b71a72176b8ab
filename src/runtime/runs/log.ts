// Reads a run's log, for people. Nothing else depends on what it says.
import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { stateOf } from "../../analysis/sessions.js";
import { readRun } from "../../analysis/stored.js";
import { sessionDir } from "../../store/session.js";

export const LOG_FILE = "runtime.log";
const TAIL_LINES = 50;
/** A tail looks no further back than this, however large the log. */
const TAIL_BYTES = 64 * 1024;
const FOLLOW_MS = 500;

/** Gives the whole log or its last lines to `write`, and with `follow` what is added until the run ends. */
export async function readLog(
  sessionsDir: string,
  id: string,
  { full, follow }: { full?: boolean; follow?: boolean },
  write: (text: string) => void,
): Promise<void> {
  const file = join(sessionDir(sessionsDir, id), LOG_FILE);
  let read = await readFrom(file, 0, write, full ? undefined : TAIL_LINES);
  let running = follow;
  while (running) {
    await sleep(FOLLOW_MS);
    running = stateOf((await readRun(sessionsDir, id)).record) === "running";
    read = await readFrom(file, read, write);
  }
}

/** Reads the log from a byte on, or only the last lines of that, and gives the byte that follows. */
async function readFrom(
  file: string,
  start: number,
  write: (text: string) => void,
  lastLines?: number,
): Promise<number> {
  const { size = 0 } = (await stat(file).catch(() => undefined)) ?? {};
  if (size <= start) return start;
  const from = lastLines ? Math.max(start, size - TAIL_BYTES) : start;
  const chunks = createReadStream(file, { start: from, end: size - 1, encoding: "utf8" });
  if (lastLines) {
    const lines = (await chunks.toArray()).join("").split(/(?<=\n)/);
    write(lines.slice(-lastLines).join(""));
  } else for await (const chunk of chunks) write(chunk);
  return size;
}
