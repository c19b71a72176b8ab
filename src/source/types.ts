import type { Flaw } from "../contracts/flaws.js";
import type { Role } from "../contracts/role.js";
import type { TableExtension } from "./flow/table.js";

/** What the static pass learned about a folder. All of it is plain data, and paths are relative to `dir`, with `/`. */
export interface Survey {
  /** Absolute. */
  dir: string;
  /** Every file that `.gitignore` leaves, by path. A path that ends in `/` is a folder that was not entered. */
  files: SourceFile[];
  /** By path, then method. */
  routes: Route[];
  /** The call graph, by file and line, for the languages that have one. Tests are not in it. */
  functions: SourceFunction[];
  /** By file, then line. */
  leads: Lead[];
  /** What must be masked wherever code is quoted. */
  secrets: Secret[];
  /** What kept the pass from being complete, other than single files, as sentences for the user. */
  notices: string[];
  /** How many syntax trees were built, and how many were not needed thanks to the cache. */
  parses: { fresh: number; cached: number };
}

/**
 * - `parsed`: its syntax tree was read in full.
 * - `partial`: read as far as its syntax errors or its nesting allowed.
 * - `text`: in a language that has no parser here.
 * - `skipped`: left out on purpose. `failed`: could not be read.
 *
 * Files in the first three states go into shards. All but `parsed` and `text` have a `reason`.
 */
export type ParseState = "parsed" | "partial" | "text" | "skipped" | "failed";

export interface SourceFile {
  path: string;
  state: ParseState;
  reason?: string;
  role: Role;
  /** The evidence for its role, such as "in a folder of tests". */
  roleReason: string;
  /** It is text, and is `skipped` only because the run does not read files like it. */
  setAside?: boolean;
  lockFile?: boolean;
  language?: string;
  /** SHA-256 of the content, in hex. Absent where the file was not read. */
  hash?: string;
  bytes: number;
  lines: number;
  /** From 0 to 100. */
  risk: number;
  riskReasons: string[];
  symbols: SourceSymbol[];
  /** The files of this survey that it imports. */
  imports: string[];
  /** The templates that it names. */
  renders?: string[];
}

export interface SourceSymbol {
  /** A method is `Class.method`. */
  name: string;
  kind: "function" | "class" | "method" | "type" | "constant";
  line: number;
  /** The last line of its declaration, body included. */
  endLine: number;
}

export interface Route {
  /** In capitals; `ANY` where the route answers every method. */
  method: string;
  /** The full path in the framework's own syntax. A part that could not be resolved reads `<?expression>`. */
  path: string;
  /** The handler's name, or `(inline)`. */
  handler: string;
  /** Where the handler's function, or else its class, begins. Absent if it is not in the repository. */
  handledAt?: { file: string; line: number };
  /** Where the route is declared. */
  file: string;
  line: number;
  framework: string;
  /** The middleware, decorators, dependencies and annotations in front of it, outermost first. */
  guards: string[];
  /** Those of its guards that decide who may pass. */
  accessChecks: string[];
  access: RouteAccess;
  /** Guards that most of its siblings have and it lacks. */
  missingGuards: string[];
  /** Present when the path is not known in full: why not. */
  unresolved?: string;
  /** Present in a report when a model listed the route and the static pass did not. */
  source?: "model";
}

/**
 * - `guarded`: a check of access stands in front of the handler.
 * - `open`: it is declared open, or nothing in front of it checks access though other routes of its application have that.
 * - `unknown`: a guard could not be judged, or no check was seen in the whole application.
 */
export type RouteAccess = "guarded" | "open" | "unknown";

/** A function without a name is listed only at a file's top level or as a route's handler. Others are part of theirs. */
export interface SourceFunction {
  /** A method is `Class.method`. Also `(inline)`, and `(top level)` for a file's own code. */
  name: string;
  file: string;
  line: number;
  endLine: number;
  /** The functions that it calls or passes on, by their indexes in `Survey.functions`, and at which of its lines. */
  calls: { to: number; line: number }[];
  /** The routes that it is the handler of. */
  routes?: Route[];
}

