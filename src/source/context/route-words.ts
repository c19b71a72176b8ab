import { oneLine } from "../../contracts/text.js";
import type { Route } from "../types.js";

const MAX_ROW_LENGTH = 400;

/** A route and its guards on one line. It has no line number, so an edit elsewhere in a file of routes leaves it be. */
export function describeRoute({ method, path, handler, file, handledAt, guards, missingGuards }: Route): string {
  const target = `${handler} in ${handledAt?.file ?? file}`;
  const inFront = guards.length > 0 ? `guards: ${guards.join(", ")}` : "no guard seen";
  const lacks = missingGuards.length > 0 ? `; lacks ${missingGuards.join(", ")}, which its siblings have` : "";
  return oneLine(`${method} ${path} -> ${target}; ${inFront}${lacks}`, MAX_ROW_LENGTH);
}
