import { groupBy } from "../../contracts/data.js";
import type { Route } from "../types.js";
import { byApplication, kindOf } from "./access.js";
import { NOT_MOUNTED } from "./table.js";

/** It checks no caller, but a route that lacks it is as much worth a look. */
const FORGERY_CHECK = /csrf(?!_exempt)/i;
/** A route that says it is open, or that must be, has not forgotten anything. */
const OPEN_GUARD =
  /public|anonymous|allow_?(any|unauth)|permit_?all|optional|no_?auth|skip_?auth|auth=None|\(false\)|required=false/i;
const SIGNS_IN = /log-?_?in|sign-?_?(in|up)|register/i;
const OPEN_PATH =
  /forgot|reset|recover|confirm|verify|refresh|callback|health|favicon|robots\.txt|\/(ping|token|log-?out|public|static)\b/i;

/** How many of a route's siblings must have a guard, and what share of them. A file may mix several resources. */
const BY_RESOURCE = { count: 2, share: 0.51 };
const BY_FILE = { count: 3, share: 0.75 };

/**
 * Sets `missingGuards`. A route's siblings are the routes of its resource (`/api/v1/users/…`), and those of its file.
 * It lacks a guard that most of them have, unless it has another in that guard's place.
 */
export function markMissingGuards(routes: readonly Route[]): void {
  for (const application of byApplication(routes)) {
    const base = commonBase(application);
    const resourceOf = ({ path }: Route): string =>
      /^(\/(api|rest|v\d+)(?=\/))*\/?[^/]*/.exec(path.slice(base.length))?.[0] ?? "";
    // Routers that nothing mounts only seem to share a resource.
    const placed = application.filter(({ path }) => !path.startsWith(NOT_MOUNTED));
    for (const group of groupBy(placed, resourceOf).values()) markWithin(group, BY_RESOURCE);
  }
  for (const group of groupBy(routes, (route) => route.file).values()) markWithin(group, BY_FILE);
}

function markWithin(group: readonly Route[], { count, share }: typeof BY_FILE): void {
  const usual = [...holdersIn(group)]
    .filter(([, held]) => held >= Math.max(count, share * (group.length - 1)))
    .map(([kind]) => kind);
  const reads = group.filter(({ method }) => method === "GET");
  // Many resources are open to read and guarded to change.
  const readHolders = holdersIn(reads);
  const usualForReads = usual.filter((kind) => (readHolders.get(kind) ?? 0) >= (reads.length - 1) / 2);
  const paths = new Set(group.map(({ path }) => path));
  for (const route of group) {
    const own = accessGuards(route).map(kindOf);
    if (isOpen(route, paths) || own.some((kind) => !usual.includes(kind))) continue;
    const expected = route.method === "GET" ? usualForReads : usual;
    const lacking = expected.filter((kind) => !own.includes(kind) && !OPEN_GUARD.test(kind));
    route.missingGuards = [...new Set([...route.missingGuards, ...lacking])];
  }
}

/** How many of the routes have each kind of guard. */
function holdersIn(routes: readonly Route[]): Map<string, number> {
  const holders = new Map<string, number>();
  for (const route of routes)
    for (const kind of new Set(accessGuards(route).map(kindOf))) holders.set(kind, (holders.get(kind) ?? 0) + 1);
  return holders;
}

function isOpen({ method, path, handler, guards }: Route, siblings: ReadonlySet<string>): boolean {
  if (SIGNS_IN.test(path) || OPEN_PATH.test(path) || guards.some((guard) => OPEN_GUARD.test(guard))) return true;
  if (method !== "POST") return false;
  // Signing in as `POST /sessions`, and signing up as `POST /users` beside `/users/login`.
  const beside = siblings.has(path.replace(/\/?$/, "/login"));
  return beside || /\/(auth(enticate)?|sessions?)\/?$/.test(path) || SIGNS_IN.test(handler.replace(/.*\./, ""));
}

/** The literal segments with which all paths start and none ends, such as a context path. */
function commonBase(routes: readonly Route[]): string {
  let base = /^(\/[\w.-]+(?=\/.))*/.exec(routes[0]?.path ?? "")?.[0] ?? "";
  while (base && !routes.every(({ path }) => path.startsWith(base) && /^\/\w/.test(path.slice(base.length))))
    base = base.slice(0, base.lastIndexOf("/"));
  return base;
}

function accessGuards(route: Route): string[] {
  return route.guards.filter((guard) => route.accessChecks.includes(guard) || FORGERY_CHECK.test(kindOf(guard)));
}
