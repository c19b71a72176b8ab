import { resolve } from "node:path";

const named = new Set<string>();

/** Remembers a settings file that was named, as by `--config`, so that the guard keeps agents from changing it. */
export function noteSettingsFile(file: string): void {
  named.add(resolve(file));
}

/** The absolute paths of the named settings files that this process has read. */
export function namedSettingsFiles(): string[] {
  return [...named];
}
