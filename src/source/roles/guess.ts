import { posix } from "node:path";
import type { Role } from "../../contracts/role.js";
import { isCode, languageOf } from "../paths.js";
import type { DeclaredRoles } from "./attributes.js";
import { linguistLists } from "./linguist.js";
import { type Manifests, SERVED_FOLDER } from "./manifests.js";
import { type FileRole, PAGE, roleByName, TEMPLATE_FOLDER } from "./names.js";
import type { Signs } from "./signs.js";

/** Nobody keeps settings in a JSON file larger than this. */
const MAX_CONFIG_JSON_BYTES = 64 * 1024;

export const LOCK_FILE =
  /(^|\/)([^/]+\.lock|package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|go\.(work\.)?sum)$/;
const SOURCE_MAP = /\.(js|css)\.map$/;
const COMPILER_OUTPUT = /\.pb(\.gw)?\.go$|_pb2(_grpc)?\.pyi?$/;
const MINIFIED_NAME = /[.-]min\.([cm]?js|css|svg)$/;
const BUILD_FOLDER = /(^|\/)(dist|__generated__|htmlcov|\.next|\.nuxt)\//;
const DOCS_FOLDER = /(^|\/)(docs?|documentation)\//i;
const RELEASE_NUMBER = /\bv\d+\.\d+|\b\d+\.\d+\.\d+/;
/** The marks by which a minifier is told to keep a banner. */
const KEPT_BANNER = /^\/\*!|@license|@preserve/;
/** Inside one of these, a folder named `vendor` is about a shop's sellers, or holds templates that were adapted. */
const APPLICATION_FOLDER = /(^|\/)(app|src|views|templates|controllers|models|pages)\/(.*\/)?vendor\//i;

/** A file's role as far as the file itself shows it. Evidence that it runs may still overturn it. */
export interface Guess extends FileRole {
  /** Its name or its content shows that a program wrote it. */
  machineWritten?: "generated" | "minified";
  /** It has been seen to hold nothing that a person programmed, so an import does not make it code. */
  firm?: boolean;
}

export interface Clues {
  path: string;
  bytes: number;
  binary: boolean;
  installed: boolean;
  signs: Signs;
  declared: DeclaredRoles;
  manifests: Manifests;
  /** Many files open with its licence banner, as a project's own do. */
  bannerIsCommon: boolean;
  /** It is Markdown, or a Markdown file beside it has the same name, as the source of a rendered page has. */
  writtenInMarkdown: boolean;
}

export function guessRole(clues: Clues): Guess {
  const { path, declared, binary } = clues;
  const named = roleByName(path);
  const written = declared.generated === false ? undefined : writtenByProgram(clues);
  const as = (role: Role, roleReason: string): Guess => ({ ...written, role, roleReason });

  if (clues.installed) return as("vendored", "a submodule, or filled by a package manager");
  if (binary && named.role !== "test") return as("asset", named.role === "asset" ? named.roleReason : "not text");
  for (const role of ["generated", "vendored", "docs"] as const)
    if (declared[role]) return as(role, "marked so in .gitattributes");
  const copied = declared.vendored === false ? undefined : whyVendored(clues);
  if (copied) return as("vendored", copied);
  if (clues.writtenInMarkdown && declared.docs !== false && PAGE.test(path) && DOCS_FOLDER.test(path))
    return as("docs", "written in Markdown, in a folder of documents");
  if (clues.signs.dynamic && !written && named.role !== "test" && TEMPLATE_FOLDER.test(path))
    return as("template", "it has template tags, in a folder of templates");
  if (named.role === "asset" || named.role === "test") return as(named.role, named.roleReason);
  if (written) return written;
  if (declared.generated !== false && BUILD_FOLDER.test(path)) return as("generated", "in a folder that a build fills");
  return byContent(clues, named);
}

function writtenByProgram({ path, signs }: Clues): Guess | undefined {
  const generated = { role: "generated", machineWritten: "generated" } as const;
  if (signs.minified || MINIFIED_NAME.test(path))
    return { ...generated, roleReason: "minified", machineWritten: "minified", firm: signs.minified };
  if (LOCK_FILE.test(path)) return { ...generated, roleReason: "a lock file" };
  if (SOURCE_MAP.test(path)) return { ...generated, roleReason: "a source map" };
  if (COMPILER_OUTPUT.test(path))
    return { ...generated, roleReason: "written by the Protocol Buffers compiler", firm: signs.generatedBanner };
  return signs.generatedBanner ? { ...generated, roleReason: "its banner says that it is generated" } : undefined;
}

function whyVendored({ path, signs, manifests, bannerIsCommon }: Clues): string | undefined {
  if (linguistLists().vendored.test(path) && !isOwnVendorFolder(path)) return "on Linguist's list of vendored files";
  const { licenceBanner: banner } = signs;
  if (banner && !bannerIsCommon && !manifests.namesThisProject(banner)) {
    const isLibrary = RELEASE_NUMBER.test(banner) || (KEPT_BANNER.test(banner) && SERVED_FOLDER.test(path));
    if (isLibrary) return "it opens with another project's licence banner";
  }
  return manifests.copyHolding(path);
}

function isOwnVendorFolder(path: string): boolean {
  return APPLICATION_FOLDER.test(path) && !SERVED_FOLDER.test(path);
}

function byContent({ path, bytes, signs, declared }: Clues, named: FileRole): Guess {
  if (signs.onlyStrings) return { role: "data", roleReason: "a translation", firm: true };
  if (signs.runnable)
    return named.role === "template" || named.role === "code"
      ? named
      : { role: "code", roleReason: "it opens as a script does" };
  if (declared.docs !== false && PAGE.test(path) && !signs.dynamic && DOCS_FOLDER.test(path))
    return { role: "docs", roleReason: "a fixed page in a folder of documents" };
  // Linguist also lists folders of examples. What runs there may be deployed, or be copied by those who read it.
  const runs = isCode(languageOf(path)) || named.role === "template";
  if (declared.docs !== false && !runs && named.role !== "config" && linguistLists().documentation.test(path))
    return { role: "docs", roleReason: "on Linguist's list of documentation" };
  if (declared.docs === false && named.role === "docs")
    return { role: "code", roleReason: "marked as no documentation in .gitattributes" };
  if (
    posix.extname(path) === ".json" &&
    named.role === "config" &&
    bytes > MAX_CONFIG_JSON_BYTES &&
    !signs.infrastructure
  )
    return { role: "data", roleReason: "too large a JSON file to be settings" };
  return named;
}
