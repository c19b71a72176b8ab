import type { Framework } from "../evaluate/values.js";
import type { FlowTable } from "../flow/table.js";
import type { Tree } from "../imports/tree.js";
import type { Expr, Language, Links, SinkKind } from "../syntax/ir.js";
import type { Rules } from "../syntax/lowering.js";

/** All that is particular to one language. The shared passes ask a pack, and never test a language's name. */
export interface Pack {
  language: Language;
  /** For each file ending, the name of its grammar in `@vscode/tree-sitter-wasm`. */
  grammars: Record<string, string>;
  /** Lowers syntax trees to the one form that both the route evaluator and the flow pass read. */
  rules: Rules;
  /**
   * What an import gives.
   * - `exports`: what the file assigned to `module.exports`.
   * - `file`: the names at the file's top level.
   * - `folder`: the names at the top level of all files in a folder.
   * - `class`: the class that is named like the file.
   * - `declaration`: what the file declares under the last part of the import's dotted name.
   */
  modules: "exports" | "file" | "folder" | "class" | "declaration";
  /** The file that stands for its folder, and offers the folder's other modules as members. */
  packageFile?: string;
  /** Matches the names by which a file may use another without importing it. They become `Links.uses`. */
  uses?: RegExp;
  /** A class names the interfaces that it implements, so a call of one goes to no other class. */
  namesBases?: boolean;
  /** A class may have several methods of one name. */
  overloads?: boolean;
  resolver(tree: Tree): Resolve;
  /** Without it, a file depends on what its imports resolve to. */
  dependencies?(tree: Tree, resolve: Resolve): Dependencies;
  /** An import from outside the repository as rules name it, if that differs from how it is written. */
  packageName?(specifier: string): string;
  /** Only a file that imports a framework can declare its routes, so the evaluator starts from no other. */
  routesNeedImport?: boolean;
  /** The part of a file's code that can declare routes, if that is much less than all. The evaluator gets only this. */
  routeCode?(code: Expr): Expr;
  /** Matches the paths of tests that the build keeps apart, so that the application cannot import them. */
  separateTests?: RegExp;
  /** Its sources, sinks and sanitisers. A language without them has no call graph and no leads. */
  flow?: FlowTable;
  /** The web frameworks that it brings. */
  frameworks?: readonly Framework[];
  /** Patterns for the names of calls that make a file worth reading early. */
  riskyCalls: Record<SinkKind, string>;
}

/** The files that an import names. */
export type Resolve = (specifier: string, from: string) => string[];

/** The files that a file depends on, in any order. */
export type Dependencies = (path: string, links: Links) => string[];
