import { join } from "node:path";
import { troupeHome } from "../config/home.js";
import { type Role, rolesOf } from "../contracts/role.js";
import { isPrivateKey, isSecretFile } from "../contracts/secrets.js";
import { oneLine } from "../contracts/text.js";
import { callersOf, isReadable, type SourceFile, type Survey, survey } from "../source/index.js";
import { roleByName } from "../source/roles/names.js";
import { matcher, walk } from "../source/walk.js";
import type { FileReport } from "../swarm/types.js";
import { type ChangeKind, changesSince, diffOf } from "./change.js";
import type { RunRequest } from "./request.js";

/** A folder as one run sees it. */
export interface Repository {
  survey: Survey;
  /** For a review: what each changed file's diff says. */
  changes?: ReadonlyMap<string, { kind: ChangeKind; diff: string }>;
  /** For a review: the only files that are to be read, which are the changed ones and their callers. */
  focus?: ReadonlySet<string>;
}

export interface LookOptions {
  /** The roles that the plan reads, if it says. */
  read?: readonly Role[];
  workers?: number;
  signal?: AbortSignal;
  /** Those of the absolute paths that the permission rules let a model read. */
  visible?(paths: string[]): Promise<string[]> | string[];
}

/** Runs the static pass, and for a review measures the change. */
export async function lookAt(
  request: RunRequest,
  { read, workers, signal, visible }: LookOptions,
): Promise<Repository> {
  const { dir, include, exclude, ownFiles, base } = request;
  const scope = { include, exclude, ownFiles, read, alsoRead: rolesOf(request.read ?? []) };
  const seen = await survey(dir, { ...scope, workers, signal, cacheDir: join(troupeHome(), "cache") });
  const changed = base === undefined ? undefined : await changesSince(dir, base);
  const paths = [...seen.files.map(({ path }) => path), ...(changed?.keys() ?? [])].map((path) => join(dir, path));
  const allowed = new Set(visible ? await visible(paths) : paths);
  const shown = withhold(seen, (path) => !allowed.has(join(dir, path)));
  const found = { ...shown, notices: [...shown.notices, ...unmatched(include, seen)] };
  if (base === undefined || !changed) return { survey: found };

  const readable = new Set(found.files.filter(isReadable).map(({ path }) => path));
  const [included, excluded] = [include?.length ? matcher(include) : () => true, matcher(exclude ?? [])];
  const wouldBeRead = (path: string): boolean =>
    allowed.has(join(dir, path)) && !isSecretFile(path) && included(path) && !excluded(path);
  const changes = new Map<string, { kind: ChangeKind; diff: string }>();
  for (const [path, kind] of changed) {
    signal?.throwIfAborted();
    if (!(kind === "removed" ? wouldBeRead(path) : readable.has(path))) continue;
    const diff = kind === "added" ? "" : await diffOf(dir, base, path);
    changes.set(path, { kind, diff: isPrivateKey(diff.replace(/^[-+ ]/gm, "")) || diff.includes("\0") ? "" : diff });
  }
  return { survey: found, changes, focus: new Set([...changed.keys(), ...callersOf(found, changes.keys())]) };
}

/** A mistyped glob would otherwise give a clean report of nothing. */
function unmatched(include: readonly string[] | undefined, { files }: Survey): string[] {
  const paths = files.map(({ path }) => path);
  return (include ?? []).flatMap((glob) => {
    const matches = matcher([glob]);
    return paths.some((path) => matches(path)) ? [] : `No file matches --include ${oneLine(glob)}.`;
  });
}

/** A file that a model may not read must not reach it through a shard or the map either. */
function withhold(found: Survey, denied: (path: string) => boolean): Survey {
  const hide = (file: SourceFile): SourceFile => ({
    ...file,
    state: "skipped",
    reason: "denied by a permission rule",
    setAside: false,
  });
  return {
    ...found,
    files: found.files.map((file) =>
      (file.state !== "skipped" || file.setAside) && denied(file.path) ? hide(file) : file,
    ),
    routes: found.routes.filter((route) => !denied(route.file)),
  };
}

/** Each file's state after the static pass alone. */
export function surveyedFiles({ files }: Survey): FileReport[] {
  return files.map(({ path, state, reason, role, roleReason, bytes }) => ({
    path,
    state: state === "skipped" || state === "failed" ? state : "done",
    ...(reason && { reason }),
    role,
    roleReason,
    bytes,
  }));
}

/** Each file's state when the time ran out before the static pass had ended. Nothing is read but the folders. */
export function unsurveyedFiles({ dir, include, exclude }: RunRequest, why: string): FileReport[] {
  const entries = walk({ dir, include, exclude, committed: [] });
  return entries.map(({ path, state, reason = why }) => ({
    path,
    state: state ?? "pending",
    reason,
    ...roleByName(path),
  }));
}

/** Each file's state after a plan. `covered` has those that tasks answered for; `sweeps`, whether any was meant to. */
export function accountFor(
  { survey: found, focus }: Repository,
  covered: ReadonlyMap<string, FileReport>,
  sweeps: boolean,
): FileReport[] {
  return surveyedFiles(found).map((file) => {
    const { path, state } = file;
    if (state === "skipped" || (state === "failed" && sweeps && focus?.has(path) !== false)) return file;
    const reason = `no task was meant to read it${focus?.has(path) === false ? ": the change does not touch it" : ""}`;
    return { ...file, reason: undefined, ...(covered.get(path) ?? { state: "skipped", reason }) };
  });
}
