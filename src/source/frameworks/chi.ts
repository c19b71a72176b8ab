import { marked, textOf } from "../evaluate/read.js";
import type { Framework, FrameworkCall, Method, Router, ValueWithExpr } from "../evaluate/values.js";
import { application, forVerbs, group, labels, methodsOf, mount, route, unwrap, use } from "../routes/declare.js";
import { joinPath } from "../routes/table.js";
import { handle, handlePattern, routerBehind } from "./net-http.js";

function subrouter(self: Router, call: FrameworkCall, prefix: string, body: ValueWithExpr | undefined): Router {
  const inner = group(call, self, prefix);
  if (body) call.program.call(body.value, [inner], call);
  return inner;
}

const withMethod: Method = (self, call) =>
  handle(call, self, methodsOf(call.args[0])[0] ?? "any", textOf(call.args[1]), call.args[2]);

export const chi: Framework = {
  name: "chi",
  language: "go",
  packages: ["github.com/go-chi/chi"],
  functions: { NewRouter: (call) => application(call), NewMux: (call) => application(call) },
  types: { Mux: "router", Router: "router" },
  aliases: ["ServeHTTP"],
  methods: {
    ...forVerbs(
      ["Get", "Post", "Put", "Patch", "Delete", "Head", "Options", "Trace", "Connect"],
      (verb) => (self, call) => handle(call, self, verb, textOf(call.args[0]), call.args[1]),
    ),
    Handle: handlePattern,
    HandleFunc: handlePattern,
    Method: withMethod,
    MethodFunc: withMethod,
    Use: (self, call) => use(call, self, labels(...call.args)),
    With: (self, call) => group(call, self, "", labels(...call.args)),
    Group: (self, call) => subrouter(self, call, "", call.args[0]),
    Route: (self, call) => subrouter(self, call, textOf(call.args[0]), call.args[1]),
    Mount: (self, call) => {
      const prefix = textOf(call.args[0]);
      const handler = call.args[1];
      if (!handler) return;
      const { name, guards, value } = unwrap(handler);
      const child = routerBehind(call, value);
      if (child) mount(call, self, child, { prefix, guards });
      else route(call, self, { methods: "any", path: joinPath(prefix, marked(name)), handler });
    },
  },
};
