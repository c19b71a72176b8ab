import { posix } from "node:path";
import { addTo } from "../../contracts/data.js";
import { messageOf } from "../../contracts/errors.js";
import { nearest, type Tree } from "../imports/tree.js";
import { packOf } from "../packs/index.js";
import type { Pack, Resolve } from "../packs/pack.js";
import type { Route } from "../types.js";
import type { FunctionTarget } from "./facts.js";
import { withAllowance } from "./field-depth.js";
import type { FoundCall, RepositoryIndex } from "./file-pass.js";
import { FileFollower } from "./follow-file.js";
import { Heirs, ownerOf } from "./heirs.js";
import type { FoundLead } from "./lead-list.js";
import type { LinkedFile } from "./linked-file.js";
import { lastPart } from "./patterns.js";
import { PublishedFile } from "./published.js";
import { settledLeads } from "./settled.js";
import type { FileSummary, FunctionSummary } from "./summary.js";
import type { IndexedTable } from "./table.js";
import { TemplateFiles } from "./template-files.js";

/** How often a file is followed, at most, while what it uses still changes. */
const MAX_PASSES = 8;
/** A call of an abstract method is followed into at most this many methods of that name. */
const MAX_IMPLEMENTATIONS = 3;
/** Or into this many, where their classes say that they implement it. */
const MAX_HEIRS = 8;
/** Among more methods of one name than this, none is looked for. */
const MAX_NAMESAKES = 200;

export type FunctionHeader = Pick<FunctionSummary, "name" | "line" | "endLine" | "abstract" | "cut">;

export interface FollowedFile {
  path: string;
  pack: Pack;
  functions: FunctionHeader[];
  calls: FoundCall[];
  leads: FoundLead[];
  /** Why it was not followed to its end. */
  failure?: string;
  /** Part of it was followed without telling what objects hold. */
  shallow?: boolean;
}

interface FileState extends FollowedFile {
  /** Input may be passed to its functions, so what they do with their parameters is worked out. */
  reached: boolean;
  /** Its last pass met input, or an object that input comes from. */
  holdsInput: boolean;
  /** How many parameters each function has. */
  arities: number[];
  published?: PublishedFile;
  /** The files that have used what it published, or asked before it had. */
  readers: Set<string>;
  routes: Map<number, Route[]>;
}

export interface ProgramParts {
  tree: Tree;
  resolve: Resolve;
  imports: ReadonlyMap<string, readonly string[]>;
  /** The files that have summaries, and a way to read one. Only one at a time is held. */
  paths: readonly string[];
  summaryOf(path: string): FileSummary;
  tableOf(pack: Pack): IndexedTable;
}

/**
 * Links files: follows each after those that it imports, and again whenever something that it used has changed.
 * Following parameters is most of the work, so it is done only in the files that input can reach. The others still give
 * their calls, and the flaws that need no input.
 */
export class FlowProgram implements RepositoryIndex {
  readonly templates: TemplateFiles;
  readonly #files = new Map<string, FileState>();
  /** By top-level name, for languages whose files use each other without imports. */
  readonly #declarers = new Map<string, string[]>();
  readonly #methods = new Map<string, FunctionTarget[]>();
  readonly #implementations = new Map<FunctionHeader, FunctionTarget[]>();
  readonly #heirs = new Heirs();
  readonly #resolved = new Map<string, string | undefined>();
  /** The files that render templates, and the packs in which the repository has turned escaping off. */
  readonly #renderers = new Set<string>();
  readonly #unescaped = new Set<Pack | undefined>();

  constructor(private readonly parts: ProgramParts) {
    this.templates = new TemplateFiles(parts.tree);
    for (const path of parts.paths) this.#declare(path, packOf(path) as Pack, parts.summaryOf(path));
  }

