import type { Node } from "@vscode/tree-sitter-wasm";
import { type Expr, type FunctionExpr, isKind, type Member, name, type Parameter, set } from "../../syntax/ir.js";
import { block, childrenOf, endLineOf, type Lowering, lineOf, type Rule, textOf } from "../../syntax/lowering.js";
import { perFile, reference } from "../../syntax/references.js";
import { implicitViews, readersIn } from "./conventions.js";

/** The member that holds a class's statements, such as `before_action :x`. */
export const CLASS_BODY = "<body>";

export const fileOf = perFile(() => ({
  /** The classes and modules round what is being lowered, outermost first. */
  nesting: [] as string[],
  /** The local variables so far. Any other bare name is a call. */
  locals: new Set<string>(),
  /** Classes, modules and constants at any depth, which the file offers under their last names. */
  declarations: [] as Expr[],
}));

const lastPart = (path: string): string => path.replace(/.*::/, "");

export function constantNamed(written: string, lower: Lowering): Expr {
  const dotted = written.replace(/^::/, "").replaceAll("::", ".");
  const nesting = written.startsWith("::") ? "" : fileOf(lower).nesting.join(".").replaceAll("::", ".");
  return reference(lower, written, nesting ? `${dotted} ${nesting}` : dotted);
}

export function declareConstant(written: string, value: Expr, node: Node, lower: Lowering): Expr {
  const { nesting, declarations } = fileOf(lower);
  const line = lineOf(node);
  if (lower.inFunction) return set(name(written), value, "local");
  lower.symbols.push({ name: [...nesting, written].join("::"), kind: "constant", line, endLine: endLineOf(node) });
  declarations.push({ kind: "set", target: name(lastPart(written)), value, mode: "lazy", line });
  return null;
}

export function variable(node: Node, lower: Lowering): Expr {
  fileOf(lower).locals.add(node.text);
  return name(node.text);
}

/** The left of an assignment, or a block's parameter. */
export function targetOf(node: Node | null, lower: Lowering): Expr {
  if (node?.type === "identifier") return variable(node, lower);
  if (node?.type === "rest_assignment") return { kind: "spread", of: targetOf(childrenOf(node)[0] ?? null, lower) };
  if (!node || !/^(left_assignment_list|destructured_\w+|block_parameters)$/.test(node.type)) return lower.expr(node);
  return lower.nested(() => ({ kind: "list", items: childrenOf(node).map((child) => targetOf(child, lower)) }));
}

const REST: Record<string, Parameter["rest"]> = { splat_parameter: "list", hash_splat_parameter: "record" };

function parameterOf(node: Node, lower: Lowering): Parameter {
  const target = targetOf(node.childForFieldName("name") ?? node, lower);
  return { target, fallback: lower.field(node, "value") ?? undefined, rest: REST[node.type] };
}

/** The last thing that a body does is its result. */
function returned(expr: Expr, line: number): Expr {
  if (expr === null || isKind(expr, "return") || isKind(expr, "exit") || isKind(expr, "each")) return expr;
  if (isKind(expr, "if")) return { ...expr, yes: returned(expr.yes, line), no: returned(expr.no, line) };
  if (!isKind(expr, "block")) return { kind: "return", value: expr, line: isKind(expr, "call") ? expr.line : line };
  // What is rescued comes after the body proper.
  const last = expr.body.findLastIndex((part) => !(isKind(part, "block") && part.maybe));
  return { ...expr, body: expr.body.map((part, at) => (at >= last ? returned(part, line) : part)) };
}

/** A method, a block or a lambda. Only a method has variables of its own alone. */
export function functionOf(node: Node, lower: Lowering, own?: string): FunctionExpr {
  const file = fileOf(lower);
  const outer = file.locals;
  file.locals = new Set(own ? [] : outer);
  const declared = childrenOf(node.childForFieldName("parameters"));
  const parameters = declared.map((child) => parameterOf(child, lower));
  const inner = node.childForFieldName("body");
  const bodyNode = node.type === "lambda" ? inner?.childForFieldName("body") : inner;
  const lowered = lower.inside(null, () => lower.expr(bodyNode));
  file.locals = outer;
  const endLine = endLineOf(node);
  const result = returned(lowered, bodyNode ? endLineOf(bodyNode) : endLine);
  const body = isKind(result, "block") && !result.maybe ? result.body : [result].filter((part) => part !== null);
  return { kind: "function", name: own, line: lineOf(node), endLine, self: own && "self", parameters, body };
}

export const method: Rule = (node, lower) => {
  const own = textOf(node, "name") ?? "";
  lower.symbol(own, "function", node);
  const declared = functionOf(node, lower, own);
  const body = [...implicitViews(own, fileOf(lower).nesting, node), ...declared.body];
  return set(name(own), { ...declared, body }, "local");
};

/** The methods that a statement of a class declares: a `def`, `private def …`, or those of `class << self`. */
function methodsIn(statement: Expr): Member[] {
  if (isKind(statement, "block") && !statement.maybe) return statement.body.flatMap(methodsIn);
  if (isKind(statement, "call")) return statement.args.flatMap(methodsIn);
  const value = isKind(statement, "set") ? statement.value : null;
  if (!isKind(value, "function") || !value.name) return [];
  return [{ name: value.name === "initialize" ? "constructor" : value.name, value }];
}

function mixinsIn(statement: Expr): Expr[] {
  const callee = isKind(statement, "call") ? statement.callee : null;
  const mixes = isKind(callee, "name") && ["include", "prepend", "extend"].includes(callee.name);
  return mixes && isKind(statement, "call") ? statement.args : [];
}

/** A module is an abstract class. The superclass, if there is one, is the first base. */
export const classOf: Rule = (node, lower) => {
  const file = fileOf(lower);
  const written = textOf(node, "name")?.replace(/^::/, "") ?? "";
  const parent = childrenOf(node.childForFieldName("superclass"))[0];
  // In `class Admin::Users < Users` the base is the outer class of that name.
  const base = parent?.text === lastPart(written) ? constantNamed(`::${parent.text}`, lower) : lower.expr(parent);
  const full = [...file.nesting, written].join("::");
  const [line, endLine] = [lineOf(node), endLineOf(node)];
  const body = node.childForFieldName("body");
  const onlyNests =
    childrenOf(body).length > 0 && childrenOf(body).every(({ type }) => type === "class" || type === "module");
  const isNamespace = node.type === "module" && onlyNests;
  if (!isNamespace) lower.symbols.push({ name: full, kind: "class", line, endLine });
  file.nesting.push(written);
  const statements = lower.inside(full, () => lower.statements(body));
  file.nesting.pop();
  if (isNamespace) return null;
  const rest = statements.filter((statement) => methodsIn(statement).length === 0);
  const classBody: Expr = {
    kind: "function",
    name: CLASS_BODY,
    line,
    endLine,
    self: "self",
    parameters: [],
    body: rest,
  };
  const members = [
    ...statements.flatMap(methodsIn),
    ...rest.flatMap(readersIn),
    ...(rest.length ? [{ name: CLASS_BODY, value: classBody }] : []),
  ];
  const bases = [...(base ? [base] : []), ...rest.flatMap(mixinsIn)];
  const value: Expr = { kind: "class", name: full, line, bases, members, abstract: node.type === "module", open: true };
  file.declarations.push({ kind: "set", target: name(lastPart(written)), value, mode: "local", line });
  return null;
};

/** Statements whose last is kept even if it only reads a value, as it may be the result. */
export const sequence: Rule = (node, lower) =>
  block(childrenOf(node).flatMap((child) => (child.type === "heredoc_body" ? [] : (lower.expr(child) ?? []))));
