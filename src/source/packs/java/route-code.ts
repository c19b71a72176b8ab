import { type ClassExpr, describe, type Expr, isKind, type Member, type SetExpr } from "../../syntax/ir.js";
import { block } from "../../syntax/lowering.js";

/** The types in the heads of methods that build routes, or that configure their paths and guards. */
const CONFIGURES = /RouterFunction|Security|PathMatchConfigurer|InterceptorRegistry|HttpServletRequest/;

/** What can declare a route: the heads of annotated methods, the methods that configure routes, and texts in fields. */
export function routeCode(code: Expr): Expr {
  if (!isKind(code, "block")) return code;
  const isImport = (expr: Expr): expr is SetExpr => isKind(expr, "set") && expr.mode === "lazy";
  const statements = code.body.map((expr) =>
    isKind(expr, "set") && isKind(expr.value, "class") ? { ...expr, value: reduced(expr.value) } : expr,
  );
  // Most imports serve only the bodies that were dropped.
  const kept = JSON.stringify(statements.filter((expr) => !isImport(expr)));
  return block(statements.filter((expr) => !isImport(expr) || kept.includes(JSON.stringify(expr.target))));
}

function reduced(declared: ClassExpr): ClassExpr {
  return { ...declared, members: declared.members.flatMap((member) => keptOf(member, declared)) };
}

function keptOf({ name, value, type = null }: Member, owner: ClassExpr): Member[] {
  if (isKind(value, "class")) return [{ name, value: reduced(value) }];
  if (!isKind(value, "function")) return describe(type).startsWith("String") ? [{ name, value }] : [];
  const types = [value.returns, ...value.parameters.map((parameter) => parameter.type)];
  const configures = types.some((each) => CONFIGURES.test(describe(each ?? null)));
  // A method may take its route from the one that it overrides.
  const mayBeRouted = Boolean(value.annotations?.length) || owner.bases.length > 0;
  if (name === "constructor" || !(configures || mayBeRouted)) return [];
  return [{ name, value: { ...value, parameters: [], body: configures ? value.body : [] } }];
}
