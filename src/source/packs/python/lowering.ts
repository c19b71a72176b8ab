import type { Node } from "@vscode/tree-sitter-wasm";
import {
  BASES,
  describe,
  type Expr,
  isKind,
  LOCALS,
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
  childrenOf,
  exit,
  fieldsOf,
  firstChild,
  forTypes,
  identifier,
  type Lowering,
  lineOf,
  list,
  literal,
  none,
  nothing,
  operation,
  type Rule,
  type Rules,
  returning,
  spread,
  textOf,
  unary,
  unescaped,
} from "../../syntax/lowering.js";
import { containment } from "../idioms.js";

const NEVER_RETURNS = /^((flask|bottle)\.)?abort$|^sys\.exit$/;

const functionOf: Rule = (node, lower) => {
  const functionName = textOf(node, "name") ?? "";
  lower.symbol(functionName, "function", node);
  const value = lower.inside(null, (): Expr => {
    const parameters = childrenOf(node.childForFieldName("parameters"))
      .filter((child) => !child.type.endsWith("separator"))
      .map((child) => parameterOf(child, lower));
    const first = parameters[0]?.target;
    const self = isKind(first, "name") && isReceiver(first.name, node) ? first.name : undefined;
    const body = node.childForFieldName("body");
    return {
      kind: "function",
      name: functionName || undefined,
      line: lineOf(node),
      self,
      parameters: self ? parameters.slice(1) : parameters,
      returns: lower.field(node, "return_type") ?? undefined,
      body: node.type === "lambda" ? [{ kind: "return", value: lower.expr(body) }] : lower.statements(body),
    };
  });
  return functionName ? set(name(functionName), value, "local") : value;
};

/** Graphene's resolvers call their receiver `root` or `parent`. */
function isReceiver(parameter: string, definition: Node): boolean {
  if (parameter === "self" || parameter === "cls") return true;
  return (parameter === "root" || parameter === "parent") && definition.parent?.parent?.type === "class_definition";
}

function parameterOf(node: Node, lower: Lowering): Parameter {
  const pattern = node.type === "typed_parameter" ? childrenOf(node)[0] : (node.childForFieldName("name") ?? node);
  const rest = { list_splat_pattern: "list", dictionary_splat_pattern: "record" } as const;
  return {
    target: name(pattern?.text.replace(/^\*+/, "") ?? ""),
    type: lower.field(node, "type") ?? undefined,
    fallback: lower.field(node, "value") ?? undefined,
    rest: rest[pattern?.type as keyof typeof rest],
  };
}

const classOf: Rule = (node, lower) => {
  const className = textOf(node, "name") ?? "";
  lower.symbol(className, "class", node);
  const members = lower
    .inside(className, () => lower.statements(node.childForFieldName("body")))
    .flatMap((expr): Member[] => {
      if (!isKind(expr, "set") || !isKind(expr.target, "name")) return [];
      return [
        {
          name: expr.target.name === "__init__" ? "constructor" : expr.target.name,
          value: expr.value,
          type: expr.type,
          line: expr.line,
        },
      ];
    });
  const bases = argumentsOf(node.childForFieldName("superclasses"), lower).args;
  return set(name(className), { kind: "class", name: className, line: lineOf(node), bases, members }, "local");
};

const decorated: Rule = (node, lower) => {
  const definition = lower.field(node, "definition");
  if (!isKind(definition, "set")) return definition;
  const decorators = childrenOf(node).filter((child) => child.type === "decorator");
  const has = (pattern: RegExp): boolean => decorators.some(({ text }) => pattern.test(text));
  if (has(/^@\w+\.(setter|deleter)\b/)) return null;
  if (isKind(definition.value, "function") && has(/^@(\w+\.)?(cached_)?property\b/))
    return { ...definition, value: { ...definition.value, getter: true } };
  const value = decorators.reduceRight(
    (inner, decorator): Expr => ({
      kind: "call",
      callee: firstChild(decorator, lower),
      args: [inner],
      line: lineOf(decorator),
      decorates: true,
    }),
    definition.value,
  );
  return { ...definition, value };
};

