import { existsSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import { IgnoreFiles, readRuleFile } from "../config/ignore-files.js";
import { isInside } from "../contracts/paths.js";
import type { BaseCommit } from "./types.js";

/** The files by which a repository leaves others out: as they are on disk, or for a review as the base commit has them. */
export class RuleFiles {
  /** The top of the repository that holds the surveyed folder. Outside any, the folder itself. */
  readonly top: string;

  constructor(
    readonly dir: string,
    private readonly base?: BaseCommit,
  ) {
    this.top = repositoryTop(dir) ?? dir;
  }

  /** Empty if the folder, which is absolute, has no such file. */
  text(folder: string, name: string): string {
    const file = join(folder, name);
    if (!this.base) return readRuleFile(file);
    return this.base.ruleFiles.get(relative(this.dir, file).replaceAll(sep, "/")) ?? "";
  }

  gitignore(): IgnoreFiles {
    // It is the user's own, and no commit can change it.
    const personal = readRuleFile(join(this.top, ".git/info/exclude"));
    return this.#ignoreFiles(
      (folder) => (folder === this.top ? `${personal}\n` : "") + this.text(folder, ".gitignore"),
    );
  }

  troupeignore(): IgnoreFiles {
    return this.#ignoreFiles((folder) => this.text(folder, ".troupeignore"));
  }

  #ignoreFiles(patternsIn: (folder: string) => string): IgnoreFiles {
    return new IgnoreFiles({ top: this.top, patternsIn, isNamed: (folder) => isInside(folder, this.dir) });
  }
}

function repositoryTop(folder: string): string | undefined {
  if (existsSync(join(folder, ".git"))) return folder;
  return dirname(folder) === folder ? undefined : repositoryTop(dirname(folder));
}
