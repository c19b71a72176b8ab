import type { Node } from "@vscode/tree-sitter-wasm";
import { BASES, type Expr, isKind, member, name, set } from "../../syntax/ir.js";
import {
  assignedValue,
  binary,
  block,
  branch,
  childrenOf,
  conditional,
  exit,
  firstChild,
  forTypes,
  identifier,
  type Lowering,
  lineOf,
  list,
  literal,
  none,
  nothing,
  type Rule,
  type Rules,
  returning,
  textOf,
  unary,
  unescaped,
} from "../../syntax/lowering.js";
import { importsOfReferences, reference } from "../../syntax/references.js";
import { callOf } from "../idioms.js";
import { conventionalCall } from "./conventions.js";
import {
  argumentsOf,
  childOf,
  classOf,
  functionOf,
  hoisted,
  initialValueOf,
  plainName,
  TYPE_DECLARATIONS,
  typeOf,
} from "./declarations.js";

const usingDirective: Rule = (node, lower) => {
  const target = childrenOf(node).at(-1)?.text.replace(/<.*/s, "") ?? "";
  const alias = textOf(node, "name");
  const has = (word: string): boolean => node.children.some((token) => token?.type === word);
  if (alias) reference(lower, alias, target);
  else if (has("static")) return { kind: "inherit", from: lower.import(target) };
  else lower.import(`${target}.${has("global") ? "**" : "*"}`);
  return null;
};

const namespace: Rule = (node, lower) => {
  lower.package ??= textOf(node, "name");
  return block(lower.statements(node.childForFieldName("body")));
};

/** A capital before a dot may be a type's name. A member of the class, which is looked for first, wins. */
function receiverOf(node: Node | null, lower: Lowering): Expr {
  const mayBeType = node?.type === "generic_name" || (node?.type === "identifier" && /^[A-Z]/.test(node.text));
  return mayBeType ? (typeOf(node, lower) ?? null) : lower.expr(node);
}

const memberAccess: Rule = (node, lower) => {
  const receiver = node.childForFieldName("expression");
  const of = receiver?.type === "base" ? name(BASES) : receiverOf(receiver, lower);
  return member(of, plainName(node.childForFieldName("name"), lower));
};

const invocation: Rule = (node, lower) => {
  const target = node.childForFieldName("function");
  const list = node.childForFieldName("arguments");
  if (target?.text === "nameof") return childrenOf(list)[0]?.text.replace(/.*\./, "") ?? null;
  const call = callOf(lower.expr(target), [], target?.childForFieldName("name") ?? node);
  const filled = childrenOf(list).filter((argument) => argument.firstChild?.type === "out");
  const fills = filled.length ? filled.map((argument) => firstChild(argument, lower)) : undefined;
  return conventionalCall({ ...call, ...argumentsOf(list, lower), fills }, node);
};

/** What an initialiser assigns counts as named arguments. With only items, as for a `List`, the value is a list. */
const creation: Rule = (node, lower) => {
  const entries = childrenOf(childOf(node, "initializer_expression"));
  const callee = typeOf(node.childForFieldName("type"), lower) ?? null;
  const assigned = entries.filter(({ type }) => type === "assignment_expression");
  if (entries.length > assigned.length) return { kind: "list", items: entries.map((entry) => lower.expr(entry)) };
  const { args, named = [] } = argumentsOf(childOf(node, "argument_list"), lower);
  const fields = assigned.map((entry): [string, Expr] => [textOf(entry, "left") ?? "", lower.field(entry, "right")]);
  return { kind: "call", callee, args, named: [...named, ...fields], line: lineOf(node) };
};

/** `new { a = 1, b }`. */
const anonymousObject: Rule = (node, lower) => {
  const values = childrenOf(node).filter((child) => child.nextSibling?.type !== "=");
  const keyOf = (value: Node): string =>
    (value.previousSibling?.type === "=" ? value.previousNamedSibling : value)?.text.replace(/.*\./s, "") ?? "";
  const fields = values.map((value): [Expr, Expr] => [keyOf(value), lower.expr(value)]);
  return { kind: "record", fields, lines: values.map(lineOf) };
};

const interpolated: Rule = (node, lower) => {
  const parts = childrenOf(node).flatMap((part): Expr[] => {
    if (part.type === "interpolation") return [lower.expr(childrenOf(part)[1])];
    return part.type.startsWith("interpolation_") ? [] : [unescaped(part.text).replace(/([{}])\1/g, "$1")];
  });
  return { kind: "join", parts: ["", ...parts] };
};

