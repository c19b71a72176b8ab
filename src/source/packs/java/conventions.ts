import type { Node } from "@vscode/tree-sitter-wasm";
import { type CallExpr, type Expr, isKind, name } from "../../syntax/ir.js";
import { childrenOf, firstChild, operation, type Rule, textOf } from "../../syntax/lowering.js";
import { afterPrefix, callOf, containment, REDIRECT, VIEW } from "../idioms.js";

/** Spring takes a text that starts with `redirect:` for an address to send the client to. */
export function redirecting(text: Expr, node: Node): Expr {
  const address = isKind(text, "join") ? afterPrefix(text, /^redirect:/) : undefined;
  return address === undefined ? text : callOf(name(REDIRECT), [address], node);
}

/** In a method that is given Spring's `Model`, a returned text names the template that shows it. */
export const returnValue: Rule = (node, lower) => {
  const value = firstChild(node, lower);
  const model = typeof value === "string" ? modelOf(node) : undefined;
  return { kind: "return", value: model ? callOf(name(VIEW), [value, name(model)], node) : value };
};

function modelOf(node: Node): string | undefined {
  let method = node.parent;
  while (method && method.type !== "method_declaration") method = method.parent;
  const parameters = childrenOf(method?.childForFieldName("parameters"));
  return textOf(
    parameters.find((parameter) => /^Model(Map)?$/.test(textOf(parameter, "type") ?? "")),
    "name",
  );
}

/** The methods that other languages have operators for. */
export function asOperator(call: CallExpr, node: Node): Expr {
  const { callee, args } = call;
  if (!isKind(callee, "member") || args.length !== 1) return call;
  const [argument = null] = args;
  if (callee.key === "equals" || callee.key === "equalsIgnoreCase") return operation("==", [callee.of, argument]);
  if (callee.key === "contains" || callee.key === "containsKey") return containment(callee.of, argument, node);
  return callee.key === "concat" ? { kind: "join", parts: [callee.of, argument] } : call;
}
