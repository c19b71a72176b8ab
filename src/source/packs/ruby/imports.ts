import { posix } from "node:path";
import { addTo } from "../../../contracts/data.js";
import { declarationIndex, enclosingNames } from "../../imports/declarations.js";
import { nearest, type Tree } from "../../imports/tree.js";
import type { Resolve } from "../pack.js";

/** A constant's specifier is its dotted name, then a space and the module in which it was written. */
export function constantOf(specifier: string): string {
  return specifier.replace(/ .*/, "");
}

const loosely = (name: string): string => name.toLowerCase().replaceAll("_", "");

/** Constants by where they are declared, as an autoloader finds them, and files by `require` and `require_relative`. */
export function rubyImports(tree: Tree): Resolve {
  const declared = declarationIndex(tree, /\.(rb|ru|rake)$/);
  const byName = new Map<string, string[]>();
  for (const path of tree.paths) if (path.endsWith(".rb")) addTo(byName, posix.basename(path, ".rb"), path);

  function required(specifier: string, from: string): string | undefined {
    const stem = specifier.replace(/\.rb$/, "");
    if (stem.startsWith(".")) return [`${posix.join(posix.dirname(from), stem)}.rb`].find((path) => tree.has(path));
    const isOnLoadPath = (path: string): boolean => path === `${stem}.rb` || `/${path}`.endsWith(`/lib/${stem}.rb`);
    return nearest(byName.get(posix.basename(stem))?.filter(isOnLoadPath) ?? [], from, String);
  }

  function constant(specifier: string, from: string): string | undefined {
    const [name = "", nesting = ""] = specifier.split(" ");
    const files = enclosingNames(nesting)
      .map((outer) => declared.get(outer ? `${outer}.${name}` : name))
      .find(Boolean);
    // Many files may open one module. Its own is the one that is named after it.
    const own = files?.filter((path) => loosely(posix.basename(path, ".rb")) === loosely(name.replace(/.*\./, "")));
    return nearest(own?.length ? own : (files ?? []), from, String);
  }

  return (specifier, from) => {
    const file = /^[A-Z]/.test(specifier) ? constant(specifier, from) : required(specifier, from);
    return file ? [file] : [];
  };
}
