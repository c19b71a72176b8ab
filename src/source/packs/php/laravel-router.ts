import {
  core,
  entriesOf,
  is,
  isMarked,
  item,
  itemsOf,
  marked,
  nameOf,
  option,
  textOf,
  textsOf,
  thing,
  UNKNOWN,
} from "../../evaluate/read.js";
import type { Call, Site, Thing, ValueWithExpr } from "../../evaluate/values.js";
import { builder, type Commands, fileEndingAs, runBlock } from "../../routes/scripts.js";
import { middlewareNames } from "./laravel-middleware.js";
import {
  FORM_ACTIONS,
  type LaravelResource,
  RESOURCE_ACTIONS,
  type ResourceDefaults,
  resourceRoutes,
  SINGLETON_ACTIONS,
} from "./laravel-resources.js";

/** Methods of the router that neither declare a route nor change a path. */
const DESCRIBES =
  /^(name|as|domain|where\w*|missing|(without)?[sS]cope\w*Bindings|patterns?|model|bind|has|is|current\w*|get[A-Z]\w*|\w+Middleware\w*|middlewareGroup|matched|input|uses)$/;
const MAX_FILE_NESTING = 20;

/** What the groups round a route have said. */
export interface GroupAttributes {
  prefix: string;
  namespace: string;
  controller?: ValueWithExpr;
  middleware: string[];
  without: string[];
}

/** A route as declared so far. Calls that follow it can still change it. */
export interface LaravelRoute extends GroupAttributes {
  call: Call;
  methods: string[];
  path: string;
  /** A closure, a class, `[class, method]` or `Class@method`. */
  action?: ValueWithExpr;
  /** The method, if the action names only the class. */
  method?: string;
}

const NO_ATTRIBUTES: GroupAttributes = { prefix: "", namespace: "", middleware: [], without: [] };

function merged(outer: GroupAttributes, inner: Partial<GroupAttributes>): GroupAttributes {
  const { prefix = "", namespace = "", controller = outer.controller, middleware = [], without = [] } = inner;
  return {
    prefix: `${outer.prefix}/${prefix}`,
    namespace: namespace.startsWith("\\") ? namespace : [outer.namespace, namespace].filter(Boolean).join("\\"),
    controller,
    middleware: [...outer.middleware, ...middleware],
    without: [...outer.without, ...without],
  };
}

function attributesIn(record: ValueWithExpr | undefined): Partial<GroupAttributes> {
  return {
    prefix: textOf(option(record, "prefix")),
    namespace: textOf(option(record, "namespace")),
    controller: option(record, "controller"),
    middleware: middlewareNames(option(record, "middleware")),
    without: middlewareNames(option(record, "excluded_middleware")),
  };
}

function setEach(target: Map<string, string>, record: ValueWithExpr | undefined): void {
  for (const [key, value] of entriesOf(record?.value)) target.set(key, textOf(value));
}

/** What stands behind the `Route` facade: a stack of groups, and the routes that were declared in them. */
export class LaravelRouter {
  /** The files whose routes have been read. */
  readonly files = new Set<string>();
  readonly facade: Thing = this.#registrar(NO_ATTRIBUTES);
  readonly #declared: (() => LaravelRoute[])[] = [];
  readonly #macros = new Map<string, ValueWithExpr>();
  readonly #defaults: ResourceDefaults = { segments: new Map(), parameters: new Map(), hasSingularParameters: true };
  #group = NO_ATTRIBUTES;
  #nesting = 0;

  constructor(private readonly site: Site) {}

  get routes(): LaravelRoute[] {
    return this.#declared.flatMap((routesOf) => routesOf());
  }

  /** Runs a closure, or the files that are named, inside a group. */
  group(call: Call, attributes: Partial<GroupAttributes>, routes: ValueWithExpr | undefined): void {
    const outer = this.#group;
    this.#group = merged(outer, attributes);
    try {
      for (const part of itemsOf(routes))
        if (is(core(part.value), "closure")) runBlock(call, part, [this.facade]);
        else this.#load(call, textOf(part));
    } finally {
      this.#group = outer;
    }
  }

