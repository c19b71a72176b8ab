import { isAbsolute } from "node:path";
import { pathToFileURL } from "node:url";
import { messageOf, TroupeError } from "./errors.js";
import type { ModuleRef } from "./provider.js";

export function isModuleRef(value: unknown): value is ModuleRef {
  return typeof value === "object" && value !== null && "module" in value;
}

/** The same reference as plain data, which can cross threads. */
export function portable(ref: ModuleRef): ModuleRef & { module: string } {
  const name = String(ref.module);
  return { module: isAbsolute(name) ? pathToFileURL(name).href : name, options: ref.options };
}

let hasLoaded = false;

/** Whether a user's own tool, provider or codec has been loaded on this thread. */
export function runsUsersCode(): boolean {
  return hasLoaded;
}

/** The default export, or what it returns for `options` if it is a function. The caller checks its shape. */
export async function loadModule(ref: ModuleRef): Promise<unknown> {
  hasLoaded = true;
  try {
    const loaded: { default?: unknown } = await import(portable(ref).module);
    return typeof loaded.default === "function" ? await loaded.default(ref.options) : loaded.default;
  } catch (cause) {
    throw new TroupeError("config", `Cannot load ${ref.module}: ${messageOf(cause)}`, { cause });
  }
}
