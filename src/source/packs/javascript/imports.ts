import { posix } from "node:path";
import { valueAt } from "../../../contracts/data.js";
import { foldersAbove, type Tree } from "../../imports/tree.js";
import type { Resolve } from "../pack.js";

const ENDINGS = ["ts", "tsx", "js", "jsx", "mjs", "cjs", "mts", "cts", "json"];
const MAX_EXTENDS = 5;

interface Aliases {
  base?: string;
  /** Patterns with at most one `*`, and their targets from the top of the tree. */
  paths: [string, string[]][];
}

/** Every string in a manifest's entry, whatever conditions it is nested under. */
function targetsIn(data: unknown): string[] {
  if (typeof data === "string") return [data];
  return typeof data === "object" && data ? Object.values(data).flatMap(targetsIn) : [];
}

function patternsIn(data: unknown, folder: string): Aliases["paths"] {
  if (typeof data !== "object" || !data) return [];
  return Object.entries(data).map(([key, entry]) => [
    key,
    targetsIn(entry).map((target) => posix.join(folder, target)),
  ]);
}

function expand(patterns: Aliases["paths"], specifier: string): string[] {
  return patterns.flatMap(([pattern, targets]) => {
    const [start = "", end] = pattern.split("*");
    if (end === undefined) return pattern === specifier ? targets : [];
    if (!specifier.startsWith(start) || !specifier.endsWith(end)) return [];
    return targets.map((target) =>
      target.split("*").join(specifier.slice(start.length, specifier.length - end.length)),
    );
  });
}

/** Relative paths, `tsconfig.json` aliases, `#` imports and the packages of a workspace. */
export function javascriptImports(tree: Tree): Resolve {
  const workspace = new Map<unknown, string>();
  for (const path of tree.paths)
    if (posix.basename(path) === "package.json") workspace.set(valueAt(tree.json(path), ["name"]), posix.dirname(path));
  const aliases = new Map<string, Aliases>();

  function probe(target: string): string | undefined {
    const path = posix.join(".", target).replace(/\/$/, "");
    const stems = [path.replace(/\.[cm]?jsx?$/, ""), posix.join(path, "index")];
    return [path, ...stems.flatMap((stem) => ENDINGS.map((ending) => `${stem}.${ending}`))].find((file) =>
      tree.has(file),
    );
  }

  function readAliases(file: string, depth: number): Aliases {
    const [config, folder] = [tree.json(file), posix.dirname(file)];
    const parent = targetsIn(valueAt(config, ["extends"]))[0]?.replace(/(\.json)?$/, ".json");
    const inherited =
      parent && depth < MAX_EXTENDS ? readAliases(posix.join(folder, parent), depth + 1) : { paths: [] };
    const options = valueAt(config, ["compilerOptions"]);
    const baseUrl = valueAt(options, ["baseUrl"]);
    const base = typeof baseUrl === "string" ? posix.join(folder, baseUrl) : inherited.base;
    return { base, paths: [...patternsIn(valueAt(options, ["paths"]), base ?? folder), ...inherited.paths] };
  }

  function aliasesFor(from: string): Aliases {
    let found = aliases.get(posix.dirname(from));
    if (found) return found;
    const named = (...names: string[]): string | undefined =>
      foldersAbove(from)
        .flatMap((folder) => names.map((name) => posix.join(folder, name)))
        .find((file) => tree.has(file));
    const [config, manifest = "package.json"] = [named("tsconfig.json", "jsconfig.json"), named("package.json")];
    const root = posix.dirname(manifest);
    found = config ? readAliases(config, 0) : { paths: [] };
    found.paths.push(
      ...patternsIn(valueAt(tree.json(manifest), ["imports"]), root),
      // Bundlers' own configuration is code, but nearly always says this.
      ...patternsIn({ "@/*": ["src/*", "*"], "~/*": ["src/*", "*"] }, root),
    );
    aliases.set(posix.dirname(from), found);
    return found;
  }

  function inWorkspace(specifier: string): string[] {
    const [, name, inner = ""] = /^((?:@[^/]+\/)?[^/]+)(\/.*)?$/.exec(specifier) ?? [];
    const folder = workspace.get(name);
    if (!name || !folder) return [];
    const manifest = tree.json(posix.join(folder, "package.json"));
    const entries = inner ? [] : [valueAt(manifest, ["main"]), valueAt(manifest, ["exports"])].flatMap(targetsIn);
    const exported = expand(patternsIn(valueAt(manifest, ["exports"]), folder), `.${inner}`);
    return [...exported, ...[...entries, `src${inner}`, `.${inner}`].map((entry) => posix.join(folder, entry))];
  }

  function candidates(specifier: string, from: string): string[] {
    if (specifier.startsWith("/")) return [specifier];
    if (/^\.\.?(\/|$)/.test(specifier)) return [posix.join(posix.dirname(from), specifier)];
    const { base, paths } = aliasesFor(from);
    return [...expand(paths, specifier), ...(base ? [posix.join(base, specifier)] : []), ...inWorkspace(specifier)];
  }

  return (specifier, from) => {
    for (const candidate of candidates(specifier, from)) {
      const file = probe(candidate);
      if (file && file !== from) return [file];
    }
    return [];
  };
}
