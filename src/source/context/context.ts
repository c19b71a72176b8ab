// From a place in the code to what a reader needs there. Finders, verifiers, triage and fixes all ask this.
import { counted } from "../../contracts/format.js";
import { oneLine } from "../../contracts/text.js";
import type { Route, SourceFunction, Survey } from "../types.js";
import { type Excerpt, Excerpts } from "./excerpts.js";
import {
  type CallEnd,
  type CodePlace,
  type Definition,
  handlerPlace,
  hasCallGraph,
  isTopLevel,
  ProgramIndex,
} from "./program.js";
import { describeRoutes } from "./route-words.js";

const DEFAULT_CONTEXT_BYTES = 16 * 1024;
/** For each place: the nearest routes, and the callers that are shown though they lead to none of those. */
const MAX_ROUTES = 4;
const MAX_OTHER_CALLERS = 3;
const MAX_VISITED_CALLERS = 2000;
const MAX_NAMED_OMISSIONS = 12;

/** `trace` has further places to show, such as the steps of a lead. */
export type ContextPlace = CodePlace & { trace?: readonly CodePlace[] };

export interface CodeContext {
  /** The nearest routes that lead to the places. */
  routes: Route[];
  excerpts: Excerpt[];
  /** All of it for a prompt: the routes with their guards, numbered lines as the files have them, and what is missing. */
  text: string;
}

/** A call on the way up from a place, and the call that it leads on to. */
interface Ascent extends CallEnd {
  callee: SourceFunction;
  below?: Ascent;
}

/** What lies round one place. */
interface Surroundings {
  place: ContextPlace;
  routes: Route[];
  /** How many routes lead to it in all. */
  routeCount: number;
  /** The calls from its routes down to it, and then some of its other callers. */
  callers: Ascent[];
  callees: CallEnd[];
}

/**
 * The function round each place, its callers up to the routes, those routes' guards, and its callees, in that order
 * as far as `maxBytes` of code allow. Throws if a file is no longer as it was surveyed.
 */
export function contextOf(
  survey: Survey,
  places: readonly ContextPlace[],
  maxBytes: number = DEFAULT_CONTEXT_BYTES,
): CodeContext {
  const program = ProgramIndex.of(survey);
  const all = places.map((place) => surroundingsOf(program, place));
  const routes = routesOf(all);
  const excerpts = new Excerpts(survey, maxBytes);
  const omitted = new Set<string>();
  const show = (definition: Definition, why: string, focus?: number): void => {
    if (!excerpts.addDefinition(definition, why, focus))
      omitted.add(`${definition.name} at ${definition.file}:${definition.line}`);
  };

  for (const place of places) {
    const why = program.definitionAround(place)?.name ?? "in no function";
    if (!excerpts.addAround(place, why)) excerpts.addLines(place, why, 2);
  }
  for (const { function: caller, callee, line } of all.flatMap(({ callers }) => callers))
    show(caller, `${caller.name}, calls ${callee.name}`, line);
  for (const route of routes) excerpts.addLines(route, "declares a route");
  for (const step of places.flatMap(({ trace = [] }) => trace))
    if (!excerpts.has(step)) excerpts.addAround(step, "on the way");
  for (const guard of routes.flatMap((route) => guardsOf(program, route))) show(guard, `${guard.name}, a guard`);
  for (const { function: callee } of all.flatMap(({ callees }) => callees)) show(callee, `${callee.name}, is called`);

  const routeRows = describeRoutes(routes).map((row) => `- ${row}`);
  const parts = [
    ...(routes.length > 0 ? ["Routes that lead here:", ...routeRows] : []),
    ...gapsIn(all, [...omitted]),
    excerpts.text(),
  ];
  return { routes, excerpts: excerpts.list, text: parts.join("\n") };
}

/** The nearest routes that lead to the places. It reads no file. */
export function routesTo(survey: Survey, places: readonly ContextPlace[]): Route[] {
  return routesOf(places.map((place) => surroundingsOf(ProgramIndex.of(survey), place)));
}

function routesOf(all: readonly Surroundings[]): Route[] {
  return [...new Set(all.flatMap(({ routes }) => routes))];
}

