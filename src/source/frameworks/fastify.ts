import { posix } from "node:path";
import { callOf, core, is, item, itemsOf, nameOf, option, textOf, thing, UNKNOWN } from "../evaluate/read.js";
import type { Framework, FrameworkCall, Method, Router, Value, ValueWithExpr } from "../evaluate/values.js";
import {
  application,
  canHandle,
  chained,
  forVerbs,
  group,
  labels,
  methodsOf,
  route,
  SCRIPT_VERBS,
  use,
} from "../routes/declare.js";
import { joinPath } from "../routes/table.js";

const HOOKS = ["onRequest", "preParsing", "preValidation", "preHandler"];
const AUTOHOOKS = /^[_.]?auto_?hooks\./i;
/** A script directly in a folder that is neither a test nor a file of types. */
const PLUGIN_FILE = /^[^/]+(?<!\.d|\.test|\.spec)\.[cm]?[jt]s$/;

const hooksIn = (options: ValueWithExpr | undefined): string[] => labels(...HOOKS.map((hook) => option(options, hook)));

const declare =
  (methods: string): Method =>
  (self, call) => {
    const [path, options, last] = call.args;
    const handler = last ?? option(options, "handler") ?? options;
    if (canHandle(handler)) route(call, self, { methods, path: textOf(path), handler, guards: hooksIn(options) });
  };

function pluginOf({ program }: FrameworkCall, module: Value): Value {
  return (is(module, "thing") && program.member(module, "default")?.value) || module;
}

/** A plugin gets a context of its own, unless `fastify-plugin` wraps it, which also makes Fastify ignore the prefix. */
function register(call: FrameworkCall, parent: Router, module: Value, prefix: string, options: Value = thing()): void {
  const plugin = pluginOf(call, module);
  if (!is(core(plugin), "closure")) return;
  const wrapper = callOf(plugin)?.callee;
  const shared = is(wrapper, "unknown") && wrapper.package === "fastify-plugin";
  call.program.call(plugin, [shared ? parent : group(call, parent, prefix), options], call);
}

/** `@fastify/autoload`: a folder's files are plugins, and its subfolders' names are their prefixes. */
function autoload(
  call: FrameworkCall,
  parent: Router,
  folder: string,
  prefix: string,
  settings: ValueWithExpr | undefined,
): void {
  const { program } = call;
  const inside = program.paths.filter((path) => path.startsWith(folder)).map((path) => path.slice(folder.length));
  const files = inside.filter((name) => PLUGIN_FILE.test(name));
  const hookFiles = files.filter((name) => AUTOHOOKS.test(name));
  const index = files.find((name) => name.startsWith("index."));
  // Without hooks of its own a folder is no context, so its shared plugins reach the whole application.
  const context = hookFiles.length > 0 ? group(call, parent) : parent;
  const load = (name: string): Value => program.module(folder + name);
  if (option(settings, "autoHooks"))
    for (const name of hookFiles) program.call(pluginOf(call, load(name)), [context, thing()], call);
  for (const name of index ? [index] : files.filter((file) => !hookFiles.includes(file))) {
    const full = joinPath(prefix, textOf(program.member(load(name), "autoPrefix")));
    const options = { ...thing({ prefix: full }), bases: [option(settings, "options")?.value ?? UNKNOWN] };
    register(call, context, load(name), full, options);
  }
  const prefixes = nameOf(option(settings, "dirNameRoutePrefix")?.value) !== "false";
  const hooksReach = option(settings, "cascadeHooks") ? context : parent;
  const subfolders = new Set(inside.filter((path) => path.includes("/")).map((path) => path.split("/")[0] ?? ""));
  for (const name of subfolders) {
    // With `routeParams`, the folder `_id` stands for `:id`.
    const segment = option(settings, "routeParams") ? name.replace(/^_|(?<=-)_/g, ":") : name;
    autoload(call, hooksReach, `${folder}${name}/`, prefixes ? joinPath(prefix, `/${segment}`) : prefix, settings);
  }
}

const newApp = (call: FrameworkCall): Value => application(call);

export const fastify: Framework = {
  name: "fastify",
  language: "javascript",
  packages: ["fastify"],
  detect: (paths, text) =>
    paths.some((path) => path.endsWith("package.json") && /"fastify"\s*:/.test(text(path) ?? "")),
  functions: { default: newApp, fastify: newApp, Fastify: newApp },
  types: { FastifyInstance: "router" },
  parameters: ["fastify"],
  methods: {
    ...forVerbs(SCRIPT_VERBS, declare),
    ...chained(
      "withTypeProvider",
      "decorate",
      "decorateRequest",
      "setErrorHandler",
      "setValidatorCompiler",
      "addSchema",
    ),
    route: (self, call) => {
      const [options = item(UNKNOWN)] = call.args;
      const path = textOf(option(options, "url") ?? option(options, "path") ?? options);
      const methods = methodsOf(option(options, "method") ?? options);
      route(call, self, { methods, path, handler: option(options, "handler"), guards: hooksIn(options) });
    },
    addHook: (self, call) => {
      const hook = textOf(call.args[0]);
      const guards = labels(call.args[1]).map((label) => (label === "(inline)" ? `${hook} hook` : label));
      if (HOOKS.includes(hook)) use(call, self, guards, { always: true });
    },
    register: (self, call) => {
      const [plugin, options] = call.args;
      const value = itemsOf(plugin)[0]?.value ?? UNKNOWN;
      if (!is(value, "unknown") || !/^@?fastify.autoload$/.test(value.package ?? ""))
        return register(call, self, value, textOf(option(options, "prefix")), options?.value);
      // fastify-cli makes the application itself, and hands it to the file that loads the folders.
      self.app = true;
      // An unknown helper, as in `here("routes")`, is tried beside the file.
      const dir = option(options, "dir");
      const relative = callOf(dir?.value)?.args.at(-1);
      const folder = posix.join("/", relative ? posix.dirname(call.file) : "", textOf(relative ?? dir), "/").slice(1);
      autoload(call, self, folder, textOf(option(option(options, "options"), "prefix")), options);
    },
  },
};
