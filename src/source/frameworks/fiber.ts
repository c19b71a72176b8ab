import { itemsOf, routerOf, textOf, UNKNOWN } from "../evaluate/read.js";
import type { Framework, FrameworkCall, Method, Router, ValueWithExpr } from "../evaluate/values.js";
import { application, forVerbs, group, labels, methodsOf, mount, route, use } from "../routes/declare.js";
import { runBlock } from "../routes/scripts.js";

function declare(self: Router, call: FrameworkCall, methods: string[], [path, ...rest]: ValueWithExpr[]): void {
  const chain = itemsOf(...rest);
  route(call, self, { methods, path: textOf(path), handler: chain.at(-1), guards: labels(...chain.slice(0, -1)) });
}

/** Paths, then middleware or another application. */
const useOrMount: Method = (self, call) => {
  const given = itemsOf(...call.args);
  const paths = given.filter(({ value }) => typeof value === "string");
  for (const path of paths.length ? paths.map(textOf) : [""])
    for (const used of given.filter((part) => !paths.includes(part))) {
      const child = routerOf(used.value);
      if (child) mount(call, self, child, { prefix: path });
      else use(call, self, labels(used), { path });
    }
};

export const fiber: Framework = {
  name: "fiber",
  language: "go",
  packages: ["github.com/gofiber/fiber"],
  functions: { New: (call) => (call.package?.includes("/middleware/") ? UNKNOWN : application(call)) },
  types: { App: "app", Router: "router", Group: "router" },
  methods: {
    ...forVerbs(
      ["Get", "Post", "Put", "Patch", "Delete", "Head", "Options", "All"],
      (verb) => (self, call) => declare(self, call, [verb], call.args),
    ),
    Add: (self, call) => declare(self, call, methodsOf(call.args[0]), call.args.slice(1)),
    Name: (self) => self,
    Use: useOrMount,
    Mount: (self, call) => {
      const [prefix, child] = [textOf(call.args[0]), routerOf(call.args[1]?.value)];
      if (child) mount(call, self, child, { prefix });
    },
    Group: (self, call) => {
      const prefix = textOf(call.args[0]);
      // A group's middleware is that of its path, so it also stands before later routes of other groups there.
      use(call, self, labels(...call.args.slice(1)), { path: prefix });
      return group(call, self, prefix);
    },
    Route: (self, call) => {
      const inner = group(call, self, textOf(call.args[0]));
      runBlock(call, call.args[1], [inner]);
      return inner;
    },
  },
};
