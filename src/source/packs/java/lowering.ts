import type { Node } from "@vscode/tree-sitter-wasm";
import { describe, type Expr, isKind, type Member, member, name, type SetExpr, set } from "../../syntax/ir.js";
import {
  binary,
  block,
  branch,
  childrenOf,
  fieldsOf,
  firstChild,
  forTypes,
  identifier,
  type Lowering,
  lineOf,
  list,
  literal,
  type Rule,
  type Rules,
  returning,
  scope,
  textOf,
  unescaped,
} from "../../syntax/lowering.js";

function annotationsOf(node: Node, lower: Lowering): Expr[] {
  const modifiers = node.firstChild;
  return modifiers?.type === "modifiers" ? lower.each(modifiers) : [];
}

const annotation: Rule = (node, lower) => {
  const children = childrenOf(node.childForFieldName("arguments"));
  const isPair = (child: Node): boolean => child.type === "element_value_pair";
  const callee = lower.field(node, "name");
  if (children.length === 0) return { kind: "call", callee, args: [], line: lineOf(node) };
  return {
    kind: "call",
    callee,
    args: children.filter((child) => !isPair(child)).map((child) => lower.expr(child)),
    named: children.filter(isPair).map((pair) => [textOf(pair, "key") ?? "", lower.field(pair, "value")]),
    line: lineOf(node),
  };
};

/** The heads of methods that build routes, or that configure their paths and guards. */
const CONFIGURES = /RouterFunction|Security|PathMatchConfigurer|InterceptorRegistry|HttpServletRequest/;

/** Only an annotated method can declare a route, or one that configures routes, whose body alone is kept. */
function methodOf(node: Node, lower: Lowering): Member[] {
  const own = textOf(node, "name") ?? "";
  lower.symbol(own, "function", node);
  const configures = CONFIGURES.test(`${textOf(node, "type")} ${textOf(node, "parameters")}`);
  const annotations = annotationsOf(node, lower).filter((found) => !/^(Override|Test)\(/.test(describe(found)));
  if (!configures && annotations.length === 0) return [];
  const body = configures ? lower.inside(null, () => lower.statements(node.childForFieldName("body"))) : [];
  const returns = lower.field(node, "type") ?? undefined;
  const line = lineOf(node);
  return [{ name: own, value: { kind: "function", name: own, line, parameters: [], returns, annotations, body } }];
}

/** A field with `@Value("${key}")` holds that placeholder. */
function injectedValue(field: Node, lower: Lowering): Expr {
  const found = annotationsOf(field, lower).find((expr) => isKind(expr, "call") && describe(expr.callee) === "Value");
  return isKind(found, "call") ? (found.args[0] ?? null) : null;
}

function membersOf(node: Node, lower: Lowering): Member[] {
  const type = node.type;
  if (type === "method_declaration") return methodOf(node, lower);
  if (type === "enum_body_declarations") return childrenOf(node).flatMap((child) => membersOf(child, lower));
  if (type === "field_declaration" || type === "constant_declaration") {
    if (!textOf(node, "type")?.startsWith("String")) return [];
    return fieldsOf(node, "declarator").map((field) => ({
      name: textOf(field, "name") ?? "",
      value: injectedValue(node, lower) ?? lower.field(field, "value"),
    }));
  }
  const nested = CLASS_TYPES.includes(type) ? lower.expr(node) : null;
  return isKind(nested, "set") && isKind(nested.value, "class")
    ? [{ name: nested.value.name, value: nested.value }]
    : [];
}

const CLASS_TYPES = ["class", "interface", "enum", "record", "annotation_type"].map((kind) => `${kind}_declaration`);

const classOf: Rule = (node, lower) => {
  const own = textOf(node, "name") ?? "";
  const isClass = node.type === "class_declaration" || node.type === "record_declaration";
  lower.symbol(own, isClass ? "class" : "type", node);
  const bases = childrenOf(node)
    .filter((child) => /^(superclass|super_interfaces|extends_interfaces)$/.test(child.type))
    .flatMap((child) => lower.each(child.type === "superclass" ? child : childrenOf(child)[0]));
  const value: Expr = {
    kind: "class",
    name: own,
    line: lineOf(node),
    bases,
    members: lower.inside(own, () =>
      childrenOf(node.childForFieldName("body")).flatMap((child) => membersOf(child, lower)),
    ),
    annotations: annotationsOf(node, lower),
    abstract: !isClass || node.firstChild?.children.some((token) => token?.type === "abstract"),
    open: true,
  };
  return set(name(own), value, "local");
};

const importDeclaration: Rule = (node, lower) => {
  const path = node.text.replace(/^import\s+(static\s+)?|[\s;]/g, "");
  lower.import(path);
  const cut = path.lastIndexOf(".");
  const from: Expr = { kind: "import", from: path.slice(0, cut) };
  const own = path.slice(cut + 1);
  return own === "*" ? { kind: "inherit", from } : set(name(own), member(from, own), "lazy");
};

const qualified: Rule = (node, lower) => member(firstChild(node, lower), childrenOf(node).at(-1)?.text ?? "");

export const rules: Rules = {
  ...forTypes(CLASS_TYPES.join(" "), classOf),
  ...forTypes("identifier type_identifier this true false class_literal", identifier),
  ...forTypes("expression_statement parenthesized_expression generic_type", firstChild),
  ...forTypes("field_access scoped_identifier scoped_type_identifier method_reference", qualified),
  ...forTypes("annotation marker_annotation", annotation),
  ...forTypes("element_value_array_initializer array_initializer", list),
  program: (node, lower) => {
    const statements = lower.statements(node);
    const isImport = (expr: Expr): expr is SetExpr => isKind(expr, "set") && expr.mode === "lazy";
    // Most imports serve only the bodies that were dropped.
    const kept = JSON.stringify(statements.filter((expr) => !isImport(expr)));
    const body = statements.filter((expr) => !isImport(expr) || kept.includes(JSON.stringify(expr.target)));
    return block([{ kind: "inherit", from: { kind: "import", from: lower.package ?? "" } }, ...body]);
  },
  package_declaration: (node, lower) => {
    lower.package = childrenOf(node).at(-1)?.text;
    return null;
  },
  method_invocation: (node, lower) => {
    const object = node.childForFieldName("object");
    const own = node.childForFieldName("name");
    const callee = object ? member(lower.expr(object), own?.text ?? "") : lower.expr(own);
    return { kind: "call", callee, args: lower.each(node.childForFieldName("arguments")), line: lineOf(own ?? node) };
  },
  object_creation_expression: (node, lower) => ({
    kind: "call",
    callee: lower.field(node, "type"),
    args: lower.each(node.childForFieldName("arguments")),
    line: lineOf(node),
  }),
  array_creation_expression: (node, lower) => lower.field(node, "value"),
  lambda_expression: (node, lower) => ({
    kind: "function",
    line: lineOf(node),
    parameters: (textOf(node, "parameters")?.match(/\w+(?=\s*([,)]|$))/g) ?? []).map((own) => ({ target: name(own) })),
    body: [{ kind: "return", value: lower.field(node, "body") }],
  }),
  variable_declarator: (node, lower) => set(lower.field(node, "name"), lower.field(node, "value"), "local"),
  import_declaration: importDeclaration,
  block: scope,
  if_statement: branch,
  return_statement: returning,
  binary_expression: binary,
  decimal_integer_literal: literal,
  string_literal: (node) => unescaped(node.text.slice(1, -1)),
};
