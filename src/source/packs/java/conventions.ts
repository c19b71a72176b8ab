import type { Node } from "@vscode/tree-sitter-wasm";
import { type Expr, isKind, name } from "../../syntax/ir.js";
import { childrenOf, firstChild, type Rule, textOf } from "../../syntax/lowering.js";
import { afterPrefix, callOf, REDIRECT, VIEW } from "../idioms.js";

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
