import { isMarked, marked } from "../evaluate/read.js";
import { isDropped } from "../evaluate/trials.js";
import type { Declaration, Framework, Router, Stamp, Use } from "../evaluate/values.js";
import type { Route } from "../types.js";

export const MAX_ROUTES = 20_000;
export const NOT_MOUNTED = marked("prefix");

/** A declaration as seen from some router above it. */
interface Placed {
  declaration: Declaration;
  framework: Framework;
  path: string;
  guards: string[];
  /** The guards that the application's configuration puts in front of those. */
  configured?(method: string): string[];
  /** Each picks guards that do not apply. They come from the declaration and from the mounts on the way. */
  skips: ((guard: string) => boolean)[];
}

const kept = (guards: string[], skips: Placed["skips"]): string[] =>
  guards.filter((guard) => !skips.some((skipped) => skipped(guard)));

const live = <T extends Stamp>(entries: readonly T[]): T[] => entries.filter(({ trial }) => !isDropped(trial));

export function joinPath(prefix: string, path: string, joins: Framework["joins"] = "tidy"): string {
  if (joins === "plain" || !prefix || path.startsWith("#")) return prefix + path;
  if (path === "" || (path === "/" && joins === "tidy")) return prefix;
  return `${prefix.replace(/\/$/, "")}/${path.replace(/^\//, "")}`;
}

/** Every route with its full path and guards, from the routers that nothing mounts. */
export function routeTable(routers: readonly Router[]): Route[] {
  const mounted = new Set(
    routers.flatMap((router) => live(router.mounts).flatMap(({ child }) => (child === router ? [] : child))),
  );
  const known = new Map<Router, Placed[]>();

  /** A router's routes without its own prefix. A router that is mounted inside itself adds nothing there. */
  function below(router: Router): Placed[] {
    const ready = known.get(router);
    if (ready) return ready;
    known.set(router, []);
    const { framework } = router;
    const uses = live(router.uses);
    const inFront = (path: string, order: number): string[] =>
      uses.filter((use) => (use.always || use.order < order) && covers(use, path)).map((use) => use.guard);
    const placed = live(router.routes).map((declaration): Placed => {
      const { path, order, guards } = declaration;
      const skips = declaration.skips ? [declaration.skips] : [];
      return { declaration, framework, path, skips, guards: [...kept(inFront(path, order), skips), ...guards] };
    });
    for (const { child, prefix, guards, replaces, order, skips: skipped } of live(router.mounts))
      for (const inner of below(child).slice(0, Math.max(0, MAX_ROUTES - placed.length))) {
        const own = joinPath(replaces ? "" : child.prefix, inner.path, child.framework.joins);
        const path = joinPath(prefix, own, framework.joins);
        const skips = skipped ? [...inner.skips, skipped] : inner.skips;
        const outer = [...kept(inFront(path, order), skips), ...kept(guards, inner.skips)];
        placed.push({ ...inner, path, skips, guards: [...outer, ...inner.guards] });
      }
    if (router.rewrite) for (const inner of placed) inner.path = router.rewrite(inner.path);
    known.set(router, placed);
    return placed;
  }

  const tops = routers.filter((router) => !mounted.has(router));
  const under = (router: Router): Placed[] =>
    below(router).map((inner) => ({
      ...inner,
      path: joinPath(router.prefix, inner.path, router.framework.joins),
      configured: (method) => router.guardsAt?.(method, inner.path) ?? [],
    }));
  const served = tops.filter((router) => router.app).flatMap(under);
  // A function that is called with a known router and with an unknown one has declared its routes twice.
  const place = ({ declaration: { file, line } }: Placed): string => `${line} ${file}`;
  const servedAt = new Set(served.map(place));
  const loose = tops
    .filter((router) => !router.app)
    .flatMap(under)
    .filter((inner) => !servedAt.has(place(inner)))
    .map((inner) => ({ ...inner, path: joinPath(NOT_MOUNTED, inner.path) }));

  const table = new Map<string, Route>();
  for (const inner of [...served, ...loose])
    for (const method of inner.declaration.methods) {
      const route = routeOf(inner, method);
      const key = `${method} ${route.path} ${place(inner)}`;
      if (!table.has(key)) table.set(key, route);
    }
  // Code that adds a prefix only if one is configured has declared its routes both ways.
  const isAlsoUnprefixed = (key: string): boolean => {
    const unprefixed = key.replace(/ <\?[^>]*>\//, " /");
    return unprefixed !== key && table.has(unprefixed);
  };
  return [...table].filter(([key]) => !isAlsoUnprefixed(key)).map(([, route]) => route);
}

function routeOf({ declaration, framework, path, guards, configured }: Placed, method: string): Route {
  const { handler, handledAt, file, line } = declaration;
  const declared = [...new Set([...(configured?.(method) ?? []), ...guards])];
  const route: Route = {
    method: isMarked(method) ? "ANY" : method,
    path: /^(\(*\/|<\?)/.test(path) ? path : `/${path}`,
    handler,
    handledAt,
    file,
    line,
    framework: framework.name,
    guards: framework.guardsInForce?.(declared) ?? declared,
    accessChecks: [],
    access: "unknown",
    missingGuards: [],
  };
  const unknown = [...`${method}${path}`.matchAll(/<\?([^>]*)>/g)].map(([whole, label]) =>
    whole === NOT_MOUNTED ? "its router was not seen to be mounted" : `${label} cannot be known from the source`,
  );
  return unknown.length ? { ...route, unresolved: unknown.join("; ") } : route;
}

/** Whether a middleware's path, which may hold parameters or end in `*`, is a prefix of a route's. */
function covers({ path: scope = "", exact }: Use, path: string): boolean {
  const wanted = scope.split("/").filter(Boolean);
  const parts = path.split("/").filter(Boolean);
  if (exact && scope && !scope.endsWith("*") && wanted.length !== parts.length) return false;
  return wanted.every((pattern, index) => segmentMatches(pattern, parts[index]));
}

function segmentMatches(pattern: string, segment: string | undefined): boolean {
  if (pattern === segment || pattern.startsWith("*")) return true;
  if (pattern.endsWith("*") && segment?.startsWith(pattern.slice(0, -1))) return true;
  return pattern.startsWith(":") && segment !== undefined;
}
