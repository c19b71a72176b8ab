import {
  argument,
  core,
  is,
  isMarked,
  item,
  itemsOf,
  listOf,
  marked,
  nameOf,
  native,
  option,
  routerOf,
  textOf,
  thing,
  UNKNOWN,
  withRivals,
} from "../evaluate/read.js";
import type { Framework, FrameworkCall, Router, Site, Value, ValueWithExpr } from "../evaluate/values.js";
import { application, mount, route, router, use } from "../routes/declare.js";
import { describe } from "../syntax/ir.js";
import { declareView, declareViewSet, lookupOf } from "./django-views.js";

/** A regular expression as a path: `^users/(?P<id>[0-9]+)/?$` reads `users/<id>/`. */
function fromPattern(pattern: string): string {
  let path = "";
  for (let at = 0; at < pattern.length; at++) {
    const name = /^\(\?P<(\w+)>/.exec(pattern.slice(at))?.[1];
    if (!name) {
      path += pattern.charAt(at);
      continue;
    }
    let depth = 0;
    for (const token of pattern.slice(at).matchAll(/\\.|\[(?:\\.|[^\]\\])*\]|[()]/g)) {
      if (token[0] === "(") depth++;
      if (token[0] === ")") depth--;
      if (depth > 0) continue;
      at += token.index;
      break;
    }
    path += `<${name}>`;
  }
  return path
    .replace(/^\^|\$$|\\Z$/g, "")
    .replace(/\/\?$/, "/")
    .replace(/\\([./_-])/g, "$1");
}

/** A router for `include(x)`, where `x` is a module, its name, a list of patterns, or a pair that starts with one. */
function include(site: Site, source: ValueWithExpr | undefined): Router {
  const { program } = site;
  const included = router(site);
  const parts = itemsOf(source).filter((part, index) => index === 0 || typeof part.value !== "string");
  for (const part of parts) {
    const module = typeof part.value === "string" ? program.import(part.value, site.file) : part.value;
    const patterns = is(module, "thing") && !routerOf(module) ? program.member(module, "urlpatterns") : item(module);
    for (const { value } of itemsOf(patterns)) {
      const child = routerOf(value);
      if (child) mount(site, included, child);
    }
    // An installed application's patterns are not in the repository.
    if (is(module, "unknown") && parts.length === 1) {
      const name = typeof part.value === "string" ? part.value : describe(part.expr);
      route(site, included, { methods: "any", path: isMarked(name) ? name : marked(name), handler: name });
    }
  }
  return included;
}

const pattern =
  (convert: (path: string) => string) =>
  (call: FrameworkCall): Value => {
    const made = router(call);
    const path = convert(textOf(argument(call, 0, "route", "regex")));
    const view = argument(call, 1, "view") ?? item(UNKNOWN);
    const includes = routerOf(view.value) || is(view.value, "list") || nameOf(view.value) === "urls";
    if (includes) mount(call, made, include(call, view), { prefix: path });
    else declareView(call, made, path, view);
    return made;
  };

function restRouter(call: FrameworkCall, prefix: string = ""): Router {
  const made = router(call, prefix);
  made.properties.fields.set("trailing_slash", { item: argument(call, "trailing_slash") });
  // `a.registry.extend(b.registry)` joins two routers.
  const extend = native(({ args: [other] }) => {
    const child = routerOf(option(other, "<router>")?.value);
    return child ? mount(call, made, child) : UNKNOWN;
  });
  made.properties.fields.set("registry", { item: item(thing({ extend, "<router>": made })) });
  return made;
}

/** drf-nested-routers: its paths lie below the detail path of a view set that the parent has. */
function nestedRouter(call: FrameworkCall): Router {
  const parent = routerOf(argument(call, 0, "parent_router")?.value);
  const name = textOf(argument(call, 1, "parent_prefix"));
  const key = textOf(parent?.properties.fields.get(`lookup ${name}`)?.item) || "pk";
  return restRouter(call, `${parent?.prefix ?? ""}${name}/<${textOf(call.named.get("lookup")) || "parent"}_${key}>/`);
}

const settingsFiles = ({ program }: Site): string[] => program.mentioning("ROOT_URLCONF");

/** The environment picks one of the settings modules, so they count as far as they agree. */
function settingsOf(site: Site): Value | undefined {
  const modules = settingsFiles(site).map((file) => site.program.module(file));
  return modules.length ? withRivals(modules.reverse()) : undefined;
}

export const django: Framework = {
  name: "django",
  language: "python",
  packages: ["django", "rest_framework", "rest_framework_nested"],
  joins: "plain",
  functions: {
    path: pattern((path) => path),
    re_path: pattern(fromPattern),
    url: pattern(fromPattern),
    include: (call) => include(call, argument(call, 0, "arg")),
    i18n_patterns: (call) => {
      const made = include(call, item(listOf(call.args)));
      if (nameOf(call.named.get("prefix_default_language")?.value) !== "False") made.prefix = "<language>/";
      return listOf([item(made)]);
    },
    format_suffix_patterns: ({ args }) => args[0]?.value ?? UNKNOWN,
    DefaultRouter: (call) => restRouter(call),
    SimpleRouter: (call) => restRouter(call),
    NestedSimpleRouter: nestedRouter,
    NestedDefaultRouter: nestedRouter,
  },
  extension: { packages: /rest_framework|drf/, create: (call) => restRouter(call) },
  values: { settings: (site) => settingsOf(site) },
  aliases: ["urls"],
  methods: {
    get_urls: (self) => self,
    register: (self, call) => {
      const prefix = textOf(argument(call, 0, "prefix"));
      const viewSet = argument(call, 1, "viewset") ?? item(UNKNOWN);
      const view = core(viewSet.value);
      const slash = nameOf(self.properties.fields.get("trailing_slash")?.item?.value) === "False" ? "" : "/";
      const pathOf = (...parts: string[]): string => {
        const path = [prefix, ...parts].filter(Boolean).map(fromPattern).join("/");
        return path && path + slash;
      };
      if (!is(view, "class"))
        return route(call, self, { methods: "any", path: `${prefix}/${textOf(viewSet)}`, handler: viewSet });
      self.properties.fields.set(`lookup ${prefix}`, { item: item(lookupOf(call, view)) });
      declareViewSet(call, self, view, pathOf);
    },
  },
  finish(site) {
    for (const file of settingsFiles(site)) {
      const settings = site.program.module(file);
      const root = site.program.member(settings, "ROOT_URLCONF");
      if (typeof root?.value !== "string") continue;
      const app = application(site);
      const middleware = itemsOf(site.program.member(settings, "MIDDLEWARE")).map(textOf);
      // Django's stock middleware is in front of everything and refuses nobody.
      const guards = middleware.filter(
        (name) => !isMarked(name) && (!name.startsWith("django.") || name.includes("LoginRequired")),
      );
      use(
        site,
        app,
        guards.map((name) => name.replace(/.*\./, "")),
      );
      mount(site, app, include({ ...site, file, line: 1 }, root));
    }
  },
};
