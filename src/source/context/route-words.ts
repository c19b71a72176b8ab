import { oneLine } from "../../contracts/text.js";
import type { Route } from "../types.js";

const MAX_ROW_LENGTH = 400;
const MAX_HEADING_LENGTH = 1000;
/** Fewer guards than this read better on each route's own line. */
const MIN_SHARED_GUARDS = 3;

/** A route and its guards on one line. It has no line number, so an edit elsewhere in a file of routes leaves it be. */
export function describeRoute(
  { method, path, handler, file, handledAt, guards, missingGuards }: Route,
  withoutGuards: string = "no guard seen",
): string {
  const target = `${handler} in ${handledAt?.file ?? file}`;
  const inFront = guards.length > 0 ? `guards: ${guards.join(", ")}` : withoutGuards;
  const lacks = missingGuards.length > 0 ? `; lacks ${missingGuards.join(", ")}, which its siblings have` : "";
  return oneLine(`${method} ${path} -> ${target}; ${inFront}${lacks}`, MAX_ROW_LENGTH);
}

/** A line for each route. The guards that all of them begin with are named once, in a line before the others. */
export function describeRoutes(routes: readonly Route[]): string[] {
  const shared = sharedGuards(routes);
  if (shared.length === 0) return routes.map((route) => describeRoute(route));
  const heading = oneLine(`Every route below first passes: ${shared.join(", ")}`, MAX_HEADING_LENGTH);
  const rows = routes.map((route) =>
    describeRoute({ ...route, guards: route.guards.slice(shared.length) }, "no further guard seen"),
  );
  return [heading, ...rows];
}

/** Only a common beginning counts, since the order in which guards run matters. */
function sharedGuards(routes: readonly Route[]): string[] {
  const [first, ...others] = routes;
  if (!first || others.length === 0) return [];
  const differsAt = first.guards.findIndex((guard, index) => others.some(({ guards }) => guards[index] !== guard));
  const shared = differsAt < 0 ? first.guards : first.guards.slice(0, differsAt);
  return shared.length >= MIN_SHARED_GUARDS ? shared : [];
}
