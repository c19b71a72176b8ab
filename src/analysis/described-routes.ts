import { z } from "zod";
import type { Route } from "../source/types.js";

/** The output of analyze's `routes` phase. */
const describedSchema = z.object({
  routes: z.array(
    z.object({
      method: z.string(),
      path: z.string(),
      purpose: z.string().default(""),
      auth: z.string().default(""),
      file: z.string(),
      line: z.number(),
    }),
  ),
});

type DescribedRoute = z.output<typeof describedSchema>["routes"][number];

/** The routes that a model listed. */
export function describedRoutes(outputs: Record<string, unknown>): DescribedRoute[] {
  return describedSchema.safeParse(outputs.routes).data?.routes ?? [];
}

/** The static pass's routes, then the model's from files in which that pass saw none, marked as the model's. */
export function withModelRoutes(routes: readonly Route[], outputs: Record<string, unknown>): Route[] {
  const understood = new Set(routes.flatMap(({ file, handledAt }) => [file, handledAt?.file]));
  const known = new Set(routes.map(({ method, path }) => `${method} ${path}`));
  const added = describedRoutes(outputs)
    .filter(({ method, path, file }) => !understood.has(file) && !known.has(`${method.toUpperCase()} ${path}`))
    .map(
      ({ method, path, file, line }): Route => ({
        method: method.toUpperCase(),
        path,
        handler: "(inline)",
        file,
        line,
        framework: "unknown",
        guards: [],
        accessChecks: [],
        access: "unknown",
        missingGuards: [],
        source: "model",
      }),
    );
  return [...routes, ...added];
}
