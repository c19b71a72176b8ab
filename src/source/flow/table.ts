import type { FlowFlaw, SettledFlaw } from "../../contracts/flaws.js";
import { NameIndex, type Names, spelledOut } from "./patterns.js";

/**
 * What a language's libraries do with input, as data. Rules speak of values by dotted names:
 * - what is imported, by its package: `flask.request.args`, `child_process.exec`;
 * - what is neither declared nor imported, as it is written: `eval`, `JSON.parse`;
 * - a parameter, field or variable with a declared type from outside, by that type: `java.sql.Statement.execute`;
 * - any other parameter by `$` and its name, `$cursor.execute`, and anything else by `?`;
 * - one of the repository's own functions by its file and name: `src/db.js:Store.run`;
 * - a new instance of one of its classes by the base from outside: `django.db.models.Model.<new>`;
 * - a variable that a template is not given as `<template>.name`;
 * - a member that a class inherits from outside, by that base: `tornado.web.RequestHandler.get_argument`.
 */
export interface FlowTable {
  /** One short name, such as `<request>`, for all that match. The other rules then use the short one. */
  objects?: Record<string, Names>;
  handlers?: HandlerRule[];
  /** Annotations and defaults that make a parameter input, wherever its function is. */
  inputAnnotations?: Names;
  /** Annotations, defaults and types by which a handler's parameter is supplied by the framework and is not input. */
  supplied?: Names;
  /** Declared types that cannot carry text, such as numbers, and what an annotation converts input to one with. */
  plainTypes?: Names;
  /** Declared types of input that is parsed JSON, other than the repository's own classes. */
  documentTypes?: Names;
  sources?: SourceRule[];
  sinks?: SinkRule[];
  /** Calls whose result is safe. */
  sanitisers?: SanitiserRule[];
  /** Members that are safe without being called, such as a length. */
  safeMembers?: SanitiserRule[];
  /** Calls that make their receiver and arguments safe in the branch where they hold, as `name.isalnum()` does. */
  checks?: SanitiserRule[];
  /**
   * Calls whose result holds their arguments. Any other call from outside the repository drops them, though every
   * method's result holds its receiver.
   */
  carriers?: Names;
  /** Carriers that build a string from a pattern, which is their receiver or first argument. */
  formatters?: Names;
  /** Calls that give their first argument back as it is, with their named arguments as further fields. */
  wrappers?: Names;
  /** Calls that call a function with their other arguments. It is their receiver, as in `job.delay(a)`, or comes first. */
  invokers?: Names;
  /** Methods that give the member which their first argument names, or without one any member. */
  getters?: Names;
  /** Methods that pass each item of their receiver to a function, and give what it returns. */
  mappers?: Names;
  /** Methods that put their arguments into their receiver. */
  mutators?: Names;
  /** Methods that copy the fields of their argument into their receiver. */
  mergers?: Names;
  /** Methods that add text to their receiver and give it back, as those of a string builder do. */
  appenders?: Names;
  /** Methods that a model inherits from outside, and whose result has that model's methods. */
  finders?: Names;
  renders?: RenderRule[];
  viewClasses?: ViewClassRule;
  templates?: TemplateDialect[];
  settings?: SettingRule[];
  /** Fast hashes, which are a flaw when they are given a password. */
  fastHashes?: Names;
  /** Predictable generators, which are a flaw when they make a token. */
  weakRandom?: Names;
}

export interface HandlerRule {
  /** The `Route.framework`s whose handlers it describes. */
  frameworks?: Names;
  /** Or the inherited methods, and the decorators with a path, that make a function a handler. */
  declaredBy?: Names;
  /** The names of its first parameters, such as `<request>`. */
  objects?: string[];
  /** Which other parameters are input: all, or those that the route's path names. */
  inputs?: "all" | "path";
  /** The router decodes a path before it splits it, so a parameter holds a slash only if its converter is `path`. */
  slashFreePaths?: boolean;
  /** A string that it returns is sent as HTML. */
  returnsMarkup?: boolean;
  /** The same, where one of its decorators is given one of these. */
  returnsMarkupWith?: Names;
}

export interface SourceRule {
  names: Names;
  /**
   * - `nested`: text that the client can turn into an object, as with `?a[$ne]=1`.
   * - `document`: parsed JSON, which is sent back as JSON unless it is built into a string.
   * - `stored`: read from a database. It counts only where it is written into a page unescaped.
   */
  shape?: "nested" | "document" | "stored";
  /** What it cannot cause, as the request's own address cannot redirect to another site. */
  safeFor?: FlowFlaw[];
}

/**
 * An argument by its index or name, `receiver`, `*` for all, or `**` for a record that is spread into named ones. Fields
 * follow after dots: `0.url`, `1.*`.
 */
export type Selector = number | string;

export interface SinkRule {
  flaw: FlowFlaw;
  calls?: Names;
  /** Or members that it is a flaw to assign input to. */
  assigned?: Names;
  /** Default: the first. */
  arguments?: Selector[];
  /**
   * For calls that are too common to count alone. The input must be: built into text that reads as SQL, or as HTML;
   * built into any text; a string, and not a parsed document; able to be an object.
   */
  needs?: "sql" | "markup" | "text" | "string" | "object";
  /** Only if, or never if, each of these arguments is a literal or a name that matches. `*` is any that is given. */
  when?: Record<Selector, Names>;
  unless?: Record<Selector, Names>;
  /** Only if, or never if, the function has used one of these names before the call. */
  after?: Names;
  unlessAfter?: Names;
  /** Only in a repository that imports one of these. */
  packages?: Names;
}

