import type { Node } from "@vscode/tree-sitter-wasm";
import { BASES, type CallExpr, type Expr, isKind, member, name, set } from "../../syntax/ir.js";
import {
  assignedValue,
  block,
  childrenOf,
  exit,
  firstChild,
  forTypes,
  identifier,
  type Lowering,
  list,
  literal,
  none,
  nothing,
  operation,
  type Rule,
  type Rules,
  spread,
  textOf,
  unary,
  unescaped,
} from "../../syntax/lowering.js";
import { importsOfReferences } from "../../syntax/references.js";
import { callOf } from "../idioms.js";
import { calleeNamed, membershipTest, operator, withView } from "./conventions.js";
import {
  classOf,
  constantNamed,
  declareConstant,
  fileOf,
  functionOf,
  method,
  sequence,
  targetOf,
} from "./declarations.js";

/** Methods that give their receiver back, as far as its text goes. */
const UNCHANGED = new Set(["freeze", "to_s", "to_sym", "dup", "presence"]);
const LOOPS = new Set(["each", "each_with_index", "find_each", "reverse_each"]);

const string: Rule = (node, lower) => {
  const parts = childrenOf(node)
    .filter(({ type }) => type !== "heredoc_end")
    .map((part) => (part.type === "interpolation" ? firstChild(part, lower) : unescaped(part.text)));
  return parts.every((part) => typeof part === "string") ? parts.join("") : { kind: "join", parts: ["", ...parts] };
};

/** Its text comes after the line that opens it. */
const heredoc: Rule = (node, lower) => {
  for (let inner: Node | null = node; inner; inner = inner.parent) {
    let next = inner.nextNamedSibling;
    while (next && next.type !== "heredoc_body" && next.startPosition.row === node.startPosition.row)
      next = next.nextNamedSibling;
    if (next?.type === "heredoc_body") return string(next, lower);
  }
  return null;
};

function pairOf(node: Node, lower: Lowering): [Expr, Expr] {
  if (node.type !== "pair") return [null, firstChild(node, lower)];
  const key = lower.field(node, "key") ?? "";
  const isShorthand = !node.childForFieldName("value") && typeof key === "string";
  return [key, isShorthand ? name(key) : lower.field(node, "value")];
}

/** Pairs with symbols as keys are named arguments. Others make one record, and a block is the last argument. */
function argumentsOf(node: Node, lower: Lowering): Pick<CallExpr, "args" | "named"> {
  const args: Expr[] = [];
  const named: [string, Expr][] = [];
  const fields: [Expr, Expr][] = [];
  for (const child of childrenOf(node.childForFieldName("arguments"))) {
    const isPair = child.type === "pair" || child.type === "hash_splat_argument";
    const [key, value] = isPair ? pairOf(child, lower) : [null, lower.expr(child)];
    // Some methods treat a first `:show` and a first `"show"` differently. This form is the same text, and tells which.
    const isFirstSymbol = child.type === "simple_symbol" && args.length === 0 && !node.childForFieldName("receiver");
    if (child.type === "heredoc_body") continue;
    if (!isPair) args.push(isFirstSymbol ? { kind: "fallback", options: [value] } : value);
    else if (key === null) named.push(["**", value]);
    else if (typeof key === "string" && child.childForFieldName("key")?.type.endsWith("symbol"))
      named.push([key, value]);
    else fields.push([key, value]);
  }
  if (fields.length) args.push({ kind: "record", fields });
  const attached = node.childForFieldName("block");
  if (attached) args.push(functionOf(attached, lower));
  return named.length ? { args, named } : { args };
}

function loopOf(over: Expr, attached: Node, own: string, lower: Lowering): Expr {
  const targets = targetOf(attached.childForFieldName("parameters"), lower);
  const items = isKind(targets, "list") ? targets.items : [];
  const target = items.length > 1 && own !== "each_with_index" ? targets : (items[0] ?? null);
  const entries = isKind(over, "record") ? callOf(name("<entries>"), [over], attached) : over;
  return { kind: "each", target, over: entries, body: lower.field(attached, "body") };
}

/** A call without a receiver. */
function command(node: Node, own: string, lower: Lowering): Expr {
  const { args, named } = argumentsOf(node, lower);
  const [first] = args;
  if (typeof first === "string" && own === "require") return lower.import(first);
  if (typeof first === "string" && own === "require_relative") return lower.import(`./${first}`);
  if ((own === "lambda" || own === "proc") && first) return first;
  const made = { ...callOf(calleeNamed(own), args, node), named };
  return own === "raise" || own === "halt"
    ? { kind: "exit", value: made }
    : withView(made, own, fileOf(lower).nesting, node);
}

