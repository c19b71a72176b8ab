import { groupBy } from "../../contracts/data.js";
import { oneLine } from "../../contracts/text.js";
import { isCode, languageOf } from "../paths.js";
import { readContent } from "../read.js";
import { RuleFiles } from "../rule-files.js";
import type { BaseCommit } from "../types.js";
import { Attributes } from "./attributes.js";
import { type Guess, guessRole } from "./guess.js";
import { Manifests } from "./manifests.js";
import { type Signs, signsOf } from "./signs.js";

/** A licence banner that opens this many files is the project's own. */
const COMMON_BANNER_FILES = 3;

/** What the walk and the reading found out about one file. */
export interface Candidate {
  path: string;
  bytes?: number;
  reason?: string;
  installed?: boolean;
  /** There if it was read as text. */
  signs?: Signs;
}

/** What shows that a file runs. */
export interface Usage {
  /** The files that declare routes, or hold their handlers. */
  routeFiles: Iterable<string>;
  imports: ReadonlyMap<string, readonly string[]>;
}

/** Gives every file its role, by path: first by its marks, then by the evidence that it runs, which outranks them. */
export function assignRoles(
  dir: string,
  files: readonly Candidate[],
  usage: Usage,
  base?: BaseCommit,
): Map<string, Guess> {
  const textOf = (path: string): string | undefined =>
    base?.changed.has(path) ? base.changed.get(path) : readContent(dir, path).text;
  const texts = files.flatMap(({ path, signs }) => (signs ? path : []));
  const manifests = new Manifests(texts, textOf);
  const attributes = new Attributes(new RuleFiles(dir, base));
  const unchanged = files.map((file) => asAtBase(file, base));
  const banners = groupBy(unchanged, ({ signs }) => signs?.licenceBanner);

  const markdown = new Set(texts.filter((path) => path.endsWith(".md") && !isNew(path, base)));

  const roles = new Map<string, Guess>();
  for (const { path, bytes = 0, reason, installed = false, signs = {} } of unchanged) {
    const bannerIsCommon = (banners.get(signs.licenceBanner)?.length ?? 0) >= COMMON_BANNER_FILES;
    const writtenInMarkdown = markdown.has(path.replace(/\.[^./]*$/, ".md"));
    const clues = { path, bytes, installed, signs, manifests, bannerIsCommon, writtenInMarkdown };
    roles.set(path, guessRole({ ...clues, binary: reason === "binary", declared: attributes.of(path) }));
  }
  promoteWhatRuns(roles, usage, manifests);
  return roles;
}

function isNew(path: string, base?: BaseCommit): boolean {
  return base?.changed.has(path) === true && base.changed.get(path) === undefined;
}

/** A change cannot give a file the marks that would leave it out. A new file has none. */
function asAtBase(file: Candidate, base?: BaseCommit): Candidate {
  if (!base?.changed.has(file.path)) return file;
  const text = base.changed.get(file.path) ?? "";
  return { ...file, bytes: Buffer.byteLength(text), signs: text ? signsOf(file.path, text) : {} };
}

function promoteWhatRuns(roles: Map<string, Guess>, { routeFiles, imports }: Usage, manifests: Manifests): void {
  const promote = (path: string, roleReason: string): void => void roles.set(path, { role: "code", roleReason });
  const canRun = (path: string): boolean => {
    const guess = roles.get(path);
    return guess !== undefined && guess.role !== "code" && !guess.firm && isCode(languageOf(path));
  };

  for (const path of routeFiles) if (roles.has(path)) promote(path, "it declares or handles a route");
  for (const [path, manifest] of manifests.entryPoints) {
    const isOwn = roles.get(manifest)?.role === "config";
    if (isOwn && canRun(path)) promote(path, `started by ${oneLine(manifest)}`);
  }
  const running = [...roles].flatMap(([path, { role }]) => (role === "code" ? path : []));
  // The loop also visits what it appends.
  for (const importer of running) {
    for (const path of (imports.get(importer) ?? []).filter(canRun)) {
      promote(path, `imported by ${oneLine(importer)}`);
      running.push(path);
    }
  }
}
