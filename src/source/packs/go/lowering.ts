import type { Node } from "@vscode/tree-sitter-wasm";
import {
  ENTRIES,
  type Expr,
  type FunctionExpr,
  isKind,
  type Member,
  member,
  name,
  type Parameter,
  set,
} from "../../syntax/ir.js";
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
  type Lowering,
  lineOf,
  literal,
  none,
  nothing,
  operation,
  type Rule,
  type Rules,
  returning,
  scope,
  spread,
  textOf,
  unescaped,
} from "../../syntax/lowering.js";
import { call } from "./calls.js";

const NEVER_BUILT = /^\/\/ ?(go:build|\+build) (ignore|wireinject)\b/;

/** An import path without its major version, which is no part of the package's name. */
export function withoutVersion(path: string): string {
  return path.replace(/\/v\d+(?=\/|$)|\.v\d+$/, "");
}

const functionOf = (node: Node, lower: Lowering): FunctionExpr =>
  lower.inside(null, () => {
    const result = node.childForFieldName("result");
    const results = result?.type === "parameter_list" ? parametersOf(result, lower) : [];
    const named = results[0]?.target ?? null;
    const body = lower.statements(node.childForFieldName("body"));
    return {
      kind: "function",
      name: textOf(node, "name"),
      line: lineOf(node),
      parameters: parametersOf(node.childForFieldName("parameters"), lower),
      returns: (results.length ? results[0]?.type : lower.expr(result)) ?? undefined,
      body: named ? [set(named, null, "local"), ...body, { kind: "return", value: named }] : body,
    };
  });

function parametersOf(node: Node | null, lower: Lowering): Parameter[] {
  return childrenOf(node).flatMap((child) => {
    const type = lower.field(child, "type") ?? undefined;
    const rest = child.type.startsWith("variadic") ? ("list" as const) : undefined;
    const names = fieldsOf(child, "name").map((own) => name(own.text));
    return (names.length ? names : [null]).map((target) => ({ target, type, rest }));
  });
}

/** A method may be in another file than its type, so it is declared in the package as `Type.method`. */
const method: Rule = (node, lower) => {
  const [receiver] = parametersOf(node.childForFieldName("receiver"), lower);
  const fullName = `${isKind(receiver?.type, "name") ? receiver.type.name : ""}.${textOf(node, "name")}`;
  lower.symbol(fullName, "method", node);
  const self = isKind(receiver?.target, "name") ? receiver.target.name : "_";
  return set(name(fullName), { ...functionOf(node, lower), self, selfType: receiver?.type }, "shared");
};

/** What a literal of a named slice type calls. */
const LIST_MAKER: Expr = {
  kind: "function",
  line: 0,
  parameters: [{ target: name("items"), rest: "list" }],
  body: [{ kind: "return", value: name("items") }],
};

const typeSpec: Rule = (node, lower) => {
  const typeName = textOf(node, "name") ?? "";
  const type = node.childForFieldName("type");
  lower.symbol(typeName, type?.type === "struct_type" ? "class" : "type", node);
  const declared = type?.type === "interface_type" ? interfaceType(type, lower) : lower.expr(type);
  const value = type?.type === "slice_type" ? LIST_MAKER : declared;
  return set(name(typeName), isKind(value, "class") ? { ...value, name: typeName } : value, "shared");
};

const struct: Rule = (node, lower) => {
  const members: Member[] = [];
  const embedded: Expr[] = [];
  for (const field of childrenOf(childrenOf(node)[0])) {
    const type = lower.field(field, "type");
    const names = fieldsOf(field, "name").map((own) => own.text);
    if (names.length === 0) {
      names.push(textOf(field, "type")?.split(".").at(-1) ?? "");
      embedded.push(names[0] ?? null);
    }
    // Libraries that read settings into a struct take the default from its tag.
    const value = /\b(?:env-?)?default:"([^"]*)"/i.exec(textOf(field, "tag") ?? "")?.[1] ?? null;
    for (const own of names) members.push({ name: own, value, type });
  }
  return { kind: "class", name: "struct", line: lineOf(node), bases: embedded, members };
};

/** A class of methods without bodies. A call of one goes on to the methods of that name. */
const interfaceType: Rule = (node, lower) => {
  const methods = childrenOf(node).filter(({ type }) => type === "method_elem");
  const members = methods.map((own): Member => {
    const value = { ...functionOf(own, lower), body: [], self: "_" };
    return { name: value.name ?? "", value };
  });
  const bases = childrenOf(node).flatMap((child) => (child.type === "type_elem" ? lower.each(child) : []));
  return { kind: "class", name: "interface", line: lineOf(node), bases, members, abstract: true };
};

/** Code without its interfaces, as the route evaluator would take their methods for handlers. */
export function withoutInterfaces(code: Expr): Expr {
  if (isKind(code, "block")) return { ...code, body: code.body.map(withoutInterfaces) };
  return isKind(code, "set") && isKind(code.value, "class") && code.value.abstract ? { ...code, value: null } : code;
}

