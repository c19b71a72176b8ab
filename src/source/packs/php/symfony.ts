import { posix } from "node:path";
import picomatch from "picomatch";
import { argument, is, itemsOf, marked, textOf, thing } from "../../evaluate/read.js";
import type { Class, Closure, Framework, Router, Site } from "../../evaluate/values.js";
import { isTest } from "../../paths.js";
import { type Annotation, annotationsOf, application, lineage, methodsIn, route } from "../../routes/declare.js";
import { NOT_MOUNTED } from "../../routes/table.js";
import { nodesIn } from "../../routes/written.js";
import { describe, type Expr, isKind } from "../../syntax/ir.js";
import { accessControl, parameterFiller } from "./symfony-access.js";
import { configuredEntries, pathsIn, type RoutingEntry, routingEntries } from "./symfony-config.js";

/** With the verbs of FOSRestBundle. */
const ROUTE = /^(Route|Get|Post|Put|Patch|Delete)$/;
const GUARD = /Granted|^Security$|CsrfToken|Auth|Permission/;
const ROUTING_FILE = /^(.*)config\/(?:routes(?:\/(?!test\/)(?:\w+\/)?[^/]+)?|routing)\.(?:ya?ml|xml|php)$/;

/** Where the routes of an import lie. */
interface Placing {
  prefix: string;
  bareRoot?: boolean;
  methods: string[];
}

const isRoute = ({ name, type }: Annotation): boolean =>
  ROUTE.test(name) && (name === "Route" || (is(type, "unknown") && (!type.package || type.package.startsWith("FOS"))));
const guardsIn = (annotations: Annotation[]): string[] =>
  annotations.flatMap(({ name, label, named }) =>
    GUARD.test(name) && !named.has("name") ? label.replace(/^\w+\\/, "") : [],
  );

function hasRouteAnnotation(node: Expr): boolean {
  const annotations = isKind(node, "function") || isKind(node, "class") ? (node.annotations ?? []) : [];
  return annotations.some((found) => isKind(found, "call") && ROUTE.test(describe(found.callee).replace(/.*\\/, "")));
}

function methodsOf(annotation: Annotation | undefined): string[] {
  if (!annotation) return [];
  if (annotation.name !== "Route") return [annotation.name];
  return itemsOf(annotation.named.get("methods")).map((verb) => /METHOD_(\w+)/.exec(textOf(verb))?.[1] ?? textOf(verb));
}

/** One application: its routing files, and the controllers that they import. */
class SymfonyApplication {
  readonly #app: Router;
  readonly #fill: (text: string) => string;
  /** The files that something has imported. */
  readonly imported = new Set<string>();
  readonly #reading = new Set<string>();

  constructor(
    private readonly site: Site,
    private readonly root: string,
    private readonly controllerFiles: readonly string[],
  ) {
    this.#fill = parameterFiller(site.program, root);
    this.#app = application(site);
    this.#app.guardsAt = accessControl(site.program, root, this.#fill);
  }

