// What `repo.diff` and the `diff` of a shard or file insert: git's own diff of each readable file, with no renames.
// The keys of stored tasks cover this text, so it must stay as it is. `repo.changes` is the fuller view.
import { TroupeError } from "../contracts/errors.js";
import { isPrivateKey } from "../contracts/secrets.js";
import { oneLine } from "../contracts/text.js";
import { git } from "../process/git.js";
import { isReadable, type Survey } from "../source/index.js";
import { gitList } from "./base-commit.js";

/** Of one file's diff, the middle beyond this is left out, with a mark. The file itself is still read whole. */
const MAX_DIFF_BYTES = 48 * 1024;

type Kind = "added" | "edited" | "removed";

const KIND_BY_STATUS: Record<string, Kind> = { A: "added", D: "removed" };

export type FileDiffs = ReadonlyMap<string, { kind: Kind; diff: string }>;

/** `mayShow` decides on the files that are gone, which the survey does not know. */
export async function fileDiffs(
  survey: Survey,
  base: string,
  mayShow: (path: string) => boolean,
  signal?: AbortSignal,
): Promise<FileDiffs> {
  const readable = new Set(survey.files.filter(isReadable).map(({ path }) => path));
  const diffs = new Map<string, { kind: Kind; diff: string }>();
  for (const [path, kind] of await changesSince(survey.dir, base)) {
    signal?.throwIfAborted();
    if (!(kind === "removed" ? mayShow(path) : readable.has(path))) continue;
    const diff = kind === "added" ? "" : await diffOf(survey.dir, base, path);
    const isKeyOrBinary = isPrivateKey(diff.replace(/^[-+ ]/gm, "")) || diff.includes("\0");
    diffs.set(path, { kind, diff: isKeyOrBinary ? "" : diff });
  }
  return diffs;
}

async function changesSince(dir: string, commit: string): Promise<Map<string, Kind>> {
  const changes = new Map<string, Kind>();
  const fields = await gitList(dir, ["diff", "--name-status", "--no-renames", "--relative", "-z", commit, "--"]);
  for (let index = 0; index + 1 < fields.length; index += 2) {
    const [letter = "", path = ""] = fields.slice(index, index + 2);
    changes.set(path, KIND_BY_STATUS[letter] ?? "edited");
  }
  for (const path of await gitList(dir, ["ls-files", "--others", "--exclude-standard", "-z"]))
    changes.set(path, "added");
  return changes;
}

/** One file's hunks, without the header, which holds hashes that differ between clones. */
async function diffOf(dir: string, commit: string, path: string): Promise<string> {
  const args = ["--no-color", "--text", "--unified=3", commit, "--", `:(literal)${path}`];
  const { code, stdout, stderr } = await git(dir, ["diff", ...args], { maxOutputBytes: MAX_DIFF_BYTES });
  if (code !== 0) throw new TroupeError("config", `git diff failed in ${dir}: ${oneLine(stderr, 200)}`);
  const firstHunk = stdout.indexOf("\n@@");
  return firstHunk < 0 ? "" : stdout.slice(firstHunk + 1);
}
