import { posix } from "node:path";
import { addTo } from "../../../contracts/data.js";
import { nearest, type Tree } from "../../imports/tree.js";
import type { Dependencies, Resolve } from "../pack.js";

/** The file that declares a class, by its full name. */
export function javaImports(tree: Tree): Resolve {
  const classes = new Map<string, string[]>();
  for (const [path, links] of tree.links)
    if (path.endsWith(".java"))
      addTo(classes, [links.package, posix.basename(path, ".java")].filter(Boolean).join("."), path);
  return (specifier, from) => {
    const file = nearest(classes.get(specifier) ?? [], from, String);
    return file ? [file] : [];
  };
}

/** The classes that a file imports by name, and those of its own and its `*` packages that it mentions. */
export function javaDependencies(tree: Tree, resolve: Resolve): Dependencies {
  const classNames = new Set(tree.paths.map((path) => posix.basename(path, ".java")));
  return (path, links) => {
    const { imports, uses = [] } = links;
    const prefixes = [
      links.package ? `${links.package}.` : "",
      ...imports.filter((name) => name.endsWith("*")).map((name) => name.slice(0, -1)),
    ];
    // A static or nested import names something inside the class.
    const named = imports.map((name) => name.replace(/(\.[A-Z]\w*)\..*/, "$1"));
    const mentioned = uses.filter((name) => classNames.has(name));
    const inPackages = prefixes.flatMap((prefix) => mentioned.map((name) => prefix + name));
    return [...named, ...inPackages].flatMap((name) => resolve(name, path));
  };
}
