import { join } from "node:path";
import { troupeHome } from "../config/home.js";
import { type Role, rolesOf } from "../contracts/role.js";
import { isSecretFile } from "../contracts/secrets.js";
import { oneLine } from "../contracts/text.js";
import {
  type BaseCommit,
  callersOf,
  isReadable,
  isText,
  type SourceFile,
  type Survey,
  type SurveyOptions,
  survey,
} from "../source/index.js";
import { matcher } from "../source/walk.js";
import { type Change, measureChange } from "./change.js";
import { namesRemovedBy } from "./changed-lines.js";
import { type ChangeReach, reachOf } from "./dependents.js";
import { DENIED, exclusionsOf } from "./exclusions.js";
import { type FileDiffs, fileDiffs } from "./file-diffs.js";
import { leftOutNotice } from "./file-states.js";
import type { RunRequest } from "./request.js";
import { FolderSnapshot, type SurveyedFile } from "./snapshot.js";
import { readVersions, type Versions } from "./versions.js";

/** A folder as one run sees it. */
export interface Repository {
  survey: Survey;
  /** For a review. */
  change?: Change;
  /** For a review that asked for them. */
  reach?: ChangeReach;
  fileDiffs?: FileDiffs;
  /** For a review: the changed files and those that import them, to which the lists of files and routes are narrowed. */
  focus?: ReadonlySet<string>;
}

export interface LookOptions {
  /** The roles that the plan reads, if it says. */
  read?: readonly Role[];
  /** Each takes a call of git, so they are made only for a plan that inserts them. */
  withFileDiffs?: boolean;
  /** It takes a parse of the base commit's files, so it is worked out only for a plan that reads the change. */
  withReach?: boolean;
  workers?: number;
  flowRules?: SurveyOptions["flowRules"];
  signal?: AbortSignal;
  /** Those of the absolute paths that the permission rules let a model read. */
  visible?(paths: string[]): Promise<string[]> | string[];
}

/** Runs the static pass, and for a review measures the change. */
export async function lookAt(request: RunRequest, options: LookOptions): Promise<Repository> {
  const { dir, include, exclude, ownFiles, base } = request;
  const { read, withFileDiffs, withReach, workers, flowRules, signal, visible } = options;
  const versions = base === undefined ? undefined : await readVersions(dir, base, signal);
  const scope = { include, exclude, ownFiles, read, alsoRead: rolesOf(request.read ?? []), base: baseOf(versions) };
  const seen = await survey(dir, { ...scope, workers, flowRules, signal, cacheDir: join(troupeHome(), "cache") });
  const changed = [...(versions?.pairs.keys() ?? [])];
  const paths = [...seen.files.map(({ path }) => path), ...changed];
  const absolute = paths.map((path) => join(dir, path));
  const allowed = new Set(visible ? await visible(absolute) : absolute);
  const isDenied = (path: string): boolean => !allowed.has(join(dir, path));
  const found = { ...withhold(seen, isDenied), notices: [...seen.notices, ...unmatched(include, paths)] };
  if (base === undefined || !versions) return { survey: found };

  const whyLeftOut = exclusionsOf(request, versions.ruleFiles, isDenied);
  const change = await measureChange(versions.pairs, found, whyLeftOut);
  const leftOut = leftOutNotice(change);
  if (leftOut) found.notices.push(leftOut);
  const reach = withReach ? reachOf(change, found, await namesRemovedBy(change, found, { signal })) : undefined;
  found.notices.push(...(reach?.notices ?? []));
  const readable = found.files.filter((file) => isReadable(file) && versions.pairs.has(file.path));
  const callers = callersOf(
    found,
    readable.map(({ path }) => path),
  );
  const mayShow = (path: string): boolean => !whyLeftOut(path) && !isSecretFile(path);
  return {
    survey: found,
    change,
    reach,
    fileDiffs: withFileDiffs ? await fileDiffs(found, base, mayShow, signal) : undefined,
    focus: new Set([...changed, ...callers]),
  };
}

/** The files that a model may be shown, and a finding may cite. One that a change removes is cited as it was. */
export function snapshotOf(
  { survey: { dir, files }, change }: Repository,
  visible: NonNullable<LookOptions["visible"]>,
): FolderSnapshot {
  const surveyed = new Map<string, SurveyedFile>(files.filter(isText).map(({ path, hash }) => [path, { hash }]));
  for (const { path, before, after } of change?.files.values() ?? [])
    surveyed.set(path, { text: (after ?? before)?.text, hash: after?.kind === "link" ? undefined : after?.hash });
  return new FolderSnapshot(dir, surveyed, visible);
}

function baseOf(versions: Versions | undefined): BaseCommit | undefined {
  if (!versions) return undefined;
  const changed = new Map([...versions.pairs].map(([path, { before }]) => [path, before && (before.text ?? "")]));
  return { changed, ruleFiles: versions.ruleFiles };
}

/** A mistyped glob would otherwise give a clean report of nothing. */
function unmatched(include: readonly string[] | undefined, paths: readonly string[]): string[] {
  return (include ?? []).flatMap((glob) => {
    const matches = matcher([glob]);
    return paths.some((path) => matches(path)) ? [] : `No file matches --include ${oneLine(glob)}.`;
  });
}

/** A file that a model may not read must not reach it through a shard or the map either. */
export function withhold(found: Survey, denied: (path: string) => boolean): Survey {
  const hide = (file: SourceFile): SourceFile => ({
    ...file,
    state: "skipped",
    reason: DENIED,
    setAside: false,
  });
  return {
    ...found,
    files: found.files.map((file) =>
      (file.state !== "skipped" || file.setAside) && denied(file.path) ? hide(file) : file,
    ),
    routes: found.routes.filter((route) => !denied(route.file)),
    // Calls refer to functions by their indexes, so a denied one keeps its place.
    functions: found.functions.map((own) =>
      denied(own.file)
        ? { ...own, name: "(withheld)", calls: [], routes: undefined }
        : { ...own, routes: own.routes?.filter((route) => !denied(route.file)) },
    ),
    leads: found.leads.filter((lead) => ![lead, ...lead.trace].some(({ file }) => denied(file))),
  };
}