export interface SanitiserRule {
  names: Names;
  /** Default: all. */
  flaws?: FlowFlaw[];
  when?: Record<Selector, Names>;
}

export interface RenderRule {
  /** Also decorators, whose function returns the template's variables. */
  calls: Names;
  template: Selector[];
  /** The records that hold the template's variables. `named` is the call's named arguments, `self` the caller's receiver. */
  context: Selector[];
}

/** A class that the framework renders: the member that names its template, and the method that gives the variables. */
export interface ViewClassRule {
  template: string;
  context: string;
}

/** A template language. Every pattern has the `g` flag. */
export interface TemplateDialect {
  /** Tried after a template's name, and the endings of the files that are written in it. */
  endings: string[];
  /** Matches an output, with its expression in the group `raw` if it is not escaped, else in `escaped`. */
  outputs: RegExp;
  /** Matches, without the `g` flag, an expression that turns escaping off, and one that is safe even so. */
  unescaped?: RegExp;
  safe?: RegExp;
  /** Matches a stretch in which nothing is escaped. */
  rawBlocks?: RegExp;
  comments?: RegExp;
  /** Match where the variables in the group `name` are given the items of `items`, or the value `value`. */
  bindings?: RegExp[];
  /** Matches where the template in the group `name` is included or extended. */
  includes?: RegExp;
  /** The forms that the name of a template's file may have, if there are others than the name itself. */
  spellings?(name: string): string[];
  /** What goes before a variable's name and is no part of it. */
  prefix?: RegExp;
}

/**
 * A setting that is a flaw. With `key`, a variable, member, field or named argument that is given `value`; with `calls`
 * too, only an argument of those calls. With `calls` alone, any use of them, also as a decorator. A `secret` needs no
 * `value`: any literal is one.
 */
export interface SettingRule {
  flaw: SettledFlaw;
  key?: Names;
  value?: Names;
  /** The value is a list, and none of its items is one of these. */
  without?: Names;
  calls?: Names;
  when?: Record<Selector, Names>;
  unless?: Record<Selector, Names>;
  /** Only on or in a function that also uses or assigns a name of each of these. */
  alongWith?: Names[];
}

/** A table, ready for look-ups. */
export class IndexedTable {
  readonly objects: NameIndex<string>;
  readonly sources: NameIndex<SourceRule>;
  readonly sinks: NameIndex<SinkRule>;
  readonly assignedSinks: NameIndex<SinkRule>;
  readonly sanitisers: NameIndex<SanitiserRule>;
  readonly safeMembers: NameIndex<SanitiserRule>;
  readonly checks: NameIndex<SanitiserRule>;
  readonly renders: NameIndex<RenderRule>;
  readonly settingsByKey: NameIndex<SettingRule>;
  readonly settingsByCall: NameIndex<SettingRule>;
  #mentioned: Set<string> | undefined;

  /** `imports` are the packages that the repository uses. */
  constructor(
    readonly data: FlowTable,
    imports: ReadonlySet<string>,
  ) {
    const index = <Rule>(rules: Rule[] = [], namesOf: (rule: Rule) => Names | undefined): NameIndex<Rule> =>
      new NameIndex(rules.map((rule) => [namesOf(rule), rule]));
    const isImported = (packages: Names): boolean => {
      const wanted = new NameIndex([[packages, true]]);
      return [...imports].some((name) => wanted.has(name));
    };
    const sinks = data.sinks?.filter(({ packages }) => !packages || isImported(packages));
    this.objects = new NameIndex(Object.entries(data.objects ?? {}).map(([short, names]) => [names, short]));
    this.sources = index(data.sources, (rule) => rule.names);
    this.sinks = index(sinks, (rule) => rule.calls);
    this.assignedSinks = index(sinks, (rule) => rule.assigned);
    this.sanitisers = index(data.sanitisers, (rule) => rule.names);
    this.safeMembers = index(data.safeMembers, (rule) => rule.names);
    this.checks = index(data.checks, (rule) => rule.names);
    this.renders = index(data.renders, (rule) => rule.calls);
    this.settingsByKey = index(data.settings, (rule) => (rule.calls ? undefined : rule.key));
    this.settingsByCall = index(data.settings, (rule) => rule.calls);
  }

  /** Whether some rule speaks of this name, or of a member of it. */
  mentions(name: string): boolean {
    this.#mentioned ??= new Set(textsIn(this.data).flatMap(spelledOut).flatMap(beginningsOf));
    return this.#mentioned.has(name);
  }
}

function textsIn(data: unknown): string[] {
  if (typeof data === "string") return [data];
  return typeof data === "object" && data ? Object.values(data).flatMap(textsIn) : [];
}

/** `a`, `a.b` and `a.b.c`. */
function beginningsOf(name: string): string[] {
  return name.split(".").map((_, at, parts) => parts.slice(0, at + 1).join("."));
}

/** What a project may add to a language's table. */
export type TableExtension = Pick<FlowTable, "sources" | "sinks" | "sanitisers">;

export function extended(table: FlowTable, { sources = [], sinks = [], sanitisers = [] }: TableExtension): FlowTable {
  return {
    ...table,
    sources: [...sources, ...(table.sources ?? [])],
    sinks: [...sinks, ...(table.sinks ?? [])],
    sanitisers: [...sanitisers, ...(table.sanitisers ?? [])],
  };
}
