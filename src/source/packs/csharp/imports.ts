import { posix } from "node:path";
import { declarationIndex, enclosingNames } from "../../imports/declarations.js";
import { nearest, type Tree } from "../../imports/tree.js";
import type { Resolve } from "../pack.js";

/** `using A.B` is the import `A.B.*`, and with `global` it is `A.B.**`. */
const namespacesIn = (imports: readonly string[], ending: string): string[] =>
  imports.flatMap((name) => (name.endsWith(ending) ? name.slice(0, -ending.length) : []));

/** A type by its name, in the namespaces that a file can see. A partial class has several files. */
export function csharpImports(tree: Tree): Resolve {
  const declared = declarationIndex(tree, /\.cs$/);
  const typeNames = new Set([...declared.keys()].map((name) => name.replace(/.*\./, "")));
  const projects = tree.paths.filter((path) => path.endsWith(".csproj")).map((path) => path.replace(/[^/]+$/, ""));
  const projectOf = (path: string): string =>
    nearest(
      projects.filter((folder) => path.startsWith(folder)),
      path,
      String,
    ) ?? "";
  const globalUsings = new Map<string, string[]>();
  for (const [path, { imports }] of tree.links) {
    const own = namespacesIn(imports, ".**");
    if (own.length) globalUsings.set(projectOf(path), [...(globalUsings.get(projectOf(path)) ?? []), ...own]);
  }
  const visible = new Map<string, string[]>();

  function namespacesOf(from: string): string[] {
    const { package: own = "", imports = [] } = tree.links.get(from) ?? {};
    const known = visible.get(from) ?? [
      ...enclosingNames(own),
      ...namespacesIn(imports, ".*"),
      ...(globalUsings.get(projectOf(from)) ?? []),
    ];
    visible.set(from, known);
    return known;
  }

  return (specifier, from) => {
    if (!typeNames.has(specifier.replace(/.*\./, ""))) return [];
    const files = namespacesOf(from)
      .map((space) => declared.get(space ? `${space}.${specifier}` : specifier))
      .find(Boolean);
    const first = nearest(files ?? [], from, String);
    if (!first) return [];
    return [first, ...(files ?? []).filter((path) => path !== first && posix.dirname(path) === posix.dirname(first))];
  };
}
