import { stat, statfs } from "node:fs/promises";
import { tmpdir } from "node:os";
import { TroupeError } from "../contracts/errors.js";

/** A write that failed has often given back what it took, so a disk with less than this counts as full. */
const LEAST_FREE_BYTES = 4 * 1024 ** 2;

/** To be called after a failure in `dir`, which is then put down to a full disk if there is one. */
export async function assertRoomIn(dir: string): Promise<void> {
  const disk = await statfs(dir).catch(() => undefined);
  if (!disk) return;
  const lacksInodes = disk.files > 0 && disk.ffree === 0;
  if (disk.bavail * disk.bsize >= LEAST_FREE_BYTES && !lacksInodes) return;
  const [failed, temporary] = await Promise.all([stat(dir), stat(tmpdir())]);
  const message =
    failed.dev === temporary.dev
      ? `The disk that holds ${tmpdir()} is full. Free some space, or point TMPDIR at another disk.`
      : `The disk that holds ${dir} is full. Free some space.`;
  throw new TroupeError("storage", message);
}
