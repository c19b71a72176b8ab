import type { SurveyOptions } from "../types.js";
import type { Guess } from "./guess.js";

/** Why a text file goes into no shard. Nothing if it goes into one. */
export function whySetAside(
  path: string,
  { role, machineWritten }: Guess,
  { read, alsoRead, include = [] }: SurveyOptions,
): string | undefined {
  if (alsoRead?.includes(role) || include.some((glob) => namesExactly(glob, path))) return undefined;
  if (!read) return machineWritten;
  return read.includes(role) ? undefined : role;
}

/** As for any glob, a name without a `/` stands for that name at any depth. */
function namesExactly(glob: string, path: string): boolean {
  return glob.includes("/") ? path === glob.replace(/^\.?\//, "") : `/${path}`.endsWith(`/${glob}`);
}
