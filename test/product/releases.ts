import { cpSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { vi } from "vitest";
import { projectFolder } from "../../src/guard/project.js";
import { folder } from "../support/harness.js";
import { FILES, PLACEHOLDER, relocate } from "./scenario.mjs";

const FIXTURES = "test/product/fixtures";
export const RELEASES = readdirSync(FIXTURES);

/** A home that holds a copy of the release's files, and the project that they are about. */
export function restored(release: string) {
  const root = folder(Object.fromEntries(Object.entries(FILES).map(([file, text]) => [`project/${file}`, text])));
  const [home, workdir] = [join(root, "home"), join(root, "project")];
  vi.stubEnv("TROUPE_HOME", home);
  cpSync(join(FIXTURES, release), home, { recursive: true });
  cpSync(join(home, "trail"), projectFolder(workdir), { recursive: true });
  relocate(join(home, "sessions"), PLACEHOLDER, root);
  return { home, workdir, trail: projectFolder(workdir) };
}
