import { item, marked, nameOf, textOf } from "../evaluate/read.js";
import type { Class, Closure, Site } from "../evaluate/values.js";
import { lineage, methodsIn } from "../routes/declare.js";
import { allOf, anyOf, type Truth } from "../routes/rules.js";
import { calleeName, callsIn, conditionalCallsIn, receiverCall } from "../routes/written.js";
import { describe, type Expr, isKind } from "../syntax/ir.js";
import { reaches } from "./spring-settings.js";

/** A controller, with the names of its annotations. */
interface Candidate {
  controller: Class;
  annotations: readonly string[];
}

const packageOf = (file: string): string =>
  file.replace(/^(.*\/)?src\/main\/java\/|\/[^/]*$/g, "").replaceAll("/", ".");

/** Whether the predicate of an `addPathPrefix` holds for a controller. */
function holds(site: Site, within: Closure, predicate: Expr | undefined, candidate: Candidate): Truth {
  const again = (inner: Expr | undefined): Truth => holds(site, within, inner, candidate);
  if (isKind(predicate, "function") || isKind(predicate, "block"))
    return predicate.body.length === 1 ? again(predicate.body[0]) : undefined;
  if (isKind(predicate, "return")) return again(predicate.value);
  if (isKind(predicate, "fallback")) return anyOf(predicate.options.map(again));
  if (isKind(predicate, "operation") && predicate.operator === "&&") return allOf(predicate.operands.map(again));
  if (!isKind(predicate, "call")) return describe(predicate ?? null) === "true" || undefined;
  const { controller, annotations } = candidate;
  const types = predicate.args.map((arg) =>
    describe(arg)
      .replace(/\.class$/, "")
      .replace(/.*\./, ""),
  );
  const texts = predicate.args.map((arg) => site.program.evaluate(arg, within));
  const own = packageOf(controller.file);
  const inPackage = (test: (text: string) => boolean): Truth =>
    anyOf(texts.map((text) => (typeof text === "string" ? test(text) : undefined)));
  const ofPackage = /getPackage/.test(describe(predicate.callee));
  switch (calleeName(predicate)) {
    case "forAnyHandlerType":
      return true;
    case "forAnnotation":
    case "isAnnotationPresent":
      return types.some((type) => annotations.includes(type));
    case "forAssignableType":
      return lineage(site, controller).some((base) => types.includes(nameOf(base) ?? ""));
    case "forBasePackage":
      return inPackage((text) => `${own}.`.startsWith(text.replace(/\.?$/, ".")));
    case "startsWith":
      return ofPackage ? inPackage((text) => own.startsWith(text)) : undefined;
    case "contains":
      return ofPackage ? inPackage((text) => own.includes(text)) : undefined;
    case "and":
      return allOf([again(receiverCall(predicate)), again(predicate.args[0])]);
    case "or":
      return anyOf([again(receiverCall(predicate)), again(predicate.args[0])]);
    default:
      return undefined;
  }
}

/** The prefix that `configurePathMatch` gives a controller: that of the first predicate that holds. */
export function pathPrefixes(site: Site): (candidate: Candidate) => string {
  const rules = site.program.classes.flatMap(methodsIn).flatMap((method) => {
    const calls = callsIn(method.expr.body).filter((call) =>
      /^(addPathPrefix|setPathPrefixes)$/.test(calleeName(call)),
    );
    return calls.map((call) => ({ method, call, conditional: conditionalCallsIn(method.expr.body).has(call) }));
  });
  return (candidate) => {
    for (const { method, call, conditional } of rules) {
      const [prefix = null, predicate] = call.args;
      const applies =
        reaches(site.program, method.file, candidate.controller.file) && holds(site, method, predicate, candidate);
      const text = textOf(item(site.program.evaluate(prefix, method), prefix));
      if (applies !== false) return applies && !conditional ? text : marked(`addPathPrefix(${describe(prefix)})`);
    }
    return "";
  };
}
