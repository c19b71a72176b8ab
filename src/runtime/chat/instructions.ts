// A project's AGENTS.md: what its people want any agent to know.
import { existsSync } from "node:fs";
import { readFile, realpath, stat } from "node:fs/promises";
import { join, relative } from "node:path";
import { MAX_TEXT_FILE_BYTES } from "../../config/text-file.js";
import { ignore } from "../../contracts/async.js";
import { decoderFor } from "../../contracts/decode.js";
import { messageOf } from "../../contracts/errors.js";
import { isInside } from "../../contracts/paths.js";
import { isSecretFile } from "../../contracts/secrets.js";
import { upwardFrom } from "../../skills/discover.js";
import type { Scope } from "../../supervisor/scope.js";

const FILE = "AGENTS.md";
/** Of each file. It is sent with every request. */
const MAX_CHARACTERS = 32_768;

export interface Instructions {
  /** Relative to the working folder. */
  path: string;
  text: string;
}

/** Those of the folder and of the ones above it in its git repository, outermost first. A bad one becomes a notice. */
export async function findInstructions({ workspace: { workdir }, guard, bus }: Scope): Promise<Instructions[]> {
  const root = upwardFrom(workdir).find((folder) => existsSync(join(folder, ".git"))) ?? workdir;
  const folders = upwardFrom(workdir).filter((folder) => isInside(root, folder));
  const found: Instructions[] = [];
  for (const folder of folders.reverse()) {
    const path = relative(workdir, join(folder, FILE));
    const tell = (problem: string): void => void bus.emit({ type: "notice", message: `${path} ${problem}.` });
    const real = await realpath(join(folder, FILE)).catch(ignore);
    if (!real || (await guard.visible([real], "read_file")).length === 0) continue;
    try {
      const text = await readInstructions(real, root);
      if (text.length > MAX_CHARACTERS) tell(`is long, so only its first ${MAX_CHARACTERS} characters are used`);
      if (text) found.push({ path, text: text.slice(0, MAX_CHARACTERS).toWellFormed() });
    } catch (error) {
      tell(`is left out: ${messageOf(error)}`);
    }
  }
  return found;
}

/** It is sent unasked, so a link must not make it another file of the user's. */
async function readInstructions(file: string, root: string): Promise<string> {
  if (!isInside(root, file) || isInside(join(root, ".git"), file) || isSecretFile(relative(root, file)))
    throw new Error("it is a link to a secret, or to a file outside the project");
  const found = await stat(file);
  if (!found.isFile() || found.size > MAX_TEXT_FILE_BYTES) throw new Error("it is not a file of at most 1 MiB");
  const bytes = await readFile(file);
  return decoderFor(bytes).decode(bytes).replaceAll("\r\n", "\n").trim();
}

export function withInstructions(system: string, instructions: readonly Instructions[]): string {
  if (instructions.length === 0) return system;
  const files = instructions.map(({ path, text }) => `<instructions path="${path}">\n${text}\n</instructions>`);
  const opening = "The project has instructions for agents. Where they differ, later ones win, and the user over all.";
  return [system, opening, ...files].join("\n\n");
}
