import { posix } from "node:path";
import { core, is, item, itemsOf, marked, nameOf, option, textOf, UNKNOWN } from "../../evaluate/read.js";
import type {
  Call,
  Class,
  Framework,
  FrameworkCall,
  Program,
  Site,
  Value,
  ValueWithExpr,
} from "../../evaluate/values.js";
import { application, lineage, route } from "../../routes/declare.js";
import { argumentsAt, builder, fileEndingAs, runBlock, topOf } from "../../routes/scripts.js";
import { NOT_MOUNTED } from "../../routes/table.js";
import { calleeName, callsIn, lastName } from "../../routes/written.js";
import { describe, isKind } from "../../syntax/ir.js";
import { controllerMiddleware, instanceWith, MiddlewareGroups } from "./laravel-middleware.js";
import { type LaravelRoute, LaravelRouter } from "./laravel-router.js";

const routers = new WeakMap<Program, LaravelRouter>();

function routerOf(site: Site): LaravelRouter {
  const known = routers.get(site.program) ?? new LaravelRouter(site);
  routers.set(site.program, known);
  return known;
}

/** `config("app.prefix")` is the entry `prefix` of what `config/app.php` returns. */
function config(call: FrameworkCall): Value {
  const [name, ...keys] = textOf(call.args[0]).split(".");
  const file = fileEndingAs(call.program, `config/${name}.php`, call.file);
  const code = file ? call.program.code(file) : null;
  const result = isKind(code, "block") ? code.body.find((statement) => isKind(statement, "return")) : undefined;
  const settings = file && result ? item(call.program.evaluate(result.value, topOf(call, file))) : undefined;
  return (keys.reduce(option, settings) ?? call.args[1])?.value ?? UNKNOWN;
}

const classesIn = (site: Site, files: readonly string[]): Class[] => {
  for (const file of files) site.program.module(file);
  return site.program.classes.filter(({ file, expr }) => files.includes(file) && !expr.abstract);
};
const phpFiles = ({ program }: Site, ...words: string[]): string[] =>
  [...new Set(words.flatMap((word) => program.mentioning(word)))].filter((file) => file.endsWith(".php"));

/** Laravel fills a method's parameters by their types. */
function runInjected(site: Site, method: ValueWithExpr | undefined, router: LaravelRouter): void {
  const parameters = is(method?.value, "closure") ? method.value.expr.parameters : [];
  const args = parameters.map(({ type }) => (/(Router|Registrar)$/.test(lastName(type)) ? router.facade : UNKNOWN));
  runBlock(site, method, args);
}

/** Boots each service provider that may declare routes. */
function readProviders(site: Site, router: LaravelRouter): void {
  const load = (call: Call): void => router.group(call, {}, call.args[0]);
  const inherited = builder({ routes: load, loadRoutesFrom: load }, () => undefined);
  const files = phpFiles(site, "Route", "loadRoutesFrom").filter((file) => /Provider/.test(file));
  for (const provider of classesIn(site, files)) {
    if (!lineage(site, provider).some((base) => nameOf(base)?.endsWith("ServiceProvider"))) continue;
    const instance = instanceWith(provider, inherited);
    const before = router.routes.length;
    runInjected(site, site.program.member(instance, "boot"), router);
    if (router.routes.length === before) runInjected(site, site.program.member(instance, "map"), router);
  }
}

/** `withRouting` and `withMiddleware` in `bootstrap/app.php`. */
function readBootstrap(site: Site, file: string, router: LaravelRouter, groups: MiddlewareGroups): void {
  const calls = callsIn(site.program.code(file)).filter((call) => /^with(Routing|Middleware)$/.test(calleeName(call)));
  for (const written of calls) {
    const call = { ...site, file, line: written.line, ...argumentsAt(site, written, topOf(site, file)) };
    const { named, args } = call;
    if (calleeName(written) === "withMiddleware") {
      runBlock(call, args[0], [groups.configurator()]);
      continue;
    }
    const custom = named.get("using") ?? args[0];
    router.group(call, {}, custom);
    if (custom) continue;
    router.group(
      call,
      { middleware: ["api"], prefix: named.has("apiPrefix") ? textOf(named.get("apiPrefix")) : "api" },
      named.get("api"),
    );
    if (named.has("health"))
      site.program.invoke(site.program.member(router.facade, "get")?.value ?? UNKNOWN, {
        ...call,
        args: itemsOf(named.get("health")),
      });
    router.group(call, { middleware: ["web"] }, named.get("web"));
    router.group(call, {}, named.get("then"));
  }
}

