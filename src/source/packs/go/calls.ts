import type { Node } from "@vscode/tree-sitter-wasm";
import { type CallExpr, describe, type Expr, isKind, member, name, set } from "../../syntax/ir.js";
import { lineOf, type Rule } from "../../syntax/lowering.js";
import { callOf, containment } from "../idioms.js";

/** Calls that write their result through a pointer, which is their last argument. */
const FILLS = /^(Decode|Unmarshal|(Should|Must)?Bind\w*|(Body|Query|Params)Parser|DecodeJSON|ReadJSON)$/;
const PRINTS = /^(fmt\.Fprint(ln)?|io\.WriteString)$/;

/** `fmt.Fprintf(w, …)` and its like are all `w.Write(text)`. */
function written(called: string, [writer = null, ...parts]: Expr[], node: Node): Expr {
  const isFormatted = called === "fmt.Fprintf";
  const text: Expr = isFormatted ? callOf(member(name("fmt"), "Sprintf"), parts, node) : { kind: "join", parts };
  return callOf(member(writer, "Write"), [text], node);
}

export const call: Rule = (node, lower) => {
  const target = node.childForFieldName("function");
  const [callee, args] = [lower.expr(target), lower.each(node.childForFieldName("arguments"))];
  const [first = null, second = null, third = null] = args;
  const made: CallExpr = { kind: "call", callee, args, line: lineOf(target?.childForFieldName("field") ?? node) };
  if (isKind(callee, "name") && callee.name === "panic") return { kind: "exit", value: made };
  if (!isKind(callee, "member") || typeof callee.key !== "string") return made;
  // `flag.StringVar(&prefix, "prefix", "/api", "…")` assigns the default.
  if (callee.key === "StringVar") return set(first, third);
  const called = isKind(callee.of, "name") ? describe(callee) : "";
  if (called === "slices.Contains" || called === "strings.Contains") return containment(first, second, node);
  if (called === "fmt.Fprintf" || PRINTS.test(called)) return written(called, args, node);
  if (callee.key === "Scan") return { ...made, fills: args };
  return FILLS.test(callee.key) ? { ...made, fills: [callee.key === "Decode" ? first : (args.at(-1) ?? null)] } : made;
};
