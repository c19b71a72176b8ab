import type { Route, SourceFunction } from "../types.js";
import type { FollowedFile } from "./program.js";

type RoutesOf = (file: string, index: number) => Route[];

/** The repository's functions and who calls whom. A function without a name counts as part of the one around it. */
export class CallGraph {
  readonly functions: SourceFunction[] = [];
  /** By file, for each of its summary's functions, the index in `functions` of what it is or is part of. */
  readonly #indexes = new Map<string, number[]>();

  constructor(files: readonly FollowedFile[], routesOf: RoutesOf) {
    for (const file of files) this.#list(file, routesOf);
    for (const { path, calls } of files) {
      const seen = new Set<string>();
      for (const call of calls) {
        const [from, to] = [this.indexOf(path, call.from), this.indexOf(call.file, call.to)];
        const key = `${from} ${to} ${call.line}`;
        if (from === to || to < 0 || seen.has(key)) continue;
        seen.add(key);
        this.functions[from]?.calls.push({ to, line: call.line });
      }
    }
  }

  #list({ path, functions, calls }: FollowedFile, routesOf: RoutesOf): void {
    const indexes: number[] = [];
    const byPlace = [...functions.entries()].sort(([a, first], [b, second]) => first.line - second.line || a - b);
    const around: { endLine: number; listed: number }[] = [];
    for (const [index, { name, line, endLine }] of byPlace) {
      while (around.length > 1 && (around.at(-1)?.endLine ?? 0) < endLine) around.pop();
      const routes = routesOf(path, index);
      const isOutermost = around.length < 2;
      const isListed = index === 0 ? calls.length > 0 : Boolean(name) || isOutermost || routes.length > 0;
      const label = name || (index === 0 ? "(top level)" : "(inline)");
      if (isListed)
        this.functions.push({
          name: label,
          file: path,
          line,
          endLine,
          calls: [],
          ...(routes.length > 0 && { routes }),
        });
      const listed = isListed ? this.functions.length - 1 : (around.at(-1)?.listed ?? -1);
      indexes[index] = listed;
      around.push({ endLine, listed });
    }
    this.#indexes.set(path, indexes);
  }

  /** -1 for a top level that calls nothing. */
  indexOf(file: string, index: number): number {
    return this.#indexes.get(file)?.[index] ?? -1;
  }

  /** For each function that a route leads to, the nearest such route. */
  nearestRoutes(): Map<number, Route> {
    const reached = new Map<number, Route>();
    for (const [index, { routes }] of this.functions.entries()) if (routes?.[0]) reached.set(index, routes[0]);
    // A Map's iterator visits what is added on the way, which makes this a breadth-first search.
    for (const [index, route] of reached)
      for (const { to } of this.functions[index]?.calls ?? []) if (!reached.has(to)) reached.set(to, route);
    return reached;
  }
}
