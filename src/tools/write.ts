import type { Stats } from "node:fs";
import { readFile, stat } from "node:fs/promises";
import { z } from "zod";
import { counted } from "../contracts/format.js";
import { type Tool, type ToolContext, tool } from "../contracts/tool.js";
import { replaceFile } from "../store/atomic-file.js";
import { isStale, noteWritten } from "./file-versions.js";
import { replaceText } from "./replace-text.js";
import { CHANGES_WORKSPACE } from "./security.js";
import { explained, isHiddenKey, locate, pathSchema } from "./workspace.js";

const MAX_EDIT_BYTES = 16 * 1024 * 1024;

export const writeFileTool: Tool = tool(
  "write_file",
  "Create a file, and its folders, or replace all of one. To change a part, use edit_file.",
  z.object({ path: pathSchema, content: z.string() }),
  ({ path, content }, context) =>
    change(context, path, (_file, before, stale) => {
      if (stale) throw new Error(`${path} has changed since you read it. Read it again, and then make your change.`);
      return { content, summary: `${before ? "Replaced" : "Created"} ${path} (${Buffer.byteLength(content)} bytes).` };
    }),
  { security: CHANGES_WORKSPACE },
);

export const editFileTool: Tool = tool(
  "edit_file",
  "Replace exact text in a file. It must be there once, unless replace_all is set.",
  z
    .object({
      path: pathSchema,
      old_string: z.string().min(1),
      new_string: z.string(),
      replace_all: z.boolean().default(false),
    })
    .refine((edit) => edit.old_string !== edit.new_string, "old_string and new_string are the same"),
  ({ path, old_string: oldText, new_string: newText, replace_all: all }, context) =>
    change(context, path, async (file, before) => {
      if (before && before.size > MAX_EDIT_BYTES) throw new Error(`${path} is too large to edit: the limit is 16 MiB.`);
      const bytes = await readFile(file);
      if (bytes.includes(0)) throw new Error(`${path} is a binary file, or is not UTF-8.`);
      const { content, count } = replaceText(bytes, oldText, newText, all);
      return { content, summary: `Edited ${path} in ${counted(count, "place")}.` };
    }),
  { security: CHANGES_WORKSPACE },
);

interface Change {
  content: string | Uint8Array;
  summary: string;
}

/** Works out a file's new content, keeps a snapshot and writes it, all while no other agent holds the file. */
async function change(
  context: ToolContext,
  path: string,
  prepare: (file: string, before: Stats | undefined, stale: boolean) => Change | Promise<Change>,
): Promise<string> {
  if (path.endsWith("/")) throw new Error(`${path} names a folder, not a file.`);
  const file = await locate(context, path, "write");
  const work = async (): Promise<string> => {
    const before = await stat(file).catch(() => undefined);
    if (before && !before.isFile()) throw new Error(`${path} is not a plain file.`);
    if (before && (await isHiddenKey(context, file))) throw new Error(`Denied: ${path} is a private key.`);
    const stale = await isStale(context, file);
    const { content, summary } = await prepare(file, before, stale);
    await context.snapshot(file);
    // The lock and the snapshot can take long enough for a command to put a link in the way.
    if ((await locate(context, path, "write")) !== file) throw new Error(`${path} moved while it was being changed.`);
    context.signal.throwIfAborted();
    await replaceFile(file, content);
    // An edit keeps the changes of others, which the agent has still not seen.
    if (!stale) await noteWritten(context, file);
    return summary;
  };
  return explained(path, context.lock(file, work));
}
