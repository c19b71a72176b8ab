import { readFileSync, type Stats, statSync } from "node:fs";
import { join, posix } from "node:path";
import { TroupeError } from "../contracts/errors.js";
import { sha256 } from "../contracts/hash.js";
import { isSecretFile } from "../contracts/secrets.js";
import { oneLine } from "../contracts/text.js";
import { readContent } from "../source/read.js";
import type { SeenFile, SurveySnapshot } from "../swarm/snapshot.js";

/** What separates a path from the text round it, in a map, a tool's result or JSON. */
const SEPARATORS = /(?:\\+[nt]|[\s"'`:,;=<>{}|*\\])+/;

/** One file that a run may examine. */
export interface SurveyedFile {
  /** Of the bytes on disk. Absent where the path holds no regular file, as for one that a change removes. */
  hash?: string;
  /** Given where the survey's own reading of the disk would not yield it. */
  text?: string;
}

/** A folder's files as they were surveyed. Whatever is read later is checked against their hashes. */
export class FolderSnapshot implements SurveySnapshot {
  /** When each file was last seen to differ. */
  readonly #differedAtMs = new Map<string, number>();
  readonly #oddPaths: string[];

  /** `visible` gives those of the absolute paths that the permission rules let a model read. */
  constructor(
    readonly dir: string,
    readonly files: ReadonlyMap<string, SurveyedFile>,
    private readonly visible: (paths: string[]) => Promise<string[]> | string[],
  ) {
    this.#oddPaths = [...files.keys()].filter((path) => SEPARATORS.test(path));
  }

  /** The text that was surveyed. Throws if the file no longer has it. */
  textOf(path: string): string | undefined {
    const surveyed = this.files.get(path);
    if (!surveyed || surveyed.text !== undefined) return surveyed?.text;
    const { hash, text } = readContent(this.dir, path);
    if (hash !== surveyed.hash) throw this.#changed(path);
    return text;
  }

  assertUnchanged(paths: Iterable<string>, sinceMs: number = Number.POSITIVE_INFINITY): void {
    for (const path of new Set(paths)) {
      const hash = this.files.get(path)?.hash;
      if (hash === undefined) continue;
      if (this.#hashOf(path) !== hash) throw this.#changed(path);
      // A file that was changed and put back has its old hash, so its time is checked too. A time in the future comes
      // from another machine's clock, and is ignored.
      const writtenAtMs = Math.floor(this.#statOf(path)?.ctimeMs ?? 0);
      const wasWritten = writtenAtMs > sinceMs && writtenAtMs <= Date.now();
      if (wasWritten || (this.#differedAtMs.get(path) ?? 0) > sinceMs) throw changedError(path);
    }
  }

  surveyedIn(text: string): string[] {
    return this.#pathsIn(text).filter((path) => this.files.has(path));
  }

  async seenIn(text: string): Promise<SeenFile[]> {
    const present = this.#pathsIn(text).filter((path) => !isSecretFile(path) && this.#statOf(path)?.isFile());
    const allowed = await this.#allowed(present);
    return allowed.map((path) => [path, this.files.has(path)]);
  }

  async mayShow(files: readonly SeenFile[]): Promise<boolean> {
    const isThere = ([path, inScope]: SeenFile): boolean =>
      (!inScope || this.files.has(path)) && this.#statOf(path) !== undefined;
    return files.every(isThere) && (await this.#allowed(files.map(([path]) => path))).length === files.length;
  }

  async #allowed(paths: readonly string[]): Promise<string[]> {
    const visible = new Set(await this.visible(paths.map((path) => join(this.dir, path))));
    return paths.filter((path) => visible.has(join(this.dir, path)));
  }

  /** Every word that could be a path inside the folder. */
  #pathsIn(text: string): string[] {
    const words = [...new Set(text.replaceAll(`${this.dir}/`, "").split(SEPARATORS))];
    const paths = words.map((word) => posix.normalize(word)).filter((path) => !/^(\/|\.\.\/)/.test(path));
    const odd = this.#oddPaths.filter(
      (path) => text.includes(path) || text.includes(JSON.stringify(path).slice(1, -1)),
    );
    return [...new Set([...paths, ...odd])];
  }

  #changed(path: string): TroupeError {
    this.#differedAtMs.set(path, Date.now());
    return changedError(path);
  }

  #hashOf(path: string): string | undefined {
    try {
      return sha256(readFileSync(join(this.dir, path)));
    } catch {
      return undefined;
    }
  }

  #statOf(path: string): Stats | undefined {
    try {
      return statSync(join(this.dir, path), { throwIfNoEntry: false });
    } catch {
      return undefined;
    }
  }
}

function changedError(path: string): TroupeError {
  return new TroupeError("config", `${oneLine(path)} changed during the run.`);
}
