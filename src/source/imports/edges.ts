import { PACKS, packOf } from "../packs/index.js";
import type { Pack, Resolve } from "../packs/pack.js";
import type { Tree } from "./tree.js";

export type { Resolve };

/** Resolves an import by the rules of the language that it is written in. */
export function resolverOf(tree: Tree): Resolve {
  const resolvers = new Map<Pack | undefined, Resolve>(PACKS.map((pack) => [pack, pack.resolver(tree)]));
  return (specifier, from) => resolvers.get(packOf(from))?.(specifier, from) ?? [];
}

/** For each parsed file, the files that it depends on. */
export function importGraph(tree: Tree, resolve: Resolve): Map<string, string[]> {
  const finders = new Map(PACKS.map((pack) => [pack, pack.dependencies?.(tree, resolve)]));
  const graph = new Map<string, string[]>();
  for (const [path, links] of tree.links) {
    const pack = packOf(path);
    const find = pack && finders.get(pack);
    const targets = find ? find(path, links) : links.imports.flatMap((specifier) => resolve(specifier, path));
    graph.set(path, [...new Set(targets)].filter((file) => file !== path).sort());
  }
  return graph;
}
