import { callOf, entriesOf, is, item, marked, thing } from "../evaluate/read.js";
import type { Site, ValueWithExpr } from "../evaluate/values.js";
import { application, route, unwrap } from "../routes/declare.js";
import { nodesIn } from "../routes/written.js";
import { describe, type Expr, isKind } from "../syntax/ir.js";

/** The lowering turns this directive into a call of a function of the same name. */
export const USE_SERVER = "use server";

const hasDirective = (body: Expr[]): boolean =>
  body.some((statement) => isKind(statement, "call") && describe(statement.callee) === USE_SERVER);

/** The exports of a `"use server"` file, and the functions that have the directive themselves. */
function actionsIn({ program, file }: Site): [name: string, action: ValueWithExpr][] {
  const code = program.code(file);
  if (isKind(code, "block") && hasDirective(code.body))
    return entriesOf(program.module(file)).filter(([, { value }]) => is(value, "closure") || callOf(value));
  const nodes = nodesIn(code);
  const names = new Map<Expr, string>(
    nodes.flatMap((node) => (node.kind === "set" ? [[node.value, describe(node.target)]] : [])),
  );
  return nodes.flatMap((expr): [string, ValueWithExpr][] => {
    if (expr.kind !== "function" || !hasDirective(expr.body)) return [];
    return [[names.get(expr) ?? describe(expr), item({ kind: "closure", expr, file, scope: thing() })]];
  });
}

/** A server action is posted to the page that uses it, which is known only for one that the page itself declares. */
export function declareActions(
  outer: Site,
  basePath: string,
  page: string | undefined,
  guardsFor: (path: string) => string[],
): void {
  const site = { ...outer, framework: { ...outer.framework, name: "nextjs-action" } };
  const app = application(site, basePath);
  for (const [name, action] of actionsIn(site)) {
    const { value } = unwrap(action);
    const line = is(value, "closure") && value.file === site.file ? value.expr.line : 1;
    route({ ...site, line }, app, {
      methods: "post",
      path: `${page ?? marked("page")}#${name}`,
      handler: item(action.value, { kind: "name", name }),
      guards: page ? guardsFor(page) : [],
    });
  }
}