function argumentsOf(node: Node | null, lower: Lowering): { args: Expr[]; named?: [string, Expr][] } {
  if (node?.type === "generator_expression") return { args: [lower.expr(node)] };
  const args: Expr[] = [];
  const named: [string, Expr][] = [];
  for (const child of childrenOf(node)) {
    if (child.type === "keyword_argument") named.push([textOf(child, "name") ?? "", lower.field(child, "value")]);
    else if (child.type === "dictionary_splat") named.push(["**", firstChild(child, lower)]);
    else args.push(lower.expr(child));
  }
  return named.length ? { args, named } : { args };
}

const call: Rule = (node, lower) => {
  const callee = lower.field(node, "function");
  const { args, named } = argumentsOf(node.childForFieldName("arguments"), lower);
  const line = lineOf(node);
  if (NEVER_RETURNS.test(describe(callee))) return { kind: "exit", value: { kind: "call", callee, args, named, line } };
  if (isKind(callee, "name") && callee.name === "super") return name(BASES);
  if (isKind(callee, "name") && callee.name === "locals") return name(LOCALS);
  if (!isKind(callee, "member") || callee.key !== "__init__") return { kind: "call", callee, args, named, line };
  // `super().__init__(…)` or `Base.__init__(self, …)`.
  const implicitSelf = isKind(callee.of, "name") && callee.of.name === BASES;
  return { kind: "call", callee: name("super"), args: args.slice(implicitSelf ? 0 : 1), named, line };
};

const string: Rule = (node, lower) => {
  const [start, ...rest] = childrenOf(node);
  const raw = /r/i.test(start?.text ?? "");
  const parts = rest.slice(0, -1).map((part): Expr => {
    if (part.type === "interpolation") return firstChild(part, lower);
    const text = /f/i.test(start?.text ?? "") ? part.text.replace(/([{}])\1/g, "$1") : part.text;
    return raw ? text : unescaped(text);
  });
  return parts.every((part) => typeof part === "string") ? parts.join("") : { kind: "join", parts: ["", ...parts] };
};

function aliasOf(node: Node): [string, string | undefined] {
  return node.type === "aliased_import" ? [textOf(node, "name") ?? "", textOf(node, "alias")] : [node.text, undefined];
}

const importStatement: Rule = (node, lower) =>
  block(
    fieldsOf(node, "name")
      .map(aliasOf)
      .map(([path, alias]) => {
        const whole = lower.import(path);
        const top = path.split(".")[0] ?? path;
        return set(name(alias ?? top), alias ? whole : { kind: "import", from: top }, "lazy");
      }),
  );

const importFrom: Rule = (node, lower) => {
  const path = textOf(node, "module_name") ?? "";
  const from = lower.import(path);
  const names = fieldsOf(node, "name").map(aliasOf);
  // Each name may be a module of its own.
  for (const [own] of names) lower.import(path.endsWith(".") ? path + own : `${path}.${own}`);
  if (names.length === 0) return { kind: "inherit", from };
  return block(names.map(([own, alias]) => set(name(alias ?? own), member(from, own), "lazy")));
};

const assignment: Rule = (node, lower) => {
  const target = lower.field(node, "left");
  if (isKind(target, "name")) lower.symbol(target.name, "constant", node);
  return set(target, assignedValue(node, target, lower.field(node, "right")), "local", lower.field(node, "type"));
};

const comprehension: Rule = (node, lower) => {
  const clause = childrenOf(node).find((child) => child.type === "for_in_clause");
  if (!clause) return null;
  return {
    kind: "each",
    target: lower.field(clause, "left"),
    over: lower.field(clause, "right"),
    body: lower.field(node, "body"),
  };
};

