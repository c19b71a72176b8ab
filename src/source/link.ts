import { rereadParsed } from "./cache.js";
import { Machine } from "./evaluate/machine.js";
import { isWithin } from "./evaluate/members.js";
import type { Framework } from "./evaluate/values.js";
import { FRAMEWORKS } from "./frameworks/index.js";
import { importGraph, type Resolve, resolverOf } from "./imports/edges.js";
import { type Source, Tree } from "./imports/tree.js";
import type { ProgramText } from "./inspect.js";
import { PACKS, packOf } from "./packs/index.js";
import type { Pack } from "./packs/pack.js";
import { markAccess } from "./routes/access.js";
import { markMissingGuards } from "./routes/siblings.js";
import { MAX_ROUTES, routeTable } from "./routes/table.js";
import { unservedFrameworks } from "./routes/unserved.js";
import type { Route } from "./types.js";

export interface LinkRequest {
  dir: string;
  sources: (Source & ProgramText)[];
}

export interface Linked {
  routes: Route[];
  handlerFiles: string[];
  imports: [path: string, targets: string[]][];
  notices: string[];
}

/** Everything that crosses files: the import graph and the routes. It runs on a worker. */
export function link({ dir, sources }: LinkRequest): Linked {
  const withCode = sources.map((file) => (file.cacheFile ? { ...file, code: codeIn(file.cacheFile) } : file));
  const tree = new Tree(dir, withCode);
  const resolve = resolverOf(tree);
  const imports = [...importGraph(tree, resolve)];
  const imported = new Set(imports.flatMap(([path, targets]) => (tree.hasCode(path) ? targets : [])));
  const machines = PACKS.map((pack) => explore(tree, resolve, pack, imported));

  const found = machines.flatMap((machine) => routeTable(machine.routers));
  const notices = machines.flatMap(({ abandoned }) =>
    [...abandoned].map(([place, why]) => `Routes may be missing: ${place} was not followed to its end (${why}).`),
  );
  if (found.length >= MAX_ROUTES) notices.push(`Only the first ${MAX_ROUTES} routes are listed.`);
  const routes = found.slice(0, MAX_ROUTES).sort(byPath);
  notices.push(...unservedFrameworks(tree, routes));
  markAccess(routes, tree);
  markMissingGuards(routes);
  return {
    routes,
    handlerFiles: [...new Set(routes.flatMap(({ handledAt }) => handledAt?.file ?? []))],
    imports,
    notices,
  };
}

/** A copy, since a slice of the cache's file would keep the whole of that in memory. */
function codeIn(cacheFile: string): string {
  return structuredClone(rereadParsed(cacheFile).code);
}

/** Follows one language's code, if it uses any framework. */
function explore(tree: Tree, resolve: Resolve, pack: Pack, imported: ReadonlySet<string>): Machine {
  const files = [...tree.links.keys()].filter((path) => tree.hasCode(path) && packOf(path) === pack);
  const uses = (path: string, { packages }: Framework): boolean =>
    (tree.links.get(path)?.imports ?? []).some((name) =>
      packages.some((root) => isWithin(pack.packageName?.(name) ?? name, root)),
    );
  const inUse = (framework: Framework): boolean =>
    framework.detect?.(tree.paths, (path) => tree.text(path)) || files.some((path) => uses(path, framework));
  const frameworks = [...FRAMEWORKS, ...(pack.frameworks ?? [])].filter(
    (framework) => framework.language === pack.language && inUse(framework),
  );
  const starts = files.filter((path) =>
    frameworks.some((framework) => !framework.selfStarting && (!pack.routesNeedImport || uses(path, framework))),
  );
  const machine = new Machine(tree, resolve, frameworks);
  // Entry points go first, so that import cycles unfold as they do when the program runs.
  machine.explore(starts.sort((a, b) => Number(imported.has(a)) - Number(imported.has(b))));
  return machine;
}

function byPath(a: Route, b: Route): number {
  const order = (key: "path" | "method" | "file"): number => Number(a[key] > b[key]) - Number(a[key] < b[key]);
  return order("path") || order("method") || order("file") || a.line - b.line;
}
