import { type Dirent, lstatSync, readdirSync } from "node:fs";
import { join, resolve } from "node:path";
import type { MessagePort } from "node:worker_threads";
import picomatch from "picomatch";
import { isSecretFile } from "../contracts/secrets.js";
import { causeOf } from "./read.js";
import { RuleFiles } from "./rule-files.js";
import { LEFT_OUT, type SurveyOptions } from "./types.js";

/** A file to read, or with a `state` one that is left out. A path that ends in `/` is a folder that was not entered. */
export interface ListedFile {
  path: string;
  state?: "skipped" | "failed";
  reason?: string;
  /** It is, or lies in, a submodule or a folder that a package manager filled. */
  installed?: boolean;
}

export interface WalkRequest extends Pick<SurveyOptions, "include" | "exclude" | "ownFiles" | "base"> {
  dir: string;
  /** Listed even though a `.gitignore` names them. */
  committed: string[];
  /** Is sent the files to read, a batch at a time, while the walk goes on. The last few are only in the result. */
  port?: MessagePort;
}

/** A tree of no more files than this needs only one thread. */
export const FILES_PER_BATCH = 128;
export const NAME_NOT_UTF8 = "its name is not UTF-8";

const VERSION_CONTROL = new Set([".git", ".hg", ".svn"]);
const INSTALLED = /(^|\/)(node_modules|bower_components|site-packages|__pycache__)\/$/;
/** Files by which a folder shows that a package manager filled it. */
const INSTALLED_MARKS = /(^|\/)(pyvenv\.cfg|vendor\/modules\.txt|vendor\/autoload\.php)$/;

/** Lists a tree as git would see it, without following links. It needs no git, and one bad folder costs only itself. */
export function walk({ dir, committed, port, base, ...options }: WalkRequest): ListedFile[] {
  const listed: ListedFile[] = [];
  const batch: string[] = [];
  const included = options.include?.length ? matcher(options.include) : (): boolean => true;
  const excluded = matcher(options.exclude ?? []);
  const ownFiles = new Set(options.ownFiles);
  const rules = new RuleFiles(dir, base);
  const gitignore = rules.gitignore();
  const troupeignore = rules.troupeignore();
  const submodules = new Set<string>();
  const changed = withFolders([...(base?.changed.keys() ?? [])]);
  const tracked = withFolders(committed);

  function skip(path: string, reason: string): void {
    listed.push({ path, state: "skipped", reason });
  }

  function found(path: string, installed: boolean): void {
    listed.push(installed ? { path, installed } : { path });
    batch.push(path);
    if (batch.length === FILES_PER_BATCH) port?.postMessage(batch.splice(0));
  }

  function childrenOf(folder: string): Dirent[] {
    try {
      return readdirSync(join(dir, folder), { withFileTypes: true });
    } catch (error) {
      listed.push({ path: folder || "./", state: "failed", reason: `unreadable: ${causeOf(error)}` });
      return [];
    }
  }

  /** Of other people's code, only the files that a change touches are listed. */
  function passOver(folder: string, reason: string): void {
    listed.push({ path: folder, state: "skipped", reason, installed: true });
    if (changed.has(folder)) visitEach(folder, childrenOf(folder), true);
  }

  /** A mark that the change under review brings does not count. */
  function isInstalledMark(path: string): boolean {
    return INSTALLED_MARKS.test(path) && !(changed.has(path) && base?.changed.get(path) === undefined);
  }

  function visit(folder: string): void {
    const children = childrenOf(folder);
    if (folder && children.some(({ name }) => isInstalledMark(folder + name))) {
      passOver(folder, "installed dependencies");
      return;
    }
    if (children.some(({ name }) => name === ".gitmodules"))
      for (const [, path] of rules.text(resolve(dir, folder), ".gitmodules").matchAll(/^[ \t]*path *= *(.*\S)/gm))
        submodules.add(`${folder}${path}/`);
    visitEach(folder, children, false);
  }

  function visitEach(folder: string, children: readonly Dirent[], installed: boolean): void {
    const absolute = resolve(dir, folder);
    for (const child of children) {
      const { name } = child;
      const isFolder = child.isDirectory();
      const path = folder + name + (isFolder ? "/" : "");
      const isUnlisted = (): boolean =>
        installed || VERSION_CONTROL.has(name) || (!tracked.has(path) && gitignore.ignores(absolute, name, isFolder));
      if (!changed.has(path) && isUnlisted()) continue;

      if (excluded(folder + name)) skip(path, LEFT_OUT.excluded);
      else if (troupeignore.ignores(absolute, name, isFolder)) skip(path, LEFT_OUT.troupeignore);
      else if (ownFiles.has(path)) skip(path, LEFT_OUT.ownFile);
      else if (isMisspelt(absolute, name)) skip(path, NAME_NOT_UTF8);
      else if (isFolder && installed) visitEach(path, childrenOf(path), true);
      else if (submodules.has(path)) passOver(path, "git submodule");
      else if (INSTALLED.test(path)) passOver(path, "installed dependencies");
      else if (isFolder) visit(path);
      else if (child.isSymbolicLink()) skip(path, "symbolic link");
      else if (!child.isFile()) skip(path, "not a regular file");
      else if (isSecretFile(path)) skip(path, LEFT_OUT.secrets);
      else if (!included(path)) skip(path, LEFT_OUT.notIncluded);
      else found(path, installed);
    }
  }

  visit("");
  return listed.sort((a, b) => (a.path < b.path ? -1 : 1));
}

export function matcher(globs: readonly string[]): (path: string) => boolean {
  const patterns = globs.flatMap((glob) => {
    const bare = glob.replace(/\/+$/, "");
    const anchored = bare.includes("/") ? bare.replace(/^\.?\//, "") : `**/${bare}`;
    return bare === "." || bare === "" ? ["**"] : [anchored, `${anchored}/**`];
  });
  return picomatch(patterns, { dot: true });
}

/** The paths, and every folder that leads to one. */
function withFolders(paths: readonly string[]): Set<string> {
  const all = new Set(paths);
  for (const path of paths) for (const slash of path.matchAll(/\//g)) all.add(path.slice(0, slash.index + 1));
  return all;
}

/** Node replaces the bytes of a name that are not UTF-8, and no file has the name that results. */
function isMisspelt(folder: string, name: string): boolean {
  if (!name.includes("\uFFFD")) return false;
  try {
    lstatSync(join(folder, name));
    return false;
  } catch {
    return true;
  }
}
