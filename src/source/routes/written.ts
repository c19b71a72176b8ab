import { type CallExpr, describe, type Expr, isKind } from "../syntax/ir.js";

export type Node = Extract<Expr, object>;

/** An expression and all that is inside it, in the order in which it runs: a call comes after its receiver. */
export function nodesIn(expr: Expr | readonly Expr[]): Node[] {
  const found: Node[] = [];
  const visit = (part: unknown): void => {
    if (typeof part !== "object" || part === null) return;
    for (const inner of Object.values(part)) visit(inner);
    if ("kind" in part) found.push(part as Node);
  };
  visit(expr);
  return found;
}

export function callsIn(expr: Expr | readonly Expr[]): CallExpr[] {
  return nodesIn(expr).filter((node) => node.kind === "call");
}

/** The calls that run only under a condition. */
export function conditionalCallsIn(expr: Expr | readonly Expr[]): Set<CallExpr> {
  const branches = nodesIn(expr).filter((node) => node.kind === "if" || (node.kind === "block" && node.maybe));
  return new Set(branches.flatMap((branch) => callsIn(branch)));
}

/** The call on whose result a method is called. */
export function receiverCall({ callee }: CallExpr): CallExpr | undefined {
  return isKind(callee, "member") && isKind(callee.of, "call") ? callee.of : undefined;
}

/** The `c` of `a.b.c`, or the name itself. */
export function lastName(expr: Expr | undefined): string {
  return isKind(expr, "member") && typeof expr.key === "string" ? expr.key : describe(expr ?? null);
}

export function calleeName({ callee }: CallExpr): string {
  return lastName(callee);
}

/** The calls of `a().b().c()`, first to last. */
export function chainOf(expr: Expr | undefined): CallExpr[] {
  if (!isKind(expr, "call")) return [];
  return [...chainOf(isKind(expr.callee, "member") ? expr.callee.of : null), expr];
}
