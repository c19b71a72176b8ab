import type { Node } from "@vscode/tree-sitter-wasm";
import {
  type CallExpr,
  describe,
  type Expr,
  type FunctionExpr,
  isKind,
  type Member,
  member,
  name,
  type Parameter,
  set,
} from "../../syntax/ir.js";
import { childrenOf, endLineOf, type Lowering, lineOf, type Rule, textOf } from "../../syntax/lowering.js";
import { reference } from "../../syntax/references.js";
import { SUPPLIED } from "../idioms.js";
import { BOUND, implicitPage, isService, PLAIN_TYPES } from "./conventions.js";

/** The annotation on the first parameter of an extension method. */
export const EXTENDS = "this";
/** The member that holds the `x` of a constructor `Own() : base(x)`. */
export const BASE_ARGUMENT = "<base argument>";
export const TYPE_DECLARATIONS = ["class", "struct", "record", "interface", "enum"].map(
  (kind) => `${kind}_declaration`,
);

export const childOf = (node: Node, type: string): Node | undefined =>
  childrenOf(node).find((child) => child.type === type);
const modifiersOf = (node: Node): string[] =>
  childrenOf(node).flatMap(({ type, text }) => (type === "modifier" ? text : []));

/** A name without its type arguments, which still count as used. */
export function plainName(node: Node | null | undefined, lower: Lowering): string {
  if (node?.type !== "generic_name") return node?.text ?? "";
  const [own, list] = childrenOf(node);
  for (const argument of childrenOf(list)) lower.nested(() => typeOf(argument, lower) ?? null);
  return own?.text ?? "";
}

export function typeOf(node: Node | null | undefined, lower: Lowering): Expr | undefined {
  if (!node || node.type === "implicit_type") return undefined;
  if (node.type === "predefined_type") return name(node.text);
  if (node.type === "nullable_type" || node.type === "array_type") return typeOf(node.childForFieldName("type"), lower);
  if (node.type === "tuple_type") return undefined;
  // A `Task<User>` stands for its result, and a `List<int>` carries no more text than an `int`.
  const [, outer = "", item = ""] = /^(\w+)<(.+)>$/.exec(node.text) ?? [];
  if (/^(Value)?Task$/.test(outer) || (/List|Enumerable|Collection/.test(outer) && PLAIN_TYPES.includes(item)))
    return typeOf(childrenOf(childrenOf(node)[1])[0], lower);
  const isQualified = node.type === "qualified_name";
  const last = plainName(isQualified ? node.childForFieldName("name") : node, lower);
  const written = isQualified ? `${textOf(node, "qualifier")}.${last}` : last;
  return reference(lower, written, written.replace("global::", ""));
}

export function argumentsOf(list: Node | null | undefined, lower: Lowering): Pick<CallExpr, "args" | "named"> {
  const args: Expr[] = [];
  const named: [string, Expr][] = [];
  for (const child of childrenOf(list)) {
    const parts = childrenOf(child);
    const last = parts.at(-1);
    // An attribute's `Name = value`.
    if (child.type === "attribute_argument" && last?.type === "assignment_expression")
      named.push([textOf(last, "left") ?? "", lower.field(last, "right")]);
    else if (parts.length > 1) named.push([parts[0]?.text ?? "", lower.expr(last)]);
    else args.push(lower.expr(last));
  }
  return named.length ? { args, named } : { args };
}

function attributesOf(node: Node, lower: Lowering): Expr[] {
  const attributes = childrenOf(node).flatMap((child) => (child.type === "attribute_list" ? childrenOf(child) : []));
  return attributes
    .filter(({ type }) => type === "attribute")
    .map((attribute) => {
      const own =
        textOf(attribute, "name")
          ?.replace(/<.*/s, "")
          .replace(/.*\.|Attribute$/g, "") ?? "";
      lower.import(`${own}Attribute`);
      return {
        kind: "call",
        callee: name(own),
        ...argumentsOf(childOf(attribute, "attribute_argument_list"), lower),
        line: lineOf(attribute),
      };
    });
}

function parametersOf(list: Node | null | undefined, lower: Lowering): Parameter[] {
  if (list?.type === "implicit_parameter") return [{ target: name(list.text) }];
  const parameters = childrenOf(list)
    .filter(({ type }) => type === "parameter")
    .map((node): Parameter => {
      const annotations = [
        ...attributesOf(node, lower),
        ...(modifiersOf(node).includes("this") ? [name(EXTENDS)] : []),
        ...(isService(textOf(node, "type") ?? "") ? [name(SUPPLIED)] : []),
      ];
      return {
        target: name(textOf(node, "name") ?? ""),
        type: typeOf(node.childForFieldName("type"), lower),
        fallback: initialValueOf(node, lower) ?? undefined,
        annotations: annotations.length ? annotations : undefined,
      };
    });
  const rest = textOf(list, "name");
  return rest ? [...parameters, { target: name(rest), rest: "list" }] : parameters;
}