  #load(call: Call, path: string): void {
    const { program } = this.site;
    const file = path.endsWith(".php") ? fileEndingAs(program, path, call.file) : undefined;
    if (!file || this.#nesting >= MAX_FILE_NESTING) {
      this.#route(call, NO_ATTRIBUTES, ["any"], marked(path.replaceAll("<?", "")));
      return;
    }
    const require = builder({ require: (inner) => this.#load(inner, textOf(inner.args[0])) }, () => undefined);
    this.#nesting++;
    program.evaluate(program.code(file), { file, scope: { ...thing({ $router: this.facade }), bases: [require] } });
    this.#nesting--;
  }

  /** `Route::prefix(…)->middleware(…)` gathers attributes for the group or route at its end. */
  #registrar(own: GroupAttributes): Thing {
    const more = (attributes: Partial<GroupAttributes>): Thing => this.#registrar(merged(own, attributes));
    const declare = (call: Call, methods: string[], [path, action]: (ValueWithExpr | undefined)[]): Thing =>
      this.#route(call, own, methods, textOf(path), action);
    const many = (kind: string) => (call: Call) => {
      for (const [name, controller] of entriesOf(call.args[0]?.value))
        this.#resource({ ...call, args: [item(name), controller, ...call.args.slice(1)] }, own, kind);
    };
    const commands: Commands = {
      prefix: ({ args }) => more({ prefix: textOf(args[0]) }),
      namespace: ({ args }) => more({ namespace: textOf(args[0]) }),
      controller: ({ args }) => more({ controller: args[0] }),
      middleware: ({ args }) => more({ middleware: middlewareNames(...args) }),
      withoutMiddleware: ({ args }) => more({ without: middlewareNames(...args) }),
      can: ({ args }) => more({ middleware: [`can:${textOf(args[0])}`] }),
      group: (call) => {
        const given = call.args.length > 1 ? call.args[0] : undefined;
        const attributes = attributesIn(given);
        // Attributes that are not known may hold a prefix.
        if (is(given?.value, "unknown")) attributes.prefix = textOf(given);
        this.group(call, merged(own, attributes), call.args.at(-1));
      },
      match: (call) => declare(call, textsOf(call.args[0]), call.args.slice(1)),
      view: (call) => declare(call, ["get"], [call.args[0], item("view")]),
      fallback: (call) => declare(call, ["get"], [item("{fallbackPlaceholder}"), call.args[0]]),
      macro: ({ args: [name, body] }) => void this.#macros.set(textOf(name), body ?? item(UNKNOWN)),
      resourceVerbs: ({ args }) => setEach(this.#defaults.segments, args[0]),
      resourceParameters: ({ args }) => setEach(this.#defaults.parameters, args[0]),
      singularResourceParameters: ({ args }) => {
        this.#defaults.hasSingularParameters = nameOf(args[0]?.value) !== "false";
      },
    };
    for (const verb of ["get", "post", "put", "patch", "delete", "options", "any"])
      commands[verb] = (call) => declare(call, [verb], call.args);
    for (const name of ["redirect", "permanentRedirect"])
      commands[name] = (call) => declare(call, ["any"], [call.args[0], item("redirect")]);
    for (const name of ["inertia", "livewire"])
      commands[name] = (call) => declare(call, ["get"], [call.args[0], item(name)]);
    for (const kind of ["resource", "apiResource", "singleton", "apiSingleton"]) {
      commands[kind] = (call) => this.#resource(call, own, kind);
      commands[`${kind}s`] = many(kind);
    }
    return builder(commands, (name) => (call) => {
      const macro = this.#macros.get(name);
      if (macro)
        return runBlock(
          call,
          macro,
          call.args.map(({ value }) => value),
          thing({ $this: this.facade }),
        );
      return DESCRIBES.test(name) ? undefined : this.#route(call, own, ["any"], marked(`Route::${name}`));
    });
  }

  #route(call: Call, own: GroupAttributes, methods: string[], path: string, given?: ValueWithExpr): Thing {
    const isRecord = is(given?.value, "thing") && !given.value.class;
    const action = isRecord ? (option(given, "uses") ?? option(given, "0")) : given;
    const attributes = merged(merged(this.#group, own), isRecord ? attributesIn(given) : {});
    const declared: LaravelRoute = { ...attributes, call, methods, path, action };
    this.files.add(call.file);
    this.#declared.push(() => [declared]);
    return builder({
      middleware: ({ args }) => void declared.middleware.push(...middlewareNames(...args)),
      withoutMiddleware: ({ args }) => void declared.without.push(...middlewareNames(...args)),
      can: ({ args }) => void declared.middleware.push(`can:${textOf(args[0])}`),
      uses: ({ args }) => void Object.assign(declared, { action: args[0] }),
      prefix: ({ args }) => void Object.assign(declared, { prefix: `${textOf(args[0])}/${declared.prefix}` }),
    });
  }

  #resource(call: Call, own: GroupAttributes, kind: string): Thing {
    const [name, action, options] = call.args;
    const attributes = merged(merged(this.#group, own), { middleware: middlewareNames(option(options, "middleware")) });
    const isSingleton = /singleton/i.test(kind);
    const resource: LaravelResource = {
      name: textOf(name),
      actions: [...(isSingleton ? SINGLETON_ACTIONS : RESOURCE_ACTIONS)],
      isSingleton,
      isShallow: false,
      parameters: new Map(),
    };
    const limits: { only?: string[]; except: string[] } = { except: [] };
    const forSome: [actions: string[], middleware: string[]][] = [];
    const commands: Commands = {
      only: ({ args }) => void Object.assign(limits, { only: textsOf(...args) }),
      except: ({ args }) => void Object.assign(limits, { except: textsOf(...args) }),
      shallow: () => void Object.assign(resource, { isShallow: true }),
      creatable: () => void resource.actions.push("create", "store", "destroy"),
      destroyable: () => void resource.actions.push("destroy"),
      parameter: ({ args }) => void resource.parameters.set(textOf(args[0]), textOf(args[1])),
      parameters: ({ args }) => setEach(resource.parameters, args[0]),
      middleware: ({ args }) => void attributes.middleware.push(...middlewareNames(...args)),
      middlewareFor: ({ args }) => void forSome.push([textsOf(args[0]), middlewareNames(args[1])]),
      withoutMiddleware: ({ args }) => void attributes.without.push(...middlewareNames(...args)),
    };
    // The options of the third argument do what the methods of the same names do.
    for (const [key, value] of entriesOf(options?.value))
      if (/^(only|except|parameters|shallow)$/.test(key)) commands[key]?.({ ...call, args: [value] });
    const routes = (): LaravelRoute[] => {
      // If the source does not settle which actions are served, each one that may be is listed with a mark.
      const doubt = [...(limits.only ?? []), ...limits.except].find(isMarked) ?? "";
      const isServed = (method: string): boolean => {
        if (limits.except.includes(method)) return false;
        if (limits.only && !limits.only.some(isMarked)) return limits.only.includes(method);
        return !(kind.startsWith("api") && FORM_ACTIONS.includes(method));
      };
      const served = resourceRoutes({ ...resource, actions: resource.actions.filter(isServed) }, this.#defaults);
      return served.map(({ action: method, methods, path }) => {
        const middleware = forSome.flatMap(([actions, names]) => (actions.includes(method) ? names : []));
        return { ...merged(attributes, { middleware }), call, methods, path: path + doubt, action, method };
      });
    };
    this.files.add(call.file);
    this.#declared.push(routes);
    return builder(commands);
  }
}
