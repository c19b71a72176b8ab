import { item, textOf } from "../evaluate/read.js";
import type { Closure, Router, Site } from "../evaluate/values.js";
import { group, route } from "../routes/declare.js";
import { calleeName, chainOf } from "../routes/written.js";
import { type CallExpr, describe, type Expr, isKind } from "../syntax/ir.js";

const VERB = /^(GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS)$/;

/** The routes of a method that returns a `RouterFunction`, whose builder and predicates are read as they are written. */
export function declareFunctional(site: Site, app: Router, method: Closure): void {
  const text = (expr: Expr | undefined): string =>
    expr === undefined ? "" : textOf(item(site.program.evaluate(expr, method), expr));
  const predicate = (expr: Expr | undefined): CallExpr | undefined =>
    chainOf(expr).find((call) => VERB.test(calleeName(call)) || calleeName(call) === "path");

  function visit(expr: Expr | undefined, outer: Router): void {
    if (isKind(expr, "block") || isKind(expr, "function")) for (const statement of expr.body) visit(statement, outer);
    if (isKind(expr, "return") || isKind(expr, "set")) visit(expr.value, outer);
    const chain = chainOf(expr);
    if (chain.length === 0) return;
    const filters = chain.filter((call) => /^(filter|before)$/.test(calleeName(call)));
    const target = group(
      site,
      outer,
      "",
      filters.map(({ args }) => describe(args[0] ?? null)),
    );
    for (const call of chain) {
      const [name, first, last = null] = [calleeName(call), call.args[0], call.args.at(-1)];
      const declare = (methods: string, path: Expr | undefined): void =>
        route({ ...site, line: call.line }, target, { methods, path: text(path), handler: describe(last) });
      const test = predicate(first);
      if (VERB.test(name)) declare(name, call.args.length > 1 && !isKind(first, "call") ? first : undefined);
      else if (/^(and)?[rR]oute$/.test(name) && test) declare(calleeName(test).replace("path", "any"), test.args[0]);
      else if (/^(and)?[nN]est$/.test(name)) visit(last, group(site, target, text(test?.args[0])));
      else if (name === "path" && call.args.length === 2) visit(last, group(site, target, text(first)));
      else if (/^(and|andOther|add)$/.test(name)) visit(first, target);
    }
  }

  for (const statement of method.expr.body) visit(statement, app);
}
