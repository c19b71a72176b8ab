import { callOf, is, itemsOf, routerOf, textOf, textsOf, UNKNOWN } from "../evaluate/read.js";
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

/** A field that marks the router which `route(path)` returns. No program can spell its name. */
const HAS_OWN_PATH = "<route>";
/** Such as `apiPrefix` or `config.get("baseUrl")`. */
const NAMED_LIKE_A_PATH = /^\/|(path|prefix|url|root|base|route|version|endpoint)\w*("?\))?$/i;

/** `use(x, y)` starts with a path if `x` is text, or if it is unknown, is named like one, and a router follows. */
function startsWithPath([first, ...rest]: ValueWithExpr[]): boolean {
  const value = itemsOf(first)[0]?.value;
  if (typeof value === "string") return true;
  return is(value, "unknown") && rest.length > 0 && NAMED_LIKE_A_PATH.test(describe(first?.expr ?? null));
}

/** `use([path], ...middleware and routers)`, which Koa and Hono share. */
export const useOrMount: Method = (self, call) => {
  const hasPath = startsWithPath(call.args);
  for (const path of hasPath ? textsOf(call.args[0]) : [""])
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
    const routed = self.properties.fields.has(HAS_OWN_PATH);
    const chain = itemsOf(...call.args.slice(routed ? 0 : 1));
    if (!canHandle(chain.at(-1))) return UNKNOWN;
    // `route(path).all(f)` is a route while it stands alone. Beside other verbs, `f` is their middleware.
    if (routed) self.routes = self.routes.filter((other) => !other.methods.includes("ANY"));
    const isMiddleware = routed && methods === "all";
    if (!isMiddleware || self.routes.length === 0)
      for (const path of routed ? [""] : textsOf(call.args[0]))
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
      routed.properties.fields.set(HAS_OWN_PATH, {});
      return routed;
    },
  },
};