  readFile(file: string, placing: Placing): void {
    if (this.#reading.has(file)) return;
    this.imported.add(file);
    this.#reading.add(file);
    if (this.controllerFiles.includes(file)) this.#readControllers(file, placing);
    else for (const entry of routingEntries(this.site, file)) this.readEntry(entry, placing);
    this.#reading.delete(file);
  }

  readEntry(entry: RoutingEntry, outer: Placing): void {
    const methods = outer.methods.length ? outer.methods : entry.methods;
    for (const path of entry.paths) {
      if (entry.resource === undefined) {
        this.#declareEntry(entry, { ...outer, methods }, path);
        continue;
      }
      const placing = {
        prefix: `${outer.prefix}/${path}`.replace(/\/+/g, "/").replace(/\/$/, ""),
        bareRoot: entry.bareRoot,
        methods,
      };
      const files = this.filesOf(entry);
      // The routes of an installed bundle, or of a loader, whose resource is `.`, are not in the repository.
      const isOwnPath = entry.resource !== "." && /^\.|[{*]/.test(entry.resource);
      if (files.length === 0 && !isOwnPath) this.#declare(entry, placing, `/${marked(entry.resource)}`, entry.resource);
      for (const file of files) this.readFile(file, placing);
    }
  }

  /** A resource is a file, a folder, a glob, a class, or a path in a bundle. */
  filesOf({ file, resource = "", excluded = [] }: RoutingEntry): string[] {
    const { paths } = this.site.program;
    if (resource === "routing.controllers") return this.controllerFiles.filter((path) => path.startsWith(this.root));
    if (resource.includes("\\")) return [this.#classNamed(resource, file)?.file ?? []].flat();
    const bundle = /^@(\w+)/.exec(resource)?.[1];
    const bundleFile = bundle && paths.find((path) => posix.basename(path) === `${bundle}.php`);
    const globOf = (written: string): string => {
      if (bundleFile) return posix.join(posix.dirname(bundleFile), written.replace(/^@\w+/, ""));
      const computed = /^(<\?.*?>|%kernel\.project_dir%)/.exec(written)?.[0];
      let start = posix.dirname(file);
      // A start that is computed is taken for the project's folder, or for its `config` if it is named like that.
      if (computed && !computed.includes("__DIR__")) start = this.root + (/conf/i.test(computed) ? "config" : "");
      return posix.join(start || ".", written.slice(computed?.length ?? 0));
    };
    const expanded = (written: string): string[] => {
      // To Symfony `{routes}` is a choice of one. To picomatch it is text with braces.
      const glob = globOf(written)
        .replace(/\/$/, "")
        .replace(/\{(\w+)\}/g, "$1");
      return [glob, `${glob}/**`];
    };
    const fits = picomatch(expanded(resource), { ignore: excluded.flatMap(expanded) });
    const isSource = (path: string): boolean =>
      this.controllerFiles.includes(path) || /\.(ya?ml|xml)$|(config|rout).*\.php$/.test(path);
    return paths.filter((path) => fits(path) && isSource(path));
  }

  #classNamed(name: string, from: string): Class | undefined {
    const { program } = this.site;
    const [file = "", own] = name.split("#");
    const anyPhp = from.endsWith(".php") ? from : `${from}.php`;
    const found = own
      ? program.member(program.module(file), own)?.value
      : program.import(name.replace(/^\\/, "").replaceAll("\\", "."), anyPhp);
    return is(found, "class") ? found : undefined;
  }

  #declareEntry(entry: RoutingEntry, placing: Placing, path: string): void {
    const [name = "", method = "__invoke"] = (entry.controller ?? "").split("::");
    const controller = this.#classNamed(name, entry.file);
    const action = controller && this.site.program.member(controller, method)?.value;
    const handler = name ? `${name.replace(/.*[\\#]/, "")}.${method}` : "(inline)";
    this.#declare(entry, placing, path, handler, controller, is(action, "closure") ? action : undefined);
  }

  #readControllers(file: string, placing: Placing): void {
    const { site } = this;
    site.program.module(file);
    const controllers = site.program.classes.filter((subject) => subject.file === file && !subject.expr.abstract);
    for (const controller of controllers) {
      const outer = annotationsOf(site, controller).filter(isRoute);
      const inherited = lineage(site, controller).flatMap((owner) => (is(owner, "class") ? methodsIn(owner) : []));
      const actions = inherited.filter(
        (method, at) => inherited.findIndex(({ expr }) => expr.name === method.expr.name) === at,
      );
      const mapped = actions.flatMap((action) =>
        annotationsOf(site, action)
          .filter(isRoute)
          .map((annotation) => ({ action, annotation })),
      );
      // A class's `Route` is a prefix for its methods. If none of them has a route, it is the route of `__invoke`.
      const invoke = mapped.length ? undefined : actions.find(({ expr }) => expr.name === "__invoke");
      const base = invoke ? undefined : outer[0];
      const routed = invoke ? outer.map((own) => ({ action: invoke, annotation: own })) : mapped;
      for (const { action, annotation } of routed) {
        const methods = placing.methods.length ? placing.methods : [...methodsOf(base), ...methodsOf(annotation)];
        const [starts, ends] = [pathsIn(base && argument(base, 0, "path")), pathsIn(argument(annotation, 0, "path"))];
        const byLocale = starts.length > 1 && starts.length === ends.length;
        const paths = byLocale
          ? ends.map((end, at) => starts[at] + end)
          : starts.flatMap((start) => ends.map((end) => start + end));
        const place = { file: invoke ? file : action.file, line: annotation.line };
        for (const path of paths)
          this.#declare(
            place,
            { ...placing, methods },
            path,
            `${controller.expr.name}.${action.expr.name}`,
            controller,
            action,
          );
      }
    }
  }

  #declare(
    place: { file: string; line: number },
    placing: Placing,
    path: string,
    handler: string,
    controller?: Class,
    action?: Closure,
  ): void {
    const own = `/${path.replace(/^\/+/, "")}`;
    const full = placing.prefix + (own === "/" && placing.bareRoot && placing.prefix ? "" : own);
    const methods = placing.methods.filter((verb) => placing.methods.length === 1 || verb.toUpperCase() !== "HEAD");
    route({ ...this.site, file: place.file, line: place.line }, this.#app, {
      methods: methods.length ? methods : "any",
      // `{id<\d+>?1}` and `{slug:post}` have more than the parameter's name.
      path: this.#fill(full.replace(/\{!?(\w+)(?::[\w.]+)?(?:<.*?>)?(?:\?[^}]*)?\}/g, "{$1}")),
      handler,
      handledBy: action ?? controller,
      guards: [controller, action].flatMap((subject) => (subject ? guardsIn(annotationsOf(this.site, subject)) : [])),
    });
  }
}

