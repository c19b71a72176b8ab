import type { Node } from "@vscode/tree-sitter-wasm";
import {
  describe,
  type Expr,
  type FunctionExpr,
  isKind,
  type Member,
  name,
  type Parameter,
  set,
} from "../../syntax/ir.js";
import { childrenOf, endLineOf, fieldsOf, type Lowering, lineOf, type Rule, textOf } from "../../syntax/lowering.js";

export const CLASS_TYPES = ["class", "interface", "enum", "record", "annotation_type"].map(
  (kind) => `${kind}_declaration`,
);

/** Types that cannot carry text. Every enum descends from `Enum`. */
export const PLAIN_TYPES =
  "int long short float double boolean Integer Long Short Float Double Boolean BigDecimal BigInteger UUID Date Instant LocalDate LocalDateTime Duration Enum".split(
    " ",
  );

function annotationsOf(node: Node, lower: Lowering): Expr[] {
  const modifiers = node.firstChild;
  return modifiers?.type === "modifiers" ? lower.each(modifiers) : [];
}

/** The declared type, if it says anything. A `List<Long>` carries no more text than a `Long`. */
export function typeOf(node: Node, lower: Lowering): Expr | undefined {
  const written = textOf(node, "type") ?? "var";
  const item = /^(?:List|Set|Collection|Optional)<(\w+)>$/.exec(written)?.[1] ?? written.replace("[]", "");
  if (PLAIN_TYPES.includes(item)) return name(item);
  return /^(var|Object)$/.test(written) ? undefined : (lower.field(node, "type") ?? undefined);
}

export function parametersOf(list: Node | null, lower: Lowering): Parameter[] {
  const nodes = list?.type === "identifier" ? [list] : childrenOf(list);
  return nodes.map((node): Parameter => {
    if (node.type === "identifier") return { target: name(node.text) };
    if (node.type === "spread_parameter")
      return { target: name(textOf(childrenOf(node).at(-1), "name") ?? ""), rest: "list" };
    const annotations = annotationsOf(node, lower);
    const target = name(textOf(node, "name") ?? "");
    return { target, type: typeOf(node, lower), annotations: annotations.length ? annotations : undefined };
  });
}

function methodOf(node: Node, lower: Lowering): Member {
  const isConstructor = node.type === "constructor_declaration";
  const own = isConstructor ? "constructor" : (textOf(node, "name") ?? "");
  if (!isConstructor) lower.symbol(own, "function", node);
  const value: FunctionExpr = {
    kind: "function",
    name: own,
    line: lineOf(node),
    endLine: endLineOf(node),
    parameters: parametersOf(node.childForFieldName("parameters"), lower),
    returns: typeOf(node, lower),
    annotations: annotationsOf(node, lower).filter((found) => !/^(Override|Test)\(/.test(describe(found))),
    body: lower.inside(null, () => lower.statements(node.childForFieldName("body"))),
  };
  return { name: own, value };
}

/** A field with `@Value("${key}")` holds that placeholder. */
function injectedValue(field: Node, lower: Lowering): Expr {
  const found = annotationsOf(field, lower).find((expr) => isKind(expr, "call") && describe(expr.callee) === "Value");
  return isKind(found, "call") ? (found.args[0] ?? null) : null;
}

function membersOf(node: Node, lower: Lowering): Member[] {
  const type = node.type;
  if (type === "method_declaration" || type === "constructor_declaration") return [methodOf(node, lower)];
  if (type === "enum_body_declarations") return childrenOf(node).flatMap((child) => membersOf(child, lower));
  if (type === "formal_parameter")
    return [{ name: textOf(node, "name") ?? "", value: null, type: typeOf(node, lower) }];
  if (type === "field_declaration" || type === "constant_declaration")
    return fieldsOf(node, "declarator").map((field) => ({
      name: textOf(field, "name") ?? "",
      value: injectedValue(node, lower) ?? lower.inside(null, () => lower.field(field, "value")),
      type: typeOf(node, lower),
      line: lineOf(field),
    }));
  const nested = CLASS_TYPES.includes(type) ? lower.expr(node) : null;
  return isKind(nested, "set") && isKind(nested.value, "class")
    ? [{ name: nested.value.name, value: nested.value }]
    : [];
}

/** The getters that Lombok would write for fields that cannot carry text, so that their results are known not to. */
function plainGetters(members: Member[]): Member[] {
  return members.flatMap(({ name: field, type }) => {
    if (!isKind(type, "name") || !PLAIN_TYPES.includes(type.name)) return [];
    const getter = `get${field.charAt(0).toUpperCase()}${field.slice(1)}`;
    return members.some((other) => other.name === getter) ? [] : { name: getter, value: null, type };
  });
}

/** The class in `new Base() { … }`. */
export function anonymousClass(body: Node, base: Expr, lower: Lowering): Expr {
  const members = lower.inside(null, () => childrenOf(body).flatMap((child) => membersOf(child, lower)));
  // Its methods mostly use the members of the class round it, so they keep that class's receiver.
  return { kind: "class", name: describe(base), line: lineOf(body), bases: [base], members };
}

export const classOf: Rule = (node, lower) => {
  const own = textOf(node, "name") ?? "";
  const isClass = node.type === "class_declaration" || node.type === "record_declaration";
  lower.symbol(own, isClass ? "class" : "type", node);
  const bases = childrenOf(node)
    .filter((child) => /^(superclass|super_interfaces|extends_interfaces)$/.test(child.type))
    .flatMap((child) => lower.each(child.type === "superclass" ? child : childrenOf(child)[0]));
  const parts = ["parameters", "body"].flatMap((field) => childrenOf(node.childForFieldName(field)));
  const members = lower.inside(own, () => parts.flatMap((child) => membersOf(child, lower)));
  const value: Expr = {
    kind: "class",
    name: own,
    line: lineOf(node),
    bases: node.type === "enum_declaration" ? [...bases, name("Enum")] : bases,
    members: [...members, ...plainGetters(members)],
    annotations: annotationsOf(node, lower),
    abstract: !isClass || node.firstChild?.children.some((token) => token?.type === "abstract"),
    open: true,
  };
  return set(name(own), value, "local");
};
