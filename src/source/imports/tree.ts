import { posix } from "node:path";
import { jsonrepair } from "jsonrepair";
import { addTo } from "../../contracts/data.js";
import { readContent } from "../read.js";
import type { Expr, Links } from "../syntax/ir.js";
import { unpacked } from "../syntax/packed.js";

export interface Source {
  path: string;
  links?: string;
  code?: string;
}

/** The files of a survey, as linking sees them. */
export class Tree {
  readonly paths: string[];
  readonly links = new Map<string, Links>();
  readonly #code = new Map<string, string>();
  readonly #files: Set<string>;
  readonly #folders = new Map<string, string[]>();
  readonly #json = new Map<string, unknown>();

  constructor(
    readonly dir: string,
    sources: readonly Source[],
  ) {
    this.paths = sources.map((source) => source.path);
    this.#files = new Set(this.paths);
    for (const { path, links, code } of sources) {
      if (links) this.links.set(path, JSON.parse(links));
      if (code) this.#code.set(path, code);
      addTo(this.#folders, posix.dirname(path), path);
    }
  }

  has(path: string): boolean {
    return this.#files.has(path);
  }

  filesIn(folder: string): readonly string[] {
    return this.#folders.get(folder) ?? [];
  }

  /** False for tests, whose routes are not the application's. */
  hasCode(path: string): boolean {
    return this.#code.has(path);
  }

  code(path: string): Expr {
    return JSON.parse(unpacked(this.#code.get(path) ?? "null"));
  }

  mentioning(word: string): string[] {
    const quoted = JSON.stringify(word);
    return [...this.#code].filter(([, code]) => code.includes(quoted)).map(([path]) => path);
  }

  /** The files whose lowered code, as JSON, fits a pattern and holds one of these names. */
  matching(pattern: RegExp, names: Iterable<string>): string[] {
    const quoted = [...names].map((name) => JSON.stringify(name));
    const fits = (code: string): boolean => quoted.some((name) => code.includes(name)) && pattern.test(unpacked(code));
    return [...this.#code].filter(([, code]) => fits(code)).map(([path]) => path);
  }

  text(path: string): string | undefined {
    return this.has(path) ? readContent(this.dir, path).text : undefined;
  }

  /** A JSON file, comments allowed. Undefined if it is missing or broken. */
  json(path: string): unknown {
    if (!this.#json.has(path)) {
      const text = this.text(path);
      try {
        this.#json.set(path, text && JSON.parse(jsonrepair(text)));
      } catch {
        this.#json.set(path, undefined);
      }
    }
    return this.#json.get(path);
  }
}

/** The folders that hold a file, innermost first, ending with `.`. */
export function foldersAbove(path: string): string[] {
  const parts = path.split("/");
  return parts.map((_, up) => parts.slice(0, parts.length - 1 - up).join("/") || ".");
}

/** The candidate whose path shares most with `from`, which tells the parts of a monorepo apart. */
export function nearest<T>(candidates: readonly T[], from: string, pathOf: (candidate: T) => string): T | undefined {
  if (candidates.length < 2) return candidates[0];
  let [best, most] = [candidates[0], -1];
  for (const candidate of candidates) {
    const path = pathOf(candidate);
    let shared = 0;
    while (shared < path.length && path[shared] === from[shared]) shared++;
    shared = path.slice(0, shared).lastIndexOf("/") + 1;
    if (shared > most) [best, most] = [candidate, shared];
  }
  return best;
}
