import { isUtf8 } from "node:buffer";
import { setMaxListeners } from "node:events";
import { mkdir, symlink, writeFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { TroupeError } from "../contracts/errors.js";
import { git } from "../process/git.js";
import { assertRoomIn } from "./disk.js";
import {
  type GitPlace,
  gitBytes,
  gitList,
  gitText,
  NO_USER_CONFIG,
  stagePaths,
  TROUPE_IDENTITY,
} from "./git-command.js";
import { Pool } from "./pool.js";
import { removeFolder } from "./scratch.js";
import { NO_PATCH, type Patch, type PatchedFile } from "./types.js";
import type { WorkingFiles } from "./working-files.js";

/**
 * Files go in and come out byte for byte, whatever the project's `.gitattributes` say. The diff driver has no settings,
 * except when `#asText` has it treat every file as binary.
 */
const ATTRIBUTES = "* -text -filter -ident !eol !working-tree-encoding diff=troupe\n";
const DIFF = ["diff-tree", "-r", "--patch", "--binary", "--full-index", "--no-renames"] as const;
const NEVER_ABORTS: AbortSignal = new AbortController().signal;
// Every tree that waits its turn listens to it, and past ten listeners Node would print a warning.
setMaxListeners(0, NEVER_ABORTS);
/** What `git apply` says of a patch that does not fit, as opposed to a fault of its own. */
const MISFIT = /with conflicts|does not apply|(does not exist|already exists) in index|as both a file and/;

/**
 * A repository of Troupe's own, which borrows the objects of the user's and never writes to that one. It names each
 * state of the files by the id of a git tree, and can compare and patch states without checking them out.
 */
export class ShadowRepository {
  readonly gitDir: string;
  /** It has one index, which one thing at a time may use. */
  readonly #index: Pool<GitPlace>;
  /** The state that the index holds, if that is known. A series of merges then need not load each one again. */
  #indexed: string | undefined;

  constructor(private readonly folder: string) {
    this.gitDir = join(folder, "shadow.git");
    this.#index = new Pool(1, async () => this.place(folder));
  }

  /** `top` is the top of the user's repository. */
  async create(top: string): Promise<void> {
    const asked = await gitText({ cwd: top }, ["rev-parse", "--show-object-format", "--git-path", "objects"]);
    const [format, objects = ""] = asked.split("\n");
    const init = ["init", "--quiet", "--bare", "--template=", `--object-format=${format}`] as const;
    await gitBytes({ cwd: this.folder, env: { ...NO_USER_CONFIG, GIT_DIR: this.gitDir } }, init);
    await mkdir(join(this.gitDir, "info"), { recursive: true });
    await writeFile(join(this.gitDir, "info", "attributes"), ATTRIBUTES);
    await writeFile(join(this.gitDir, "objects", "info", "alternates"), `${resolve(top, objects)}\n`);
  }

  /** The state that the user's working files are in now. */
  takeSnapshot(top: string, { copied, linked }: WorkingFiles): Promise<string> {
    return this.#index.use(NEVER_ABORTS, async (place) => {
      this.#indexed = undefined;
      await gitBytes(place, ["read-tree", "--empty"]);
      await stagePaths(this.place(top), copied);
      // The links are part of the state, so that git makes them in every tree and leaves them out of every patch.
      const links = join(this.folder, "links");
      await removeFolder(links);
      for (const path of linked) {
        await mkdir(dirname(join(links, path)), { recursive: true });
        await symlink(join(top, path), join(links, path));
      }
      if (linked.length > 0) await stagePaths(this.place(links), linked);
      return gitText(place, ["write-tree"]);
    });
  }

  /** Adds a worktree with no files yet, whose HEAD is `state`. */
  async addWorktree(root: string, name: string, state: string): Promise<GitPlace> {
    const bare = { cwd: this.folder, env: { ...NO_USER_CONFIG, ...TROUPE_IDENTITY, GIT_DIR: this.gitDir } };
    // Git reads the other worktrees' files while it adds one, and would trip over one that is half made.
    await this.#index.use(NEVER_ABORTS, async () => {
      const commit = await gitText(bare, ["commit-tree", "-m", "The files as the run found them", state]);
      await gitBytes(bare, ["worktree", "add", "--quiet", "--detach", "--no-checkout", root, commit]);
    });
    return this.place(root, join(this.gitDir, "worktrees", name));
  }

  /** Every path is spelled out, so that nothing in a work tree can point git at another repository. */
  place(workTree: string, gitDir: string = this.gitDir): GitPlace {
    const env = { GIT_DIR: gitDir, GIT_WORK_TREE: workTree, GIT_INDEX_FILE: join(gitDir, "index") };
    return { cwd: workTree, env: { ...NO_USER_CONFIG, ...env } };
  }

  /** The state after a three-way merge of the diff. Nothing if they conflict. */
  merge(state: string, diff: string): Promise<string | undefined> {
    if (diff === "") return Promise.resolve(state);
    return this.#index.use(NEVER_ABORTS, async (place) => {
      const isLoaded = this.#indexed === state;
      this.#indexed = undefined;
      if (!isLoaded) await gitBytes(place, ["read-tree", state]);
      const args = ["apply", "--cached", "--3way", "--whitespace=nowarn"] as const;
      const { code, stderr } = await git(place.cwd, args, { env: { ...place.env, LC_ALL: "C" }, input: diff });
      if (code !== 0 && MISFIT.test(stderr)) return undefined;
      if (code !== 0) {
        await assertRoomIn(this.folder);
        throw new TroupeError("storage", `git apply failed: ${stderr.trim()}`);
      }
      this.#indexed = await gitText(place, ["write-tree"]);
      return this.#indexed;
    });
  }

  async patchBetween(before: string, after: string): Promise<Patch> {
    if (before === after) return NO_PATCH;
    // One git prints both the list of files and the diff, with an empty entry between them.
    const output = await gitBytes(this.place(this.folder), [...DIFF, "--raw", "-z", before, after]);
    const endOfList = output.indexOf("\0\0");
    const files = changedFilesIn(String(output.subarray(0, endOfList)).split("\0"));
    const diff = output.subarray(endOfList + 2);
    return { diff: isUtf8(diff) ? String(diff) : await this.#asText(diff, before, after), files };
  }

  async filesBetween(before: string, after: string): Promise<PatchedFile[]> {
    const args = ["diff-tree", "-r", "-z", "--no-renames", before, after] as const;
    return changedFilesIn(await gitList(this.place(this.folder), args));
  }

  /** The id of each of these files in a state, or `null` where it has none. */
  async idsIn(state: string, paths: readonly string[]): Promise<(string | null)[]> {
    if (paths.length === 0) return [];
    const place = this.place(this.folder);
    const literal = { ...place, env: { ...place.env, GIT_LITERAL_PATHSPECS: "1" } };
    const entries = await gitList(literal, ["ls-tree", "-z", state, "--", ...paths]);
    const ids = new Map(entries.map((entry) => [entry.slice(entry.indexOf("\t") + 1), entry.split(/[ \t]/)[2]]));
    return paths.map((path) => ids.get(path) ?? null);
  }

  /** Writes each file that is not UTF-8 as git writes a binary one, so that the diff is text and loses no byte. */
  async #asText(diff: Buffer, before: string, after: string): Promise<string> {
    const { cwd, env } = this.place(this.folder);
    const allBinary = { GIT_CONFIG_COUNT: "1", GIT_CONFIG_KEY_0: "diff.troupe.binary", GIT_CONFIG_VALUE_0: "true" };
    const encoded = sectionsOf(await gitBytes({ cwd, env: { ...env, ...allBinary } }, [...DIFF, before, after]));
    return sectionsOf(diff)
      .map((section, index) => String(isUtf8(section) ? section : encoded[index]))
      .join("");
  }
}

/** Reads git's raw format, in which each file has two fields: `:MODE MODE ID ID STATUS`, and its path. */
function changedFilesIn(fields: readonly string[]): PatchedFile[] {
  const idOf = (id: string = "0"): string | null => (/^0+$/.test(id) ? null : id);
  const files: PatchedFile[] = [];
  for (let index = 0; index < fields.length; index += 2) {
    const [, , oldId, newId] = String(fields[index]).split(" ");
    files.push({ path: String(fields[index + 1]), before: idOf(oldId), after: idOf(newId) });
  }
  return files;
}

/** Splits a diff into the part for each file. */
function sectionsOf(diff: Buffer): Buffer[] {
  const sections = diff.toString("latin1").split(/(?<=\n)(?=diff --git )/);
  return sections.map((section) => Buffer.from(section, "latin1"));
}
