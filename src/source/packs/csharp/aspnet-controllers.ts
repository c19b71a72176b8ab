import { groupBy } from "../../../contracts/data.js";
import { argument, is, itemsOf, marked, nameOf, textOf } from "../../evaluate/read.js";
import type { Class, Closure, Router, Site } from "../../evaluate/values.js";
import { isTest } from "../../paths.js";
import { type Annotation, annotationsOf, lineage, methodsIn, route } from "../../routes/declare.js";

const HTTP_VERB = /^Http(Get|Post|Put|Patch|Delete|Head|Options)$/;
const GUARD = /Authori[sz]|Anonymous|Permission|Require|AntiForgery|Filter$|ApiKey|Admin|Role|Auth$/i;
/** Public methods that the framework calls itself. */
const NOT_AN_ACTION = /^(Dispose|On(Action|Result)Execut\w+)$/;

/** A pattern of `MapControllerRoute`, with the values that it gives to names which it lacks. */
export interface ConventionalRoute {
  pattern: string;
  defaults: Map<string, string>;
  target: Router;
}

/** What start-up code has said of all controllers. */
export interface ControllerConventions {
  target: Router;
  conventional: ConventionalRoute[];
  /** Code rewrites what `[controller]` and `[action]` stand for, or puts a prefix before every route. */
  rewritesTokens: boolean;
  prefix: string;
}

export function guardsIn(annotations: readonly Annotation[]): string[] {
  return annotations.flatMap(({ name, label }) => (GUARD.test(name) && !/^(Required|Swagger)/.test(name) ? label : []));
}

function templateOf(annotation: Annotation): string | undefined {
  // The repository's own kind of route attribute builds its template in code.
  if (/.Route$/.test(annotation.name)) return marked(annotation.label);
  const isRouting = annotation.name === "Route" || HTTP_VERB.test(annotation.name);
  const given = isRouting
    ? argument(annotation, 0, "template")
    : annotation.name === "AcceptVerbs"
      ? annotation.named.get("Route")
      : undefined;
  return given && textOf(given);
}

function verbsOf({ name, args }: Annotation): string[] {
  return name === "AcceptVerbs" ? itemsOf(...args).map(textOf) : (HTTP_VERB.exec(name)?.slice(1) ?? []);
}

/** An action's templates with their methods. A verb without a template limits each `[Route]`, or else stands alone. */
function selectorsOf(annotations: readonly Annotation[]): { template?: string; verbs: string[] }[] {
  const bare = annotations.filter((found) => templateOf(found) === undefined).flatMap(verbsOf);
  const routed = annotations.filter((found) => templateOf(found) !== undefined);
  const selectors = routed.map((found) => ({
    template: templateOf(found),
    verbs: verbsOf(found).length ? verbsOf(found) : bare,
  }));
  const hasPlainRoute = routed.some((found) => verbsOf(found).length === 0);
  return selectors.length === 0 || (bare.length > 0 && !hasPlainRoute) ? [...selectors, { verbs: bare }] : selectors;
}

/** The path of an action under a conventional pattern, if the pattern can lead to it. */
function conventionalPath(
  { pattern, defaults }: ConventionalRoute,
  tokens: Record<string, string>,
): string | undefined {
  let path = pattern;
  for (const [key, value] of Object.entries(tokens)) {
    const slot = new RegExp(`\\{${key}\\b[^}]*\\}`, "i");
    const fits = slot.test(path) ? value !== "" : (defaults.get(key) ?? "").toLowerCase() === value.toLowerCase();
    if (!fits) return undefined;
    path = path.replace(slot, value);
  }
  return path;
}

