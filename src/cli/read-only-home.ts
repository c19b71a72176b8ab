import { dirname } from "node:path";
import { troupeHome } from "../config/home.js";
import { isInside } from "../contracts/paths.js";
import { readOnlyAdvice } from "../store/disk.js";

/** Node's own error for a write that a read-only home refused names a file, and not the cause. */
export function adviceOnHome(error: unknown): string | undefined {
  const { path } = (error ?? {}) as NodeJS.ErrnoException;
  return typeof path === "string" && isInside(troupeHome(), path) ? readOnlyAdvice(dirname(path)) : undefined;
}
