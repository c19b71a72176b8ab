// An agent that replaces a whole file must have seen it as it is now, or it would undo another's change.
import { readFile, stat } from "node:fs/promises";
import { sha256 } from "../contracts/hash.js";
import type { ToolContext } from "../contracts/tool.js";
import { locate, shownPath } from "./workspace.js";

/** A larger file is told from its other versions by its size and time. */
const MAX_HASHED_BYTES = 16 * 1024 * 1024;

/** Stands for a version that the agent is known not to have seen. */
export const OUTDATED = "outdated";

/** Nothing where there is no plain file. */
async function versionOf(file: string): Promise<string | undefined> {
  const found = await stat(file).catch(() => undefined);
  if (!found?.isFile()) return undefined;
  if (found.size > MAX_HASHED_BYTES) return `${found.size} ${found.mtimeMs}`;
  return readFile(file).then(sha256, () => undefined);
}

/** Notes the version that `read` is about to show. One that is written in between then counts as unseen. */
export async function notingVersion<T>(context: ToolContext, path: string, read: () => Promise<T>): Promise<T> {
  const file = await locate(context, path);
  const version = await versionOf(file);
  const result = await read();
  if (version) context.seenVersions?.set(shownPath(context, file), version);
  return result;
}

/** Whether the agent has seen this file, and it now holds something else. */
export async function isStale(context: ToolContext, file: string): Promise<boolean> {
  const seen = context.seenVersions?.get(shownPath(context, file));
  if (seen === undefined) return false;
  const now = await versionOf(file);
  return now !== undefined && now !== seen;
}

/** For a file that the agent has just written, and whose content it therefore knows. */
export async function noteWritten(context: ToolContext, file: string): Promise<void> {
  const version = context.seenVersions && (await versionOf(file));
  if (version) context.seenVersions?.set(shownPath(context, file), version);
}
