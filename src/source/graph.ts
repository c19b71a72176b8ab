import { isReadable, type SourceFile, type Survey } from "./types.js";

const DAMPING = 0.85;
const ROUNDS = 20;

/** The files that import any of `paths` and are not among them, riskiest first. */
export function callersOf(survey: Survey, paths: Iterable<string>): string[] {
  const changed = new Set(paths);
  return survey.files
    .filter((file) => isReadable(file) && !changed.has(file.path) && file.imports.some((path) => changed.has(path)))
    .sort((a, b) => b.risk - a.risk)
    .map((file) => file.path);
}

/** PageRank over imports, by path: a file is central when central files import it. */
export function centrality(files: readonly SourceFile[]): Map<string, number> {
  let ranks = new Map(files.map((file) => [file.path, 1]));
  for (let round = 0; round < ROUNDS; round++) {
    const next = new Map(files.map((file) => [file.path, 1 - DAMPING]));
    for (const { path, imports } of files) {
      const share = (DAMPING * (ranks.get(path) ?? 0)) / imports.length;
      for (const target of imports) next.set(target, (next.get(target) ?? 0) + share);
    }
    ranks = next;
  }
  return ranks;
}

/** How many imports lie between the nearest of `starts` and each file that they lead to. */
export function distancesFrom(
  starts: Iterable<string>,
  files: readonly Pick<SourceFile, "path" | "imports">[],
): Map<string, number> {
  const imports = new Map(files.map((file) => [file.path, file.imports]));
  const distances = new Map([...starts].map((path) => [path, 0]));
  // A Map's iterator visits what is added on the way, which makes this a breadth-first search.
  for (const [path, distance] of distances)
    for (const target of imports.get(path) ?? []) if (!distances.has(target)) distances.set(target, distance + 1);
  return distances;
}