/** A slice is a list, a map a record, and a struct a call of its type. Inner literals may leave their type out. */
function composite(node: Node | null | undefined, type: Node | null | undefined, lower: Lowering): Expr {
  if (!node) return null;
  const elementType = type?.childForFieldName("element") ?? type?.childForFieldName("value");
  const element = (child: Node | undefined): Expr => {
    const inner = childrenOf(child)[0];
    return inner?.type === "literal_value"
      ? lower.nested(() => composite(inner, elementType, lower))
      : lower.expr(inner);
  };
  const children = childrenOf(node);
  const pairs = children.filter((child) => child.type === "keyed_element").map(childrenOf);
  const items = children.filter((child) => child.type !== "keyed_element").map(element);
  if (type?.type === "map_type")
    return { kind: "record", fields: pairs.map(([key, value]) => [element(key) ?? "", element(value)]) };
  if (elementType) return { kind: "list", items };
  const named = pairs.map(([key, value]): [string, Expr] => [key?.text ?? "", element(value)]);
  if (!type) return { kind: "record", fields: named };
  return { kind: "call", callee: lower.expr(type), args: items, named, line: lineOf(node) };
}

/** In `a, err := f()` the first name takes the value. */
function paired(node: Node, targets: Expr[], values: Expr[], assign: (target: Expr, value: Expr) => Expr): Expr {
  const sets = targets.map((target, index) => assign(target, values[index] ?? null));
  return block(sets.map((each) => (isKind(each, "set") ? { ...each, line: lineOf(node) } : each)));
}

const valueSpec: Rule = (node, lower) => {
  const type = lower.field(node, "type");
  const names = fieldsOf(node, "name").map((own) => (own.text === "_" ? `_${own.startIndex}` : own.text));
  for (const own of names) if (!own.startsWith("_")) lower.symbol(own, "constant", node);
  return paired(node, names.map(name), lower.each(node.childForFieldName("value")), (target, value) =>
    set(target, value, lower.inFunction ? "local" : "shared", type),
  );
};

const assignment: Rule = (node, lower) =>
  paired(
    node,
    lower.each(node.childForFieldName("left")),
    lower.each(node.childForFieldName("right")),
    (target, value) =>
      node.type === "short_var_declaration"
        ? set(target, value, "local")
        : set(target, assignedValue(node, target, value)),
  );

const importSpec: Rule = (node, lower) => {
  const path = textOf(node, "path")?.slice(1, -1) ?? "";
  const alias = textOf(node, "name");
  const from = lower.import(path);
  if (alias === ".") return { kind: "inherit", from };
  const names = alias ? [alias] : [path, withoutVersion(path)].map((form) => form.split("/").at(-1) ?? "");
  return block([...new Set(names)].map((own) => set(name(own), from, "lazy")));
};

const loop: Rule = (node, lower) => {
  const range = childrenOf(node).find((child) => child.type === "range_clause");
  if (!range) return scope(node, lower);
  const over: Expr = {
    kind: "call",
    callee: name(ENTRIES),
    args: [lower.field(range, "right")],
    line: lineOf(node),
  };
  const target: Expr = { kind: "list", items: lower.each(range.childForFieldName("left")) };
  return { kind: "each", target, over, body: lower.field(node, "body") };
};

/** In `return "", err` the empty text only fills a place. */
const returnValue: Rule = (node, lower) =>
  /^return\s+""\s*,(?!\s*nil$)/.test(node.text) ? { kind: "exit", value: null } : returning(node, lower);

export const rules: Rules = {
  ...forTypes("identifier type_identifier true false", identifier),
  ...forTypes("expression_statement parenthesized_expression expression_list pointer_type generic_type", firstChild),
  ...forTypes("type_assertion_expression go_statement defer_statement", firstChild),
  ...forTypes("interface_type function_type slice_type array_type map_type channel_type", nothing),
  ...forTypes("expression_switch_statement type_switch_statement select_statement", branch),
  ...forTypes("expression_case type_case default_case communication_case", branch),
  ...forTypes("short_var_declaration assignment_statement", assignment),
  ...forTypes("var_spec const_spec", valueSpec),
  ...forTypes("type_spec type_alias", typeSpec),
  source_file: (node, lower) => {
    const body = lower.statements(node);
    return node.children.some((child) => child?.type === "comment" && NEVER_BUILT.test(child.text))
      ? null
      : block(body);
  },
  package_clause: (node, lower) => {
    lower.package = childrenOf(node)[0]?.text;
    return null;
  },
  function_declaration: (node, lower) => {
    const own = textOf(node, "name") ?? "";
    lower.symbol(own, "function", node);
    // A folder can have several of these two, and nothing calls them.
    return own === "init" || own === "main"
      ? functionOf(node, lower)
      : set(name(own), functionOf(node, lower), "shared");
  },
  call_expression: call,
  method_declaration: method,
  func_literal: functionOf,
  struct_type: struct,
  import_spec: importSpec,
  for_statement: loop,
  if_statement: (node, lower) => block([lower.field(node, "initializer"), conditional(node, lower)], { scoped: true }),
  continue_statement: exit,
  type_conversion_expression: (node, lower) => lower.field(node, "operand"),
  slice_expression: (node, lower) => lower.field(node, "operand"),
  block: scope,
  return_statement: returnValue,
  binary_expression: binary,
  variadic_argument: spread,
  nil: none,
  int_literal: literal,
  interpreted_string_literal: (node) => unescaped(node.text.slice(1, -1)),
  raw_string_literal: (node) => node.text.slice(1, -1),
  unary_expression: (node, lower) => {
    const operand = lower.field(node, "operand");
    return textOf(node, "operator") === "!" ? operation("!", [operand]) : operand;
  },
  composite_literal: (node, lower) => composite(node.childForFieldName("body"), node.childForFieldName("type"), lower),
  selector_expression: (node, lower) => member(lower.field(node, "operand"), textOf(node, "field") ?? ""),
  qualified_type: (node) => member(name(textOf(node, "package") ?? ""), textOf(node, "name") ?? ""),
  index_expression: (node, lower) => member(lower.field(node, "operand"), lower.field(node, "index")),
};
