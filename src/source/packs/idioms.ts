import type { Node } from "@vscode/tree-sitter-wasm";
import { type CallExpr, type Expr, name } from "../syntax/ir.js";
import { lineOf, operation } from "../syntax/lowering.js";

/** Calls that no language has. A lowering writes them where a framework acts by convention, and a table names them. */
export const VIEW = "<view>";
export const REDIRECT = "<redirect>";
export const STAYS_IN_FOLDER = "<staysInFolder>";

export function callOf(callee: Expr, args: Expr[], node: Node): CallExpr {
  return { kind: "call", callee, args, line: lineOf(node) };
}

/**
 * `whole.contains(part)`. Where it holds, a part that is not a literal is one of a list. Where a test for `..` fails, a
 * path stays in its folder.
 */
export function containment(whole: Expr, part: Expr, node: Node): Expr {
  if (typeof part !== "string" || !part.includes("..")) return operation("in", [part, whole]);
  return operation("!", [callOf(name(STAYS_IN_FOLDER), [whole], node)]);
}
