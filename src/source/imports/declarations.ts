import { addTo } from "../../contracts/data.js";
import type { Tree } from "./tree.js";

/** The files that declare each full dotted name, among those whose paths fit. Tests count only if no other file does. */
export function declarationIndex(tree: Tree, paths: RegExp): Map<string, string[]> {
  const index = new Map<string, string[]>();
  const ofTests = new Map<string, string[]>();
  for (const [path, links] of tree.links) {
    if (!paths.test(path)) continue;
    for (const name of new Set(links.declares)) {
      const full = [links.package, name.replaceAll("::", ".")].filter(Boolean).join(".");
      addTo(tree.hasCode(path) ? index : ofTests, full, path);
    }
  }
  return new Map([...ofTests, ...index]);
}

/** `a.b.c`, `a.b`, `a` and the empty name. */
export function enclosingNames(dotted: string): string[] {
  const parts = dotted.split(".").filter(Boolean);
  return [...parts.map((_, up) => parts.slice(0, parts.length - up).join(".")), ""];
}
