import { lstatSync, readFileSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import ignore, { type Ignore } from "ignore";
import { decodeText } from "../contracts/decode.js";
import { isInside } from "../contracts/paths.js";

export interface IgnoreOptions {
  /** Nothing above this folder has a say. */
  top: string;
  /** The patterns that a folder declares, in gitignore syntax. */
  patternsIn(folder: string): string;
  /** Whether somebody asked for the folder by name. What it holds is then wanted, even if the folder is ignored. */
  isNamed(folder: string): boolean;
}

interface IgnoreFile {
  /** Its folder, ending in a separator. */
  prefix: string;
  patterns: Ignore;
}

/** The ignore files of a tree, each read once, when a path below it is first asked about. Paths are absolute. */
export class IgnoreFiles {
  readonly #inForce = new Map<string, readonly IgnoreFile[]>();

  constructor(private readonly options: IgnoreOptions) {}

  ignores(folder: string, name: string, isFolder: boolean): boolean {
    return decide(this.#filesFor(folder), join(folder, name, isFolder ? sep : ""));
  }

  #filesFor(folder: string): readonly IgnoreFile[] {
    const files = this.#inForce.get(folder) ?? this.#load(folder);
    this.#inForce.set(folder, files);
    return files;
  }

  #load(folder: string): readonly IgnoreFile[] {
    const { top, patternsIn, isNamed } = this.options;
    if (!isInside(top, folder)) return [];
    const prefix = join(folder, sep);
    const above = folder === top ? [] : this.#filesFor(dirname(folder));
    const inherited = isNamed(folder) && decide(above, prefix) ? [] : above;
    const text = patternsIn(folder);
    if (!text) return inherited;
    return [{ prefix, patterns: ignore({ ignorecase: false, allowRelativePaths: true }).add(text) }, ...inherited];
  }
}

/** The nearest file that mentions a path decides. */
function decide(files: readonly IgnoreFile[], path: string): boolean {
  for (const { prefix, patterns } of files) {
    const { ignored, unignored } = patterns.test(path.slice(prefix.length));
    if (ignored || unignored) return ignored;
  }
  return false;
}

/** The text of a file such as `.gitignore`. As for git, it is empty unless it is a regular file that can be read. */
export function readRuleFile(file: string): string {
  try {
    return lstatSync(file, { throwIfNoEntry: false })?.isFile() ? decodeText(readFileSync(file)) : "";
  } catch {
    return "";
  }
}
