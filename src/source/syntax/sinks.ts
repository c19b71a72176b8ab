import type { Node } from "@vscode/tree-sitter-wasm";
import type { Pack } from "../packs/pack.js";
import type { Outline, SinkKind } from "./ir.js";

const patterns = new Map<Pack, RegExp>();

function patternOf(pack: Pack): RegExp {
  const known = patterns.get(pack);
  if (known) return known;
  const kinds = Object.entries(pack.riskyCalls).map(([kind, names]) => `(?<${kind}>${names})`);
  const pattern = new RegExp(String.raw`\b(?:${kinds.join("|")})[(\x60]`, "g");
  patterns.set(pack, pattern);
  return pattern;
}

/** A match counts only where the syntax tree has an identifier, not in a comment or string. */
export function sinksOf(pack: Pack, text: string, root: Node): Outline["sinks"] {
  const sinks: Outline["sinks"] = {};
  for (const match of text.matchAll(patternOf(pack))) {
    const kind = Object.entries(match.groups ?? {}).find(([, found]) => found)?.[0] as SinkKind;
    if (sinks[kind]) continue;
    const node = root.descendantForIndex(match.index, match.index + 1);
    if (
      node &&
      /identifier$|^(name|constant)$/.test(node.type) &&
      !/(definition|declaration)$/.test(node.parent?.type ?? "")
    )
      sinks[kind] = node.startPosition.row + 1;
  }
  return sinks;
}
