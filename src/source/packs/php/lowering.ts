import type { Node } from "@vscode/tree-sitter-wasm";
import { BASES, type CallExpr, ENTRIES, type Expr, isKind, member, name, set } from "../../syntax/ir.js";
import {
  assignedValue,
  binary,
  block,
  branch,
  childrenOf,
  exit,
  fieldsOf,
  firstChild,
  forTypes,
  identifier,
  type Lowering,
  list,
  literal,
  none,
  nothing,
  type Rule,
  type Rules,
  returning,
  spread,
  textOf,
  unary,
  unescaped,
} from "../../syntax/lowering.js";
import { importsOfReferences } from "../../syntax/references.js";
import { callOf } from "../idioms.js";
import { functionCall, methodCall, property, variableNamed } from "./conventions.js";
import { argumentsOf, classOf, functionOf } from "./declarations.js";
import { classAt, classNamed, functionNamed, namespace, useDeclaration } from "./names.js";

const PLAIN_TYPE = /^(int|float|bool)$/;

function withArguments(callee: Expr, node: Node, lower: Lowering): CallExpr {
  const list = childrenOf(node).find(({ type }) => type === "arguments");
  return { ...callOf(callee, [], node.childForFieldName("name") ?? node), ...argumentsOf(list, lower) };
}

const string: Rule = (node, lower) => {
  const isText = (part: Node): boolean => /^(string_content|escape_sequence|nowdoc_string)$/.test(part.type);
  const parts = childrenOf(node).map((part) => (isText(part) ? unescaped(part.text) : lower.expr(part)));
  return parts.every((part) => typeof part === "string") ? parts.join("") : { kind: "join", parts: ["", ...parts] };
};

/** The `b` of `$a->b`, or the expression in `$a->$b`. */
function keyOf(node: Node, lower: Lowering): Expr {
  const key = node.childForFieldName("name");
  return key?.type === "name" ? key.text : lower.expr(key);
}

/** An array without keys is a list. */
const array: Rule = (node, lower) => {
  const entries = childrenOf(node).map((child) => lower.each(child));
  if (entries.every(({ length }) => length < 2)) return { kind: "list", items: entries.map(([value = null]) => value) };
  let index = 0;
  const fields = entries.map(([first = null, second]): [Expr, Expr] => {
    if (second !== undefined) return [first ?? "", second];
    return isKind(first, "spread") ? [null, first.of] : [String(index++), first];
  });
  return { kind: "record", fields };
};

const scopedCall: Rule = (node, lower) => {
  const [scope, key] = [classAt(node.childForFieldName("scope"), lower), keyOf(node, lower)];
  const constructs = key === "__construct" && isKind(scope, "name") && scope.name === BASES;
  return withArguments(constructs ? name("super") : member(scope, key), node, lower);
};

const assignment: Rule = (node, lower) => {
  const [left, value] = [node.childForFieldName("left"), lower.field(node, "right")];
  // `$list[] = $item`.
  if (left?.type === "subscript_expression" && childrenOf(left).length === 1)
    return callOf(member(firstChild(left, lower), "push"), [value], node);
  const target = lower.expr(left);
  const appends = textOf(node, "operator") === ".=";
  const assigned: Expr = appends ? { kind: "join", parts: [target, value] } : assignedValue(node, target, value);
  return set(target, assigned, isKind(target, "member") ? undefined : "local");
};

const ifStatement: Rule = (node, lower) =>
  [node, ...fieldsOf(node, "alternative")].reduceRight<Expr>((no, clause) => {
    const yes = lower.field(clause, "body");
    return clause.type === "else_clause" ? yes : { kind: "if", test: lower.field(clause, "condition"), yes, no };
  }, null);

const foreach: Rule = (node, lower) => {
  const [source, variables] = childrenOf(node);
  const over = lower.expr(source);
  const entries = variables?.type === "pair" ? callOf(name(ENTRIES), [over], node) : over;
  return { kind: "each", target: lower.expr(variables), over: entries, body: lower.field(node, "body") };
};

const include: Rule = (node, lower) => {
  const path = firstChild(node, lower);
  const end = isKind(path, "join") ? path.parts.at(-1) : path;
  if (typeof end === "string") lower.import(end);
  return callOf(name("require"), [path], node);
};

const isDeclaration = (expr: Expr): boolean =>
  isKind(expr, "set") && (isKind(expr.value, "class") || (isKind(expr.value, "function") && !!expr.value.name));

