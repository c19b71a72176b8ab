import { argument, callOf, core, is, item, itemsOf, native, routerOf, textOf, UNKNOWN } from "../evaluate/read.js";
import type { Framework, FrameworkCall, Method, Router, Site, ValueWithExpr } from "../evaluate/values.js";
import { namesACheck } from "../routes/access.js";
import { application, forVerbs, labels, methodsOf, mount, route, router, use, VERBS } from "../routes/declare.js";
import type { Expr } from "../syntax/ir.js";

/** The `f` of `Depends(f)` or `Security(f)`, also inside `Annotated[…]`, and any check of access behind it. */
function dependencies(site: Site, parts: ValueWithExpr[], seen: Set<Expr> = new Set()): string[] {
  return parts.flatMap(({ value }) => {
    const made = callOf(value);
    if (made?.name === "Annotated") return dependencies(site, made.args.slice(1), seen);
    const needed = made?.name === "Depends" || made?.name === "Security" ? argument(made, 0, "dependency") : undefined;
    const own = labels(needed);
    return own.some(namesACheck) ? own : [...injected(site, needed, seen).filter(namesACheck), ...own];
  });
}

/** The dependencies in a call's `dependencies=[…]`. */
const listed = (call: FrameworkCall): string[] => dependencies(call, itemsOf(call.named.get("dependencies")));

/** The dependencies in a function's parameters. `seen` holds the functions already read, which ends a cycle. */
function injected(site: Site, handler: ValueWithExpr | undefined, seen: Set<Expr> = new Set()): string[] {
  const subject = core(handler?.value ?? UNKNOWN);
  if (!is(subject, "closure") || seen.has(subject.expr)) return [];
  const declared = subject.expr.parameters.flatMap(({ type, fallback }) => [type ?? null, fallback ?? null]);
  const parts = declared.map((expr) => item(site.program.evaluate(expr, subject)));
  seen.add(subject.expr);
  return dependencies(site, parts, seen);
}

function declare(self: Router, call: FrameworkCall, handler: ValueWithExpr | undefined, verb?: string): void {
  const methods = verb ? [verb] : methodsOf(call.named.get("methods"));
  const guards = [...listed(call), ...injected(call, handler)];
  route(call, self, {
    methods: methods.length ? methods : "GET",
    path: textOf(argument(call, 0, "path")),
    handler,
    guards,
  });
}

const decorator =
  (verb?: string): Method =>
  (self, call) =>
    native(({ args: [handler] }) => {
      declare(self, call, handler, verb);
      return handler?.value ?? UNKNOWN;
    });

const add: Method = (self, call) => declare(self, call, argument(call, 1, "endpoint", "route"));

function withDependencies(call: FrameworkCall, made: Router): Router {
  use(call, made, listed(call));
  return made;
}

const newRouter = (call: FrameworkCall): Router =>
  withDependencies(call, router(call, textOf(call.named.get("prefix"))));

export const fastapi: Framework = {
  name: "fastapi",
  language: "python",
  packages: ["fastapi"],
  joins: "plain",
  functions: {
    FastAPI: (call) => withDependencies(call, application(call)),
    APIRouter: newRouter,
  },
  extension: { packages: /fastapi/, create: newRouter },
  types: { FastAPI: "app", APIRouter: "router" },
  aliases: ["router"],
  methods: {
    ...forVerbs([...VERBS, "trace"], decorator),
    api_route: decorator(),
    route: decorator(),
    // A WebSocket opens with a GET.
    websocket: decorator("get"),
    add_api_route: add,
    add_api_websocket_route: add,
    add_route: add,
    add_middleware: (self, call) => use(call, self, labels(argument(call, 0, "middleware_class")), { always: true }),
    middleware: (self, call) =>
      native(({ args: [hook] }) => {
        use(call, self, labels(hook), { always: true });
        return UNKNOWN;
      }),
    include_router: (self, call) => {
      const child = routerOf(argument(call, 0, "router")?.value);
      if (child) mount(call, self, child, { prefix: textOf(call.named.get("prefix")), guards: listed(call) });
    },
    mount: (self, call) => {
      const child = routerOf(argument(call, 1, "app")?.value);
      if (child) mount(call, self, child, { prefix: textOf(argument(call, 0, "path")).replace(/\/$/, "") });
    },
  },
};
