import type { Node } from "@vscode/tree-sitter-wasm";
import { BASES, type Expr, member, name, set } from "../../syntax/ir.js";
import {
  assignedValue,
  binary,
  block,
  branch,
  childrenOf,
  conditional,
  exit,
  fieldsOf,
  firstChild,
  forTypes,
  identifier,
  lineOf,
  list,
  literal,
  none,
  type Rule,
  type Rules,
  scope,
  textOf,
  unary,
  unescaped,
} from "../../syntax/lowering.js";
import { asOperator, callOf } from "../idioms.js";
import { redirecting, returnValue } from "./conventions.js";
import { anonymousClass, CLASS_TYPES, classOf, parametersOf, typeOf } from "./declarations.js";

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

const importDeclaration: Rule = (node, lower) => {
  const path = node.text.replace(/^import\s+(static\s+)?|[\s;]/g, "");
  lower.import(path);
  const cut = path.lastIndexOf(".");
  const from: Expr = { kind: "import", from: path.slice(0, cut) };
  const own = path.slice(cut + 1);
  return own === "*" ? { kind: "inherit", from } : set(name(own), member(from, own), "lazy");
};

const qualified: Rule = (node, lower) => member(firstChild(node, lower), childrenOf(node).at(-1)?.text ?? "");

const invocation: Rule = (node, lower) => {
  const object = node.childForFieldName("object");
  const own = node.childForFieldName("name");
  const callee = object ? member(lower.expr(object), own?.text ?? "") : lower.expr(own);
  return asOperator(callOf(callee, lower.each(node.childForFieldName("arguments")), own ?? node), node);
};

const creation: Rule = (node, lower) => {
  const type = lower.field(node, "type");
  const made = callOf(type, lower.each(node.childForFieldName("arguments")), node);
  const body = childrenOf(node).find((child) => child.type === "class_body");
  return body ? block([anonymousClass(body, type, lower), made]) : made;
};

/** A declaration of local variables, or a resource of a `try`. */
const variables: Rule = (node, lower) => {
  const type = typeOf(node, lower);
  const declarators = node.type === "resource" ? [node] : fieldsOf(node, "declarator");
  const sets = declarators.map((own): Expr => {
    const [target, value] = [lower.field(own, "name"), lower.field(own, "value")];
    return { kind: "set", target, value, mode: "local", type, line: lineOf(own) };
  });
  return sets.length === 1 ? (sets[0] ?? null) : block(sets);
};

export const rules: Rules = {
  ...forTypes(CLASS_TYPES.join(" "), classOf),
  ...forTypes("identifier type_identifier this true false class_literal", identifier),
  ...forTypes("expression_statement parenthesized_expression generic_type array_type", firstChild),
  ...forTypes("field_access scoped_identifier scoped_type_identifier method_reference", qualified),
  ...forTypes("annotation marker_annotation", annotation),
  ...forTypes("element_value_array_initializer array_initializer", list),
  ...forTypes("switch_block_statement_group switch_rule catch_clause while_statement for_statement", branch),
  ...forTypes("throw_statement continue_statement", exit),
  ...forTypes("local_variable_declaration resource", variables),
  program: (node, lower) => {
    const statements = lower.statements(node);
    return block([{ kind: "inherit", from: { kind: "import", from: lower.package ?? "" } }, ...statements]);
  },
  package_declaration: (node, lower) => {
    lower.package = childrenOf(node).at(-1)?.text;
    return null;
  },
  method_invocation: invocation,
  object_creation_expression: creation,
  explicit_constructor_invocation: (node, lower) => {
    const callee = textOf(node, "constructor") === "super" ? name("super") : member(name("this"), "constructor");
    return callOf(callee, lower.each(node.childForFieldName("arguments")), node);
  },
  lambda_expression: (node, lower) => ({
    kind: "function",
    line: lineOf(node),
    parameters: parametersOf(node.childForFieldName("parameters"), lower),
    body: [{ kind: "return", value: lower.field(node, "body") }],
  }),
  assignment_expression: (node, lower) => {
    const target = lower.field(node, "left");
    return set(target, assignedValue(node, target, lower.field(node, "right")));
  },
  ternary_expression: (node, lower) => ({
    kind: "choice",
    test: lower.field(node, "condition"),
    options: [lower.field(node, "consequence"), lower.field(node, "alternative")],
  }),
  enhanced_for_statement: (node, lower) => ({
    kind: "each",
    target: lower.field(node, "name"),
    over: lower.field(node, "value"),
    body: lower.field(node, "body"),
  }),
  ...forTypes("array_creation_expression cast_expression", (node, lower) => lower.field(node, "value")),
  array_access: (node, lower) => member(lower.field(node, "array"), lower.field(node, "index")),
  super: () => name(BASES),
  import_declaration: importDeclaration,
  block: scope,
  if_statement: conditional,
  return_statement: returnValue,
  binary_expression: (node, lower) => redirecting(binary(node, lower), node),
  unary_expression: unary,
  decimal_integer_literal: literal,
  null_literal: none,
  string_literal: (node) => unescaped(node.text.replace(/^"("")?|"("")?$/g, "")),
};
