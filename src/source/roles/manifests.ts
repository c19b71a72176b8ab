import { posix } from "node:path";
import { z } from "zod";

const MANIFEST = /^(package|composer|\.?bower)\.json$/;
const LICENCE_FILE = /^(licen[cs]e|copying)(\.(txt|md))?$/i;
const COPYRIGHT_LINE = /^\W*copyright\W+(?:c\W+)?(?:\d{4}|present|[\s,-])+([^\n,.<(]{3,})/im;
/** What a web server hands out as it is. */
export const SERVED_FOLDER = /(^|\/)(public|static|assets|wwwroot)\//;
const LIBRARY_FOLDER = /^(.*\/(?:libs?|libraries|plugins|components)\/)([^/]+)\//;
/** A manifest names the build's output, but it is the source that is worth reading. */
const BUILD_OUTPUT = /^(\.\/)?(dist|build|out)\//;
const MIN_NAME_LENGTH = 3;

const text = z.string().optional().catch(undefined);
const table = z.record(z.string(), z.string()).catch({});
const manifestSchema = z.object({
  name: text,
  main: text,
  module: text,
  bin: z.union([z.string().transform((path) => ({ path })), table]),
  scripts: table,
  dependencies: table,
  /** Left by npm and by Bower in what they install. */
  _resolved: text,
  _source: text,
});

/** What a repository's manifests and licence files say of its other files. */
export class Manifests {
  /** The manifest that starts a file, by the file's path. */
  readonly entryPoints = new Map<string, string>();
  /** In lower case: the project's packages, and who holds its copyright. */
  readonly #ownNames: string[] = [];
  readonly #dependencies = new Set<string>();
  /** Why a folder is somebody else's, by its path. */
  readonly #copies = new Map<string, string>();

  constructor(paths: readonly string[], textOf: (path: string) => string | undefined) {
    for (const path of paths) {
      const name = posix.basename(path);
      if (MANIFEST.test(name)) this.#takeManifest(path, textOf(path));
      else if (LICENCE_FILE.test(name)) this.#takeLicence(path, textOf(path));
    }
  }

  namesThisProject(banner: string): boolean {
    const words = banner.toLowerCase();
    return this.#ownNames.some((name) => name.length >= MIN_NAME_LENGTH && words.includes(name));
  }

  /** Why the file lies in a copy of somebody else's package, if it does. */
  copyHolding(path: string): string | undefined {
    for (let folder = posix.dirname(path); folder !== "."; folder = posix.dirname(folder))
      if (this.#copies.has(folder)) return this.#copies.get(folder);
    const [, above = "", name = ""] = LIBRARY_FOLDER.exec(path) ?? [];
    return SERVED_FOLDER.test(above) && this.#dependencies.has(name) ? "in a copy of a dependency" : undefined;
  }

  #takeManifest(path: string, json: string | undefined): void {
    const manifest = manifestSchema.safeParse(parseJson(json)).data;
    if (!manifest) return;
    const folder = posix.dirname(path);
    if (manifest._resolved || manifest._source) {
      this.#copies.set(folder, "in a package that was installed");
      return;
    }
    if (SERVED_FOLDER.test(path)) return;
    const { name = "", main, module, bin, scripts, dependencies } = manifest;
    this.#ownNames.push(...name.toLowerCase().split(/[@/]/));
    for (const dependency of Object.keys(dependencies)) this.#dependencies.add(dependency);
    for (const start of [main, module, ...Object.values(bin), ...(scripts.start?.split(/\s+/) ?? [])])
      if (start && !BUILD_OUTPUT.test(start)) this.entryPoints.set(posix.join(folder, start), path);
  }

  #takeLicence(path: string, licence: string | undefined): void {
    const folder = posix.dirname(path);
    if (licence === undefined) return;
    if (SERVED_FOLDER.test(folder)) this.#copies.set(folder, "in a served folder that has a licence of its own");
    const holder = folder === "." ? COPYRIGHT_LINE.exec(licence)?.[1] : undefined;
    if (holder) this.#ownNames.push(holder.trim().toLowerCase());
  }
}

function parseJson(json = ""): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}