/** `parts` are the declarations of one partial class. */
function declareController(site: Site, parts: readonly Class[], conventions: ControllerConventions): void {
  const ancestors = parts.flatMap((part) => lineage(site, part).slice(1));
  const levels = [parts, ...ancestors.flatMap((base) => (is(base, "class") ? [[base]] : []))];
  const byLevel = levels.map((level) => level.flatMap((owner) => annotationsOf(site, owner)));
  const outer = byLevel.flat();
  const className = parts[0]?.expr.name ?? "";
  const has = (pattern: RegExp): boolean => outer.some(({ name }) => pattern.test(name));
  const isController =
    className.endsWith("Controller") ||
    has(/^(Api)?Controller$/) ||
    ancestors.some((base) => /^Controller(Base)?$/.test(nameOf(base) ?? ""));
  // A class that is only named so may be anything, and the framework would serve it only by convention.
  const showsIt = ancestors.some((base) => /Controller/.test(nameOf(base) ?? "")) || has(/Controller$|Route$/);
  if (!isController || !showsIt || has(/^NonController$/) || parts.some(({ expr }) => expr.abstract)) return;
  const bases =
    byLevel.map((level) => level.flatMap((found) => templateOf(found) ?? [])).find(({ length }) => length) ?? [];

  const signature = ({ expr }: Closure): string => `${expr.name} ${expr.parameters.length}`;
  const methods = levels.map((level) => level.flatMap(methodsIn));
  for (const [depth, declared] of methods.entries())
    for (const method of declared) {
      const same = (others: Closure[][]): Closure[] =>
        others.flat().filter((other) => signature(other) === signature(method));
      if (method.expr.hidden || NOT_AN_ACTION.test(method.expr.name ?? "") || same(methods.slice(0, depth)).length > 0)
        continue;
      const versions = [method, ...same(methods.slice(depth + 1))].map((version) => annotationsOf(site, version));
      const annotations = versions.flat();
      if (annotations.some(({ name }) => name === "NonAction")) continue;
      const routing =
        versions.find((own) => own.some((found) => templateOf(found) !== undefined || verbsOf(found).length)) ?? [];
      const given = (wanted: string): string =>
        textOf([...annotations, ...outer].find(({ name }) => name === wanted)?.args[0]);
      const tokens = {
        controller: className.replace(/Controller$/, ""),
        action: given("ActionName") || (method.expr.name ?? "").replace(/Async$/, ""),
        area: given("Area"),
      };
      const tokenOf = (key: string): string => tokens[key.toLowerCase() as keyof typeof tokens];
      // A parameter with one of these names matches only the action's own value.
      const filled = (template: string): string =>
        template
          .replace(/\[(controller|action|area)\]/gi, (whole, key: string) =>
            conventions.rewritesTokens ? marked(whole) : tokenOf(key),
          )
          .replace(/\{(controller|action|area)\b[^}]*\}/gi, (whole, key: string) => tokenOf(key) || whole);
      for (const { template, verbs } of selectorsOf(routing)) {
        const declare = (target: Router, path: string): void =>
          route({ ...site, file: method.file, line: method.expr.line }, target, {
            methods: verbs.length ? verbs : "any",
            path: path.replace(/\/$/, ""),
            handler: `${className}.${method.expr.name}`,
            handledBy: method,
            guards: [...guardsIn(outer), ...guardsIn(annotations)],
          });
        const isAbsolute = template !== undefined && /^~?\//.test(template);
        const starts = isAbsolute || (bases.length === 0 && template !== undefined) ? [""] : bases;
        for (const start of starts) {
          const pieces = [conventions.prefix, start, template ?? ""].map((piece) => piece.replace(/^~?\/|\/$/g, ""));
          declare(conventions.target, filled(pieces.filter(Boolean).join("/")));
        }
        for (const conventional of starts.length ? [] : conventions.conventional) {
          const path = conventionalPath(conventional, tokens);
          if (path !== undefined) declare(conventional.target, path);
        }
      }
    }
}

export function declareControllers(site: Site, conventionsFor: (file: string) => ControllerConventions): void {
  const { program } = site;
  const files = new Set(
    program.paths.filter((path) => /Controller[^/]*\.cs$|Controllers\/.*\.cs$/.test(path) && !isTest(path)),
  );
  for (const word of ["Controller", "ControllerBase", "ApiController", "Route", "HttpGet", "HttpPost"])
    for (const file of program.mentioning(word)) if (file.endsWith(".cs")) files.add(file);
  for (const file of files) program.module(file);
  const classes = program.classes.filter(({ file }) => files.has(file));
  for (const parts of groupBy(classes, ({ file, expr }) => file.replace(/[^/]+$/, expr.name)).values())
    declareController(site, parts, conventionsFor(parts[0]?.file ?? ""));
}
