import {
  callOf,
  core,
  entriesOf,
  is,
  item,
  itemsOf,
  listOf,
  nameOf,
  option,
  textOf,
  UNKNOWN,
} from "../evaluate/read.js";
import type { Class, Framework, Router, Site, Value, ValueWithExpr } from "../evaluate/values.js";
import { nearest } from "../imports/tree.js";
import { type Annotation, annotationsOf, application, labels, lineage, methodsIn, route } from "../routes/declare.js";
import { joinPath } from "../routes/table.js";
import { type AppliedMiddleware, middlewareFor, middlewareOf } from "./nest-middleware.js";

const MAPPING = /^(Get|Post|Put|Patch|Delete|Head|Options|All|Search|Sse)$/;
const DESCRIPTIVE =
  /^(Api[A-Z]\w*|Controller|HttpCode|Header|Redirect|Render|Version|SerializeOptions|Injectable|Use(Filters|Pipes))$/;

const setting = (app: Router, name: string): ValueWithExpr | undefined => app.properties.fields.get(name)?.item;
const remember = (app: Router, name: string, value: ValueWithExpr | undefined): void =>
  void app.properties.fields.set(name, { item: value });
const named = (annotations: Annotation[], name: string): ValueWithExpr | undefined =>
  annotations.find((found) => found.name === name)?.args[0];

/** They run after all middleware, so they are not among the router's own. */
function addGlobalGuards(app: Router, guards: string[]): void {
  remember(app, "guards", item(listOf([...itemsOf(setting(app, "guards")), ...guards.map((guard) => item(guard))])));
}

function guardsIn(annotations: Annotation[]): string[] {
  return annotations.flatMap(({ name, label, args }) => {
    if (name === "UseGuards" || name === "UseInterceptors") return labels(...args);
    return MAPPING.test(name) || DESCRIPTIVE.test(name) ? [] : [label];
  });
}

/** `config.get("app.prefix", "api")` is the default in `registerAs("app", …)`, or else its own. */
function configured(site: Site, prefix: ValueWithExpr | undefined): ValueWithExpr | undefined {
  // `config.get("app").prefix` reads the same.
  const fields: string[] = [];
  let source = prefix?.value;
  while (is(source, "unknown") && source.name && source.owner) {
    fields.unshift(source.name);
    source = source.owner;
  }
  const reading = callOf(source);
  const [space, ...keys] = reading?.name?.startsWith("get") ? [...textOf(reading.args[0]).split("."), ...fields] : [];
  if (!space) return prefix;
  for (const file of site.program.mentioning("registerAs"))
    for (const [, { value }] of entriesOf(site.program.module(file))) {
      const [name, factory] = callOf(value)?.args ?? [];
      if (name?.value !== space || !factory) continue;
      const found = keys.reduce(option, item(site.program.call(factory.value, [], site)) as ValueWithExpr | undefined);
      if (typeof found?.value === "string") return found;
    }
  return typeof reading?.args[1]?.value === "string" ? reading.args[1] : prefix;
}

/** What the modules say: `RouterModule`'s prefixes for controllers, and `APP_GUARD`s with their files. */
function readModules(site: Site): { prefixes: Map<Value, string>; guards: [string, string][] } {
  const metadata = (module: Value | undefined): ValueWithExpr | undefined =>
    is(module, "class") ? named(annotationsOf(site, module), "Module") : undefined;
  const prefixes = new Map<Value, string>();
  const guards: [string, string][] = [];
  const place = (entry: ValueWithExpr, outer: string): void => {
    const prefix = joinPath(outer, textOf(option(entry, "path")));
    const controllers = option(metadata((option(entry, "module") ?? entry).value), "controllers");
    for (const { value } of itemsOf(controllers)) prefixes.set(value, prefix);
    for (const child of itemsOf(option(entry, "children"))) place(child, prefix);
  };
  for (const module of [...site.program.classes]) {
    const declared = metadata(module);
    for (const { value } of itemsOf(option(declared, "imports"))) {
      const made = callOf(value);
      if (is(made?.callee, "unknown") && nameOf(made.callee.owner) === "RouterModule")
        for (const entry of itemsOf(made.args[0])) place(entry, "");
    }
    for (const provider of itemsOf(option(declared, "providers")))
      if (nameOf(option(provider, "provide")?.value) === "APP_GUARD")
        for (const guard of labels(option(provider, "useClass") ?? option(provider, "useExisting")))
          guards.push([module.file, guard]);
  }
  return { prefixes, guards };
}

