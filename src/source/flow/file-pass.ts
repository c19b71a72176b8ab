import type { Pack } from "../packs/pack.js";
import type { Route, TraceStep } from "../types.js";
import type { Fact, FunctionTarget } from "./facts.js";
import type { LeadList } from "./lead-list.js";
import type { LinkedFile, Reach } from "./linked-file.js";
import type { FileSummary, Operand, ValueNode } from "./summary.js";
import type { IndexedTable } from "./table.js";
import type { TemplateFiles } from "./template-files.js";

/** One pass over one file, as the parts of the flow pass see it. */
export interface FilePass extends LinkedFile {
  readonly repository: RepositoryIndex;
  readonly file: string;
  readonly pack: Pack;
  readonly table: IndexedTable;
  readonly summary: FileSummary;
  /** Whether input can be passed to this file's functions. If not, their parameters are not followed. */
  readonly reached: boolean;
  readonly leads: LeadList;
  readonly calls: FoundCall[];
  /** By function, the sinks that its parameters reach. */
  readonly reaches: Map<number, Map<string, Reach>>;
  /** By call, what it assigned to its receiver. */
  readonly assignedBy: Map<number, Fact["fields"]>;
  /** The names that were looked for in other files, and what was found. */
  readonly namesElsewhere: Map<string, Fact | undefined>;
  node(operand: Operand | undefined): ValueNode | undefined;
  fact(operand: Operand | undefined): Fact;
  /** The innermost function that computes a value. */
  ownerOf(value: number): number;
  step(line: number, note: string): TraceStep;
  /** This file or another, as far as it is known. */
  linked(file: string): LinkedFile | undefined;
}

/** A call from one of a file's functions, by their indexes in their files. */
export interface FoundCall {
  from: number;
  file: string;
  to: number;
  line: number;
}

/** What a pass can ask about the rest of the repository. */
export interface RepositoryIndex {
  readonly templates: TemplateFiles;
  /** `reader` is followed again if this changes. */
  published(file: string, reader: string): LinkedFile | undefined;
  routesOf(file: string, index: number): Route[];
  /** Whether the repository has turned its templates' escaping off. `renderer` is followed again once that is known. */
  escapesNothing(renderer: string): boolean;
  resolve(specifier: string, from: string): string | undefined;
  /** Whether an import names a folder of modules that has no file of its own. */
  holdsModules(specifier: string, from: string): boolean;
  /** The file in a folder that declares a top-level name. */
  declaring(name: string, folder: string): string | undefined;
  /** The file whose top-level name `user` means: one in its folder, or one that it depends on. */
  declaringFor(name: string, user: string): string | undefined;
  labelOf(target: FunctionTarget): string;
  /** How rules name one of the repository's functions: `src/db.js:Store.run`. */
  nameOf(target: FunctionTarget): string;
  /** For a receiver of unknown type. */
  onlyMethodNamed(name: string, pack: Pack): FunctionTarget | undefined;
  /** The methods of this name and class that take so many arguments. */
  overloadsOf(method: FunctionTarget, argumentCount: number): FunctionTarget[];
  /** None unless the method is abstract. */
  implementationsOf(method: FunctionTarget): FunctionTarget[];
}
