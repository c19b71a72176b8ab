import { addTo } from "../../contracts/data.js";
import { lastPart } from "./patterns.js";
import type { FileSummary, Operand } from "./summary.js";

/** Which classes extend or implement which, by their short names. */
export class Heirs {
  readonly #direct = new Map<string, string[]>();

  add({ values }: FileSummary): void {
    const nameOf = (base: Operand): string | undefined => {
      const node = typeof base === "number" ? values[base] : undefined;
      if (node?.kind === "member") return typeof node.key === "string" ? node.key : undefined;
      if (node?.kind === "import") return shortName(node.from.replace(/ .*/, ""));
      return node && "name" in node ? node.name : undefined;
    };
    for (const node of values) {
      if (node.kind !== "class") continue;
      for (const base of node.bases.flatMap((each) => nameOf(each) ?? []))
        addTo(this.#direct, base, shortName(node.name));
    }
  }

  /** The classes below the one that declares a method such as `Store.find`. */
  belowOwnerOf(method: string): Set<string> {
    const found = new Set(this.#direct.get(ownerOf(method)));
    // A Set's iterator visits what is added on the way.
    for (const heir of found) for (const next of this.#direct.get(heir) ?? []) found.add(next);
    return found;
  }
}

/** The short name of the class in `Class.method`. */
export function ownerOf(method: string): string {
  return shortName(method.slice(0, method.lastIndexOf(".")));
}

function shortName(name: string): string {
  return lastPart(name.replaceAll("::", "."));
}
