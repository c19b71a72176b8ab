import { posix } from "node:path";
import { pluralize, singularize } from "inflection";
import { is, marked, thing } from "../../evaluate/read.js";
import type { Class, Framework, Router, Site, Surroundings } from "../../evaluate/values.js";
import { nearest } from "../../imports/tree.js";
import { application, mount, route, router } from "../../routes/declare.js";
import { argumentsAt, fileEndingAs, runBlock, topOf } from "../../routes/scripts.js";
import { calleeName, callsIn, nodesIn, receiverCall } from "../../routes/written.js";
import { type CallExpr, describe, type Expr, isKind } from "../../syntax/ir.js";
import { underscored } from "./conventions.js";
import { deviseRoutes } from "./devise.js";
import { callbacksOf } from "./rails-callbacks.js";
import { type RailsHost, RailsMapper, type RailsRoute } from "./rails-mapper.js";
import { railsPath } from "./rails-scope.js";

const ROUTES_FILE = /(^|\/)config\/routes\.rb$/;
const loosely = (name: string): string => name.toLowerCase().replaceAll("_", "");

/** The `X` of a call `X.routes.draw do … end`. */
function drawnOn(call: CallExpr): Expr | undefined {
  const routes = receiverCall(call);
  const draws = /^(draw|append|prepend)$/.test(calleeName(call)) && isKind(call.args[0], "function");
  return draws && routes && calleeName(routes) === "routes" && isKind(routes.callee, "member")
    ? routes.callee.of
    : undefined;
}

/** What the files in an application's `config` assign to a setting. */
function settingOf({ program }: Site, root: string, key: string): [Expr, file: string] | undefined {
  const isConfig = (path: string): boolean =>
    path === `${root}config/application.rb` || path.startsWith(`${root}config/environments/prod`);
  for (const file of program.mentioning(key).filter(isConfig))
    for (const node of nodesIn(program.code(file)))
      if (node.kind === "set" && isKind(node.target, "member") && node.target.key === key) return [node.value, file];
  return undefined;
}

/** Pairs of a singular and its plural, from `inflect.irregular` and `inflect.uncountable`. */
function inflectionsIn({ program }: Site): [string, string][] {
  const calls = program.mentioning("inflections").flatMap((file) => callsIn(program.code(file)));
  return calls.flatMap((call): [string, string][] => {
    const words = call.args
      .flatMap((arg) => (isKind(arg, "list") ? arg.items : [arg]))
      .filter((word) => typeof word === "string");
    if (calleeName(call) === "uncountable") return words.map((word) => [word, word]);
    return calleeName(call) === "irregular" ? [[words[0] ?? "", words[1] ?? ""]] : [];
  });
}

/** The applications and engines of a repository, and their controllers. */
class RailsProject {
  readonly #engines = new Map<string, Router>();
  readonly #applications = new Map<string, Router>();
  readonly #controllers = new Map<string, Class | undefined>();
  readonly #callbacks = new Map<Class, ((action: string) => string[]) | undefined>();
  readonly #inflections: [string, string][];
  readonly #controllerFiles: string[];

  constructor(private readonly site: Site) {
    this.#inflections = inflectionsIn(site);
    this.#controllerFiles = site.program.paths.filter((path) => path.endsWith("_controller.rb"));
  }

  /** Reads all `routes.draw` blocks. Those of an engine are served only where it is mounted. */
  read(): void {
    const { program } = this.site;
    const draws = program.mentioning("routes").flatMap((file) =>
      callsIn(program.code(file)).flatMap((call) => {
        const owner = drawnOn(call);
        return owner ? [{ file, call, owner: describe(owner).replace(/^::/, "") }] : [];
      }),
    );
    for (const { owner } of draws) if (/Engine$/.test(owner)) this.#engines.set(owner, router(this.site));
    for (const { file, call, owner } of draws) {
      const root = file.replace(/config\/.*|[^/]*$/, "");
      const target = this.#engines.get(owner) ?? this.#application(root);
      const mapper = this.#mapper(target, root, this.#isolatedNamespace(owner));
      const top = topOf(this.site, file);
      top.scope.bases = [mapper.names];
      runBlock({ program, file, line: call.line }, argumentsAt(this.site, call, top).args[0]);
    }
  }

