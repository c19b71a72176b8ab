// What a review has to read: every file that differs from the base commit, with its hunks or the reason for none.
import type { Role } from "../contracts/role.js";
import { isPrivateKey, isSecretFile } from "../contracts/secrets.js";
import { LEFT_OUT, type Survey } from "../source/index.js";
import { isCode, languageOf } from "../source/paths.js";
import { LOCK_FILE } from "../source/roles/guess.js";
import { roleByName } from "../source/roles/names.js";
import { bytesOfHunks, diffTexts, type FileDiff } from "./hunks.js";
import { type FileVersion, MAX_COMPARED_BYTES, type VersionPair } from "./versions.js";

/** A file with more hunks than this is not read, and the review is incomplete. */
export const MAX_FILE_HUNKS_BYTES = 2 * 1024 * 1024;

const COMPILED = /\.(class|jar|war|pyc|so|dylib|dll|exe|node|wasm|phar)$/i;
const LFS_POINTER = "version https://git-lfs.";

/** A changed file that a model may be shown. */
export interface ChangedFile extends FileDiff, VersionPair {
  role: Role;
}

/** A changed file that no model is shown. `skipped` is on purpose, and `failed` makes the review incomplete. */
export interface UnshownFile {
  path: string;
  state: "skipped" | "failed";
  reason: string;
}

export interface Change {
  /** By path, in order. A renamed file stands under its new one. */
  files: ReadonlyMap<string, ChangedFile>;
  unshown: ReadonlyMap<string, UnshownFile>;
}

/** `leftOut` gives the reason where the user or the base commit excludes a path. */
export async function measureChange(
  pairs: ReadonlyMap<string, VersionPair>,
  survey: Survey,
  leftOut: (path: string) => string | undefined,
): Promise<Change> {
  const surveyed = new Map(survey.files.map((file) => [file.path, file]));
  const imported = new Set(survey.files.flatMap(({ imports }) => imports));
  const unshown = new Map<string, UnshownFile>();
  const before = new Map<string, string>();
  const after = new Map<string, string>();
  for (const [path, pair] of pairs) {
    const reason = leftOut(path);
    const withheld = reason ? skipped(reason) : whyUnshown(path, pair, imported.has(path));
    if (withheld) {
      unshown.set(path, { path, ...withheld });
      continue;
    }
    // A file that was a key or binary, and no longer is, is shown as new.
    if (isShowable(path, pair.before)) before.set(path, pair.before.text);
    if (isShowable(path, pair.after)) after.set(path, pair.after.text);
  }
  const files = new Map<string, ChangedFile>();
  for (const diff of await diffTexts(before, after)) {
    const { path, from = path, kind, hunks } = diff;
    if (kind !== "removed" && bytesOfHunks(hunks) > MAX_FILE_HUNKS_BYTES) {
      unshown.set(path, { path, ...failed("its hunks are larger than 2 MiB") });
      continue;
    }
    const { role } = surveyed.get(path) ?? roleByName(path);
    files.set(path, { ...diff, role, before: pairs.get(from)?.before, after: pairs.get(path)?.after });
  }
  return { files, unshown };
}

type Withheld = Omit<UnshownFile, "path">;

function skipped(reason: string): Withheld {
  return { state: "skipped", reason };
}

function failed(reason: string): Withheld {
  return { state: "failed", reason };
}

/** A change could hide a script by putting a key's first line at its top, and it would still run. */
function isKey(path: string, text: string): boolean {
  return isPrivateKey(text) && !isCode(languageOf(path));
}

function isShowable(path: string, version: FileVersion | undefined): version is FileVersion & { text: string } {
  return version?.text !== undefined && !isKey(path, version.text);
}

/** A change can make code look like a secret or a binary file. It is then still not shown, but it counts as unread. */
function whyUnshown(path: string, { before, after }: VersionPair, isImported: boolean): Withheld | undefined {
  const version = (after ?? before) as FileVersion;
  const wasText = isShowable(path, before) && before.kind !== "link" && !before.text.startsWith(LFS_POINTER);
  // A file that could run must not pass unread. One that the change removes cannot run.
  const failedIf = (mayRun: boolean, reason: string): Withheld => (mayRun && after ? failed(reason) : skipped(reason));
  if (isSecretFile(path)) return failedIf(isCode(languageOf(path)), LEFT_OUT.secrets);
  if (isKey(path, version.text ?? "")) return failedIf(wasText, LEFT_OUT.secrets);
  if (LOCK_FILE.test(path) && !isImported) return skipped("lock file");
  if (version.text !== undefined) return undefined;
  if (version.problem) return failed(version.problem);
  if (version.kind === "submodule") return failedIf(true, "git submodule");
  if (version.bytes > MAX_COMPARED_BYTES) return failedIf(roleByName(path).role !== "asset", "larger than 16 MiB");
  return failedIf(wasText || COMPILED.test(path), "binary");
}
