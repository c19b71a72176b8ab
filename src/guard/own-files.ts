// The files that decide what an agent may do, or that run outside the sandbox. No rule lets an agent change them.
import { join, relative, resolve, sep } from "node:path";
import { troupeHome } from "../config/home.js";
import { namedSettingsFiles } from "../config/named-files.js";
import type { Settings } from "../config/settings.js";
import { packagePath } from "../contracts/package.js";
import { isInside, realPath } from "../contracts/paths.js";
import { withHome } from "./home-path.js";

const IN_WORKSPACE = ["troupe.yaml", ".troupe", ".agents/skills", ".claude/skills", ".git/hooks", ".git/config"];
/** In any repository below the workspace, and `.git` itself where it is a file that points elsewhere. */
const GIT_CONTROL = /(^|\/)\.git($|\/(.+\/)?(hooks(\/|$)|(config(\.worktree)?|commondir)$))/;

export class OwnFiles {
  /** The folders of sessions, trust records and trails. */
  readonly state: readonly string[];
  /** Kept, because resolving every path takes longer than the write that is being checked. */
  #prefixes: Promise<string[]> | undefined;

  constructor(
    private readonly workdir: string,
    settings: Pick<Settings, "sessionsDir" | "reuseDir">,
    private readonly permissionFiles: readonly string[],
  ) {
    this.state = [troupeHome(), resolve(settings.sessionsDir), resolve(settings.reuseDir)];
  }

  /** Files that give rights or hold settings, wherever they are. */
  get settings(): string[] {
    return [...this.permissionFiles, ...namedSettingsFiles(), join(this.workdir, "troupe.yaml")];
  }

  /** Their real paths, as they are now. A folder that holds the workspace is left out, or nothing could be written. */
  async all(): Promise<string[]> {
    const local = IN_WORKSPACE.map((name) => join(this.workdir, name));
    const paths = [...local, ...this.state, ...this.settings, packagePath("dist")];
    const real = await Promise.all(paths.map((path) => realPath(path).catch(() => path)));
    return [...new Set(real)].filter((path) => !isInside(path, this.workdir));
  }

  /** Whether writing to this path, as a tool or a shell would spell it, changes one of them. */
  async includes(given: string, cwd: string = this.workdir): Promise<boolean> {
    const absolute = resolve(cwd, withHome(given));
    // Case is ignored, as some file systems do.
    const paths = [absolute, await realPath(absolute).catch(() => absolute)].map((path) => path.toLowerCase());
    const inGit = (path: string): boolean =>
      GIT_CONTROL.test(relative(this.workdir.toLowerCase(), path).replaceAll(sep, "/"));
    this.#prefixes ??= this.all().then((all) => all.map((own) => own.toLowerCase() + sep));
    const prefixes = await this.#prefixes;
    return paths.some((path) => inGit(path) || prefixes.some((own) => (path + sep).startsWith(own)));
  }
}
