import {
  entriesOf,
  is,
  isMarked,
  isTrue,
  item,
  itemsOf,
  marked,
  NULL,
  option,
  textOf,
  textsOf,
  UNKNOWN,
} from "../../evaluate/read.js";
import type { Call, Thing, Value, ValueWithExpr } from "../../evaluate/values.js";
import { labels, VERBS } from "../../routes/declare.js";
import { builder, type Commands, runBlock } from "../../routes/scripts.js";
import { isKind } from "../../syntax/ir.js";
import { isDirectlyInResource, type RailsScope, railsPath, resourceScope, TOP_SCOPE } from "./rails-scope.js";

/** Each action of a resource, with its methods and the block in which Rails declares it. */
const ACTIONS: [action: string, verbs: string[], level: string][] = [
  ["index", ["get"], "collection"],
  ["create", ["post"], "collection"],
  ["new", ["get"], "new"],
  ["edit", ["get"], "member"],
  ["show", ["get"], "member"],
  ["update", ["patch", "put"], "member"],
  ["destroy", ["delete"], "member"],
];
/** Where a route lies that is declared directly in a `resources` or `resource` block. */
const DEFAULT_LEVELS: Record<string, string> = { resources: "nested", resource: "member" };
const WITHOUT_SEGMENT = ["index", "create", "new", "show", "update", "destroy"];
const OWN_TO_RESOURCE = ["as", "controller", "path", "only", "except", "param", "concerns"];
const NOT_INHERITED = ["path", "module", "as", "shallow_path", "constraints"];
/** Blocks from gems that leave paths as they are. */
const KEEPS_PATHS = /^(unauthenticated|devise_scope|as|direct|resolve)$/;
/** Methods from gems that declare routes of their own. */
const ADDS_ROUTES = /_for$|^(use|mount)_|_routes?$|_resources?$/;

type Options = ReadonlyMap<string, ValueWithExpr>;

export interface RailsRoute {
  call: Call;
  verbs: string[];
  path: string;
  guards: readonly string[];
  /** Its path below `app/controllers`, and its action. */
  controller?: string;
  action?: string;
  /** A redirect, a lambda or a Rack application. */
  endpoint?: ValueWithExpr;
}

/** What a mapper needs of the application round it. */
export interface RailsHost {
  isApiOnly: boolean;
  singular(word: string): string;
  plural(word: string): string;
  declare(route: RailsRoute): void;
  mount(call: Call, app: ValueWithExpr, path: string, guards: readonly string[]): void;
  /** Runs another routes file. False if it is not in the repository, or is running already. */
  draw(call: Call, name: string): boolean;
  deviseFor(call: Call, name: string, options: Options, scope: RailsScope): void;
}

/** A call's plain arguments, its options however they were written, its pairs with other keys, and its block. */
function partsOf({ args, named }: Call): {
  plain: ValueWithExpr[];
  options: Map<string, ValueWithExpr>;
  pairs: [string, ValueWithExpr][];
  block?: ValueWithExpr;
} {
  const last = args.at(-1);
  const block = last && is(last.value, "closure") ? last : undefined;
  const rest = block ? args.slice(0, -1) : args;
  const isHash = ({ value }: ValueWithExpr): boolean => is(value, "thing") && !value.class;
  const plain = rest.filter((part) => !isHash(part));
  const pairs = rest.filter(isHash).flatMap(({ value }) => entriesOf(value));
  return { plain: itemsOf(...plain), options: new Map([...(plain.length ? pairs : []), ...named]), pairs, block };
}

/** A constraint that is an object or a lambda can refuse a caller. A hash of patterns only picks a route. */
function constraintsIn(constraint: ValueWithExpr | undefined): string[] {
  const value = constraint?.value;
  return is(value, "thing") && !value.class
    ? []
    : labels(constraint).map((name) => name.replace("(inline)", "constraints"));
}

