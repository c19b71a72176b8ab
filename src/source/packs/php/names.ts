import type { Node } from "@vscode/tree-sitter-wasm";
import { BASES, type Expr, name } from "../../syntax/ir.js";
import { childrenOf, type Lowering, type Rule, textOf } from "../../syntax/lowering.js";
import { perFile, reference } from "../../syntax/references.js";

export const fileOf = perFile(() => ({
  /** What `use` has brought in, as dotted names. */
  aliases: new Map<string, string>(),
  /** The class that is being lowered. */
  className: "",
}));

const dotted = (written: string): string => written.replace(/^\\/, "").replaceAll("\\", ".");

export const namespace: Rule = (node, lower) => {
  lower.package = dotted(textOf(node, "name") ?? "") || undefined;
  return lower.field(node, "body");
};

export const useDeclaration: Rule = (node, lower) => {
  const group = node.childForFieldName("body");
  const prefix = group ? `${childrenOf(node)[0]?.text}\\` : "";
  for (const clause of childrenOf(group ?? node)) {
    const full = dotted(prefix + (childrenOf(clause)[0]?.text ?? ""));
    fileOf(lower).aliases.set(textOf(clause, "alias") ?? full.replace(/.*\./, ""), full);
    lower.import(full);
  }
  return null;
};

export function classNamed(written: string, lower: Lowering): Expr {
  const { aliases, className } = fileOf(lower);
  if (written === "parent") return name(BASES);
  if (written === "self" || written === "static") return name(className);
  const [first = "", ...rest] = written.split("\\");
  const start = first ? (aliases.get(first) ?? [lower.package, first]) : [];
  return reference(lower, written, [start, rest].flat().filter(Boolean).join("."));
}

/** A function without a namespace is taken to be a global one. */
export function functionNamed(written: string, lower: Lowering): Expr {
  if (written.includes("\\")) return classNamed(written, lower);
  return reference(lower, written, fileOf(lower).aliases.get(written) ?? written);
}

/** What stands before `::` or after `new`: a class's name, or any expression. */
export function classAt(node: Node | null | undefined, lower: Lowering): Expr {
  return node && /^(name|qualified_name|relative_scope)$/.test(node.type)
    ? classNamed(node.text, lower)
    : lower.expr(node);
}