/** A flaw that the static pass has found. */
export interface Lead {
  flaw: Flaw;
  /** Where it is to be mended: the sink, or the call that hands a finished string to a function round the sink. */
  file: string;
  line: number;
  /** The call, output or setting, such as `cursor.execute`. It never holds a secret. */
  label: string;
  /** A route that leads to it, such as `GET /users/<name>`. */
  route?: string;
  /** The input is read from a database, not from the request. */
  stored?: boolean;
  /** From the route to the sink. Empty for a flaw that needs no input. */
  trace: TraceStep[];
}

export interface TraceStep {
  file: string;
  line: number;
  note: string;
}

export interface Secret {
  file: string;
  line: number;
  text: string;
}

/** A secret that shows in a file's text, with no need of a syntax tree. Its text may run over several lines. */
export interface TextSecret extends Omit<Secret, "file"> {
  /** What it is, for people. */
  label: string;
}

/** Files that one task reads together. */
export interface Shard {
  /** Unique in its list, and the same from run to run while the shard starts at the same file. */
  id: string;
  /** The folder that holds its files; `.` for the top. */
  path: string;
  files: string[];
  /** Present when the shard is one piece of a file too large for a single shard. */
  piece?: Piece;
  /** An upper bound on the size of its text. */
  bytes: number;
  /** That of its riskiest file. */
  risk: number;
}

export interface Piece {
  /** Counted from 1. */
  index: number;
  count: number;
  /** Offsets into the file's numbered text. */
  start: number;
  end: number;
}

export interface SurveyOptions {
  /** Globs over relative paths. One without a `/` matches at any depth, and a folder stands for all in it. */
  include?: readonly string[];
  exclude?: readonly string[];
  /** The roles that go into shards. Default: all, but for lock files, minified files and others that a program wrote. */
  read?: readonly Role[];
  /** Roles that go into shards as well, whatever `read` is. */
  alsoRead?: readonly Role[];
  /** The paths of the run's own report and baseline. */
  ownFiles?: readonly string[];
  /** For a review. Whatever leaves a file out is then taken from here, so that the change has no say in it. */
  base?: BaseCommit;
  /** A project's own sources, sinks and sanitisers, by language. */
  flowRules?: Record<string, TableExtension>;
  /** Parsing threads. Default: one a core, at most 8. */
  workers?: number;
  /** Where parses are kept between runs. Without it nothing is written. */
  cacheDir?: string;
  signal?: AbortSignal;
  onProgress?(progress: { done: number; total: number }): void;
}

/** What the commit that a change starts from says. Paths are relative to the surveyed folder. */
export interface BaseCommit {
  /** The text that each changed file had then. A new file has none. */
  changed: ReadonlyMap<string, string | undefined>;
  /** The text of every file named in `RULE_FILES`. Those above the folder begin with `../`. */
  ruleFiles: ReadonlyMap<string, string>;
}

/** The names of the files that can leave other files out. */
export const RULE_FILES: readonly string[] = [".gitignore", ".troupeignore", ".gitattributes", ".gitmodules"];

/** The reasons of the files that are skipped because somebody meant them to be. */
export const LEFT_OUT = {
  excluded: "excluded",
  troupeignore: "named in .troupeignore",
  notIncluded: "not included",
  secrets: "may hold secrets",
  ownFile: "Troupe's own report, baseline or dismissals",
} as const;

/** Whether a model may be shown the file, and a finding may cite it, even if it goes into no shard. */
export function isText(file: SourceFile): boolean {
  return isReadable(file) || file.setAside === true;
}

/** Whether the file goes into shards. */
export function isReadable(file: SourceFile): boolean {
  return file.state !== "skipped" && file.state !== "failed";
}
