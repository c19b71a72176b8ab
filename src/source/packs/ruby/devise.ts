import { item, itemsOf, marked, NULL, option, textOf } from "../../evaluate/read.js";
import type { Call, ValueWithExpr } from "../../evaluate/values.js";
import { topOf } from "../../routes/scripts.js";
import { calleeName, callsIn, lastName, nodesIn } from "../../routes/written.js";
import { describe, type Expr, isKind } from "../../syntax/ir.js";
import type { RailsRoute } from "./rails-mapper.js";
import { type RailsScope, railsPath } from "./rails-scope.js";

/** For each module of a model: its controller, and routes as `METHOD segments action`. */
const MODULES: Record<string, [controller: string, routes: string[]]> = {
  database_authenticatable: ["sessions", ["get sign_in new", "post sign_in create", "delete sign_out destroy"]],
  recoverable: [
    "passwords",
    [
      "get password/new new",
      "get password/edit edit",
      "patch password update",
      "put password update",
      "post password create",
    ],
  ],
  registerable: [
    "registrations",
    [
      "get cancel cancel",
      "get sign_up new",
      "get edit edit",
      "patch  update",
      "put  update",
      "delete  destroy",
      "post  create",
    ],
  ],
  confirmable: ["confirmations", ["get confirmation/new new", "get confirmation show", "post confirmation create"]],
  lockable: ["unlocks", ["get unlock/new new", "get unlock show", "post unlock create"]],
};
const WITHOUT_ROUTES = /^(remember|validat|track|timeout|encrypt)able$/;

/** The modules that an argument of `devise` may name, such as `*(:confirmable if strict)`. */
function modulesIn(arg: Expr): string[] {
  if (typeof arg === "string") return [arg];
  const parts = nodesIn(arg).flatMap((node): unknown[] => Object.values(node).flat());
  const named = parts.filter((part) => typeof part === "string").filter((part) => /^[a-z_]+able$/.test(part));
  return named.length > 0 || !isKind(arg, "spread") ? named : [describe(arg.of)];
}

/** The methods that sign a user out: those of `devise_for`, or else those of the initializer. */
function signOutVerbs(call: Call, options: ReadonlyMap<string, ValueWithExpr>): string[] {
  const { program } = call;
  const [configured] = program
    .mentioning("sign_out_via")
    .filter((file) => file.includes("config/initializers/"))
    .flatMap((file) =>
      nodesIn(program.code(file)).flatMap((node) =>
        node.kind === "set" && lastName(node.target) === "sign_out_via"
          ? item(program.evaluate(node.value, topOf(call, file)))
          : [],
      ),
    );
  return itemsOf(options.get("sign_out_via") ?? configured ?? item("delete")).map(textOf);
}

/** The routes of `devise_for :users`, which depend on the modules that the model names. */
export function deviseRoutes(
  call: Call,
  name: string,
  singular: string,
  options: ReadonlyMap<string, ValueWithExpr>,
  scope: RailsScope,
): RailsRoute[] {
  const { program } = call;
  const model = textOf(options.get("class_name")).replace(/.*::/, "") || singular.replaceAll("_", "");
  const isModel = (file: string): boolean => file.replaceAll("_", "").endsWith(`/${model.toLowerCase()}.rb`);
  const declared = program
    .mentioning("devise")
    .filter(isModel)
    .flatMap((file) => callsIn(program.code(file)));
  const written = declared.filter((found) => calleeName(found) === "devise").flatMap(({ args }) => args);
  const modules = written.flatMap(modulesIn);
  const base = railsPath(
    scope.path,
    options.has("path") && options.get("path")?.value !== NULL ? textOf(options.get("path")) : name,
  );
  const listed = (key: string): string[] => itemsOf(options.get(key)).map((entry) => textOf(entry).replace(/s?$/, "s"));
  if (listed("skip").includes("alls")) return [];
  const segment = (word: string): string => textOf(option(options.get("path_names"), word)) || word;
  return (modules.length ? modules : ["devise_for"]).flatMap((module): RailsRoute[] => {
    const [controller, routes] = MODULES[module] ?? [];
    const common = { call, guards: scope.guards };
    if (!controller || !routes)
      return WITHOUT_ROUTES.test(module) ? [] : [{ ...common, verbs: ["any"], path: railsPath(base, marked(module)) }];
    if (listed("skip").includes(controller) || (options.has("only") && !listed("only").includes(controller))) return [];
    return routes.map((line) => {
      const [verb = "", segments = "", action] = line.split(" ");
      const path = railsPath(base, ...segments.split("/").map(segment));
      return {
        ...common,
        verbs: segments === "sign_out" ? signOutVerbs(call, options) : [verb],
        path,
        action,
        controller: textOf(option(options.get("controllers"), controller)) || `devise/${controller}`,
      };
    });
  });
}