/** Each `elif` is an `if` in the `else` of the one before. */
const ifStatement: Rule = (node, lower) => {
  const clauses = [node, ...fieldsOf(node, "alternative")];
  const chain = ([clause, ...rest]: Node[]): Expr => {
    if (!clause || clause.type === "else_clause") return lower.expr(clause);
    const test = lower.field(clause, "condition");
    return { kind: "if", test, yes: lower.field(clause, "consequence"), no: lower.nested(() => chain(rest)) };
  };
  return chain(clauses);
};

const comparison: Rule = (node, lower) => {
  const operator = node.childForFieldName("operators")?.type ?? "";
  const operands = lower.each(node);
  const [part = null, whole = null] = operands;
  if (operator === "in") return containment(whole, part, node);
  if (operator === "not in" && part === "..") return operation("!", [containment(whole, part, node)]);
  return operation(operator, operands, lineOf(node));
};

/** `a[b]`, and for several subscripts, as in `Annotated[User, Depends(f)]`, a call. */
function subscripted(of: Expr, keys: Expr[], node: Node): Expr {
  return keys.length === 1 ? member(of, keys[0] ?? null) : { kind: "call", callee: of, args: keys, line: lineOf(node) };
}

export const rules: Rules = {
  ...forTypes("identifier true false", identifier),
  ...forTypes("function_definition lambda", functionOf),
  ...forTypes("expression_statement parenthesized_expression await type", firstChild),
  ...forTypes("list tuple set expression_list pattern_list tuple_pattern list_pattern", list),
  ...forTypes("list_comprehension set_comprehension dictionary_comprehension generator_expression", comprehension),
  ...forTypes("assignment augmented_assignment", assignment),
  ...forTypes("except_clause match_statement case_clause while_statement", (node, lower) =>
    block(lower.statements(node), { maybe: true }),
  ),
  ...forTypes("raise_statement continue_statement", exit),
  ...forTypes("not_operator unary_operator", unary),
  if_statement: ifStatement,
  comparison_operator: comparison,
  as_pattern: (node, lower) =>
    set(lower.expr(childrenOf(node.childForFieldName("alias"))[0]), firstChild(node, lower), "local"),
  named_expression: (node, lower) => set(lower.field(node, "name"), lower.field(node, "value"), "local"),
  future_import_statement: nothing,
  class_definition: classOf,
  decorated_definition: decorated,
  import_statement: importStatement,
  import_from_statement: importFrom,
  return_statement: returning,
  boolean_operator: binary,
  list_splat: spread,
  none,
  integer: literal,
  call,
  string,
  concatenated_string: (node, lower) => ({ kind: "join", parts: lower.each(node) }),
  attribute: (node, lower) => member(lower.field(node, "object"), textOf(node, "attribute") ?? ""),
  subscript: (node, lower) =>
    subscripted(
      lower.field(node, "value"),
      fieldsOf(node, "subscript").map((key) => lower.expr(key)),
      node,
    ),
  generic_type: (node, lower) => subscripted(firstChild(node, lower), lower.each(childrenOf(node)[1]), node),
  pair: (node, lower) => ({ kind: "list", items: lower.each(node) }),
  conditional_expression: (node, lower) => {
    const [yes = null, test, no = null] = lower.each(node);
    return { kind: "choice", test, options: [yes, no] };
  },
  binary_operator: (node, lower) => {
    if (textOf(node, "operator") !== "%") return binary(node, lower);
    return {
      kind: "call",
      callee: member(lower.field(node, "left"), "%"),
      args: [lower.field(node, "right")],
      line: lineOf(node),
    };
  },
  dictionary: (node, lower) => ({
    kind: "record",
    fields: childrenOf(node).map((child) =>
      child.type === "pair"
        ? [lower.field(child, "key") ?? "", lower.field(child, "value")]
        : [null, firstChild(child, lower)],
    ),
  }),
  for_statement: (node, lower) => ({
    kind: "each",
    target: lower.field(node, "left"),
    over: lower.field(node, "right"),
    body: lower.field(node, "body"),
  }),
};
