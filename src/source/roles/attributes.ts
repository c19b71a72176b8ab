import { dirname, join, posix, relative, sep } from "node:path";
import picomatch from "picomatch";
import type { RuleFiles } from "../rule-files.js";

/** The roles that `.gitattributes` gives a file, or with `false` denies it. */
export type DeclaredRoles = Partial<Record<"vendored" | "generated" | "docs", boolean>>;

const ROLE_OF = { vendored: "vendored", generated: "generated", documentation: "docs" } as const;
const ATTRIBUTE = /\s([-!]?)linguist-(vendored|generated|documentation)(?:=(\S*))?(?!\S)/g;
const PATTERN = /^\s*(?:"([^"]+)"|([^\s#]\S*))/;
const GIT_GLOBS = { dot: true, nobrace: true, noextglob: true, nonegate: true };
/** Git passes over a longer line too. */
const MAX_LINE_LENGTH = 2048;

interface AttributeLine {
  /** Takes an absolute path. */
  matches(file: string): boolean;
  roles: DeclaredRoles;
}

/** The `linguist-*` attributes of a repository. As in git, the last line of the nearest file wins. */
export class Attributes {
  readonly #inForce = new Map<string, readonly AttributeLine[]>();

  constructor(private readonly rules: RuleFiles) {}

  of(path: string): DeclaredRoles {
    const file = join(this.rules.dir, path);
    const roles: DeclaredRoles = {};
    for (const line of this.#linesFor(dirname(file))) if (line.matches(file)) Object.assign(roles, line.roles);
    return roles;
  }

  #linesFor(folder: string): readonly AttributeLine[] {
    const known = this.#inForce.get(folder);
    if (known) return known;
    const isTop = folder === this.rules.top || dirname(folder) === folder;
    const above = isTop ? [] : this.#linesFor(dirname(folder));
    const own = this.rules.text(folder, ".gitattributes").split("\n");
    const lines = [...above, ...own.flatMap((line) => parseLine(folder, line) ?? [])];
    this.#inForce.set(folder, lines);
    return lines;
  }
}

function parseLine(folder: string, line: string): AttributeLine | undefined {
  const [, quoted, pattern = quoted] = PATTERN.exec(line) ?? [];
  const glob = pattern?.replace(/^\//, "");
  if (!glob || !line.includes("linguist-") || line.length > MAX_LINE_LENGTH) return undefined;
  const roles: DeclaredRoles = {};
  for (const [, sign, name, value] of line.matchAll(ATTRIBUTE))
    roles[ROLE_OF[name as keyof typeof ROLE_OF]] = sign === "!" ? undefined : sign !== "-" && value !== "false";
  const fits = picomatch(glob, GIT_GLOBS);
  const matches = (file: string): boolean => {
    const path = relative(folder, file).replaceAll(sep, "/");
    return fits(pattern?.includes("/") ? path : posix.basename(path));
  };
  return { matches, roles };
}
