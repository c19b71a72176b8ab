import { memberNamed } from "../evaluate/builtins.js";
import {
  argument,
  callOf,
  core,
  entriesOf,
  is,
  item,
  itemsOf,
  native,
  routerOf,
  textOf,
  thing,
  UNKNOWN,
} from "../evaluate/read.js";
import type {
  Class,
  Framework,
  FrameworkCall,
  Method,
  Router,
  Site,
  Value,
  ValueWithExpr,
} from "../evaluate/values.js";
import {
  application,
  forVerbs,
  labels,
  methodsOf,
  mount,
  route,
  router,
  unwrap,
  use,
  VERBS,
} from "../routes/declare.js";

/** The class behind `View.as_view()`, or the class itself. */
export function viewClassOf(value: Value): Class | undefined {
  const made = callOf(value)?.callee;
  const subject = is(made, "unknown") && made.name === "as_view" ? core(made.owner ?? value) : value;
  return is(subject, "class") ? subject : undefined;
}

function declare(
  call: FrameworkCall,
  self: Router,
  path: string,
  view: ValueWithExpr | undefined,
  listed: string[],
): void {
  const found = view && unwrap(view);
  const subject = found && viewClassOf(found.value);
  if (!subject) {
    route(call, self, { methods: listed.length ? listed : "GET", path, handler: view });
    return;
  }
  const { program } = call;
  const shared = [
    ...found.guards,
    ...labels(program.member(subject, "decorators"), program.member(subject, "method_decorators")),
  ];
  const own = VERBS.filter((verb) => program.member(subject, verb));
  const declared = listed.length
    ? listed
    : own.length
      ? own
      : methodsOf(program.member(subject, "methods") ?? item("GET"));
  for (const verb of declared.map((method) => method.toLowerCase())) {
    const method = program.member(subject, verb);
    if (!method && own.length) continue;
    const guards = [...shared, ...(method ? unwrap(method).guards : [])];
    route(call, self, {
      methods: verb,
      path,
      handler: `${subject.expr.name}.${verb}`,
      handledBy: method?.value ?? subject,
      guards,
    });
  }
}

const decorator =
  (verb?: string): Method =>
  (self, call) =>
    native(({ args: [view] }) => {
      const paths =
        is(core(view?.value ?? UNKNOWN), "class") && call.args.length ? call.args : [argument(call, 0, "rule")];
      for (const path of paths)
        declare(call, self, textOf(path), view, verb ? [verb] : methodsOf(call.named.get("methods")));
      return view?.value ?? UNKNOWN;
    });

/** A module, or something in one, by its dotted name. */
export function imported(site: Site, name: string): Value {
  const whole = site.program.import(name, site.file);
  const [, outer, inner = ""] = /^([\w.]+)[.:](.+)$/.exec(name) ?? [];
  if (is(whole, "thing") || !outer) return whole;
  return memberNamed(site.program, imported(site, outer), inner) ?? UNKNOWN;
}

export function newApp(call: FrameworkCall): Router {
  const app = application(call);
  const config = thing();
  const load = native(({ args: [source] }) => {
    const value = source?.value ?? UNKNOWN;
    config.bases.unshift(typeof value === "string" ? imported(call, value) : value);
    return UNKNOWN;
  });
  const update = native(({ args: [mapping], named }) => {
    for (const [key, found] of [...entriesOf(mapping?.value), ...named]) config.fields.set(key, { item: found });
    return UNKNOWN;
  });
  for (const [name, method] of Object.entries({ from_object: load, from_mapping: update, update }))
    config.fields.set(name, { item: item(method) });
  app.properties = thing({ config });
  return app;
}

const attach: Method = (self, call) => {
  const parent = routerOf(argument(call, 0, "app")?.value);
  if (parent) mount(call, parent, self);
};

const blueprint = (call: FrameworkCall): Router => router(call, textOf(call.named.get("url_prefix")));

const register: Method = (self, call) => {
  const child = routerOf(argument(call, 0, "blueprint", "ns")?.value);
  const prefix = argument(call, "url_prefix", "path", 1);
  if (child) mount(call, self, child, { prefix: textOf(prefix), replaces: prefix !== undefined });
};

const namespace = (call: FrameworkCall): Router =>
  router(call, textOf(call.named.get("path")) || `/${textOf(argument(call, 0, "name"))}`);

/** With Flask-RESTful, Flask-RESTX and flask-smorest, whose `Api` is a router on an application or a blueprint. */
export const flask: Framework = {
  name: "flask",
  language: "python",
  packages: ["flask", "flask_restful", "flask_restx", "flask_restplus", "flask_smorest"],
  joins: "trailing",
  functions: {
    Flask: newApp,
    Blueprint: blueprint,
    Namespace: namespace,
    Api: (call) => {
      const api = router(call, textOf(call.named.get("prefix")));
      use(call, api, labels(call.named.get("decorators")));
      attach(api, call);
      return api;
    },
  },
  values: {
    current_app: (site) =>
      site.program.routers.findLast((made) => made.app && made.framework === site.framework) ?? application(site),
  },
  types: { Flask: "app", Blueprint: "router" },
  methods: {
    ...forVerbs(VERBS, decorator),
    route: decorator(),
    register_blueprint: register,
    add_namespace: register,
    init_app: attach,
    namespace: (self, call) => mount(call, self, namespace(call)),
    add_url_rule: (self, call) => {
      const view = argument(call, "view_func", 2);
      // Without a view it only names an endpoint.
      if (view) declare(call, self, textOf(argument(call, 0, "rule")), view, methodsOf(call.named.get("methods")));
    },
    add_resource: (self, call) => {
      for (const path of itemsOf(...call.args.slice(1)))
        declare(call, self, textOf(path), call.args[0], methodsOf(call.named.get("methods")));
    },
    before_request: (self, call) => {
      const hook = call.args[0] && unwrap(call.args[0]);
      use(call, self, hook ? [...hook.guards, hook.name] : [], { always: true });
    },
  },
};