  #declare(path: string, pack: Pack, summary: FileSummary): void {
    const { functions, names, values } = summary;
    const arities = functions.map(({ parameters }) => parameters.length);
    if (pack.namesBases) this.#heirs.add(summary);
    const headers = functions.map(({ name, line, endLine, abstract, cut }) => ({ name, line, endLine, abstract, cut }));
    const state = { path, pack, functions: headers, calls: [], leads: [], arities };
    this.#files.set(path, { ...state, reached: false, holdsInput: false, readers: new Set(), routes: new Map() });
    for (const index of methodsIn(summary, pack))
      addTo(this.#methods, `${pack.language} ${lastPart(functions[index]?.name ?? "")}`, {
        kind: "function",
        file: path,
        index,
      });
    if (!pack.uses) return;
    for (const [name, value] of names) {
      if (typeof value !== "number" || values[value]?.kind !== "bound") continue;
      addTo(this.#declarers, name, path);
      addTo(this.#declarers, `${posix.dirname(path)}/${name}`, path);
    }
  }

  /** Notes that a route is handled by the function that begins at a line, or else the innermost one round it. */
  addRoute(route: Route): void {
    const { file = "", line = 0 } = route.handledAt ?? {};
    const state = this.#files.get(file);
    if (!state) return;
    const around = [...state.functions.entries()].filter(
      ([index, own]) => index > 0 && own.line <= line && line <= own.endLine,
    );
    // Of those that begin on the line, the longest is the handler, and not a middleware or a callback beside it.
    const beginning = around.filter(([, own]) => own.line === line).sort(([, a], [, b]) => b.endLine - a.endLine);
    const [index] = beginning[0] ?? around.at(-1) ?? [];
    if (index !== undefined) state.routes.set(index, [...this.routesOf(file, index), route]);
  }

  run(): FollowedFile[] {
    const order = this.#dependenciesFirst();
    this.#spreadInput();
    this.#settle(order);
    for (let added = this.#spreadInput(); added.size > 0; added = this.#spreadInput())
      this.#settle(order.filter((path) => added.has(path)));
    for (const { pack, leads } of this.#files.values())
      if (leads.some(({ flaw }) => flaw === "escaping")) this.#unescaped.add(pack);
    this.#settle([...this.#renderers].filter((path) => this.#unescaped.has(packOf(path))));
    return [...this.#files.values()];
  }

  /** Marks as reached the files with routes or input, and all that they import or call. Gives those that were not yet. */
  #spreadInput(): Set<string> {
    const starts = [...this.#files.values()].filter(({ routes, holdsInput }) => routes.size > 0 || holdsInput);
    const found = new Set(starts.map(({ path }) => path));
    const added = new Set<string>();
    // A Set's iterator visits what is added on the way.
    for (const path of found) {
      const state = this.#files.get(path);
      if (!state) continue;
      if (!state.reached) added.add(path);
      state.reached = true;
      for (const imported of this.parts.imports.get(path) ?? []) found.add(imported);
      for (const { file } of state.calls) found.add(file);
    }
    return added;
  }

  #dependenciesFirst(): string[] {
    const order: string[] = [];
    const seen = new Set<string>();
    const stack = this.parts.paths.toReversed().map((path) => ({ path, entered: false }));
    for (let top = stack.pop(); top; top = stack.pop()) {
      if (top.entered) order.push(top.path);
      if (seen.has(top.path) || !this.#files.has(top.path)) continue;
      seen.add(top.path);
      stack.push({ path: top.path, entered: true });
      for (const path of this.parts.imports.get(top.path) ?? []) stack.push({ path, entered: false });
    }
    return order;
  }

  /** Follows these files, and then each file that has read something which changed, until nothing does. */
  #settle(paths: string[]): void {
    // A Set's iterator visits what is added on the way, which makes this a queue without repeats.
    const waiting = new Set(paths);
    const passes = new Map<string, number>();
    for (const path of waiting) {
      waiting.delete(path);
      const state = this.#files.get(path) as FileState;
      const passesSoFar = passes.get(path) ?? 0;
      // A file that has used up its allowance would only do so again.
      if (passesSoFar >= (state.shallow ? 1 : MAX_PASSES)) continue;
      passes.set(path, passesSoFar + 1);
      const before = state.published;
      this.#follow(state);
      if (state.published === before) continue;
      for (const reader of state.readers) {
        const withParameters = this.#files.get(reader)?.reached === true;
        if (!before || !state.published?.isSameAs(before, withParameters)) waiting.add(reader);
      }
    }
  }

  #follow(state: FileState): void {
    const { path, pack } = state;
    const summary = this.parts.summaryOf(path);
    this.#resolved.clear();
    try {
      const pass = new FileFollower(this, path, pack, this.parts.tableOf(pack), summary, state.reached);
      const size = summary.values.length;
      const leads = withAllowance(size, () => [...pass.run(), ...settledLeads(pass)]);
      const callable = [...methodsIn(summary, pack), ...pass.recursive];
      const published = withAllowance(size, () => new PublishedFile(pass, callable));
      state.leads = leads.result;
      state.calls = pass.calls;
      state.holdsInput ||= pass.holdsInput();
      state.published = published.result;
      state.shallow = leads.usedUp || published.usedUp;
    } catch (error) {
      // Whatever strange code does to the pass, the other files keep their leads.
      state.failure = messageOf(error);
    }
  }

  published(file: string, reader: string): LinkedFile | undefined {
    const state = this.#files.get(file);
    state?.readers.add(reader);
    return state?.published;
  }

  routesOf(file: string, index: number): Route[] {
    return this.#files.get(file)?.routes.get(index) ?? [];
  }

  escapesNothing(renderer: string): boolean {
    this.#renderers.add(renderer);
    return this.#unescaped.has(packOf(renderer));
  }

  resolve(specifier: string, from: string): string | undefined {
    const key = `${specifier} ${from}`;
    if (!this.#resolved.has(key)) this.#resolved.set(key, this.parts.resolve(specifier, from)[0]);
    return this.#resolved.get(key);
  }

  holdsModules(specifier: string, from: string): boolean {
    return Boolean(packOf(from)?.packageFile) && this.resolve(`${specifier}.*`, from) !== undefined;
  }

  declaring(name: string, folder: string): string | undefined {
    return this.#declarers.get(`${folder}/${name}`)?.[0];
  }

  declaringFor(name: string, user: string): string | undefined {
    const pack = packOf(user);
    const beside = this.declaring(name, posix.dirname(user));
    if (beside && packOf(beside) === pack) return beside;
    if (pack?.modules === "folder") return undefined;
    const used = this.parts.imports.get(user) ?? [];
    return nearest(
      (this.#declarers.get(name) ?? []).filter((path) => used.includes(path)),
      user,
      String,
    );
  }

  labelOf({ file, index }: FunctionTarget): string {
    return this.#files.get(file)?.functions[index]?.name || "a function";
  }

  nameOf(target: FunctionTarget): string {
    return `${target.file}:${this.labelOf(target)}`;
  }

  /** A name of one word is too likely to be that of a library's method. */
  onlyMethodNamed(name: string, pack: Pack): FunctionTarget | undefined {
    const methods = /[a-z][A-Z_]/.test(name) ? this.#methods.get(`${pack.language} ${name}`) : undefined;
    return methods?.length === 1 ? methods[0] : undefined;
  }

  overloadsOf(method: FunctionTarget, argumentCount: number): FunctionTarget[] {
    const { pack, functions = [], arities = [] } = this.#files.get(method.file) ?? {};
    if (!pack?.overloads) return [method];
    const name = functions[method.index]?.name;
    const fitting: FunctionTarget[] = [];
    for (let index = 0; name && index < functions.length; index++)
      if (arities[index] === argumentCount && functions[index]?.name === name) fitting.push({ ...method, index });
    return fitting.length ? fitting.slice(0, MAX_IMPLEMENTATIONS) : [method];
  }

  implementationsOf(method: FunctionTarget): FunctionTarget[] {
    const header = this.#files.get(method.file)?.functions[method.index];
    if (!header?.abstract) return [];
    const found = this.#implementations.get(header) ?? this.#findImplementations(method);
    this.#implementations.set(header, found);
    return found;
  }

  #findImplementations(method: FunctionTarget): FunctionTarget[] {
    const found = this.#methods.get(`${packOf(method.file)?.language} ${lastPart(this.labelOf(method))}`) ?? [];
    if (packOf(method.file)?.namesBases) return this.#inHeirs(method, found);
    if (found.length <= MAX_IMPLEMENTATIONS) return found;
    if (found.length > MAX_NAMESAKES) return [];
    const near = found.filter(({ file }) => this.parts.imports.get(file)?.includes(method.file));
    return near.length <= MAX_IMPLEMENTATIONS ? near : [];
  }

  #inHeirs(method: FunctionTarget, namesakes: FunctionTarget[]): FunctionTarget[] {
    const heirs = this.#heirs.belowOwnerOf(this.labelOf(method));
    const arityOf = ({ file, index }: FunctionTarget): number | undefined => this.#files.get(file)?.arities[index];
    const found = (heirs.size ? namesakes : []).filter(
      (other) => arityOf(other) === arityOf(method) && heirs.has(ownerOf(this.labelOf(other))),
    );
    return found.length <= MAX_HEIRS ? found : [];
  }
}

/** The indexes of the methods that have a body. In JavaScript every `function` has a `this`, so top-level ones are left out. */
function methodsIn({ functions, names }: FileSummary, { modules }: Pack): number[] {
  const topLevel = new Set(modules === "exports" ? names.map(([name]) => name) : []);
  return functions.flatMap(({ name, self, abstract }, index) =>
    self && name && !abstract && !topLevel.has(name) ? index : [],
  );
}