function versionsOf(app: Router, own: ValueWithExpr | undefined): string[] {
  const versioning = setting(app, "versioning");
  const type = option(versioning, "type");
  if (!versioning || (type && nameOf(type.value) !== "URI")) return [""];
  const prefix = option(versioning, "prefix");
  const start = nameOf(prefix?.value) === "false" ? "" : textOf(prefix) || "v";
  const versions = itemsOf(own ?? option(versioning, "defaultVersion"));
  if (versions.length === 0) return [""];
  return versions.map((version) => (nameOf(version.value) === "VERSION_NEUTRAL" ? "" : start + textOf(version)));
}

function isExcluded(app: Router, verb: string, path: string): boolean {
  const bare = (text: string): string => text.replace(/^\/|\/$/g, "");
  return itemsOf(setting(app, "exclude")).some((entry) => {
    if (![verb, "ALL"].includes(nameOf(option(entry, "method")?.value) ?? verb)) return false;
    const [start = "", wildcard] = bare(textOf(option(entry, "path") ?? entry)).split(/\(\.\*\)|\{?\*/);
    return wildcard === undefined ? bare(path) === start : bare(path).startsWith(bare(start));
  });
}

function declareController(
  site: Site,
  controller: Class,
  app: Router,
  modulePrefix: string,
  middleware: AppliedMiddleware[],
): void {
  const outer = annotationsOf(site, controller);
  const options = named(outer, "Controller");
  const orEmpty = (paths: ValueWithExpr | undefined): string[] => (paths ? itemsOf(paths).map(textOf) : [""]);
  const bases = orEmpty(is(options?.value, "thing") ? option(options, "path") : options);
  const seen = new Set<string | undefined>();
  const global = itemsOf(setting(app, "guards")).map(textOf);
  for (const method of lineage(site, controller).flatMap((owner) => (is(owner, "class") ? methodsIn(owner) : []))) {
    const annotations = seen.has(method.expr.name) ? [] : annotationsOf(site, method);
    seen.add(method.expr.name);
    const mapping = annotations.find(({ name }) => MAPPING.test(name));
    if (!mapping) continue;
    const verb = mapping.name === "Sse" ? "GET" : mapping.name.toUpperCase();
    const paths = bases.flatMap((base) =>
      orEmpty(mapping.args[0]).map((own) => joinPath(joinPath(modulePrefix, base), own)),
    );
    for (const version of versionsOf(app, named(annotations, "Version") ?? option(options, "version")))
      for (const path of paths)
        route({ ...site, file: method.file, line: mapping.line }, app, {
          methods: verb,
          path: joinPath(isExcluded(app, verb, path) ? "" : textOf(setting(app, "prefix")), joinPath(version, path)),
          handler: `${controller.expr.name}.${method.expr.name}`,
          handledBy: method,
          guards: [
            ...middlewareFor(middleware, { controller, verb, path }),
            ...global,
            ...guardsIn(outer),
            ...guardsIn(annotations),
          ],
        });
  }
}

export const nest: Framework = {
  name: "nestjs",
  language: "javascript",
  packages: ["@nestjs/core", "@nestjs/common"],
  functions: {
    create: (call) => {
      const app = application(call);
      const root = core(call.args[0]?.value ?? UNKNOWN);
      remember(app, "file", item(is(root, "class") ? root.file : call.file));
      return app;
    },
  },
  methods: {
    setGlobalPrefix: (app, { args }) => {
      remember(app, "prefix", args[0]);
      remember(app, "exclude", option(args[1], "exclude"));
    },
    enableVersioning: (app, { args }) => remember(app, "versioning", args[0] ?? item(UNKNOWN)),
    useGlobalGuards: (app, { args }) => addGlobalGuards(app, labels(...args)),
  },
  finish(site) {
    const { program, framework } = site;
    // Of two applications on one module, such as a server and a script, the one that sets more is the server.
    const apps = program.routers
      .filter((app) => app.framework === framework)
      .sort((a, b) => b.properties.fields.size - a.properties.fields.size);
    if (apps.length === 0) apps.push(application(site));
    const rootOf = (app: Router): string => textOf(setting(app, "file"));
    const appFor = (file: string): Router => {
      const above = apps.filter((app) => file.startsWith(rootOf(app).replace(/[^/]+$/, "")));
      return nearest(above.length ? above : apps, file, rootOf) as Router;
    };
    for (const app of apps) remember(app, "prefix", configured(site, setting(app, "prefix")));
    const { prefixes, guards } = readModules(site);
    for (const [file, guard] of guards) addGlobalGuards(appFor(file), [guard]);
    const annotated = (wanted: string): Class[] =>
      [...program.classes].filter((subject) => annotationsOf(site, subject).some(({ name }) => name === wanted));
    const middleware = annotated("Module").flatMap((module) => middlewareOf(site, module));
    for (const controller of annotated("Controller")) {
      const app = appFor(controller.file);
      const own = middleware.filter(({ file }) => appFor(file) === app);
      declareController(site, controller, app, prefixes.get(controller) ?? "", own);
    }
  },
};
