import { isMarked, textOf } from "../evaluate/read.js";
import type {
  Call,
  Declaration,
  Framework,
  FrameworkCall,
  Method,
  Router,
  Thing,
  ValueWithExpr,
} from "../evaluate/values.js";
import { application, chained, forVerbs, group, labels, methodsOf, use } from "../routes/declare.js";
import { builder } from "../routes/scripts.js";
import { handle } from "./net-http.js";

/** The methods to which a subrouter is limited. */
const methodLimits = new WeakMap<Router, string[]>();

/** A `Route`, whose path, methods and handler are given in any order. */
function newRoute(parent: Router, outer: FrameworkCall): Thing {
  let path = "";
  let methods = methodLimits.get(parent);
  let declared: Declaration | undefined;
  const update = (): void => {
    if (declared) Object.assign(declared, { path, methods: methods ?? ["ANY"] });
  };
  const addPath = ({ args }: Call): void => {
    path = path.replace(/\/$/, "") + textOf(args[0]);
    update();
  };
  const setHandler = (call: Call): void => {
    const count = parent.routes.length;
    handle({ ...call, framework: outer.framework }, parent, "any", path, call.args[0]);
    declared = parent.routes[count];
    update();
  };
  return builder({
    Path: addPath,
    PathPrefix: addPath,
    Handler: setHandler,
    HandlerFunc: setHandler,
    Methods: ({ args }) => {
      methods = methodsOf(...args).map((verb) => (isMarked(verb) ? verb : verb.toUpperCase()));
      update();
    },
    Subrouter: () => {
      const inner = group(outer, parent, path);
      if (methods) methodLimits.set(inner, methods);
      return inner;
    },
  });
}

/** Calls a method of a route. */
function callOn(made: Thing, name: string, call: Call, args: ValueWithExpr[]): Thing {
  const method = call.program.member(made, name);
  if (method) call.program.invoke(method.value, { ...call, args });
  return made;
}

const withHandler: Method = (self, call) => {
  const made = callOn(newRoute(self, call), "Path", call, call.args);
  return callOn(made, "Handler", call, call.args.slice(1));
};

export const gorilla: Framework = {
  name: "gorilla/mux",
  language: "go",
  packages: ["github.com/gorilla/mux"],
  joins: "trailing",
  functions: { NewRouter: (call) => application(call) },
  types: { Router: "router" },
  aliases: ["ServeHTTP"],
  methods: {
    ...forVerbs(
      ["NewRoute", "Path", "PathPrefix", "Methods", "Name", "Host", "Schemes", "Headers", "Queries", "MatcherFunc"],
      (name) => (self, call) => callOn(newRoute(self, call), name, call, call.args),
    ),
    ...chained("StrictSlash", "SkipClean", "UseEncodedPath"),
    Handle: withHandler,
    HandleFunc: withHandler,
    Use: (self, call) => use(call, self, labels(...call.args), { always: true }),
  },
};
