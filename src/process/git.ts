import { TroupeError } from "../contracts/errors.js";
import type { ExecResult } from "../contracts/tool.js";
import { type ProcessOptions, runProcess } from "./start.js";

/** A repository's own configuration can name programs for git to run. These turn them off. */
const SAFE_CONFIG = [
  "core.hooksPath=/dev/null",
  "core.fsmonitor=false",
  "core.quotePath=false",
  "diff.external=",
  "log.showSignature=false",
  "protocol.ext.allow=never",
];
const DIFFING = new Set(["diff", "log", "show"]);

/** Runs git in a repository that is not trusted. A failing exit code is a result. */
export async function git(
  cwd: string,
  [verb, ...args]: readonly [string, ...string[]],
  { env: extraEnv, ...options }: ProcessOptions & { env?: Record<string, string> } = {},
): Promise<ExecResult> {
  const filters = verb === "diff" ? await filtersOff(cwd) : [];
  const config = [...SAFE_CONFIG, ...filters].flatMap((setting) => ["-c", setting]);
  const plain = DIFFING.has(verb) ? ["--no-ext-diff", "--no-textconv", "--ignore-submodules=dirty"] : [];
  const env = { GIT_TERMINAL_PROMPT: "0", GIT_OPTIONAL_LOCKS: "0", GIT_NO_LAZY_FETCH: "1", ...extraEnv };
  return runProcess({ command: "git", args: [...config, verb, ...plain, ...args], cwd, env }, options);
}

/** Comparing a working tree passes its files through the filters that the configuration names, which are programs too. */
async function filtersOff(cwd: string): Promise<string[]> {
  const { stdout } = await git(cwd, ["config", "--null", "--name-only", "--get-regexp", "^filter\\."]);
  const keys = stdout.split("\0").slice(0, -1);
  if (keys.some((key) => key.includes("=")))
    throw new TroupeError("config", `A git filter of ${cwd} has "=" in its name, so it cannot be turned off.`);
  return keys.map((key) => `${key}=`);
}
