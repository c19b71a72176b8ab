import type { Node } from "@vscode/tree-sitter-wasm";
import { type CallExpr, type Expr, isKind, name } from "../syntax/ir.js";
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

/** Methods such as `equals` and `Contains`, which other languages have operators for. */
export function asOperator(call: CallExpr, node: Node): Expr {
  const { callee, args } = call;
  if (!isKind(callee, "member") || typeof callee.key !== "string" || args.length !== 1) return call;
  const [argument = null] = args;
  if (/^equals(IgnoreCase)?$/i.test(callee.key)) return operation("==", [callee.of, argument]);
  if (/^contains(Key)?$/i.test(callee.key)) return containment(callee.of, argument, node);
  return callee.key === "concat" ? { kind: "join", parts: [callee.of, argument] } : call;
}

/** The annotation on a parameter whose type shows that a framework supplies it, and the client does not. */
export const SUPPLIED = "<supplied>";

/** The rest of a string that is built after a literal prefix, such as the address in `"Location: " + url`. */
export function afterPrefix(text: Expr, prefix: RegExp): Expr | undefined {
  if (typeof text === "string") return prefix.test(text) ? text.replace(prefix, "") : undefined;
  if (!isKind(text, "join")) return undefined;
  const [first = null, ...others] = text.parts.filter((part) => part !== "");
  const start = afterPrefix(first, prefix);
  return start === undefined ? undefined : { kind: "join", parts: [start, ...others] };
}

/** A class whose name is written with or without its package. */
export function anywhere(names: string): string {
  return `{*.,}{${names}}`;
}
