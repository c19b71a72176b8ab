// What Troupe asks of the disk about its own folders: whether one can be written, and how much it holds.
import { accessSync, constants, existsSync } from "node:fs";
import { dirname } from "node:path";

/** A folder that does not exist yet is judged by the nearest one above it. */
export function isReadOnly(folder: string): boolean {
  if (!existsSync(folder) && dirname(folder) !== folder) return isReadOnly(dirname(folder));
  try {
    accessSync(folder, constants.W_OK);
    return false;
  } catch (error) {
    return ["EACCES", "EPERM", "EROFS"].includes((error as NodeJS.ErrnoException).code ?? "");
  }
}

/** The cause and the cure of a failed write in one of Troupe's folders, if that folder is read-only. */
export function readOnlyAdvice(folder: string): string | undefined {
  if (!isReadOnly(folder)) return undefined;
  return `${folder} is read-only. Make it writable, or give Troupe another folder with TROUPE_HOME.`;
}

export interface FolderUse {
  bytes: number;
  /** When a file in it was last written, in milliseconds since 1970. It is 0 if none ever was. */
  writtenMs: number;
}

/** Links are not followed, and what is missing or cannot be read counts as nothing. */
export async function measureFolder(folder: string): Promise<FolderUse> {
  const { default: glob } = await import("fast-glob");
  const options = { cwd: folder, dot: true, followSymbolicLinks: false, suppressErrors: true };
  const use = { bytes: 0, writtenMs: 0 };
  for (const { name, stats } of await glob("**", { ...options, stats: true })) {
    if (!stats?.size) continue;
    use.bytes += stats.size;
    // SQLite rewrites this index even for a reader.
    if (!name.endsWith("-shm")) use.writtenMs = Math.max(use.writtenMs, stats.mtimeMs);
  }
  return use;
}
