import { posix } from "node:path";
import { groupBy } from "../../contracts/data.js";
import { callOf, is, isMarked, item, itemsOf, marked, option, textOf, UNKNOWN } from "../evaluate/read.js";
import type { Framework, Router, Site, ValueWithExpr } from "../evaluate/values.js";
import { isTest } from "../paths.js";
import { application, route, unwrap, VERBS } from "../routes/declare.js";
import { declareActions, USE_SERVER } from "./next-actions.js";

const SCRIPT = ["ts", "js", "mjs", "cjs", "mts"];
const PAGE_EXTENSIONS = ["tsx", "ts", "jsx", "js"];
const MAX_PLUGINS = 20;
/** Folders such as `_parts` and `(..)photo`. */
const PRIVATE_OR_INTERCEPTING = /(^|\/)(_|\(\.+\))/;
/** Folders such as `(shop)` and `@modal`. */
const GROUP_OR_SLOT = /^(\(.*\)|@.*)$/;

function projectsIn(paths: readonly string[], text: (path: string) => string | undefined): string[] {
  const marks = paths.filter(
    (path) =>
      /(^|\/)next\.config\.\w+$/.test(path) ||
      (posix.basename(path) === "package.json" && /"next"\s*:/.test(text(path) ?? "")),
  );
  return [...new Set(marks.map((path) => path.replace(/[^/]+$/, "")))];
}

function findFile({ program }: Site, endings: readonly string[], ...stems: string[]): string | undefined {
  return stems
    .flatMap((stem) => endings.map((ending) => `${stem}.${ending}`))
    .find((path) => program.paths.includes(path));
}

/** The configuration may be a function, or lie inside plugins' calls. */
function configOf(site: Site, root: string): ValueWithExpr | undefined {
  const file = findFile(site, SCRIPT, `${root}next.config`);
  const module = file ? site.program.module(file) : UNKNOWN;
  let config: ValueWithExpr | undefined = option(item(module), "default") ?? item(module);
  for (let depth = 0; config && depth < MAX_PLUGINS && !is(config.value, "thing"); depth++)
    config = is(config.value, "closure")
      ? item(site.program.call(config.value, [], site))
      : callOf(config.value)?.args[0];
  return config;
}

/** A file's name without the longest of the project's page extensions. Undefined if it has none. */
function stemOf(file: string, endings: readonly string[]): string | undefined {
  if (file.endsWith(".d.ts")) return undefined;
  const fitting = endings.filter((ending) => file.endsWith(`.${ending}`));
  const longest = Math.max(...fitting.map(({ length }) => length));
  return fitting.length ? file.slice(0, -longest - 1) : undefined;
}

/** Whether the project's middleware runs for a path. Of a matcher's patterns, the common forms are understood. */
function middlewareOf(site: Site, root: string, endings: readonly string[]): (path: string) => string[] {
  const file = findFile(
    site,
    endings,
    ...["middleware", "proxy", "src/middleware", "src/proxy"].map((stem) => root + stem),
  );
  if (!file) return () => [];
  const matchers = itemsOf(option(site.program.member(site.program.module(file), "config"), "matcher"));
  const matches = (path: string, pattern: string): boolean => {
    const except = /^\/\(\(\?!([^)]*)\)/.exec(pattern)?.[1];
    if (except !== undefined) return !except.split("|").some((start) => path.startsWith(`/${start}`));
    const start = pattern.replace(/\/?[:(].*/, "");
    return path === start || (start !== pattern && path.startsWith(`${start}/`));
  };
  return (path) =>
    matchers.length === 0 || matchers.some((matcher) => matches(path, textOf(option(matcher, "source") ?? matcher)))
      ? [posix.basename(file)]
      : [];
}

/** The path that a file serves, if any. Groups and slots are no part of it; private and intercepting folders serve none. */
function pathOf(stem: string): string | undefined {
  const inApp = /^(?:src\/)?app\/(.*\/)?(?:page|route)$/.exec(stem);
  if (inApp) {
    const folders = inApp[1] ?? "";
    if (PRIVATE_OR_INTERCEPTING.test(folders)) return undefined;
    const segments = folders.split("/").filter((part) => part && !GROUP_OR_SLOT.test(part));
    return `/${segments.join("/")}`;
  }
  const page = /^(?:src\/)?pages(\/.*)$/.exec(stem)?.[1];
  return page && !/^\/(_app|_document|_error|404|500)$|\/_middleware$/.test(page)
    ? page.replace(/\/index$/, "") || "/"
    : undefined;
}

function declareFile(site: Site, app: Router, stem: string, path: string, guards: string[]): void {
  const module = site.program.module(site.file);
  const declare = (methods: string, name: string, found: ValueWithExpr | undefined): void => {
    const value = found && unwrap(found).value;
    const line = is(value, "closure") && value.file === site.file ? value.expr.line : 1;
    route({ ...site, line }, app, { methods, path, handler: found ?? name, guards });
  };
  if (/^(src\/)?app\/(.*\/)?route$/.test(stem))
    for (const verb of VERBS.map((name) => name.toUpperCase())) {
      const handler = is(module, "thing") ? site.program.member(module, verb) : undefined;
      if (handler) declare(verb, verb, handler);
    }
  else declare(/^(src\/)?pages\/api(\/|$)/.test(stem) ? "ANY" : "GET", "default", option(item(module), "default"));
}

function declareProject(site: Site, root: string, files: readonly string[]): void {
  const config = configOf(site, root);
  const app = application(site, textOf(option(config, "basePath")));
  const listed = itemsOf(option(config, "pageExtensions")).map(textOf);
  const doubt = listed.some(isMarked) ? marked("pageExtensions") : "";
  const endings = listed.length && !doubt ? listed : [...PAGE_EXTENSIONS, ...listed];
  const guardsFor = middlewareOf(site, root, endings);
  const pages = new Map<string, string>();
  for (const file of files) {
    const stem = stemOf(file.slice(root.length), endings);
    const path = stem && pathOf(stem);
    if (!path) continue;
    pages.set(file, path);
    declareFile({ ...site, file }, app, stem, path + doubt, guardsFor(path));
  }
  const own = new Set(files);
  for (const file of site.program.mentioning(USE_SERVER).filter((path) => own.has(path)))
    declareActions({ ...site, file }, app.prefix, pages.get(file), guardsFor);
}

export const next: Framework = {
  name: "nextjs",
  language: "javascript",
  packages: [],
  detect: (paths, text) => projectsIn(paths, text).length > 0,
  finish(site) {
    const { program } = site;
    const roots = projectsIn(program.paths, (path) => program.text(path)).filter((root) => !isTest(root));
    const innermostFirst = roots.toSorted((a, b) => b.length - a.length);
    const sources = program.paths.filter((file) => !/__tests__|\.(test|spec)\./.test(file));
    // A shared package of a monorepo can hold actions too.
    const projects = groupBy(sources, (file) => innermostFirst.find((root) => file.startsWith(root)));
    for (const root of roots) declareProject(site, root, projects.get(root) ?? []);
    const shared = new Set(projects.get(undefined));
    for (const file of program.mentioning(USE_SERVER).filter((path) => shared.has(path)))
      declareActions({ ...site, file }, "", undefined, () => []);
  },
};
