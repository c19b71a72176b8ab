import { argument, isMarked, marked, NULL, native, routerOf, textOf, UNKNOWN } from "../evaluate/read.js";
import type { Framework, FrameworkCall, Method, Mount, Router } from "../evaluate/values.js";
import { forVerbs, labels, methodsOf, mount, route, router, use } from "../routes/declare.js";
import { imported } from "./flask.js";

/** A field that marks a router which was made with `auth`. No program can spell its name. */
const HAS_OWN_AUTH = "<auth>";

const isAuth = (guard: string): boolean => guard.startsWith("auth=");

/** The nearest `auth` stands in place of those above it, and `auth=None` opens a route. */
function authOf({ named }: FrameworkCall): Pick<Mount, "guards" | "skips"> {
  const auth = named.get("auth");
  if (!auth) return { guards: [] };
  const names = auth.value === NULL ? ["None"] : labels(auth);
  return { guards: names.map((name) => `auth=${name}`), skips: isAuth };
}

const decorator =
  (verb?: string): Method =>
  (self, call) =>
    native(({ args: [handler] }) => {
      const methods = verb ? [verb] : methodsOf(argument(call, 0, "methods"));
      route(call, self, { methods, path: textOf(argument(call, verb ? 0 : 1, "path")), handler, ...authOf(call) });
      return handler?.value ?? UNKNOWN;
    });

function newRouter(call: FrameworkCall): Router {
  const made = router(call);
  const { guards } = authOf(call);
  use(call, made, guards);
  if (guards.length) made.properties.fields.set(HAS_OWN_AUTH, {});
  return made;
}

export const djangoNinja: Framework = {
  name: "django-ninja",
  language: "python",
  packages: ["ninja"],
  joins: "trailing",
  functions: {
    NinjaAPI: (call) => {
      const api = newRouter(call);
      // Django puts its own prefix straight in front.
      api.rewrite = (path) => path.replace(/^\//, "");
      return api;
    },
    Router: newRouter,
    RouterPaginated: newRouter,
  },
  types: { NinjaAPI: "router", Router: "router" },
  aliases: ["urls", "default_router"],
  methods: {
    ...forVerbs(["get", "post", "put", "patch", "delete"], decorator),
    api_operation: decorator(),
    add_api_operation: (self, call) => {
      const methods = methodsOf(argument(call, 1, "methods"));
      const handler = argument(call, 2, "view_func");
      route(call, self, { methods, path: textOf(argument(call, 0, "path")), handler, ...authOf(call) });
    },
    add_router: (self, call) => {
      const prefix = textOf(argument(call, 0, "prefix"));
      const given = argument(call, 1, "router");
      const child = routerOf(typeof given?.value === "string" ? imported(call, given.value) : given?.value);
      if (!child) {
        const name = textOf(given);
        return route(call, self, {
          methods: "any",
          path: `${prefix}/${isMarked(name) ? name : marked(name)}`,
          handler: name,
        });
      }
      const { guards, skips } = authOf(call);
      const hasOwn = child.properties.fields.has(HAS_OWN_AUTH);
      mount(call, self, child, { prefix, guards, skips: hasOwn ? isAuth : skips });
    },
  },
};