  #application(root: string): Router {
    const [value, file] = settingOf(this.site, root, "relative_url_root") ?? [];
    const base = file ? this.site.program.evaluate(value ?? null, topOf(this.site, file)) : "";
    const app = this.#applications.get(root) ?? application(this.site, typeof base === "string" ? base : "");
    this.#applications.set(root, app);
    return app;
  }

  #isolatedNamespace(engine: string): string {
    const { program } = this.site;
    const isolated = program.mentioning("isolate_namespace").flatMap((file) => callsIn(program.code(file)));
    const names = isolated
      .filter((call) => calleeName(call) === "isolate_namespace")
      .map(({ args }) => describe(args[0] ?? null).replace(/^::/, ""));
    return underscored(names.find((name) => engine.startsWith(`${name}::`)) ?? "");
  }

  #mapper(target: Router, root: string, module: string): RailsMapper {
    const { site } = this;
    const singular = (word: string): string =>
      this.#inflections.find(([, many]) => many === word)?.[0] ?? singularize(word);
    const declare = (found: RailsRoute): void => this.#declare(target, found);
    const drawing = new Set<string>();
    const host: RailsHost = {
      isApiOnly: describe(settingOf(site, root, "api_only")?.[0] ?? null) === "true",
      singular,
      plural: (word) => this.#inflections.find(([one]) => one === word)?.[1] ?? pluralize(word),
      declare,
      deviseFor: (call, name, options, scope) =>
        deviseRoutes(call, name, singular(name), options, scope).forEach(declare),
      mount: (call, app, path, guards) => {
        const name = describe(app.expr).replace(/^::/, "");
        const engine = this.#engines.get(name);
        if (engine) mount(site, target, engine, { prefix: path, guards: [...guards] });
        else declare({ call, verbs: ["any"], path: railsPath(path, marked(name)), guards, endpoint: app });
      },
      draw: (_, name) => {
        const drawn = fileEndingAs(site.program, `routes/${name}.rb`, posix.join(root, "config/routes.rb"));
        if (!drawn || drawing.has(drawn)) return false;
        const within: Surroundings = { file: drawn, scope: { ...thing(), bases: [mapper.names] } };
        drawing.add(drawn);
        site.program.evaluate(site.program.code(drawn), within);
        drawing.delete(drawn);
        return true;
      },
    };
    const mapper = new RailsMapper(host, module);
    return mapper;
  }

  /** Rails finds `admin/users` in `app/controllers/admin/users_controller.rb`. */
  #controller(name: string, from: string): Class | undefined {
    const key = `${from} ${name}`;
    if (!this.#controllers.has(key)) {
      const file = nearest(
        this.#controllerFiles.filter((path) => path.endsWith(`controllers/${name}_controller.rb`)),
        from,
        String,
      );
      const scope = file ? topOf(this.site, file).scope : thing();
      const own = [...scope.fields.keys()].find(
        (declared) => loosely(declared) === loosely(`${posix.basename(name)}controller`),
      );
      const found = this.site.program.member(scope, own ?? "")?.value;
      this.#controllers.set(key, is(found, "class") ? found : undefined);
    }
    return this.#controllers.get(key);
  }

  #declare(target: Router, { call, verbs, path, guards, controller: name, action = "", endpoint }: RailsRoute): void {
    const site = { ...this.site, file: call.file, line: call.line };
    const controller = name ? this.#controller(name, call.file) : undefined;
    if (controller && !this.#callbacks.has(controller)) {
      const read = site.program.bounded(controller.file, () => callbacksOf(site, controller));
      this.#callbacks.set(controller, read);
    }
    // The callbacks of a controller that is not in the repository, or could not be followed, are not known.
    const unseen = name ? [marked("controller")] : [];
    const callbacks = (controller && this.#callbacks.get(controller)?.(action)) ?? unseen;
    const otherHandler = endpoint && isKind(endpoint.expr, "call") ? calleeName(endpoint.expr) : endpoint;
    route(site, target, {
      methods: verbs,
      path,
      handler: name ? `${name}#${action}` : otherHandler,
      handledBy: controller && (site.program.member(controller, action)?.value ?? controller),
      guards: [...guards, ...callbacks],
    });
  }
}

export const rails: Framework = {
  name: "rails",
  language: "ruby",
  packages: ["Rails"],
  selfStarting: true,
  detect: (paths) => paths.some((path) => ROUTES_FILE.test(path)),
  finish: (site) => new RailsProject(site).read(),
};
