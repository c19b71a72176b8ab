import { git } from "../process/git.js";
import { readObjects } from "./base-commit.js";
import { pathsWithin, type RunRequest } from "./request.js";

/**
 * For a file that the user names in a review, such as a baseline: its bytes in the base commit, since a change must not
 * excuse itself. They are empty if the change adds it. Nothing outside a review, or for a file that git does not track,
 * such as one that the job has downloaded.
 */
export async function committedVersion(
  file: string,
  { dir, base }: Pick<RunRequest, "dir" | "base">,
): Promise<Uint8Array | undefined> {
  if (base === undefined) return undefined;
  const top = (await git(dir, ["rev-parse", "--show-toplevel"])).stdout.replace(/\n$/, "");
  const [path] = await pathsWithin(top, [file]);
  if (path === undefined) return undefined;
  const [committed] = await readObjects(top, [`${base}:./${path}`]);
  if (committed) return committed;
  const { code } = await git(top, ["ls-files", "--error-unmatch", "--", `:(literal)${path}`]);
  return code === 0 ? new Uint8Array() : undefined;
}