const call: Rule = (node, lower) => {
  const receiver = node.childForFieldName("receiver");
  const own = textOf(node, "method") ?? "call";
  if (!receiver) return command(node, own, lower);
  const of = receiver.type === "super" ? name(BASES) : lower.expr(receiver);
  const attached = node.childForFieldName("block");
  if (attached && LOOPS.has(own)) return loopOf(of, attached, own, lower);
  const { args, named } = argumentsOf(node, lower);
  if (UNCHANGED.has(own) && args.length === 0) return of;
  if (own === "fetch" && args.length === 2 && !attached)
    return { kind: "fallback", options: [member(of, args[0] ?? null), args[1] ?? null] };
  const test = membershipTest(of, own, args, node);
  if (test) return test;
  return { ...callOf(own === "new" ? of : member(of, own), args, node.childForFieldName("method") ?? node), named };
};

const assignment: Rule = (node, lower) => {
  const left = node.childForFieldName("left");
  if (left?.type === "constant") return declareConstant(left.text, lower.field(node, "right"), node, lower);
  const isAttribute = left?.type === "call";
  const isNew = left?.type === "identifier" && !fileOf(lower).locals.has(left.text);
  const target = isAttribute
    ? member(lower.field(left, "receiver"), textOf(left, "method") ?? "")
    : targetOf(left, lower);
  return set(target, assignedValue(node, target, lower.field(node, "right")), isNew ? "local" : undefined);
};

const condition: Rule = (node, lower) => {
  const test = lower.field(node, "condition");
  const yes = lower.expr(node.childForFieldName("consequence") ?? node.childForFieldName("body"));
  return {
    kind: "if",
    test: node.type.startsWith("unless") ? operation("!", [test]) : test,
    yes,
    no: lower.field(node, "alternative"),
  };
};

const maybe: Rule = (node, lower) =>
  block(
    lower.each(node).filter((expr) => expr !== null),
    { maybe: true },
  );

export const rules: Rules = {
  ...forTypes("self true false global_variable", identifier),
  ...forTypes("integer hash_key_symbol", literal),
  ...forTypes("string bare_string bare_symbol delimited_symbol", string),
  ...forTypes("array string_array symbol_array right_assignment_list", list),
  ...forTypes("class module", classOf),
  ...forTypes("method singleton_method", method),
  ...forTypes("assignment operator_assignment", assignment),
  ...forTypes("if unless elsif if_modifier unless_modifier", condition),
  ...forTypes("when in_clause rescue while until while_modifier until_modifier", maybe),
  ...forTypes("body_statement block_body then else do begin case parenthesized_statements", sequence),
  ...forTypes("instance_variable class_variable", (node) => member(name("self"), node.text)),
  ...forTypes("break next", exit),
  ...forTypes("heredoc_body exceptions", nothing),
  ...forTypes("block_argument in", firstChild),
  program: (node, lower) => {
    const statements = lower.statements(node);
    return block([...importsOfReferences(lower), ...fileOf(lower).declarations, ...statements]);
  },
  identifier: (node, lower) =>
    fileOf(lower).locals.has(node.text) ? name(node.text) : callOf(calleeNamed(node.text), [], node),
  constant: (node, lower) => constantNamed(node.text, lower),
  scope_resolution: (node, lower) =>
    /^[\w:]+$/.test(node.text) && !/^[a-z]/.test(node.text)
      ? constantNamed(node.text, lower)
      : member(lower.field(node, "scope"), textOf(node, "name") ?? ""),
  singleton_class: (node, lower) => block(lower.statements(node.childForFieldName("body"))),
  call,
  binary: operator,
  unary,
  nil: none,
  splat_argument: spread,
  heredoc_beginning: heredoc,
  lambda: (node, lower) => functionOf(node, lower),
  simple_symbol: (node) => node.text.slice(1),
  regex: (node) => name(node.text),
  chained_string: (node, lower) => ({ kind: "join", parts: lower.each(node) }),
  subshell: (node, lower) => callOf(name("system"), [string(node, lower)], node),
  hash: (node, lower) => ({ kind: "record", fields: childrenOf(node).map((child) => pairOf(child, lower)) }),
  element_reference: (node, lower) => member(lower.field(node, "object"), lower.expr(childrenOf(node)[1])),
  return: (node, lower) => ({ kind: "return", value: lower.expr(childrenOf(childrenOf(node)[0])[0]) }),
  rescue_modifier: (node, lower) => ({ kind: "fallback", options: lower.each(node) }),
  conditional: (node, lower) => ({
    kind: "choice",
    test: lower.field(node, "condition"),
    options: [lower.field(node, "consequence"), lower.field(node, "alternative")],
  }),
  for: (node, lower) => ({
    kind: "each",
    target: targetOf(node.childForFieldName("pattern"), lower),
    over: lower.field(node, "value"),
    body: lower.field(node, "body"),
  }),
};
