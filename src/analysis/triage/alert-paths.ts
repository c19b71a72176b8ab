// A scanner may have run on another machine, or from another folder, so its paths are matched by their ends.
import { posix } from "node:path";

function plain(path: string): string {
  return posix.normalize(path.replaceAll("\\", "/"));
}

/** Each way to cut a path into a root and the rest, the shortest root first. */
function cutsOf(path: string): { root: string; rest: string }[] {
  const starts = [0, ...[...path.matchAll(/\//g)].map(({ index }) => index + 1)];
  return starts.map((start) => ({ root: path.slice(0, start), rest: path.slice(start) }));
}

/**
 * The file that each of one scanner's paths means, for those that mean one. `files` are paths from `dir`; one that ends
 * in `/` is a folder that was not entered, and stands for all that is in it.
 */
export function resolvePaths(paths: Iterable<string>, dir: string, files: readonly string[]): Map<string, string> {
  const known = new Set(files);
  const isKnown = (path: string): boolean => known.has(path) || cutsOf(path).some(({ root }) => known.has(root));
  const all = [...new Set(paths)];
  const found = all.flatMap((path) => {
    const cut = cutsOf(plain(path)).find(({ rest }) => isKnown(rest));
    return cut ? [{ path, ...cut }] : [];
  });

  // Under a root that other paths have proved, a missing `lib/index.js` must not be taken for the top `index.js`.
  const roots = new Set([`${plain(dir)}/`, ...found.map(({ root }) => root)]);
  const isUnderOtherRoot = (root: string): boolean => {
    const isAbsolute = /^(\/|\w:|\.\.\/)/.test(root);
    const outer = cutsOf(root).filter((cut) => cut.rest !== "" && !(isAbsolute && ["", "/"].includes(cut.root)));
    return outer.some((cut) => roots.has(cut.root));
  };
  const resolved = new Map(found.filter(({ root }) => !isUnderOtherRoot(root)).map(({ path, rest }) => [path, rest]));
  return resolved.size > 0 ? resolved : resolveInSubfolder(all, files);
}

/** For a scanner that ran in one folder of the project: the only folder that has all of its paths. */
function resolveInSubfolder(paths: readonly string[], files: readonly string[]): Map<string, string> {
  const known = new Set(files);
  const ending = `/${plain(paths[0] ?? "")}`;
  const [folder, rival] = files
    .filter((file) => file.endsWith(ending))
    .map((file) => file.slice(0, 1 - ending.length))
    .filter((candidate) => paths.every((path) => known.has(candidate + plain(path))));
  return new Map(folder && !rival ? paths.map((path) => [path, folder + plain(path)]) : []);
}