/** What follows the `=` of a declarator or a parameter. */
export function initialValueOf(node: Node, lower: Lowering, type?: Expr): Expr {
  const value = node.children.some((token) => token?.type === "=") ? childrenOf(node).at(-1) : undefined;
  const expr = lower.expr(value);
  // `Store store = new()`.
  return value?.type === "implicit_object_creation_expression" && isKind(expr, "call")
    ? { ...expr, callee: type ?? null }
    : expr;
}

/** Local functions can be called above the line that declares them. */
export function hoisted(body: Expr[]): Expr[] {
  const isFunction = (expr: Expr): boolean =>
    isKind(expr, "set") && isKind(expr.value, "function") && !!expr.value.name;
  return [...body.filter(isFunction), ...body.filter((expr) => !isFunction(expr))];
}

export function functionOf(node: Node, lower: Lowering): FunctionExpr {
  const body = node.childForFieldName("body") ?? childOf(node, "block");
  const annotations = attributesOf(node, lower);
  return lower.inside(null, () => ({
    kind: "function",
    name: textOf(node, "name"),
    line: lineOf(node),
    endLine: endLineOf(node),
    parameters: parametersOf(node.childForFieldName("parameters"), lower),
    returns: typeOf(node.childForFieldName("returns"), lower),
    annotations: annotations.length ? annotations : undefined,
    body:
      !body || body.type === "block" ? hoisted(lower.statements(body)) : [{ kind: "return", value: lower.expr(body) }],
  }));
}

function methodOf(node: Node, lower: Lowering): Member {
  const own = textOf(node, "name") ?? "";
  lower.symbol(own, "function", node);
  const modifiers = modifiersOf(node);
  const isConstructor = node.type === "constructor_declaration";
  const hidden = isConstructor || !modifiers.includes("public") || modifiers.includes("static") || undefined;
  const declared = functionOf(node, lower);
  const value = { ...declared, body: [...declared.body, ...implicitPage(node)], self: "this", hidden };
  return { name: isConstructor ? "constructor" : own, value };
}

function baseArgumentOf(node: Node, lower: Lowering): Member[] {
  const initializer = childOf(node, "constructor_initializer");
  const hasParameters = childrenOf(node.childForFieldName("parameters")).length > 0;
  if (!initializer || hasParameters || !/^:\s*base\b/.test(initializer.text)) return [];
  const [value] = argumentsOf(childOf(initializer, "argument_list"), lower).args;
  return value ? [{ name: BASE_ARGUMENT, value, line: lineOf(node) }] : [];
}

function propertyValue(node: Node, lower: Lowering): Expr {
  const isBound = attributesOf(node, lower).some((attribute) => describe(attribute).startsWith("BindProperty("));
  return isBound ? member(name("?"), BOUND) : lower.field(node, "value");
}

function membersOf(node: Node, lower: Lowering): Member[] {
  const [own, line] = [textOf(node, "name") ?? "", lineOf(node)];
  if (node.type === "method_declaration") return [methodOf(node, lower)];
  if (node.type === "constructor_declaration") return [methodOf(node, lower), ...baseArgumentOf(node, lower)];
  if (node.type.startsWith("preproc_")) return childrenOf(node).flatMap((child) => membersOf(child, lower));
  if (node.type === "property_declaration")
    return [
      { name: own, value: propertyValue(node, lower), type: typeOf(node.childForFieldName("type"), lower), line },
    ];
  const fields = node.type === "field_declaration" && childOf(node, "variable_declaration");
  if (fields) {
    const type = typeOf(fields.childForFieldName("type"), lower);
    return childrenOf(fields)
      .filter((child) => child.type === "variable_declarator")
      .map((field) => ({ name: textOf(field, "name") ?? "", value: initialValueOf(field, lower, type), type, line }));
  }
  const nested = TYPE_DECLARATIONS.includes(node.type) ? lower.expr(node) : null;
  return isKind(nested, "set") ? [{ name: own, value: nested.value }] : [];
}

export const classOf: Rule = (node, lower) => {
  const own = textOf(node, "name") ?? "";
  const isType = /^(interface|enum)/.test(node.type);
  lower.symbol(own, isType ? "type" : "class", node);
  const bases = childrenOf(childOf(node, "base_list"))
    .filter(({ type }) => type !== "argument_list")
    .map((base) => typeOf(base.type.startsWith("primary") ? childrenOf(base)[0] : base, lower) ?? null);
  // The parameters of a primary constructor are fields.
  const fields = parametersOf(childOf(node, "parameter_list"), lower).flatMap(({ target, type }) =>
    isKind(target, "name") ? [{ name: target.name, value: null, type }] : [],
  );
  const body = childrenOf(node.childForFieldName("body"));
  const value: Expr = {
    kind: "class",
    name: own,
    line: lineOf(node),
    bases: node.type === "enum_declaration" ? [name("Enum")] : bases,
    members: [...fields, ...lower.inside(own, () => body.flatMap((child) => membersOf(child, lower)))],
    annotations: attributesOf(node, lower),
    abstract: isType || modifiersOf(node).includes("abstract"),
    open: true,
  };
  return set(name(own), value, "local");
};
