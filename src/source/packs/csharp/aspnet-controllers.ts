import { groupBy } from "../../../contracts/data.js";
import { argument, is, item, itemsOf, marked, nameOf, textOf } from "../../evaluate/read.js";
import type { Class, Closure, Router, Site, Value, ValueWithExpr } from "../../evaluate/values.js";
import { isTest } from "../../paths.js";
import { type Annotation, annotationsOf, lineage, methodsIn, route } from "../../routes/declare.js";
import { BASE_ARGUMENT } from "./declarations.js";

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
  /** Code rewrites what `[controller]` and `[action]` stand for. */
  rewritesTokens: boolean;
  /** The action of a method `ListAsync` is `ListAsync`, where by default it is `List`. */
  keepsAsyncSuffix: boolean;
  /** What code puts before every route. */
  prefix: string;
}

export function guardsIn(annotations: readonly Annotation[]): string[] {
  return annotations.flatMap(({ name, label }) => (GUARD.test(name) && !/^(Required|Swagger)/.test(name) ? label : []));
}

/** An attribute that the repository derives from `RouteAttribute` is read as the `[Route]` that it stands for. */
function attributesOf(site: Site, subject: Class | Closure): Annotation[] {
  return annotationsOf(site, subject).map((annotation) => {
    const own = site.program.import(`${annotation.name}Attribute`, subject.file);
    if (!is(own, "class") || !lineage(site, own).some((base) => nameOf(base) === "RouteAttribute")) return annotation;
    const given = annotation.args.length === 0 ? site.program.member(own, BASE_ARGUMENT)?.value : undefined;
    const template = typeof given === "string" ? given : marked(annotation.label);
    return { ...annotation, name: "Route", args: [item(template)] };
  });
}

function templateOf(annotation: Annotation): string | undefined {
  // The repository's own kind of route attribute builds its template in code.
  if (/.Route$/.test(annotation.name)) return marked(annotation.label);
  let given: ValueWithExpr | undefined;
  if (annotation.name === "Route" || HTTP_VERB.test(annotation.name)) given = argument(annotation, 0, "template");
  if (annotation.name === "AcceptVerbs") given = annotation.named.get("Route");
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

/** What `[controller]`, `[action]` and `[area]` stand for. */
type RouteTokens = Record<"controller" | "action" | "area", string>;

/** A public method of a controller. */
interface ControllerAction {
  method: Closure;
  /** Its own, and those of the methods that it overrides. */
  annotations: Annotation[];
  /** Those of the nearest of these methods that says how it is routed. */
  routing: Annotation[];
}

function isController(parts: readonly Class[], ancestors: readonly Value[], annotations: Annotation[]): boolean {
  const has = (pattern: RegExp): boolean => annotations.some(({ name }) => pattern.test(name));
  const descendsFrom = (pattern: RegExp): boolean => ancestors.some((base) => pattern.test(nameOf(base) ?? ""));
  if (has(/^NonController$/) || parts.some(({ expr }) => expr.abstract)) return false;
  if (has(/^(Api)?Controller$/) || descendsFrom(/^Controller(Base)?$/)) return true;
  // Many classes that serve nothing are named so, and so the name needs a base class or an attribute beside it.
  const isNamedSo = parts.some(({ expr }) => expr.name.endsWith("Controller"));
  return isNamedSo && (descendsFrom(/Controller/) || has(/Controller$|Route$/));
}

/** `levels` are the parts of a class, and then each of its ancestors. */
function actionsOf(site: Site, levels: readonly (readonly Class[])[]): ControllerAction[] {
  const signatureOf = ({ expr }: Closure): string => `${expr.name} ${expr.parameters.length}`;
  const saysRoute = (found: Annotation): boolean => templateOf(found) !== undefined || verbsOf(found).length > 0;
  const methods = levels.map((level) => level.flatMap(methodsIn));
  return methods.flatMap((declared, depth) =>
    declared.flatMap((method) => {
      const isSame = (other: Closure): boolean => signatureOf(other) === signatureOf(method);
      const isOverridden = methods.slice(0, depth).flat().some(isSame);
      if (method.expr.hidden || NOT_AN_ACTION.test(method.expr.name ?? "") || isOverridden) return [];
      const inherited = methods.slice(depth + 1).flat();
      const versions = [method, ...inherited.filter(isSame)].map((version) => attributesOf(site, version));
      const annotations = versions.flat();
      if (annotations.some(({ name }) => name === "NonAction")) return [];
      return { method, annotations, routing: versions.find((own) => own.some(saysRoute)) ?? [] };
    }),
  );
}

function withTokens(template: string, tokens: RouteTokens, { rewritesTokens }: ControllerConventions): string {
  const tokenOf = (key: string): string => tokens[key.toLowerCase() as keyof RouteTokens];
  const filled = template.replace(/\[(controller|action|area)\]/gi, (whole, key: string) =>
    rewritesTokens ? marked(whole) : tokenOf(key),
  );
  // A parameter with one of these names matches only the action's own value.
  return filled.replace(/\{(controller|action|area)\b[^}]*\}/gi, (whole, key: string) => tokenOf(key) || whole);
}

