import { argument, core, is, item, itemsOf, native, routerOf, textOf, thing, UNKNOWN } from "../evaluate/read.js";
import type { Framework, FrameworkCall, Method, Router, Value, ValueWithExpr } from "../evaluate/values.js";
import {
  application,
  forVerbs,
  group,
  labels,
  methodsOf,
  mount,
  route,
  router,
  unwrap,
  use,
  VERBS,
} from "../routes/declare.js";

/** A class answers the methods that it has. */
function declare(
  call: FrameworkCall,
  self: Router,
  verb: string,
  path: ValueWithExpr | undefined,
  handler: ValueWithExpr | undefined,
): void {
  const view = core(handler?.value ?? UNKNOWN);
  const methods = verb === "*" ? "any" : verb;
  if (!is(view, "class")) {
    route(call, self, { methods, path: textOf(path), handler });
    return;
  }
  for (const own of VERBS.filter((candidate) => methods === "any" || candidate === methods.toLowerCase())) {
    const method = call.program.member(view, own);
    if (!method) continue;
    const guards = [...unwrap(item(handler?.value ?? view)).guards, ...unwrap(method).guards];
    route(call, self, {
      methods: own,
      path: textOf(path),
      handler: `${view.expr.name}.${own}`,
      handledBy: method.value,
      guards,
    });
  }
}

/** `get(path, handler)`, or without a verb `route(method, path, handler)`. */
const add =
  (verb?: string): Method =>
  (self, call) => {
    const methods = verb ?? methodsOf(argument(call, 0, "method"))[0] ?? "*";
    const first = verb ? 0 : 1;
    // A resource has its path already.
    if (self.properties.fields.has("<resource>"))
      declare(call, self, methods, undefined, argument(call, first, "handler"));
    else declare(call, self, methods, argument(call, first, "path"), argument(call, first + 1, "handler"));
  };

const decorator =
  (verb?: string): Method =>
  (self, call) =>
    native(({ args: [handler = item(UNKNOWN)] }) => {
      add(verb)(self, { ...call, named: new Map([...call.named, ["handler", handler]]) });
      return handler.value;
    });

/** `web.get(path, handler)` gives a definition, which `add_routes` takes. */
const definition =
  (verb?: string) =>
  (call: FrameworkCall): Value => {
    const made = router(call);
    add(verb)(made, call);
    return made;
  };

function newApp(call: FrameworkCall): Router {
  const app = application(call);
  const append = native(({ args }) => {
    use(call, app, labels(args.at(-1)), { always: true });
    return UNKNOWN;
  });
  use(call, app, labels(call.named.get("middlewares")));
  app.properties = thing({ middlewares: thing({ append, extend: append, insert: append }) });
  return app;
}

export const aiohttp: Framework = {
  name: "aiohttp",
  language: "python",
  packages: ["aiohttp"],
  joins: "trailing",
  functions: {
    ...Object.fromEntries(VERBS.map((verb) => [verb, definition(verb)])),
    view: definition("*"),
    route: definition(),
    Application: newApp,
    RouteTableDef: (call) => router(call),
  },
  types: { Application: "app", UrlDispatcher: "router" },
  aliases: ["router"],
  methods: {
    ...forVerbs(VERBS, decorator),
    ...Object.fromEntries(VERBS.map((verb) => [`add_${verb}`, add(verb)])),
    view: decorator("*"),
    route: decorator(),
    add_view: add("*"),
    add_route: add(),
    add_resource: (self, call) => {
      const resource = group(call, self, textOf(argument(call, 0, "path")));
      resource.properties.fields.set("<resource>", {});
      return resource;
    },
    add_routes: (self, call) => {
      for (const child of itemsOf(call.args[0]).flatMap(({ value }) => routerOf(value) ?? [])) mount(call, self, child);
    },
    add_subapp: (self, call) => {
      const child = routerOf(argument(call, 1, "subapp")?.value);
      if (child) mount(call, self, child, { prefix: textOf(argument(call, 0, "prefix")) });
    },
  },
};
