// What became of each file.
import { counted } from "../contracts/format.js";
import { oneLine, shellWord } from "../contracts/text.js";
import type { Survey } from "../source/index.js";
import { roleByName } from "../source/roles/names.js";
import { walk } from "../source/walk.js";
import type { FileReport, TaskError } from "../swarm/types.js";
import type { Change } from "./change.js";
import type { RunRequest } from "./request.js";

/** A message names this many files. The report's `files` has them all. */
const NAMED_FILES = 20;
const NO_TASK_READ_IT = "this plan reads no file like it";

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

/**
 * Each file's state after a plan. `covered` has the files that some task was given. `sweeps` says whether the plan
 * goes through the files at all: only then does one that no task read count as a failure.
 */
export function accountFor(
  { survey, change, focus }: { survey: Survey; change?: Change; focus?: ReadonlySet<string> },
  covered: ReadonlyMap<string, FileReport>,
  sweeps: boolean,
): FileReport[] {
  const stateOf = ({ path, state, reason, role }: FileReport): Pick<FileReport, "state" | "reason"> => {
    const unshown = change?.unshown.get(path);
    const known = covered.get(path) ?? (sweeps || unshown?.state === "skipped" ? unshown : undefined);
    if (known) return { state: known.state, reason: known.reason };
    const now = change?.files.get(path)?.after;
    if (sweeps && role === "code" && now && now.kind !== "link")
      return { state: "failed", reason: `${NO_TASK_READ_IT}${reason ? `: ${reason}` : ""}` };
    if (state === "skipped" || (state === "failed" && sweeps && focus?.has(path) !== false)) return { state, reason };
    const why = focus?.has(path) === false ? ": the change does not touch it" : "";
    return { state: "skipped", reason: `no task was meant to read it${why}` };
  };
  return withChangedFiles(surveyedFiles(survey), change).map((file) => ({ ...file, ...stateOf(file) }));
}

/** A survey does not list a file that is gone, or one inside a folder that it left out. */
function withChangedFiles(surveyed: FileReport[], change: Change | undefined): FileReport[] {
  if (!change) return surveyed;
  const listed = new Set(surveyed.map(({ path }) => path));
  const others = [...change.files.keys(), ...change.unshown.keys()].filter((path) => !listed.has(path));
  const added = others.map((path): FileReport => ({ path, state: "pending", ...roleByName(path) }));
  return [...surveyed, ...added].sort((a, b) => (a.path < b.path ? -1 : 1));
}

/** Names the changed files that are left out on purpose. */
export function leftOutNotice({ unshown }: Change): string | undefined {
  const skipped = [...unshown.values()].filter(({ state }) => state === "skipped");
  return skipped.length > 0 ? `Changed, and left out of the review: ${namesOf(skipped)}.` : undefined;
}

/** Why a review is incomplete, if it holds changed code that no task could be given. */
export function unreadCode(files: readonly FileReport[], change: Change | undefined): TaskError | undefined {
  const unread = files.filter(
    ({ path, state, reason }) =>
      state === "failed" && (change?.unshown.has(path) || reason?.startsWith(NO_TASK_READ_IT)),
  );
  const [first] = unread;
  if (!first) return undefined;
  const glob = first.path.replace(/[*?[\]{}()!\\]/g, "\\$&").replace(/[\ufffd\p{Cc}]+/gu, "*");
  const cure = `To leave one out on purpose, start again with --exclude ${shellWord(glob)}, or name it in the base commit's .troupeignore.`;
  return {
    kind: "storage",
    message: `Nobody read ${counted(unread.length, "changed file")}: ${namesOf(unread)}. ${cure}`,
    needsNewRun: true,
  };
}

function namesOf(files: readonly FileReport[]): string {
  const names = files.slice(0, NAMED_FILES).map(({ path, reason }) => `${oneLine(path)} (${reason})`);
  return names.join(", ") + (files.length > NAMED_FILES ? ` and ${counted(files.length - NAMED_FILES, "other")}` : "");
}
