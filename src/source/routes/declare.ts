import { createRouter } from "../evaluate/members.js";
import { callOf, core, is, item, itemsOf, nameOf, routerOf, textOf, UNKNOWN_METHOD } from "../evaluate/read.js";
import type {
  Arguments,
  Class,
  Closure,
  Declaration,
  Method,
  Mount,
  Router,
  Site,
  Use,
  Value,
  ValueWithExpr,
} from "../evaluate/values.js";
import { describe, type Expr, isKind } from "../syntax/ir.js";

export const VERBS = ["get", "post", "put", "patch", "delete", "head", "options"];
/** The names under which JavaScript's routers take routes. */
export const SCRIPT_VERBS = [...VERBS, "all", UNKNOWN_METHOD];

/** Wrappers that adapt a handler or document it, and stand guard over nothing. */
const ADAPTER =
  /(^|\.)(HandlerFunc|Handler|Wrap[FH]?\w*|bind|\w*[aA]sync\w*|catch\w*|wraps?|\w*method|fp|fastifyPlugin|route|extend_schema\w*|swagger_auto_schema)$/;

/** An application, whose paths are served as they stand. */
export function application(site: Site, prefix: string = ""): Router {
  site.program.stamp();
  return createRouter(site.program, site.framework, true, prefix);
}

/** A router that has to be mounted. */
export function router(site: Site, prefix: string = ""): Router {
  site.program.stamp();
  return createRouter(site.program, site.framework, false, prefix);
}

export function mount(site: Site, parent: Router, child: Router, placing: Partial<Mount> = {}): Router {
  parent.mounts.push({ child, prefix: "", guards: [], ...placing, ...site.program.stamp() });
  return child;
}

/** A new router below `parent`. */
export function group(site: Site, parent: Router, prefix: string = "", guards: string[] = []): Router {
  return mount(site, parent, router(site), { prefix, guards });
}

export function use(site: Site, target: Router, guards: readonly string[], scope: Omit<Use, "guard"> = {}): void {
  for (const guard of guards) target.uses.push({ guard, ...scope, ...site.program.stamp() });
}

export interface RouteRule {
  /** In any case; `all` and `any` mean every method. */
  methods: string | readonly string[];
  path: string;
  /** What wraps the handler is added to the guards. */
  handler: ValueWithExpr | string | undefined;
  /** The function or class that handles it, where `handler` is only its name. */
  handledBy?: Value;
  guards?: readonly string[];
  skips?(guard: string): boolean;
}

/** Where a function or class begins, whatever is wrapped round it. */
function beginningOf(value: Value | undefined): Declaration["handledAt"] {
  const inner = value && unwrap(item(value)).value;
  return is(inner, "closure") || is(inner, "class") ? { file: inner.file, line: inner.expr.line } : undefined;
}

export function route(site: Site, target: Router, rule: RouteRule): void {
  const { methods, path, handler, handledBy, guards = [], skips } = rule;
  const found = typeof handler === "object" ? unwrap(handler) : undefined;
  const verbs = [methods]
    .flat()
    .map((method) => (/^(all|any)$/i.test(method) ? "ANY" : method.replace(/^\w+$/, (verb) => verb.toUpperCase())));
  target.routes.push({
    methods: [...new Set(verbs)],
    path,
    handler: found?.name ?? (typeof handler === "string" ? handler : "(inline)"),
    handledAt: beginningOf(handledBy) ?? beginningOf(found?.value),
    skips,
    guards: [...guards, ...(found?.guards ?? [])],
    file: site.file,
    line: site.line,
    ...site.program.stamp(),
  });
}

/** One method of a router for each HTTP verb. */
export function forVerbs(verbs: readonly string[], rule: (verb: string) => Method): Record<string, Method> {
  return Object.fromEntries(verbs.map((verb) => [verb, rule(verb)]));
}

/** Methods that only configure a router, and return it. */
export function chained(...names: string[]): Record<string, Method> {
  return forVerbs(names, () => (self) => self);
}

/** The names of middleware, from arguments that may be lists. */
export function labels(...items: (ValueWithExpr | undefined)[]): string[] {
  return itemsOf(...items).map(({ value, expr }) =>
    expr === null ? (nameOf(core(value)) ?? "(inline)") : describe(expr),
  );
}

