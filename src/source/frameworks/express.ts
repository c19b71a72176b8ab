import { callOf, is, itemsOf, routerOf, textOf, UNKNOWN } from "../evaluate/read.js";
import type { Framework, Method, ValueWithExpr } from "../evaluate/values.js";
import {
  application,
  canHandle,
  chained,
  forVerbs,
  group,
  labels,
  mount,
  route,
  router,
  SCRIPT_VERBS,
  use,
} from "../routes/declare.js";
import { describe } from "../syntax/ir.js";

/** `use(x, y)` starts with a path if `x` is text, or if it is unknown, is named like one, and a router follows. */
function startsWithPath([first, ...rest]: ValueWithExpr[]): boolean {
  const value = itemsOf(first)[0]?.value;
  if (typeof value === "string") return true;
  const named = /^\/|(path|prefix|url|root|base|route|version|endpoint)\w*("?\))?$/i.test(
    describe(first?.expr ?? null),
  );
  return is(value, "unknown") && rest.length > 0 && named;
}

/** `use([path], ...middleware and routers)`, which Koa and Hono share. */
export const useOrMount: Method = (self, call) => {
  const hasPath = startsWithPath(call.args);
  for (const path of hasPath ? itemsOf(call.args[0]).map(textOf) : [""])
    for (const part of itemsOf(...call.args.slice(hasPath ? 1 : 0))) {
      const child = routerOf(part.value);
      if (child) mount(call, self, child, { prefix: path });
      else if (callOf(part.value)?.name !== "static") use(call, self, labels(part), { path });
    }
};

/** `verb(path, ...middleware, handler)`. */
export const declare =
  (methods: string | string[]): Method =>
  (self, call) => {
    // Below `route(path)` there is no path to give.
    const routed = self.properties.fields.has("<route>");
    const chain = itemsOf(...call.args.slice(routed ? 0 : 1));
    if (!canHandle(chain.at(-1))) return UNKNOWN;
    // There, `all` is the route itself only while it stands alone. Otherwise it is middleware.
    if (routed) self.routes = self.routes.filter((other) => !other.methods.includes("ANY"));
    const isMiddleware = routed && methods === "all";
    if (!isMiddleware || self.routes.length === 0)
      for (const path of routed ? [""] : itemsOf(call.args[0]).map(textOf))
        route(call, self, { methods, path, handler: chain.at(-1), guards: labels(...chain.slice(0, -1)) });
    if (isMiddleware) use(call, self, labels(...chain));
  };

export const express: Framework = {
  name: "express",
  language: "javascript",
  packages: ["express", "express-promise-router"],
  functions: {
    default: (call) => (call.package === "express" ? application(call) : router(call)),
    Router: (call) => router(call),
  },
  extension: { packages: /express/, create: (call) => router(call) },
  types: { Express: "app", Application: "app", Router: "router", IRouter: "router" },
  parameters: ["app", "router"],
  methods: {
    ...forVerbs(SCRIPT_VERBS, declare),
    ...chained("set", "enable", "disable", "engine", "param"),
    del: declare("delete"),
    use: useOrMount,
    route: (self, call) => {
      const routed = group(call, self, textOf(call.args[0]));
      routed.properties.fields.set("<route>", {});
      return routed;
    },
  },
};
