import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { sharing } from "../swarm/sharing.js";

export function git(dir: string, ...args: string[]) {
  const config = ["-c", "user.name=Test", "-c", "user.email=test@localhost", "-c", "core.safecrlf=false"];
  return execFileSync("git", [...config, ...args], { cwd: dir, encoding: "utf8" });
}

export function commitAll(dir: string) {
  git(dir, "init", "--quiet");
  git(dir, "add", "--all");
  git(dir, "commit", "--quiet", "--message", "Start");
}

/** `sharing`, in a folder that is a git repository. */
export async function editing(files, script) {
  const made = await sharing(files, script);
  commitAll(made.dir);
  return { ...made, read: (path: string) => readFileSync(join(made.dir, path), "utf8") };
}

export const edit = (path, from, to) => ({ name: "edit_file", args: { path, old_string: from, new_string: to } });
export const write = (path, content) => ({ name: "write_file", args: { path, content } });

/** A model that makes the calls which `callsFor` gives for its message, and then says that it has finished. */
export function editor(callsFor) {
  return (request) => {
    const toolCalls = request.turn === 1 ? callsFor(request.prompt, request) : [];
    return toolCalls.length > 0 ? { toolCalls } : "Done.";
  };
}

export function statesByLabel({ edits }) {
  return Object.fromEntries(edits.tasks.map(({ label, state }) => [label, state]));
}
