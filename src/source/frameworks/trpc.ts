import { entriesOf, is, itemsOf, marked, option, textOf, thing, UNKNOWN } from "../evaluate/read.js";
import type { Call, Framework, FrameworkCall, Router, Site, Thing, Value, ValueWithExpr } from "../evaluate/values.js";
import { application, labels, mount, route, router } from "../routes/declare.js";
import { builder, type Commands } from "../routes/scripts.js";
import { chainOf } from "../routes/written.js";
import { describe, isKind } from "../syntax/ir.js";

const METHODS = { query: "get", subscription: "get", mutation: "post" };
const INLINE = "(inline)";
const MAX_NESTING = 10;

interface Procedure {
  method: string;
  middleware: string[];
  call: Call;
}

const procedures = new WeakMap<Thing, Procedure>();

/** `t.procedure`, and what each `use` makes of it. */
function procedureBuilder(middleware: string[]): Thing {
  const commands: Commands = {
    use: ({ args }) => procedureBuilder([...middleware, ...labels(...args)]),
    concat: ({ args }) => procedureBuilder([...middleware, ...labels(...args)]),
  };
  for (const [kind, method] of Object.entries(METHODS))
    commands[kind] = (call) => {
      const made = thing();
      procedures.set(made, { method, middleware, call });
      return made;
    };
  return builder(commands);
}

/** Middleware without a name goes by the procedure that has it, such as `protectedProcedure`. */
function guardsOf({ middleware }: Procedure, { expr }: ValueWithExpr): string[] {
  const start = chainOf(expr)[0]?.callee;
  const base = isKind(start, "member") && isKind(start.of, "name") ? describe(start.of) : INLINE;
  return middleware.map((name) => (name === INLINE ? base : name));
}

/** The members of a router are procedures, routers, and plain records of the same. */
function addMembers(site: Site, target: Router, members: Value | undefined, prefix: string, depth: number): void {
  for (const [key, member] of entriesOf(members)) {
    const { value } = member;
    const path = prefix + key;
    const procedure = is(value, "thing") ? procedures.get(value) : undefined;
    if (procedure) {
      const { call, method } = procedure;
      const at = { ...site, file: call.file, line: call.line };
      route(at, target, { methods: method, path, handler: call.args[0], guards: guardsOf(procedure, member) });
    } else if (is(value, "router")) mount(site, target, value, { prefix: `${path}.` });
    else if (is(value, "thing") && depth < MAX_NESTING) addMembers(site, target, value, `${path}.`, depth + 1);
    else route(site, target, { methods: "any", path: `${path}.${marked(describe(member.expr))}`, handler: member });
  }
}

/** What `initTRPC.create()` gives. */
function root(outer: Site): Thing {
  const at = ({ file, line }: Call): Site => ({ ...outer, file, line });
  const made = builder(
    {
      router: (call) => {
        const own = router(at(call));
        addMembers(at(call), own, call.args[0]?.value, "", 0);
        return own;
      },
      mergeRouters: (call) => {
        const own = router(at(call));
        for (const { value } of itemsOf(...call.args)) if (is(value, "router")) mount(at(call), own, value);
        return own;
      },
    },
    () => undefined,
  );
  made.fields.set("procedure", { item: { value: procedureBuilder([]), expr: null } });
  return made;
}

/** Puts the `router` of an adapter's options below `parent`. */
function serve(call: FrameworkCall, parent: Router): Router {
  const served = option(call.args[0], "router")?.value;
  if (is(served, "router")) mount(call, parent, served);
  return parent;
}

function serveAt(call: FrameworkCall, endpoint: string): Value {
  serve(call, application(call, endpoint.replace(/\/?$/, "/")));
  return UNKNOWN;
}

const standalone = (call: FrameworkCall): Value => serveAt(call, textOf(option(call.args[0], "basePath")));

export const trpc: Framework = {
  name: "trpc",
  language: "javascript",
  packages: ["@trpc/server"],
  joins: "plain",
  values: { initTRPC: (site) => builder({ create: () => root(site) }) },
  functions: {
    createExpressMiddleware: (call) => serve(call, router(call, "/")),
    createHTTPServer: standalone,
    createHTTPHandler: standalone,
    fetchRequestHandler: (call) => serveAt(call, textOf(option(call.args[0], "endpoint"))),
    createNextApiHandler: (call) =>
      serveAt(call, /(?:^|\/)pages(\/api\/(?:.*\/)?)\[/.exec(call.file)?.[1] ?? marked("endpoint")),
  },
};
