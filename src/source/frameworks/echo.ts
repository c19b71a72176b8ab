import { textOf, UNKNOWN } from "../evaluate/read.js";
import type { Framework, FrameworkCall, Method, Router, Value, ValueWithExpr } from "../evaluate/values.js";
import { application, forVerbs, group, labels, methodsOf, route, use, VERBS } from "../routes/declare.js";

/** Echo takes the middleware after the handler. */
function declare(
  self: Router,
  call: FrameworkCall,
  methods: string[],
  [path, handler, ...middleware]: ValueWithExpr[],
): Value {
  route(call, self, { methods, path: textOf(path), handler, guards: labels(...middleware) });
  return UNKNOWN;
}

const withMethods: Method = (self, call) => declare(self, call, methodsOf(call.args[0]), call.args.slice(1));
/** The application's middleware is in front of every route; a group's only of those that follow. */
const useMiddleware: Method = (self, call) => use(call, self, labels(...call.args), { always: self.app });

export const echo: Framework = {
  name: "echo",
  language: "go",
  packages: ["github.com/labstack/echo"],
  joins: "plain",
  functions: { New: (call) => application(call) },
  types: { Echo: "app", Group: "router" },
  methods: {
    ...forVerbs(
      [...VERBS.map((verb) => verb.toUpperCase()), "Any"],
      (verb) => (self, call) => declare(self, call, [verb], call.args),
    ),
    Add: withMethods,
    Match: withMethods,
    Use: useMiddleware,
    Pre: useMiddleware,
    Host: (self, call) => group(call, self, "", labels(...call.args.slice(1))),
    Group: (self, call) => group(call, self, textOf(call.args[0]), labels(...call.args.slice(1))),
  },
};
