// Which file a redirection opens depends on the folder that its line has moved to by then.
import { posix } from "node:path";
import { programsOf, type ShellLine, type ShellRedirect } from "./shell.js";

/** Any `cd` may fail or be passed over, so each one can double the folders that a line may be in. */
const MAX_POSSIBLE_FOLDERS = 256;

const FROM_THE_TOP = /^(\/|~|\$HOME\b|\$\{HOME\})/;

/** Every path that a redirection of this line may open, the one that was written first. Throws past the limit. */
export function pathsOpenedBy({ target }: ShellRedirect, line: ShellLine): string[] {
  if (FROM_THE_TOP.test(target)) return [target];
  const moved = possibleFolders(line).map((folder) => `${folder}/${target}`);
  return [target, ...moved];
}

/** The folders, other than the one where it starts, to which the line's `cd` and `pushd` commands may take it. */
function possibleFolders({ commands }: ShellLine): string[] {
  const folders = new Set(["."]);
  for (const [name, ...args] of commands.flatMap(programsOf)) {
    if (name !== "cd" && name !== "pushd") continue;
    const destination = args.find((arg) => !arg.startsWith("-")) ?? "~";
    const isRelative = !FROM_THE_TOP.test(destination);
    for (const from of [...folders]) folders.add(isRelative ? posix.join(from, destination) : destination);
    if (folders.size > MAX_POSSIBLE_FOLDERS)
      throw new Error("this line changes folder too often for its redirections to be checked. Run it in parts");
  }
  folders.delete(".");
  return [...folders];
}
