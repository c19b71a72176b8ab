// Says which files travel together: a handler's file, the files that it calls, and the templates that it renders.
import { handlerPlace, hasCallGraph } from "./context/program.js";
import type { Survey } from "./types.js";

/** A file that more files than this use is shared by the whole application, and stays in its own folder. */
export const MAX_USERS_OF_COMPANION = 8;
/** Files that are more calls than this away from a handler stay in their folders. */
const MAX_DEPTH = 8;
/** A lead's step from one file to another counts as this many calls. */
const LEAD_WEIGHT = 100;

/** For each file, how much each other file uses it. */
type Users = Map<string, Map<string, number>>;

/**
 * Gives a file the path by which it is packed: a file that a handler leads to is moved into a folder named after the
 * file that uses it most. That depends only on the file's own users, so an edit elsewhere does not move it.
 */
export function pathsByCalls(survey: Survey): (path: string) => string {
  const users = usersOf(survey);
  const used = new Map<string, string[]>();
  for (const [path, weights] of users) {
    if (weights.size > MAX_USERS_OF_COMPANION) continue;
    for (const user of weights.keys()) used.set(user, [...(used.get(user) ?? []), path]);
  }

  const handlers = new Set(survey.routes.map((route) => handlerPlace(route).file));
  const places = new Map([...handlers].map((path) => [path, `${path}/`]));
  const leaders = new Set<string>();
  let level = [...handlers];
  for (let depth = 0; depth < MAX_DEPTH; depth++) {
    const next = new Set(level.flatMap((path) => used.get(path) ?? []).filter((path) => !places.has(path)));
    const choices = [...next].map((path) => {
      const placed = [...(users.get(path) ?? [])].filter(([user]) => places.has(user));
      const [leader = ""] = placed.sort(([a, first], [b, second]) => second - first || (a < b ? -1 : 1))[0] ?? [];
      return { path, leader };
    });
    for (const { path, leader } of choices) {
      places.set(path, `${places.get(leader)}${encodeURIComponent(path.toWellFormed())}/`);
      leaders.add(leader);
    }
    level = [...next];
  }
  // A handler with no companion stays among its folder's own files.
  return (path) => (handlers.has(path) && !leaders.has(path) ? path : (places.get(path) ?? path));
}

/** By calls, by the templates that are rendered and by the steps of leads. Where there is no call graph, by imports. */
function usersOf({ files, functions, leads }: Survey): Users {
  const users: Users = new Map();
  const add = (user: string, path: string | undefined, weight: number = 1): void => {
    if (path === undefined || path === user) return;
    const weights = users.get(path) ?? new Map<string, number>();
    users.set(path, weights.set(user, (weights.get(user) ?? 0) + weight));
  };
  for (const { file, calls } of functions) for (const { to } of calls) add(file, functions[to]?.file);
  for (const { path, imports, renders = [] } of files)
    for (const other of hasCallGraph(path) ? renders : [...renders, ...imports]) add(path, other);
  for (const { trace } of leads)
    for (const [index, { file }] of trace.entries()) add(file, trace[index + 1]?.file, LEAD_WEIGHT);
  return users;
}
