import { itemsOf, listOf, native, option, routerOf, textOf, UNKNOWN } from "../evaluate/read.js";
import type { Framework, FrameworkCall, Method, Value } from "../evaluate/values.js";
import { application, forVerbs, methodsOf, mount, router, SCRIPT_VERBS } from "../routes/declare.js";
import { declare, useOrMount } from "./express.js";

/** A route may have a name before its path. */
const named =
  (verb: string): Method =>
  (self, call) =>
    declare(verb)(self, typeof call.args[1]?.value === "string" ? { ...call, args: call.args.slice(1) } : call);

const newRouter = (call: FrameworkCall): Value => router(call, textOf(option(call.args[0], "prefix")));

/** Its packages all export one function, so the package says which it is. */
function byPackage(call: FrameworkCall): Value {
  if (call.package === "koa") return application(call);
  if (call.package === "koa-compose") return listOf(itemsOf(call.args[0]));
  if (call.package === "koa-combine-routers") return native(() => listOf(itemsOf(...call.args)));
  if (call.package === "koa-mount") return mounted(call);
  return newRouter(call);
}

/** `mount([prefix], app)` of `koa-mount`, as a router that holds the application. */
function mounted(call: FrameworkCall): Value {
  const [first, second] = call.args;
  const outer = router(call);
  for (const { value } of itemsOf(second ?? first)) {
    const child = routerOf(value);
    if (child) mount(call, outer, child, { prefix: second ? textOf(first) : "" });
  }
  return outer;
}

export const koa: Framework = {
  name: "koa",
  language: "javascript",
  packages: ["koa", "koa-router", "@koa/router", "koa-compose", "koa-mount", "koa-combine-routers"],
  functions: { default: byPackage, Router: newRouter },
  extension: { packages: /koa/, create: newRouter },
  types: { default: "router", Router: "router" },
  parameters: ["router"],
  methods: {
    ...forVerbs(SCRIPT_VERBS, named),
    del: named("delete"),
    register: (self, call) => {
      const [path, methods, middleware] = call.args;
      return path && middleware ? declare(methodsOf(methods))(self, { ...call, args: [path, middleware] }) : UNKNOWN;
    },
    use: useOrMount,
    routes: (self) => self,
    middleware: (self) => self,
    allowedMethods: () => listOf([]),
    prefix: (self, call) => {
      self.prefix = textOf(call.args[0]);
    },
  },
};
