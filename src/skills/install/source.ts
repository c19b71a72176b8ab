import { mkdtemp, realpath, rm, stat } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { asTroupeError, TroupeError } from "../../contracts/errors.js";
import { git } from "../../process/git.js";
import { pathInside, SKILL_FILE } from "../read.js";

const CLONE_TIMEOUT_MS = 300_000;
const GIT_URL = /^(https?|ssh|git|file):\/\/|^\w[\w.-]*@[\w.-]+:|\.git\/?(#.*)?$/;

export interface InstallSource {
  /** The real path of a folder, or of a skill that is one Markdown file. */
  path: string;
  /** What the user would call that folder. */
  name: string;
}

/** Gives `work` the files at a path or a git URL. `URL#FOLDER` names a folder in the repository. */
export async function withSource<T>(
  given: string,
  { project, signal }: { project: string; signal?: AbortSignal },
  work: (source: InstallSource) => Promise<T>,
): Promise<T> {
  if (!GIT_URL.test(given) || (await isCheckout(resolve(project, given))))
    return work(await localSource(given, project));
  const [url = "", folder = ""] = given.split("#");
  const clone = await realpath(await mkdtemp(join(tmpdir(), "troupe-skill-")));
  try {
    const result = await git(project, ["clone", "--quiet", "--depth=1", "--", url, clone], {
      signal,
      timeoutMs: CLONE_TIMEOUT_MS,
    });
    if (result.code !== 0)
      throw new TroupeError(
        "config",
        `Cannot clone ${clone}: ${result.timedOut ? "timed out." : result.stderr.trim()}`,
      );
    const path = await pathInside(clone, folder);
    if (path === undefined) throw new TroupeError("config", `${clone} has no folder ${folder}.`);
    return await work({ path, name: basename(folder || url, ".git") });
  } catch (cause) {
    const { kind, message } = asTroupeError(cause);
    throw new TroupeError(kind, message.replaceAll(clone, url.replace(/\/\/[^/@]*@/, "//")), { cause });
  } finally {
    await rm(clone, { recursive: true, force: true });
  }
}

/** A folder whose name ends in `.git` is a bare repository only if it has a HEAD. */
async function isCheckout(path: string): Promise<boolean> {
  const exists = (file: string): Promise<boolean> => stat(file).then(Boolean, () => false);
  return (await exists(path)) && !(await exists(join(path, "HEAD")));
}

async function localSource(given: string, project: string): Promise<InstallSource> {
  const named = resolve(project, basename(given) === SKILL_FILE ? dirname(given) : given);
  const path = await realpath(named).catch(() => undefined);
  if (path === undefined) throw new TroupeError("config", `${given} does not exist. Give a skill's folder or git URL.`);
  return { path, name: basename(named) };
}