/** With no target given, `get "photos/search"` goes to `photos#search`, and `get "search"` to the action `search`. */
function impliedTarget(path: string, options: Options): [option: string, value: ValueWithExpr] {
  const bare = path.replace(/^\/|\(\.:format\)$/g, "").replaceAll("-", "_");
  const namesController = /^\w+(\/\w+)+$/.test(bare) && !options.has("action");
  return namesController ? ["to", item(bare.replace(/\/(\w+)$/, "#$1"))] : ["action", item(bare)];
}

/** The language of `config/routes.rb`. */
export class RailsMapper {
  /** The names that a routes file calls. */
  readonly names: Thing;
  #scope: RailsScope;
  readonly #concerns = new Map<string, ValueWithExpr>();

  constructor(
    private readonly host: RailsHost,
    module: string,
  ) {
    this.#scope = { ...TOP_SCOPE, module };
    this.names = builder(this.#commands(), (name) => this.#fromGem(name));
  }

  #commands(): Commands {
    const blocks = ["member", "collection", "new", "nested"].map((level) => [
      level,
      (call: Call) => this.#run(call, this.#at(level)),
    ]);
    const verbs = VERBS.map((verb) => [verb, (call: Call) => this.#match(call, [verb])]);
    const scoped = (call: Call, options: Options): void => this.#run(call, this.#scoped(this.#scope, options));
    const authenticated = (name: string) => (call: Call) => {
      const guard = `${name}(${textOf(partsOf(call).plain[0])})`;
      this.#run(call, { ...this.#scope, guards: [...this.#scope.guards, guard] });
    };
    return {
      ...Object.fromEntries([...blocks, ...verbs]),
      match: (call) => this.#match(call),
      root: (call) => this.#root(call),
      resources: (call) => this.#resources(call, false),
      resource: (call) => this.#resources(call, true),
      namespace: (call) => this.#namespace(call),
      scope: (call) => {
        const { plain, options, pairs } = partsOf(call);
        if (plain.length) options.set("path", item(plain.map(textOf).join("/")));
        scoped(call, new Map([...pairs, ...options]));
      },
      with_options: (call) => scoped(call, call.named),
      defaults: (call) =>
        scoped(call, new Map([...call.named].filter(([key]) => key === "controller" || key === "action"))),
      shallow: (call) => scoped(call, new Map([["shallow", item({ kind: "unknown", name: "true" })]])),
      controller: (call) => scoped(call, new Map([["controller", call.args[0] ?? item(UNKNOWN)]])),
      constraints: (call) => scoped(call, new Map(call.args.slice(0, -1).map((first) => ["constraints", first]))),
      authenticate: authenticated("authenticate"),
      authenticated: authenticated("authenticated"),
      concern: (call) => void this.#concerns.set(textOf(call.args[0]), call.args.at(-1) ?? item(UNKNOWN)),
      concerns: (call) => this.#useConcerns(call, partsOf(call).plain),
      mount: (call) => this.#mount(call),
      draw: (call) => {
        if (!this.host.draw(call, textOf(call.args[0]))) this.#unknown(call, `draw ${textOf(call.args[0])}`);
      },
      devise_for: (call) => {
        const { plain, options } = partsOf(call);
        for (const name of plain) this.host.deviseFor(call, textOf(name), options, this.#scope);
      },
    };
  }

  /** A method that Rails does not have. What it does to paths is not known, so they are marked. */
  #fromGem(name: string): Commands[string] | undefined {
    if (/^([A-Z]|(self|true|false|redirect|require)$|\W)/.test(name)) return undefined;
    return (call) => {
      const prefix = KEEPS_PATHS.test(name) ? "" : marked(name);
      if (ADDS_ROUTES.test(name)) this.#unknown(call, name);
      else this.#run(call, { ...this.#scope, path: railsPath(this.#scope.path, prefix) });
      return UNKNOWN;
    };
  }

  #unknown(call: Call, label: string): void {
    const { path, guards } = this.#scope;
    this.host.declare({ call, verbs: ["any"], path: railsPath(path, marked(label)), guards });
  }

  #within(scope: RailsScope, work: () => void): void {
    const outer = this.#scope;
    this.#scope = scope;
    try {
      work();
    } finally {
      this.#scope = outer;
    }
  }

