import { is, item, itemsOf, listOf, native, option, routerOf, textOf, thing, UNKNOWN } from "../evaluate/read.js";
import type { Framework, FrameworkCall, Method, Router } from "../evaluate/values.js";
import { application, chained, forVerbs, group, labels, methodsOf, mount, route, VERBS } from "../routes/declare.js";
import { declare, useOrMount } from "./express.js";

// Fields of a router, with names that no program can spell.
const LAST_PATH = "<path>";
/** Of what `basePath` returns: the application of which it is a view. */
const WHOLE_APP = "<whole>";

/** In `app.get("/a", f).post(g)` the second call has the first one's path. */
const declareOrRepeat =
  (methods: string | string[]): Method =>
  (self, call) => {
    const { fields } = self.properties;
    const repeats = !startsWithPath(call);
    const path = repeats ? fields.get(LAST_PATH)?.item : call.args[0];
    fields.set(LAST_PATH, { item: path });
    declare(methods)(self, repeats ? { ...call, args: [path ?? item("/"), ...call.args] } : call);
  };

/** An unknown value before the handler is taken for a path, unless a call or a package gave it, as they do middleware. */
function startsWithPath({ args: [first, ...rest] }: FrameworkCall): boolean {
  if (typeof itemsOf(first)[0]?.value === "string") return true;
  const value = first?.value;
  return rest.length > 0 && is(value, "unknown") && !value.call && !value.package;
}

const wholeOf = (view: Router): Router => routerOf(view.properties.fields.get(WHOLE_APP)?.item?.value) ?? view;
const newApp = (call: FrameworkCall): Router => application(call);

export const hono: Framework = {
  name: "hono",
  language: "javascript",
  packages: ["hono", "@hono/zod-openapi"],
  functions: {
    Hono: newApp,
    OpenAPIHono: newApp,
    createRoute: ({ args }) => args[0]?.value ?? UNKNOWN,
    createFactory: (call) =>
      thing({ createApp: native(() => newApp(call)), createHandlers: native(({ args }) => listOf(args)) }),
  },
  types: { Hono: "router", OpenAPIHono: "router" },
  methods: {
    ...forVerbs([...VERBS, "all"], declareOrRepeat),
    ...chained("onError", "notFound"),
    use: useOrMount,
    on: (self, call) => declare(methodsOf(call.args[0]))(self, { ...call, args: call.args.slice(1) }),
    basePath: (self, call) => {
      // It is a view of the same application, and mounting the view mounts all of that.
      const view = group(call, self, textOf(call.args[0]));
      view.properties = thing({ [WHOLE_APP]: wholeOf(self) });
      return view;
    },
    route: (self, call) => {
      const child = routerOf(call.args[1]?.value);
      if (child) mount(call, self, wholeOf(child), { prefix: textOf(call.args[0]) });
    },
    openapi: (self, call) => {
      const [definition, handler] = call.args;
      const path = textOf(option(definition, "path") ?? definition);
      const methods = methodsOf(option(definition, "method") ?? definition);
      route(call, self, { methods, path, handler, guards: labels(option(definition, "middleware")) });
    },
    doc: (self, call) => route(call, self, { methods: "get", path: textOf(call.args[0]), handler: "doc" }),
  },
};
