import { devNull } from "node:os";
import { TroupeError } from "../contracts/errors.js";
import { git } from "../process/git.js";
import { assertRoomIn } from "./disk.js";

export type GitArguments = readonly [string, ...string[]];

/** Where git runs, and the variables that point it at a repository, an index and a work tree. */
export interface GitPlace {
  cwd: string;
  env?: Record<string, string>;
}

/** For a git that must act the same for every user. */
export const NO_USER_CONFIG = { GIT_CONFIG_GLOBAL: devNull, GIT_CONFIG_NOSYSTEM: "1" };

export const TROUPE_IDENTITY = {
  GIT_AUTHOR_NAME: "Troupe",
  GIT_AUTHOR_EMAIL: "troupe@localhost",
  GIT_COMMITTER_NAME: "Troupe",
  GIT_COMMITTER_EMAIL: "troupe@localhost",
};

/** All that git printed, byte for byte. Throws the reason if it fails. */
export async function gitBytes({ cwd, env }: GitPlace, args: GitArguments, input?: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  const onOutput = (chunk: Buffer, stream: string): void => {
    if (stream === "stdout") chunks.push(chunk);
  };
  const { code, signal, stderr } = await git(cwd, args, { env, input, onOutput, maxOutputBytes: 2000 });
  if (code === 0) return Buffer.concat(chunks);
  // Git often says only that it cannot write.
  await assertRoomIn(cwd);
  throw new TroupeError("storage", `git ${args[0]} failed: ${stderr.trim() || (signal ?? code)}`);
}

/** The same as text, without its last line break. */
export async function gitText(place: GitPlace, args: GitArguments, input?: string): Promise<string> {
  return String(await gitBytes(place, args, input)).replace(/\n$/, "");
}

/** The entries of an output that `-z` separates. */
export async function gitList(place: GitPlace, args: GitArguments): Promise<string[]> {
  return (await gitText(place, args)).split("\0").slice(0, -1);
}

/** Makes the index agree with the work tree on these paths, whether they are there or gone, ignored or not. */
export async function stagePaths(place: GitPlace, paths: readonly string[]): Promise<void> {
  const input = paths.map((path) => `${path}\0`).join("");
  await gitBytes(place, ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], input);
}

/** The top of the repository that holds `dir`. */
export async function repositoryTop(dir: string): Promise<string> {
  const { code, stdout, stderr } = await git(dir, ["rev-parse", "--show-toplevel"]);
  if (code === 0) return stdout.replace(/\n$/, "");
  const cause = `git says: ${stderr.trim().replace(/^fatal: /, "")}`;
  throw new TroupeError("config", `Editing needs a git repository, and ${dir} is not in one (${cause}).`);
}