function surroundingsOf(program: ProgramIndex, place: ContextPlace): Surroundings {
  const around = program.functionsAround(place);
  const [own] = around;
  const definition = program.definitionAround(place);
  const routes = new Set(own ? around.flatMap((each) => each.routes ?? []) : []);
  // Outside the call graph, and in a template, a route is known only by where its handler is.
  const spans = own ? [] : [definition, ...(place.trace ?? []).map((step) => program.definitionAround(step))];
  for (const span of spans) for (const route of span ? program.routesAt(span) : []) routes.add(route);

  const onRoutes = new Set<Ascent>();
  const ascents = ascentsFrom(program, around);
  for (const ascent of ascents) {
    const handled = ascent.function.routes ?? [];
    if (handled.length > 0 && routes.size < MAX_ROUTES)
      for (let step: Ascent | undefined = ascent; step; step = step.below) onRoutes.add(step);
    for (const route of handled) routes.add(route);
  }
  // The code that only hands a handler to its router is shown as the route's declaration.
  const isCaller = (ascent: Ascent): boolean => !ascent.below && !ascent.callee.routes?.length;
  const others = ascents.filter((ascent) => isCaller(ascent) && !onRoutes.has(ascent));
  const distanceOf = ({ line }: CallEnd): number => Math.abs(line - place.line);
  return {
    place,
    routes: [...routes].slice(0, MAX_ROUTES),
    routeCount: routes.size,
    callers: [...ascents.filter((ascent) => onRoutes.has(ascent)), ...others.slice(0, MAX_OTHER_CALLERS)],
    callees: own ? program.calleesOf(own).sort((a, b) => distanceOf(a) - distanceOf(b)) : [],
  };
}

/** Every function that leads to one of `starts`, nearest first. */
function ascentsFrom(program: ProgramIndex, starts: readonly SourceFunction[]): Ascent[] {
  const reached = new Map<SourceFunction, Ascent | undefined>(starts.map((start) => [start, undefined]));
  // A Map's iterator visits what is added on the way, which makes this a breadth-first search.
  for (const [callee, below] of reached) {
    if (reached.size > MAX_VISITED_CALLERS) break;
    for (const call of program.callersOf(callee))
      if (!reached.has(call.function)) reached.set(call.function, { ...call, callee, below });
  }
  return [...reached.values()].flatMap((ascent) => ascent ?? []);
}

/** The code of a route's guards, where a name points to one definition: beside the route, imported there, or unique. */
function guardsOf(program: ProgramIndex, route: Route): Definition[] {
  const homes = [route.file, handlerPlace(route).file];
  const inReach = new Set(homes.flatMap((path) => [path, ...(program.file(path)?.imports ?? [])]));
  const checksFirst = new Set([...route.accessChecks, ...route.guards]);
  const names = [...checksFirst].flatMap((guard) => guard.match(/[A-Za-z_$][\w$.]*/g) ?? []);
  return names.flatMap((name) => {
    const named = program.definitionsOf(name).filter(({ file }) => program.file(file)?.role === "code");
    const near = named.filter(({ file }) => inReach.has(file));
    const candidates = near.length > 0 ? near : named.filter((definition) => definition.name === name);
    return candidates.length === 1 ? candidates.filter((definition) => !isTopLevel(definition)) : [];
  });
}

/** What the reader must not take for absent. */
function gapsIn(all: readonly Surroundings[], omitted: readonly string[]): string[] {
  const gaps = new Set<string>();
  for (const { place, routeCount } of all) {
    const where = oneLine(`${place.file}:${place.line}`);
    if (routeCount > MAX_ROUTES) gaps.add(`${counted(routeCount, "route")} lead to ${where}. The nearest are shown.`);
    else if (!hasCallGraph(place.file)) gaps.add(`${oneLine(place.file)} has no call graph, so callers are not shown.`);
    else if (routeCount === 0) gaps.add(`No route was traced to ${where}. The call graph can miss calls.`);
  }
  const more = omitted.length > MAX_NAMED_OMISSIONS ? ", and more" : "";
  const names = oneLine(omitted.slice(0, MAX_NAMED_OMISSIONS).join(", "));
  return omitted.length > 0 ? [...gaps, `Left out for room: ${names}${more}.`] : [...gaps];
}
