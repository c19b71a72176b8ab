import type { Node } from "@vscode/tree-sitter-wasm";
import { type CallExpr, type Expr, name } from "../../syntax/ir.js";
import { lineOf } from "../../syntax/lowering.js";

/** `@Name(arguments)`, whose strings may hold brackets. */
const ANNOTATION = /@(?:\w+\\)*([A-Z]\w*)\(((?:"[^"]*"|[^")])*)\)/g;
/** An optional key, then a string, a list in braces or a bare word. */
const ARGUMENT = /(?:\b(\w+)\s*=\s*)?(?:"([^"]*)"|\{((?:"[^"]*"|[^"{}])*)\}|([\w:\\]+))/g;

function argumentsOf(text: string): Pick<CallExpr, "args" | "named"> {
  const args: Expr[] = [];
  const named: [string, Expr][] = [];
  for (const [, key, string, list, word = ""] of text.matchAll(ARGUMENT)) {
    const items = [...(list ?? "").matchAll(/"([^"]*)"(?!\s*[:=])/g)].map(([, inner = ""]) => inner);
    const value: Expr = string ?? (list === undefined ? name(word) : { kind: "list", items });
    if (key) named.push([key, value]);
    else args.push(value);
  }
  return { args, named };
}

/** Before PHP had attributes, frameworks read annotations from the comment above a declaration. */
export function docblockAnnotations(declaration: Node): Expr[] {
  const comment = declaration.previousNamedSibling;
  if (comment?.type !== "comment") return [];
  const { text } = comment;
  return [...text.matchAll(ANNOTATION)].map(({ 1: own = "", 2: inside = "", index }) => ({
    kind: "call",
    callee: name(own),
    ...argumentsOf(inside),
    line: lineOf(comment) + text.slice(0, index).split("\n").length - 1,
  }));
}