export const rules: Rules = {
  name: identifier,
  variable_name: (node) => variableNamed(node.text),
  ...forTypes("string encapsed_string heredoc_body nowdoc_body", string),
  ...forTypes("heredoc nowdoc", (node, lower) => lower.field(node, "value")),
  ...forTypes("expression_statement parenthesized_expression optional_type by_ref", firstChild),
  ...forTypes("error_suppression_expression clone_expression", firstChild),
  ...forTypes("class_declaration interface_declaration trait_declaration enum_declaration anonymous_class", classOf),
  ...forTypes("anonymous_function arrow_function", functionOf),
  ...forTypes("assignment_expression augmented_assignment_expression reference_assignment_expression", assignment),
  ...forTypes("require_expression require_once_expression include_expression include_once_expression", include),
  ...forTypes("case_statement default_statement catch_clause while_statement for_statement", branch),
  ...forTypes("throw_expression break_statement continue_statement", exit),
  ...forTypes("list_literal pair", list),
  ...forTypes("text_interpolation text declare_statement", nothing),
  ...forTypes("member_access_expression nullsafe_member_access_expression", (node, lower) =>
    property(lower.field(node, "object"), keyOf(node, lower)),
  ),
  ...forTypes("member_call_expression nullsafe_member_call_expression", (node, lower) =>
    methodCall(withArguments(member(lower.field(node, "object"), keyOf(node, lower)), node, lower)),
  ),
  ...forTypes("echo_statement print_intrinsic", (node, lower) => callOf(name("echo"), lower.each(node), node)),
  program: (node, lower) => {
    const body = lower.statements(node);
    return block([
      ...importsOfReferences(lower),
      ...body.filter(isDeclaration),
      ...body.filter((expr) => !isDeclaration(expr)),
    ]);
  },
  function_definition: (node, lower) => {
    lower.symbol(textOf(node, "name"), "function", node);
    return set(lower.field(node, "name"), functionOf(node, lower), "local");
  },
  const_element: (node, lower) => {
    const [own, value] = childrenOf(node);
    lower.symbol(own?.text, "constant", node);
    return set(lower.expr(own), lower.expr(value), "local");
  },
  function_call_expression: (node, lower) => {
    const callee = node.childForFieldName("function");
    const isNamed = callee?.type === "name" || callee?.type === "qualified_name";
    if (!isNamed) return withArguments(lower.expr(callee), node, lower);
    return functionCall(callee.text, withArguments(functionNamed(callee.text, lower), node, lower), node);
  },
  class_constant_access_expression: (node, lower) => {
    const [scope, key] = childrenOf(node);
    return key?.text === "class" ? classAt(scope, lower) : member(classAt(scope, lower), key?.text ?? "");
  },
  conditional_expression: (node, lower) => {
    const [test, no] = [lower.field(node, "condition"), lower.field(node, "alternative")];
    if (!node.childForFieldName("body")) return { kind: "fallback", options: [test, no] };
    return { kind: "choice", test, options: [lower.field(node, "body"), no] };
  },
  match_expression: (node, lower) => ({
    kind: "choice",
    test: lower.field(node, "condition"),
    options: childrenOf(node.childForFieldName("body")).map((arm) => lower.field(arm, "return_expression")),
  }),
  binary_expression: (node, lower) =>
    textOf(node, "operator") === "."
      ? { kind: "join", parts: [lower.field(node, "left"), lower.field(node, "right")] }
      : binary(node, lower),
  cast_expression: (node, lower) => {
    const [type = "", value] = [textOf(node, "type"), lower.field(node, "value")];
    return /^(string|array|object)$/.test(type) ? value : callOf(name(`(${type})`), [value], node);
  },
  scoped_property_access_expression: (node, lower) =>
    member(classAt(node.childForFieldName("scope"), lower), textOf(node, "name")?.slice(1) ?? ""),
  object_creation_expression: (node, lower) => withArguments(classAt(childrenOf(node)[0], lower), node, lower),
  subscript_expression: (node, lower) => member(firstChild(node, lower), lower.expr(childrenOf(node)[1])),
  shell_command_expression: (node, lower) => callOf(name("shell_exec"), [string(node, lower)], node),
  sequence_expression: (node, lower) => ({ kind: "join", parts: lower.each(node) }),
  exit_statement: (node, lower) => ({ kind: "exit", value: callOf(name("exit"), lower.each(node), node) }),
  primitive_type: (node) => (PLAIN_TYPE.test(node.text) ? name(node.text) : null),
  // Of `int|string`, it is the string that counts.
  union_type: (node, lower) => lower.expr(childrenOf(node).find(({ text }) => !PLAIN_TYPE.test(text))),
  named_type: (node, lower) => classNamed(node.text, lower),
  boolean: (node) => name(node.text.toLowerCase()),
  namespace_definition: namespace,
  namespace_use_declaration: useDeclaration,
  scoped_call_expression: scopedCall,
  array_creation_expression: array,
  variadic_unpacking: spread,
  if_statement: ifStatement,
  foreach_statement: foreach,
  return_statement: returning,
  unary_op_expression: unary,
  integer: literal,
  null: none,
};
