import { posix } from "node:path";
import { readContent } from "../source/read.js";
import { withoutSpace } from "./identity/file-anchors.js";

export interface Quotation {
  /** Exactly as the file has it. */
  text: string;
  /** From 1. */
  line: number;
  endLine: number;
}

/** The files that an answer may cite. Anything else, a secret or a path outside the folder included, does not exist. */
export class SourceText {
  readonly #paths: ReadonlySet<string>;

  constructor(
    private readonly dir: string,
    paths: Iterable<string>,
    private readonly textOf: (path: string) => string | undefined = (path) => readContent(dir, path).text,
  ) {
    this.#paths = new Set(paths);
  }

  /** Throws what the model should be told. */
  read(cited: string): { path: string; text: string; lines: string[] } {
    const path = this.#paths.has(cited) ? cited : posix.relative(this.dir, posix.resolve(this.dir, cited));
    const text = this.#paths.has(path) ? this.textOf(path) : undefined;
    if (text === undefined)
      throw new Error(`${JSON.stringify(cited)} is not among the files examined. Give a path from the top folder.`);
    return { path, text, lines: text.replace(/\r?\n$/, "").split(/\r?\n/) };
  }
}

/** Finds a quotation, whatever its spacing and with or without line numbers or the marks of a diff, as near to `line` as it occurs. */
export function findQuotation(text: string, quoted: string, line: number): Quotation | undefined {
  const squeezed = withoutSpace(text);
  const spellings = [
    quoted,
    quoted.replace(/^ *\d+[\t:|]/gm, ""),
    quoted.replace(/^\+/gm, ""),
    quoted.replace(/^-/gm, ""),
  ];
  const wanted = spellings.map(withoutSpace).find((each) => squeezed.includes(each));
  if (!wanted) return undefined;
  let best = { from: 0, distance: Number.POSITIVE_INFINITY };
  const starts = new Cursor(text);
  for (let at = squeezed.indexOf(wanted); at >= 0; at = squeezed.indexOf(wanted, at + 1)) {
    starts.advanceTo(at);
    const distance = Math.abs(starts.line - line);
    if (distance < best.distance) best = { from: at, distance };
    if (starts.line >= line) break;
  }
  const cursor = new Cursor(text);
  const from = cursor.advanceTo(best.from);
  const first = cursor.line;
  const last = cursor.advanceTo(best.from + wanted.length - 1);
  return { text: text.slice(from, last + 1), line: first, endLine: cursor.line };
}

/** Walks forward through a text by its characters that are not white space. */
class Cursor {
  line = 1;
  #index = -1;
  #passed = -1;

  constructor(private readonly text: string) {}

  /** Gives the index in the text of the `count`-th such character, from 0. */
  advanceTo(count: number): number {
    while (this.#passed < count) {
      this.#index += 1;
      const character = this.text.charAt(this.#index);
      if (character === "\n") this.line += 1;
      else if (!/\s/.test(character)) this.#passed += 1;
    }
    return this.#index;
  }
}