/** The class and method that an action names. */
function targetOf(
  { program }: Site,
  { action, method, namespace, controller, call }: LaravelRoute,
): [owner: ValueWithExpr, method: string] | undefined {
  const [first, second] = itemsOf(action);
  if (!first || is(core(first.value), "closure")) return undefined;
  if (typeof first.value !== "string") return [first, textOf(second) || method || "__invoke"];
  if (controller && !/[@\\]/.test(first.value)) return [controller, first.value];
  const [name = "", own = textOf(second) || method || "__invoke"] = first.value.split("@");
  if (!/[A-Z]/.test(name)) return undefined;
  const candidates = [`${namespace}\\${name}`, name, `App\\Http\\Controllers\\${name}`].map((full) =>
    full.split("\\").filter(Boolean).join("."),
  );
  const found = candidates.map((dotted) => program.import(dotted, call.file)).find((value) => is(value, "class"));
  return [item(found ?? UNKNOWN, { kind: "name", name }), own];
}

function classNameOf({ value, expr }: ValueWithExpr): string {
  return (nameOf(value) ?? describe(expr)).replace(/.*\\/, "");
}

/** An action that names no class is a closure, or a word such as `redirect`. */
function handlerOf(action: ValueWithExpr | undefined): ValueWithExpr | string | undefined {
  return typeof action?.value === "string" ? action.value : action;
}

function declareAll(site: Site, router: LaravelRouter, groups: MiddlewareGroups): void {
  const app = application(site);
  const known = new Map<Class, ((action: string) => string[]) | undefined>();
  for (const declared of router.routes) {
    const { call, methods, prefix, path, middleware, without, action } = declared;
    const [owner, method = ""] = targetOf(site, declared) ?? [];
    const controller = is(owner?.value, "class") ? owner.value : undefined;
    if (controller && !known.has(controller)) {
      const read = site.program.bounded(controller.file, () => controllerMiddleware(site, controller));
      known.set(controller, read);
    }
    // A controller that is not in the repository, or could not be followed, may add middleware of its own.
    const unseen = owner ? [marked("controller")] : [];
    const own = (controller && known.get(controller)?.(method)) ?? unseen;
    const full = `${prefix}/${path}`.split("/").filter(Boolean).join("/");
    route({ ...site, file: call.file, line: call.line }, app, {
      methods: methods.length > 1 ? methods.filter((verb) => verb.toLowerCase() !== "head") : methods,
      // In `{post:slug}` the second name is a column, and no part of the path.
      path: full.replace(/\{(\w+):\w+(\??)\}/g, "{$1$2}"),
      handler: owner ? `${classNameOf(owner)}.${method}` : handlerOf(action),
      handledBy: controller && (site.program.member(controller, method)?.value ?? controller),
      guards: groups
        .expand([...middleware, ...own].filter((name) => !without.includes(name)))
        .filter((name) => !without.includes(name)),
    });
  }
}

export const laravel: Framework = {
  name: "laravel",
  language: "php",
  packages: ["Illuminate.Support.Facades", "Illuminate.Routing", "Route", "Auth", "config", "base_path", "app_path"],
  selfStarting: true,
  values: {
    Route: (site) => routerOf(site).facade,
    Auth: (site) =>
      builder({ routes: (call) => routerOf(site).group(call, {}, item(marked("Auth::routes()"))) }, () => undefined),
  },
  functions: {
    config,
    base_path: ({ args }) => `/${textOf(args[0])}`,
    app_path: ({ args }) => `/app/${textOf(args[0])}`,
  },
  finish(site) {
    const router = routerOf(site);
    const groups = new MiddlewareGroups();
    for (const kernel of classesIn(site, phpFiles(site, "middlewareGroups"))) groups.readKernel(site, kernel);
    readProviders(site, router);
    for (const file of phpFiles(site, "withRouting")) readBootstrap(site, file, router, groups);
    // Without a provider in sight, only the routes of `web.php` are known to have no prefix.
    const hasNoProvider = router.routes.length === 0;
    for (const file of phpFiles(site, "Route").filter((path) => /(^|\/)routes[/.]/i.test(path))) {
      const call = { ...site, file, line: 1, args: [], named: new Map() };
      const prefix = hasNoProvider && file.endsWith("routes/web.php") ? "" : NOT_MOUNTED;
      if (!router.files.has(file)) router.group(call, { prefix }, item(posix.basename(file)));
    }
    declareAll(site, router, groups);
  },
};
