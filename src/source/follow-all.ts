import { remembered } from "./cache.js";
import type { Followed } from "./flow/follow.js";
import type { Inspected } from "./inspect.js";
import type { Linked } from "./link.js";
import type { RunOnThread } from "./pool.js";
import { isText, type SourceFile, type SurveyOptions } from "./types.js";

interface FollowAllRequest extends Pick<SurveyOptions, "flowRules"> {
  dir: string;
  inspected: Inspected[];
  linked: Pick<Linked, "routes" | "imports">;
  /** The files that are not the project's own, such as a copy of jQuery. They are followed only if they are imported or have routes. */
  foreign: ReadonlySet<string>;
  cache?: string;
}

/** Runs the flow pass on a worker, unless the cache holds its result for the same files and rules. */
export function followAll(run: RunOnThread, request: FollowAllRequest): Promise<Followed> {
  const { dir, inspected, linked, foreign, cache, flowRules } = request;
  const { routes, imports } = linked;
  const used = new Set([...imports.flatMap(([, targets]) => targets), ...routes.map(({ file }) => file)]);
  const unused = new Set([...foreign].filter((path) => !used.has(path)));
  const sources = inspected.map(({ path, links, summary, cacheFile, secrets }) =>
    unused.has(path) ? { path, links, secrets } : { path, links, summary, cacheFile, secrets },
  );
  const follow = (): Promise<Followed> => run("follow", { dir, sources, routes, imports, rules: flowRules });
  if (!cache) return follow();
  const inputs = [flowRules, [...unused], inspected.map(({ path, hash, reason }) => [path, hash, reason])];
  return remembered(cache, `flow ${dir}`, inputs, follow);
}

/** The files that are left out, and the vendored ones unless those were asked for. */
export function foreignFiles(files: readonly SourceFile[], { read = [], alsoRead = [] }: SurveyOptions): Set<string> {
  const wantsVendored = [...read, ...alsoRead].includes("vendored");
  const foreign = files.filter(({ setAside, role }) => setAside || (role === "vendored" && !wantsVendored));
  return new Set(foreign.map(({ path }) => path));
}

/** The leads in the project's own code and templates. Other files only carry input to them. */
export function leadsIn(files: readonly SourceFile[], { leads }: Followed): Followed["leads"] {
  // In a translation, `password` is a label.
  const counts = (file: SourceFile): boolean => file.role !== "test" && file.roleReason !== "a translation";
  const own = new Set(files.filter((file) => isText(file) && !file.setAside && counts(file)).map(({ path }) => path));
  return leads.filter(({ file }) => own.has(file));
}