  /** Runs a call's block. One that takes a parameter, as that of `with_options` may, gets the mapper. */
  #run(call: Call, scope: RailsScope): void {
    this.#within(scope, () => runBlock(call, call.args.at(-1), [this.names]));
  }

  #segment(action: string): string {
    return textOf(option(this.#scope.options.get("path_names"), action)) || action;
  }

  #at(level: string): RailsScope {
    return isDirectlyInResource(this.#scope) ? resourceScope(this.#scope, level, this.#segment("new")) : this.#scope;
  }

  #scoped(outer: RailsScope, options: Options): RailsScope {
    const [path, module] = [textOf(options.get("path")), textOf(options.get("module"))];
    const usualShallowPath = outer.level === "nested" ? "" : path;
    const shallowPath = options.has("shallow_path") ? textOf(options.get("shallow_path")) : usualShallowPath;
    return {
      ...outer,
      path: railsPath(outer.path, path),
      shallowPath: railsPath(outer.shallowPath, shallowPath),
      module: [outer.module, module].filter(Boolean).join("/"),
      guards: [...outer.guards, ...constraintsIn(options.get("constraints"))],
      options: new Map([...outer.options, ...[...options].filter(([key]) => !NOT_INHERITED.includes(key))]),
    };
  }

  #namespace(call: Call): void {
    const { plain, options } = partsOf(call);
    const name = plain[0] ?? item(UNKNOWN);
    const path = options.get("path") ?? name;
    const defaults = Object.entries({ module: name, path, shallow_path: path });
    this.#run(call, this.#scoped(this.#at("nested"), new Map([...defaults, ...options])));
  }

  #useConcerns(call: Call, names: readonly ValueWithExpr[]): void {
    const options: Value = {
      kind: "thing",
      bases: [],
      fields: new Map([...call.named].map(([key, found]) => [key, { item: found }])),
    };
    for (const name of names.map(textOf)) {
      const concern = this.#concerns.get(name);
      if (is(concern?.value, "closure")) runBlock(call, concern, [options]);
      else this.#unknown(call, `concern ${name}`);
    }
  }

  #resources(call: Call, isSingular: boolean): void {
    const { plain, options } = partsOf(call);
    const outer = this.#scoped(
      this.#at("nested"),
      new Map([...options].filter(([key]) => !OWN_TO_RESOURCE.includes(key))),
    );
    const own = (key: string): ValueWithExpr | undefined =>
      options.get(key) ?? (key === "controller" ? undefined : outer.options.get(key));
    const limits = options.has("only") || options.has("except") ? options : outer.options;
    const [only, except] = [
      limits.has("only") ? textsOf(limits.get("only")) : undefined,
      textsOf(limits.get("except")),
    ];
    // If the source does not settle which actions are served, each one that may be is listed with a mark.
    const doubt = [...(only ?? []), ...except].find(isMarked) ?? "";
    const isServed = (action: string): boolean => {
      if (except.includes(action) || (isSingular && action === "index")) return false;
      if (only) return only.includes(action) || doubt !== "";
      return !this.host.isApiOnly || (action !== "new" && action !== "edit");
    };
    for (const name of plain.map(textOf)) {
      const path = own("path") && own("path")?.value !== NULL ? textOf(own("path")) : name;
      const param = textOf(own("param")) || "id";
      const nestedParam = `${this.host.singular(textOf(own("as")) || name)}_${param}`;
      const resource = {
        isSingular,
        isShallow: isTrue(outer.options.get("shallow")),
        collectionPath: path,
        memberPath: isSingular ? path : `${path}/:${param}`,
        nestedPath: isSingular ? path : `${path}/:${nestedParam}`,
      };
      const controller = own("controller") ?? item(isSingular ? this.host.plural(name) : name);
      const inner: RailsScope = {
        ...outer,
        level: isSingular ? "resource" : "resources",
        resources: [...outer.resources, resource],
        options: new Map([...outer.options, ["controller", controller]]),
      };
      this.#run(call, inner);
      this.#within(inner, () => {
        this.#useConcerns({ ...call, named: new Map() }, itemsOf(options.get("concerns")));
        for (const [action, verbs, level] of ACTIONS.filter(([candidate]) => isServed(candidate))) {
          const scope = this.#at(level);
          const full = railsPath(scope.path, action === "edit" ? this.#segment(action) : "") + doubt;
          this.#declare(call, scope, verbs, full, new Map([["action", item(action)]]));
        }
      });
    }
  }

  #root(call: Call): void {
    const { plain, options } = partsOf(call);
    if (plain[0]) options.set("to", plain[0]);
    const scope = this.#scope.level === "resources" ? this.#at("collection") : this.#scope;
    this.#declare(call, scope, textsOf(options.get("via") ?? item("get")), railsPath(scope.path), options);
  }

  #match(call: Call, fixed?: string[]): void {
    const { plain, options, pairs, block } = partsOf(call);
    // `get "path" => "controller#action"`.
    const [pairedPath, target] = (plain.length ? undefined : pairs[0]) ?? [];
    const endpoint = target ?? block;
    if (endpoint)
      options.set(typeof endpoint.value === "string" && !endpoint.value.includes("#") ? "action" : "to", endpoint);
    const level = textOf(options.get("on")) || DEFAULT_LEVELS[this.#scope.level ?? ""];
    const scope = level ? this.#at(level) : this.#scope;
    const verbs = fixed ?? textsOf(options.get("via") ?? scope.options.get("via") ?? item(UNKNOWN));
    for (const entry of pairedPath === undefined ? plain : [item(pairedPath)]) {
      const given = options.get("path");
      const segment = given && given.value !== NULL ? textOf(given) : this.#segmentOf(entry, scope);
      const hasTarget = scope.options.has("action") || scope.options.has("to");
      const implied = hasTarget ? [] : [impliedTarget(textOf(entry), options)];
      this.#declare(call, scope, verbs, railsPath(scope.path, segment), new Map([...implied, ...options]));
    }
  }

  /** A string is a path as it stands. A symbol names an action, and a resource's own, such as `:show`, adds nothing. */
  #segmentOf(entry: ValueWithExpr, scope: RailsScope): string {
    const name = textOf(entry);
    // A symbol is lowered to a `fallback` with one option.
    const isSymbol = isKind(entry.expr, "fallback") && entry.expr.options.length === 1;
    if (!isSymbol) return name;
    const isInResource = /^(member|collection|new)$/.test(scope.level ?? "");
    return isInResource && WITHOUT_SEGMENT.includes(name) ? "" : this.#segment(name);
  }

  #declare(call: Call, scope: RailsScope, verbs: string[], path: string, own: Options): void {
    const options = new Map([...scope.options, ...own]);
    const guards = [...scope.guards, ...constraintsIn(own.get("constraints"))];
    // The ending `.json` or the like is left out where it is optional. `format: true` requires it.
    const needsFormat = isTrue(options.get("format")) && !path.includes(":format");
    const route = { call, verbs, path: needsFormat ? `${path}.:format` : path.replace(/\(\.:format\)$/, ""), guards };
    const to = options.get("to");
    if (to && typeof to.value !== "string") {
      this.host.declare({ ...route, endpoint: to });
      return;
    }
    const [named, action = named] = textOf(to).split("#");
    const controller = (textOf(to).includes("#") && named) || textOf(options.get("controller"));
    const full = controller.startsWith("/")
      ? controller.slice(1)
      : [scope.module, controller].filter(Boolean).join("/");
    this.host.declare({ ...route, controller: full, action: action || textOf(options.get("action")) });
  }

  /** `mount App, at: "/path"` or `mount App => "/path"`. */
  #mount(call: Call): void {
    const [first] = call.args;
    const [key] = (isKind(first?.expr, "record") && first.expr.fields[0]) || [];
    const [path] = entriesOf(first?.value).map(([, found]) => found);
    const app = key ? item(UNKNOWN, key) : (first ?? item(UNKNOWN));
    const guards = [...this.#scope.guards, ...constraintsIn(call.named.get("constraints"))];
    this.host.mount(call, app, railsPath(this.#scope.path, textOf(call.named.get("at") ?? path)), guards);
  }
}
