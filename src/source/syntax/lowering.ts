import type { Node } from "@vscode/tree-sitter-wasm";
import type { SourceSymbol } from "../types.js";
import { type Expr, hasEffect, isKind, name } from "./ir.js";

export const MAX_NESTING = 200;

/** How to lower each type of node. A type without a rule keeps only the calls and functions inside it. */
export type Rules = Record<string, Rule>;
export type Rule = (node: Node, lower: Lowering) => Expr;

/** Lowers one file, and gathers its imports and symbols on the way. */
export class Lowering {
  readonly imports = new Set<string>();
  readonly symbols: SourceSymbol[] = [];
  package?: string;
  tooDeep = false;
  #depth = 0;
  /** The class being lowered; `null` inside a function, where declarations are not symbols. */
  #owner: string | null = "";

  /** With `outlineOnly`, the insides of functions are left out. */
  constructor(
    private readonly rules: Rules,
    private readonly outlineOnly: boolean = false,
  ) {}

  expr(node: Node | null | undefined): Expr {
    if (!node || (this.outlineOnly && this.inFunction)) return null;
    const rule = this.rules[node.type];
    return this.nested(() => (rule ? located(rule(node, this), node) : block(this.statements(node))));
  }

  /** One level down. What lies deeper than the limit is dropped. */
  nested(lower: () => Expr): Expr {
    if (this.#depth >= MAX_NESTING) {
      this.tooDeep = true;
      return null;
    }
    this.#depth++;
    const expr = lower();
    this.#depth--;
    return expr;
  }

  field(node: Node, field: string): Expr {
    return this.expr(node.childForFieldName(field));
  }

  each(node: Node | null | undefined): Expr[] {
    if (this.outlineOnly && this.inFunction) return [];
    return childrenOf(node).map((child) => this.expr(child));
  }

  /** The children that do something. */
  statements(node: Node | null | undefined): Expr[] {
    return this.each(node).filter(hasEffect);
  }

  import(from: string): Expr {
    this.imports.add(from);
    return { kind: "import", from };
  }

  symbol(symbol: string | undefined, kind: SourceSymbol["kind"], node: Node): void {
    if (!symbol || this.#owner === null || (this.#owner && kind === "constant")) return;
    this.symbols.push({
      name: this.#owner ? `${this.#owner}.${symbol}` : symbol,
      kind: this.#owner && kind === "function" ? "method" : kind,
      line: lineOf(node.childForFieldName("name") ?? node),
      endLine: endLineOf(node),
    });
  }

  get inFunction(): boolean {
    return this.#owner === null;
  }

  /** Lowers the inside of a class, or with `null` of a function. */
  inside<T>(owner: string | null, lower: () => T): T {
    const outer = this.#owner;
    this.#owner = outer === null ? null : owner;
    const result = lower();
    this.#owner = outer;
    return result;
  }
}

export function childrenOf(node: Node | null | undefined): Node[] {
  return (node?.namedChildren ?? []).filter(
    (child): child is Node => child !== null && !child.type.endsWith("comment"),
  );
}

export function fieldsOf(node: Node, field: string): Node[] {
  return node.childrenForFieldName(field).filter((child): child is Node => child?.isNamed === true);
}

export function textOf(node: Node | null | undefined, field: string): string | undefined {
  return node?.childForFieldName(field)?.text;
}

export function lineOf(node: Node): number {
  return node.startPosition.row + 1;
}

export function endLineOf(node: Node): number {
  return node.endPosition.row + 1;
}

export function block(body: Expr[], flags: { scoped?: boolean; maybe?: boolean } = {}): Expr {
  return body.length ? { kind: "block", body, ...flags } : null;
}

/** The same rule for each of the space-separated node types. */
export function forTypes(types: string, rule: Rule): Rules {
  return Object.fromEntries(types.split(" ").map((type) => [type, rule]));
}

export const nothing: Rule = () => null;
export const none: Rule = () => name("null");
export const literal: Rule = (node) => node.text;
export const identifier: Rule = (node) => name(node.text);
export const firstChild: Rule = (node, lower) => lower.expr(childrenOf(node)[0]);
export const list: Rule = (node, lower) => ({ kind: "list", items: lower.each(node) });
export const spread: Rule = (node, lower) => ({ kind: "spread", of: firstChild(node, lower) });
export const returning: Rule = (node, lower) => ({ kind: "return", value: firstChild(node, lower) });
export const scope: Rule = (node, lower) => block(lower.statements(node), { scoped: true });
export const branch: Rule = (node, lower) => block(lower.statements(node), { scoped: true, maybe: true });

export const binary: Rule = (node, lower) => {
  const sides = [lower.field(node, "left"), lower.field(node, "right")];
  const operator = textOf(node, "operator") ?? "";
  if (operator === "+") return { kind: "join", parts: sides };
  if (["||", "??", "or"].includes(operator)) return { kind: "fallback", options: sides };
  return operation(operator, sides, lineOf(node));
};

const SPELLINGS: Record<string, string> = { and: "&&", not: "!", "===": "==", is: "==", "!==": "!=", "is not": "!=" };

export function operation(operator: string, operands: Expr[], line?: number): Expr {
  return { kind: "operation", operator: SPELLINGS[operator] ?? operator, operands, line };
}

/** An operator before its one operand, which is the last child. */
export const unary: Rule = (node, lower) =>
  operation(node.firstChild?.type ?? "", [lower.expr(childrenOf(node).at(-1))]);

/** For a node with the fields `condition`, `consequence` and `alternative`. */
export const conditional: Rule = (node, lower) => ({
  kind: "if",
  test: lower.field(node, "condition"),
  yes: lower.field(node, "consequence"),
  no: lower.field(node, "alternative"),
});

export const exit: Rule = (node, lower) => ({ kind: "exit", value: firstChild(node, lower) });

/** `a = b` and `a += b`; any other operator makes the target unknown. */
export function assignedValue(node: Node, target: Expr, value: Expr): Expr {
  const operator = textOf(node, "operator") ?? "=";
  if (operator === "+=") return { kind: "join", parts: [target, value] };
  if (operator === "||=" || operator === "??=") return { kind: "fallback", options: [target, value] };
  return operator === "=" ? value : null;
}

/** The inside of a quoted string, as far as paths and patterns need it. */
export function unescaped(text: string): string {
  return text.replace(/\\([\\'"`/])/g, "$1");
}

/** Notes where an expression is, unless a rule for a node inside it already has. */
function located(expr: Expr, node: Node): Expr {
  if (expr === null || typeof expr === "string") return expr;
  if (expr.kind === "set" || expr.kind === "return") expr.line ??= lineOf(node);
  else if (expr.kind === "function") expr.endLine ??= endLineOf(node);
  else if (expr.kind === "record" && expr.line === undefined) {
    expr.line = lineOf(node);
    const children = childrenOf(node);
    if (children.length === expr.fields.length) expr.lines = children.map(lineOf);
  }
  if (expr.kind === "set" && isKind(expr.value, "function")) expr.value.endLine ??= endLineOf(node);
  return expr;
}