/** HTTP methods from strings and from constants such as `http.MethodGet` and `RequestMethod.GET`. */
export function methodsOf(...items: (ValueWithExpr | undefined)[]): string[] {
  return itemsOf(...items).map(
    (found) =>
      /^(?:Method)?(get|post|put|patch|delete|head|options|trace|connect|all)$/i.exec(nameOf(found.value) ?? "")?.[1] ??
      textOf(found),
  );
}

export interface Unwrapped {
  name: string;
  value: Value;
  /** Outermost first. */
  guards: string[];
  /** Every wrapper as a call. For `@limit(5)` the arguments are those of `limit`. */
  wrappers: (Arguments & { name?: string })[];
}

/** A handler without the middleware and decorators round it. */
export function unwrap(handler: ValueWithExpr): Unwrapped {
  const written = ({ expr }: ValueWithExpr): string | undefined =>
    isKind(expr, "name") || isKind(expr, "member") ? describe(expr) : undefined;
  const result: Unwrapped = { name: "", value: handler.value, guards: [], wrappers: [] };
  let [current, name] = [handler, written(handler)];
  while (is(current.value, "wrapped")) {
    const { by, inner, call } = current.value;
    const callee = isKind(by.expr, "call") ? by.expr.callee : by.expr;
    const made = isKind(by.expr, "call") ? callOf(by.value) : undefined;
    result.wrappers.push({ ...(made ?? call), name: made?.name ?? nameOf(by.value) ?? describe(callee) });
    // `chain(handler, a, b)` puts `a` and `b` in front of it.
    const others = call.args.filter((other) => other.expr !== inner.expr && is(core(other.value), "closure"));
    if (!ADAPTER.test(describe(callee)))
      result.guards.push(...(others.length ? labels(...others) : [describe(by.expr)]));
    current = inner;
    name = written(current) ?? name;
  }
  const made =
    isKind(current.expr, "call") && !current.expr.decorates
      ? describe(current.expr).replace(/\.bind\(\w+\)$/, "")
      : undefined;
  return { ...result, value: current.value, name: name ?? made ?? nameOf(current.value) ?? "(inline)" };
}

/** Whether a value could answer a request. Strings and records are a client's arguments, or settings. */
export function canHandle(candidate: ValueWithExpr | undefined): boolean {
  const value = candidate?.value;
  return value !== undefined && typeof value !== "string" && (!is(value, "thing") || routerOf(value) !== undefined);
}

export interface Annotation extends Arguments {
  name: string;
  label: string;
  line: number;
  /** The annotation's own declaration, if the repository has it. */
  type: Value;
}

/** TypeScript's decorators or Java's annotations on a class or a method. */
export function annotationsOf({ program }: Site, subject: Class | Closure): Annotation[] {
  return (subject.expr.annotations ?? []).map((expr) => {
    const call = isKind(expr, "call") ? expr : undefined;
    const callee = call ? call.callee : expr;
    const itemOf = (inner: Expr): ValueWithExpr => ({ value: program.evaluate(inner, subject), expr: inner });
    const type = core(program.evaluate(callee, subject));
    return {
      name: (is(type, "unknown") && type.name) || (describe(callee).split(".").at(-1) ?? ""),
      label: describe(expr).replace(/\(\)$/, ""),
      line: call?.line ?? subject.expr.line,
      type,
      args: (call?.args ?? []).map(itemOf),
      named: new Map((call?.named ?? []).map(([key, value]) => [key, itemOf(value)])),
    };
  });
}

/** A class, then its bases in the order in which they are searched. Those from outside are unknown values. */
export function lineage({ program }: Site, subject: Class): Value[] {
  const found = new Set<Value>([subject]);
  for (const next of found) if (is(next, "class")) for (const base of program.basesOf(next)) found.add(base);
  return [...found];
}

/** The methods that a class itself declares, overloads included. */
export function methodsIn(subject: Class): Closure[] {
  return subject.expr.members.flatMap(({ value: expr }) =>
    isKind(expr, "function") ? [{ kind: "closure" as const, expr, file: subject.file, scope: subject.scope }] : [],
  );
}
