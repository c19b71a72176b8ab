import { remembered } from "./cache.js";
import { distancesFrom } from "./graph.js";
import type { Inspected } from "./inspect.js";
import type { Linked } from "./link.js";
import type { RunOnThread } from "./pool.js";
import { roleByName } from "./roles/names.js";

/** Links the files of a survey on a worker, unless the cache holds the result for the same files. */
export function linkAll(run: RunOnThread, dir: string, inspected: Inspected[], cache?: string): Promise<Linked> {
  const link = (): Promise<Linked> => linkApplication(run, dir, inspected);
  if (!cache) return link();
  const inputs = inspected.map(({ path, hash, reason }) => [path, hash, reason]);
  return remembered(cache, dir, inputs, link);
}

/** A test's routes and flaws are not the application's. But a "test" that the application imports is none. */
export function withImportedTests(inspected: Inspected[], { imports }: Linked): Inspected[] {
  const parsed = inspected.filter(({ code, cacheFile }) => code || cacheFile);
  const starts = parsed.map(({ path }) => path).filter((path) => roleByName(path).role === "code");
  const graph = imports.map(([path, targets]) => ({ path, imports: targets }));
  const reached = distancesFrom(starts, graph);
  return inspected.map((file) => (file.ifImported && reached.has(file.path) ? { ...file, ...file.ifImported } : file));
}

async function linkApplication(run: RunOnThread, dir: string, inspected: Inspected[]): Promise<Linked> {
  const link = (files: Inspected[]): Promise<Linked> =>
    run("link", { dir, sources: files.map(({ path, links, code, cacheFile }) => ({ path, links, code, cacheFile })) });
  const linked = await link(inspected);
  const widened = withImportedTests(inspected, linked);
  return widened.some((file, index) => file !== inspected[index]) ? link(widened) : linked;
}