const TOP: Placing = { prefix: "", methods: [] };

/** A kernel's `configureRoutes` stands in place of the default, which reads the files in `config`. */
function readApplication(site: Site, root: string, controllerFiles: readonly string[]): SymfonyApplication {
  const { program } = site;
  const app = new SymfonyApplication(site, root, controllerFiles);
  const kernels = program
    .mentioning("configureRoutes")
    .filter((file) => file.startsWith(root) && /Kernel\.php$/.test(file));
  const entries = kernels.flatMap((file) => {
    const kernel = program.member(program.module(file), posix.basename(file, ".php"))?.value;
    return is(kernel, "class")
      ? configuredEntries(site, program.member({ ...thing(), class: kernel }, "configureRoutes"))
      : [];
  });
  for (const entry of entries.filter((own) => own.resource === undefined || app.filesOf(own).length > 0))
    app.readEntry(entry, TOP);
  const files = program.paths.filter((path) => ROUTING_FILE.exec(path)?.[1] === root);
  const importedByOthers = new Set(
    files.flatMap((file) => routingEntries(site, file)).flatMap((entry) => (entry.resource ? app.filesOf(entry) : [])),
  );
  for (const file of files) if (!app.imported.has(file) && !importedByOthers.has(file)) app.readFile(file, TOP);
  return app;
}

export const symfony: Framework = {
  name: "symfony",
  language: "php",
  packages: [
    "Symfony.Component.Routing",
    "Symfony.Bundle.FrameworkBundle",
    "FOS.RestBundle",
    "Sensio.Bundle.FrameworkExtraBundle",
  ],
  selfStarting: true,
  finish(site) {
    const { program } = site;
    const candidates = program.mentioning("annotations").filter((file) => file.endsWith(".php"));
    const controllerFiles = candidates.filter((file) => nodesIn(program.code(file)).some(hasRouteAnnotation));
    const roots = [...new Set(program.paths.flatMap((path) => ROUTING_FILE.exec(path)?.[1] ?? []))].filter(
      (root) => !/Resources\/$|Bundle\/$/.test(root) && !isTest(root),
    );
    const apps = roots.map((root) => readApplication(site, root, controllerFiles));
    const rest = new SymfonyApplication(site, "", controllerFiles);
    for (const file of controllerFiles.filter((path) => !apps.some(({ imported }) => imported.has(path))))
      rest.readFile(file, { ...TOP, prefix: roots.length ? NOT_MOUNTED : "" });
  },
};
