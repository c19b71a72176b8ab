import { posix } from "node:path";
import { declarationIndex } from "../../imports/declarations.js";
import { foldersAbove, nearest, type Tree } from "../../imports/tree.js";
import type { Resolve } from "../pack.js";

/** Classes and functions by where they are declared, as an autoloader finds them, and files by `require`. */
export function phpImports(tree: Tree): Resolve {
  const declared = declarationIndex(tree, /\.php$/);

  function required(specifier: string, from: string): string | undefined {
    // The path often starts with `__DIR__`, or with a constant for a folder further up.
    const path = specifier.replace(/.*>/s, "");
    return foldersAbove(from)
      .map((folder) => posix.join(folder, path))
      .find((candidate) => tree.has(candidate));
  }

  return (specifier, from) => {
    const file = /\/|\.php$/.test(specifier)
      ? required(specifier, from)
      : nearest(declared.get(specifier) ?? [], from, String);
    return file ? [file] : [];
  };
}
