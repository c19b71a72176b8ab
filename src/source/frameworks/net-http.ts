import { argument, callOf, entriesOf, is, routerOf, textOf, UNKNOWN } from "../evaluate/read.js";
import type {
  Framework,
  FrameworkCall,
  Method,
  Program,
  Router,
  Site,
  Value,
  ValueWithExpr,
} from "../evaluate/values.js";
import { application, mount, route, unwrap, use } from "../routes/declare.js";

/** `[METHOD ][host]/path`. The host is dropped, and so is the `{$}` that asks for an exact match. */
function parsePattern(pattern: string): { methods: string; path: string } {
  const [, methods = "any", path = ""] = /^(?:([A-Z]+|<\?[^>]*>)\s+)?(.*)$/s.exec(pattern) ?? [];
  return { methods, path: path.replace(/^[\w.-]+(?=\/)|\{\$\}$/g, "") };
}

/** The router that a handler is. A struct with `ServeHTTP` and just one router in its fields counts as that router. */
export function routerBehind({ program }: Site, handler: Value): Router | undefined {
  const isMethod = is(handler, "closure") && handler.expr.name === "ServeHTTP";
  const subject = isMethod ? handler.self : handler;
  if (!is(subject, "thing") || !program.member(subject, "ServeHTTP")) return routerOf(subject);
  const routers = new Set(entriesOf(subject).flatMap(([, field]) => routerOf(field.value) ?? []));
  return routers.size === 1 ? [...routers][0] : undefined;
}

/** A router behind a pattern sees the whole path, less what `StripPrefix` took. Static files are not routes. */
export function handle(
  call: FrameworkCall,
  self: Router,
  methods: string,
  path: string,
  handler: ValueWithExpr | undefined,
): void {
  if (!handler) return;
  const { value, guards, wrappers } = unwrap(handler);
  const maker = wrappers.find(({ name }) => name === "StripPrefix") ?? callOf(value);
  const child = routerBehind(call, value);
  // `FileServer(dir)`, or `StripPrefix(prefix, FileServer(dir))`.
  const servesFiles = [maker, callOf(maker?.args[1]?.value)].some((made) => made?.name?.startsWith("FileServer"));
  if (child) {
    const prefix = maker?.name === "StripPrefix" ? textOf(maker.args[0]) : "";
    mount(call, self, child, { prefix, guards: guards.filter((guard) => !guard.endsWith("StripPrefix")) });
  } else if (!servesFiles) {
    const handledBy = is(value, "thing") ? call.program.member(value, "ServeHTTP")?.value : undefined;
    route(call, self, { methods, path, handler, handledBy });
  }
}

export const handlePattern: Method = (self, call) => {
  const { methods, path } = parsePattern(textOf(call.args[0]));
  handle(call, self, methods, path, call.args[1]);
};

const defaults = new WeakMap<Program, Router>();

function defaultMux(site: Site): Router {
  const mux = defaults.get(site.program) ?? application(site);
  defaults.set(site.program, mux);
  return mux;
}

function onDefaultMux(call: FrameworkCall): Value {
  handlePattern(defaultMux(call), call);
  return UNKNOWN;
}

/** What is wrapped round the handler of a server guards all its routes. */
function serve(call: FrameworkCall): Value {
  const handler = argument(call, "Handler") ?? call.args.at(-1);
  const served = routerOf(handler?.value);
  if (handler && served && is(handler.value, "wrapped")) use(call, served, unwrap(handler).guards, { always: true });
  return UNKNOWN;
}

export const netHttp: Framework = {
  name: "net/http",
  language: "go",
  packages: ["net/http"],
  joins: "trailing",
  functions: {
    NewServeMux: (call) => application(call),
    ServeMux: (call) => application(call),
    Handle: onDefaultMux,
    HandleFunc: onDefaultMux,
    ListenAndServe: serve,
    ListenAndServeTLS: serve,
    Server: serve,
  },
  values: {
    DefaultServeMux: defaultMux,
    ...Object.fromEntries(
      ["Get", "Post", "Put", "Patch", "Delete", "Head", "Options"].map((verb) => [
        `Method${verb}`,
        () => verb.toUpperCase(),
      ]),
    ),
  },
  types: { ServeMux: "app" },
  aliases: ["ServeHTTP"],
  methods: { Handle: handlePattern, HandleFunc: handlePattern },
};