const variables: Rule = (node, lower) => {
  const type = typeOf(node.childForFieldName("type"), lower);
  const declarators = childrenOf(node).filter((child) => child.type === "variable_declarator");
  return block(
    declarators.map((own): Expr => {
      const target = name(textOf(own, "name") ?? "");
      return { kind: "set", target, value: initialValueOf(own, lower, type), mode: "local", type, line: lineOf(own) };
    }),
  );
};

const argumentList = (node: Node | null | undefined, lower: Lowering): Expr[] => argumentsOf(node, lower).args;

export const rules: Rules = {
  ...forTypes(TYPE_DECLARATIONS.join(" "), classOf),
  ...forTypes("identifier this boolean_literal predefined_type", identifier),
  ...forTypes("expression_statement parenthesized_expression await_expression global_statement", firstChild),
  ...forTypes(
    "arrow_expression_clause postfix_unary_expression as_expression collection_element expression_element",
    firstChild,
  ),
  ...forTypes("namespace_declaration file_scoped_namespace_declaration", namespace),
  ...forTypes("lambda_expression anonymous_method_expression", functionOf),
  ...forTypes("object_creation_expression implicit_object_creation_expression", creation),
  ...forTypes("array_creation_expression implicit_array_creation_expression", (node, lower) =>
    lower.expr(childOf(node, "initializer_expression")),
  ),
  ...forTypes("initializer_expression collection_expression", list),
  ...forTypes("element_binding_expression tuple_expression", (node, lower) => ({
    kind: "list",
    items: argumentList(node, lower),
  })),
  ...forTypes("switch_section catch_clause while_statement for_statement", branch),
  ...forTypes("throw_statement throw_expression break_statement continue_statement", exit),
  ...forTypes("attribute_list global_attribute", nothing),
  compilation_unit: (node, lower) => {
    const body = lower
      .statements(node)
      .flatMap((expr) => (isKind(expr, "block") && !expr.scoped && !expr.maybe ? expr.body : [expr]));
    const isType = (expr: Expr): boolean => isKind(expr, "set") && isKind(expr.value, "class");
    return block([
      ...importsOfReferences(lower),
      ...body.filter(isType),
      ...hoisted(body.filter((expr) => !isType(expr))),
    ]);
  },
  block: (node, lower) => block(hoisted(lower.statements(node)), { scoped: true }),
  local_function_statement: (node, lower) => set(lower.field(node, "name"), functionOf(node, lower), "local"),
  assignment_expression: (node, lower) => {
    const target = lower.field(node, "left");
    return set(target, assignedValue(node, target, lower.field(node, "right")));
  },
  conditional_access_expression: (node, lower) => {
    const binding = childrenOf(node).at(-1);
    const key =
      binding?.type === "member_binding_expression"
        ? plainName(binding.childForFieldName("name"), lower)
        : argumentList(binding, lower)[0];
    return member(lower.field(node, "condition"), key ?? null);
  },
  element_access_expression: (node, lower) =>
    member(lower.field(node, "expression"), argumentList(node.childForFieldName("subscript"), lower)[0] ?? null),
  conditional_expression: (node, lower) => ({
    kind: "choice",
    test: lower.field(node, "condition"),
    options: [lower.field(node, "consequence"), lower.field(node, "alternative")],
  }),
  switch_expression: (node, lower) => {
    const [subject, ...arms] = childrenOf(node);
    return {
      kind: "choice",
      test: lower.expr(subject),
      options: arms.map((arm) => lower.expr(childrenOf(arm).at(-1))),
    };
  },
  foreach_statement: (node, lower) => ({
    kind: "each",
    target: lower.field(node, "left"),
    over: lower.field(node, "right"),
    body: lower.field(node, "body"),
  }),
  declaration_expression: (node, lower) => lower.field(node, "name"),
  generic_name: (node, lower) => name(plainName(node, lower)),
  typeof_expression: (node, lower) => typeOf(node.childForFieldName("type"), lower) ?? null,
  cast_expression: (node, lower) => lower.field(node, "value"),
  string_literal: (node) => unescaped(node.text.slice(1, -1)),
  verbatim_string_literal: (node) => node.text.slice(2, -1).replaceAll('""', '"'),
  raw_string_literal: (node) => childOf(node, "raw_string_content")?.text ?? "",
  interpolated_string_expression: interpolated,
  anonymous_object_creation_expression: anonymousObject,
  using_directive: usingDirective,
  member_access_expression: memberAccess,
  invocation_expression: invocation,
  variable_declaration: variables,
  if_statement: conditional,
  return_statement: returning,
  binary_expression: binary,
  prefix_unary_expression: unary,
  integer_literal: literal,
  null_literal: none,
};
