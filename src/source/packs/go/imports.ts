import { posix } from "node:path";
import { addTo } from "../../../contracts/data.js";
import { nearest, type Tree } from "../../imports/tree.js";
import type { Dependencies, Resolve } from "../pack.js";

/** The files of the package that an import path names, by the `go.mod` files in the tree. */
export function goImports(tree: Tree): Resolve {
  const modules = new Map<string, string[]>();
  for (const path of tree.paths) {
    const name = posix.basename(path) === "go.mod" && /^module\s+"?([^\s"]+)/m.exec(tree.text(path) ?? "")?.[1];
    if (name) addTo(modules, name, path);
  }
  const filesIn = (folder: string): string[] => tree.filesIn(folder).filter((file) => /(?<!_test)\.go$/.test(file));

  return (specifier, from) => {
    const parts = specifier.split("/");
    for (let cut = parts.length; cut > 0; cut--) {
      const manifest = nearest(modules.get(parts.slice(0, cut).join("/")) ?? [], from, String);
      if (manifest) return filesIn(posix.join(posix.dirname(manifest), ...parts.slice(cut)));
    }
    if (modules.size > 0 || !parts[0]?.includes(".")) return [];
    // Without a `go.mod`, the longest ending that is a folder here.
    return (
      parts.map((_, cut) => (cut > 1 ? filesIn(parts.slice(cut).join("/")) : [])).find((files) => files.length) ?? []
    );
  };
}

/** The files, of its own package and those that it imports, that declare a name which a file mentions. */
export function goDependencies(tree: Tree, resolve: Resolve): Dependencies {
  const declaring = new Map<string, string[]>();
  for (const [path, { declares = [] }] of tree.links)
    if (/(?<!_test)\.go$/.test(path))
      for (const name of declares) addTo(declaring, `${posix.dirname(path)} ${name.split(".").at(-1)}`, path);

  return (path, { imports, uses = [] }) => {
    const imported = imports.flatMap((specifier) => resolve(specifier, path).slice(0, 1));
    const exported = uses.filter((name) => /^[A-Z]/.test(name));
    const filesWith = (names: string[], neighbour: string): string[] => {
      const folder = posix.dirname(neighbour);
      return names.flatMap((name) => declaring.get(`${folder} ${name}`) ?? []);
    };
    return [...filesWith(uses, path), ...imported.flatMap((file) => filesWith(exported, file))];
  };
}