/** An action is routed by its own template and those of its class, or if there is none, by the conventional patterns. */
function placesOf(
  template: string | undefined,
  classTemplates: readonly string[],
  tokens: RouteTokens,
  conventions: ControllerConventions,
): { target: Router; path: string }[] {
  if (template === undefined && classTemplates.length === 0)
    return conventions.conventional.flatMap((conventional) => {
      const path = conventionalPath(conventional, tokens);
      return path === undefined ? [] : { target: conventional.target, path };
    });
  const standsAlone = classTemplates.length === 0 || /^~?\//.test(template ?? "");
  return (standsAlone ? [""] : classTemplates).map((start) => {
    const pieces = [conventions.prefix, start, template ?? ""].map((piece) => piece.replace(/^~?\/|\/$/g, ""));
    return { target: conventions.target, path: withTokens(pieces.filter(Boolean).join("/"), tokens, conventions) };
  });
}

/** `parts` are the declarations of one partial class. */
function declareController(site: Site, parts: readonly Class[], conventions: ControllerConventions): void {
  const ancestors = parts.flatMap((part) => lineage(site, part).slice(1));
  const levels = [parts, ...ancestors.filter((base) => is(base, "class")).map((base) => [base])];
  const byLevel = levels.map((level) => level.flatMap((owner) => attributesOf(site, owner)));
  const outer = byLevel.flat();
  if (!isController(parts, ancestors, outer)) return;
  const className = parts[0]?.expr.name ?? "";
  const templatesByLevel = byLevel.map((level) => level.flatMap((found) => templateOf(found) ?? []));
  const classTemplates = templatesByLevel.find((templates) => templates.length > 0) ?? [];

  for (const { method, annotations, routing } of actionsOf(site, levels)) {
    const { name: methodName = "", line } = method.expr;
    const given = (wanted: string): string =>
      textOf([...annotations, ...outer].find(({ name }) => name === wanted)?.args[0]);
    const tokens = {
      controller: className.replace(/Controller$/, ""),
      action: given("ActionName") || (conventions.keepsAsyncSuffix ? methodName : methodName.replace(/Async$/, "")),
      area: given("Area"),
    };
    for (const { template, verbs } of selectorsOf(routing))
      for (const { target, path } of placesOf(template, classTemplates, tokens, conventions))
        route({ ...site, file: method.file, line }, target, {
          methods: verbs.length ? verbs : "any",
          path: path.replace(/\/$/, ""),
          handler: `${className}.${methodName}`,
          handledBy: method,
          guards: [...guardsIn(outer), ...guardsIn(annotations)],
        });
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
