import { itemsOf, textOf } from "../evaluate/read.js";
import type { Framework, FrameworkCall, Method, Router, ValueWithExpr } from "../evaluate/values.js";
import { application, forVerbs, group, labels, methodsOf, route, use, VERBS } from "../routes/declare.js";

function declare(self: Router, call: FrameworkCall, methods: string[], [path, ...rest]: ValueWithExpr[]): void {
  const chain = itemsOf(...rest);
  route(call, self, { methods, path: textOf(path), handler: chain.at(-1), guards: labels(...chain.slice(0, -1)) });
}

const withMethods: Method = (self, call) => declare(self, call, methodsOf(call.args[0]), call.args.slice(1));

export const gin: Framework = {
  name: "gin",
  language: "go",
  packages: ["github.com/gin-gonic/gin"],
  joins: "trailing",
  functions: { Default: (call) => application(call), New: (call) => application(call) },
  types: { Engine: "app", RouterGroup: "router", IRouter: "router", IRoutes: "router" },
  aliases: ["RouterGroup"],
  methods: {
    ...forVerbs(
      [...VERBS.map((verb) => verb.toUpperCase()), "Any"],
      (verb) => (self, call) => declare(self, call, [verb], call.args),
    ),
    Handle: withMethods,
    Match: withMethods,
    Handler: (self) => self,
    Use: (self, call) => use(call, self, labels(...call.args)),
    Group: (self, call) => group(call, self, textOf(call.args[0]), labels(...call.args.slice(1))),
  },
};
