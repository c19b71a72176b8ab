import type { Node } from "@vscode/tree-sitter-wasm";
import {
  type CallExpr,
  type Expr,
  type FunctionExpr,
  type Member,
  member,
  name,
  type Parameter,
  set,
} from "../../syntax/ir.js";
import { childrenOf, endLineOf, type Lowering, lineOf, type Rule, textOf } from "../../syntax/lowering.js";
import { SUPPLIED } from "../idioms.js";
import { docblockAnnotations } from "./docblocks.js";
import { classAt, fileOf } from "./names.js";

const THIS = "$this";

export function argumentsOf(node: Node | null | undefined, lower: Lowering): Pick<CallExpr, "args" | "named"> {
  const args: Expr[] = [];
  const named: [string, Expr][] = [];
  for (const child of childrenOf(node)) {
    const key = textOf(child, "name");
    const value = lower.expr(childrenOf(child).at(-1));
    if (key) named.push([key, value]);
    else args.push(value);
  }
  return named.length ? { args, named } : { args };
}

function attributesOf(node: Node, lower: Lowering): Expr[] | undefined {
  const attributes = childrenOf(node.childForFieldName("attributes")).flatMap(childrenOf);
  const calls = attributes.map(
    (attribute): Expr => ({
      kind: "call",
      callee: classAt(childrenOf(attribute)[0], lower),
      ...argumentsOf(attribute.childForFieldName("parameters"), lower),
      line: lineOf(attribute),
    }),
  );
  const all = [...docblockAnnotations(node), ...calls];
  return all.length ? all : undefined;
}

function parameterOf(node: Node, lower: Lowering): Parameter {
  const isObject = /[A-Z]/.test(textOf(node, "type") ?? "");
  const attributes = attributesOf(node, lower);
  return {
    target: name(textOf(node, "name")?.replace("&", "") ?? ""),
    type: lower.field(node, "type") ?? undefined,
    fallback: lower.field(node, "default_value") ?? undefined,
    annotations: isObject ? [...(attributes ?? []), name(SUPPLIED)] : attributes,
    rest: node.type === "variadic_parameter" ? "list" : undefined,
  };
}

export function functionOf(node: Node, lower: Lowering): FunctionExpr {
  const body = node.childForFieldName("body");
  return lower.inside(null, () => ({
    kind: "function",
    name: textOf(node, "name"),
    line: lineOf(node),
    endLine: endLineOf(node),
    self: node.type === "method_declaration" ? THIS : undefined,
    parameters: childrenOf(node.childForFieldName("parameters")).map((child) => parameterOf(child, lower)),
    returns: lower.field(node, "return_type") ?? undefined,
    annotations: attributesOf(node, lower),
    body: node.type === "arrow_function" ? [{ kind: "return", value: lower.expr(body) }] : lower.statements(body),
  }));
}

/** A constructor's `private Store $store` declares a field and sets it. */
function methodOf(node: Node, lower: Lowering): Member[] {
  const own = textOf(node, "name") ?? "";
  lower.symbol(own, "function", node);
  const value = functionOf(node, lower);
  const promoted = childrenOf(node.childForFieldName("parameters")).filter(({ type }) => type.startsWith("property"));
  const fields = promoted.map((field) => ({
    name: textOf(field, "name")?.slice(1) ?? "",
    value: null,
    type: lower.field(field, "type") ?? undefined,
  }));
  value.body.unshift(...fields.map((field) => set(member(name(THIS), field.name), name(`$${field.name}`))));
  return [...fields, { name: own === "__construct" ? "constructor" : own, value }];
}

function membersOf(node: Node, lower: Lowering): Member[] {
  const line = lineOf(node);
  if (node.type === "method_declaration") return methodOf(node, lower);
  if (node.type === "enum_case") return [{ name: textOf(node, "name") ?? "", value: lower.field(node, "value"), line }];
  const type = lower.field(node, "type") ?? undefined;
  return childrenOf(node)
    .filter((child) => child.type.endsWith("_element"))
    .map(childrenOf)
    .map(([own, value]) => ({ name: own?.text.replace("$", "") ?? "", value: lower.expr(value), type, line }));
}

/** Its bases are its parent, its traits and then its interfaces. */
export const classOf: Rule = (node, lower) => {
  const own = textOf(node, "name") ?? "class";
  const isClass = /^(class_declaration|anonymous_class)$/.test(node.type);
  lower.symbol(textOf(node, "name"), isClass ? "class" : "type", node);
  const file = fileOf(lower);
  const outer = file.className;
  file.className = own;
  const body = childrenOf(node.childForFieldName("body"));
  const parts = [...childrenOf(node), ...body];
  const bases = ["base_clause", "use_declaration", "class_interface_clause"]
    .flatMap((type) => parts.filter((part) => part.type === type).flatMap(childrenOf))
    .filter(({ type }) => type.endsWith("name"))
    .map((base) => classAt(base, lower));
  const value: Expr = {
    kind: "class",
    name: own,
    line: lineOf(node),
    bases,
    members: lower.inside(own, () => body.flatMap((child) => membersOf(child, lower))),
    annotations: attributesOf(node, lower),
    abstract: !isClass || parts.some(({ type }) => type === "abstract_modifier"),
  };
  file.className = outer;
  return node.type === "anonymous_class" ? value : set(name(own), value, "local");
};
