import { basename, posix } from "node:path";
import { addTo } from "../../../contracts/data.js";
import { foldersAbove, nearest, type Tree } from "../../imports/tree.js";
import type { Resolve } from "../pack.js";

/** Modules by their dotted names. `NAME.*` finds a folder of modules, with or without an `__init__.py`. */
export function pythonImports(tree: Tree): Resolve {
  const isPackage = (folder: string): boolean => tree.has(posix.join(folder, "__init__.py"));
  const folders = new Set(tree.paths.filter((path) => path.endsWith(".py")).flatMap(foldersAbove));
  /** For each package's name, the folders that hold a package of that name and are none themselves. */
  const roots = new Map<string, string[]>();
  for (const folder of folders)
    if (isPackage(folder) && !isPackage(posix.dirname(folder)))
      addTo(roots, posix.basename(folder), posix.dirname(folder));

  function probe(root: string, parts: string[]): string | undefined {
    const path = posix.join(root, ...parts);
    if (parts.at(-1) === "*") return folders.has(posix.dirname(path)) ? path : undefined;
    return [posix.join(path, "__init__.py"), `${path}.py`].find((file) => tree.has(file));
  }

  return (specifier, from) => {
    const dots = /^\.*/.exec(specifier)?.[0].length ?? 0;
    const parts = specifier.slice(dots).split(".");
    const above = foldersAbove(from);
    const top = parts[0] ?? "";
    // Within a package, `import flask` never means the `flask.py` beside it.
    const outside = above
      .filter((folder) => !isPackage(folder))
      .flatMap((folder) => [folder, posix.join(folder, "src")]);
    const elsewhere = nearest(roots.get(top) ?? [], from, (root) => `${root}/`);
    // Source roots often have a stray `__init__.py`. They count where the name has a package or module below them.
    const inside = above.filter(
      (folder) => isPackage(folder) && (folder !== above[0] || !isPackage(posix.dirname(folder)) || folder === "."),
    );
    for (const root of dots
      ? above.slice(dots - 1, dots)
      : [...outside, ...(elsewhere ? [elsewhere] : []), ...inside]) {
      const file = probe(root, parts);
      if (file && (dots || file !== from)) return [file];
    }
    // The folder that was named may itself be the package.
    const own = !dots && top === basename(tree.dir) && isPackage(".") ? probe(".", parts.slice(1)) : undefined;
    return own ? [own] : [];
  };
}
