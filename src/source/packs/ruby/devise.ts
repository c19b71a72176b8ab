import { item, marked, NULL, option, textOf, textsOf } from "../../evaluate/read.js";
import type { Call, ValueWithExpr } from "../../evaluate/values.js";
import { topOf } from "../../routes/scripts.js";
import { calleeName, callsIn, lastName, type Node, nodesIn } from "../../routes/written.js";
import { describe, type Expr, isKind } from "../../syntax/ir.js";
import type { RailsRoute } from "./rails-mapper.js";
import { type RailsScope, railsPath } from "./rails-scope.js";

/** For each module of a model: its controller, and routes as `METHOD segments action`. The segments may be empty. */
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
/** The unlock routes serve the link in an email, which these values of `unlock_strategy` never send. */
const UNLOCKS_WITHOUT_EMAIL = ["none", "time"];

/** The modules that an argument of `devise` may name, such as `*(:confirmable if strict)`. */
function modulesIn(arg: Expr): string[] {
  if (typeof arg === "string") return [arg];
  const parts = nodesIn(arg).flatMap((node): unknown[] => Object.values(node).flat());
  const named = parts.filter((part) => typeof part === "string").filter((part) => /^[a-z_]+able$/.test(part));
  return named.length > 0 || !isKind(arg, "spread") ? named : [describe(arg.of)];
}

/** What these files give a setting: as in `config.name = value`, or as an option of a model's `devise`. */
function settingIn(call: Call, files: readonly string[], name: string): ValueWithExpr | undefined {
  const { program } = call;
  const valuesIn = (node: Node): Expr[] => {
    if (node.kind === "set" && lastName(node.target) === name) return [node.value];
    if (node.kind !== "call" || calleeName(node) !== "devise") return [];
    return (node.named ?? []).filter(([key]) => key === name).map(([, value]) => value);
  };
  for (const file of files) {
    const value = nodesIn(program.code(file)).flatMap(valuesIn).at(-1);
    if (value !== undefined) return item(program.evaluate(value, topOf(call, file)));
  }
  return undefined;
}

function initializerSetting(call: Call, name: string): ValueWithExpr | undefined {
  const initializers = call.program.mentioning(name).filter((file) => file.includes("config/initializers/"));
  return settingIn(call, initializers, name);
}

/** The modules that a model names, less `lockable` if that has no routes. Nothing if the model is not found. */
function modulesOf(call: Call, model: string): string[] | undefined {
  const { program } = call;
  const isModel = (file: string): boolean => file.replaceAll("_", "").endsWith(`/${model.toLowerCase()}.rb`);
  const files = program.mentioning("devise").filter(isModel);
  const declarations = files.flatMap((file) => callsIn(program.code(file))).filter((at) => calleeName(at) === "devise");
  const modules = declarations.flatMap(({ args }) => args).flatMap(modulesIn);
  if (modules.length === 0) return undefined;
  const strategy = settingIn(call, files, "unlock_strategy") ?? initializerSetting(call, "unlock_strategy");
  return UNLOCKS_WITHOUT_EMAIL.includes(textOf(strategy)) ? modules.filter((name) => name !== "lockable") : modules;
}

/** The methods that sign a user out: those of `devise_for`, or else those of the initializer. */
function signOutVerbs(call: Call, options: ReadonlyMap<string, ValueWithExpr>): string[] {
  return textsOf(options.get("sign_out_via") ?? initializerSetting(call, "sign_out_via") ?? item("delete"));
}

/** The routes of `devise_for :users`, which depend on the modules that the model names. */
export function deviseRoutes(
  call: Call,
  name: string,
  singular: string,
  options: ReadonlyMap<string, ValueWithExpr>,
  scope: RailsScope,
): RailsRoute[] {
  const model = textOf(options.get("class_name")).replace(/.*::/, "") || singular.replaceAll("_", "");
  // A model that is not found counts as one unknown module, which gives a marked route.
  const modules = modulesOf(call, model) ?? ["devise_for"];
  const ownPath = options.get("path");
  const base = railsPath(scope.path, ownPath && ownPath.value !== NULL ? textOf(ownPath) : name);
  if (textsOf(options.get("skip")).includes("all")) return [];
  // Devise takes `:session` for `:sessions`.
  const listed = (key: string): string[] => textsOf(options.get(key)).map((entry) => entry.replace(/s?$/, "s"));
  const segment = (word: string): string => textOf(option(options.get("path_names"), word)) || word;
  return modules.flatMap((module): RailsRoute[] => {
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
