import type { ClassExpr, Expr, FunctionExpr, Language } from "../syntax/ir.js";

/** What an expression is known to be without running it. A string may hold `<?…>` for its unknown parts. */
export type Value = string | Unknown | List | Thing | Closure | Class | Native | Wrapped | Router;

/** A value with the expression that gave it, which names it in the route table. */
export interface ValueWithExpr {
  value: Value;
  expr: Expr;
  /** Of an argument: the call that supplied it. */
  at?: { file: string; line: number };
}

export interface Arguments {
  args: ValueWithExpr[];
  named: Map<string, ValueWithExpr>;
}

/** Whatever comes from outside the repository or depends on input. It remembers how it was reached. */
export interface Unknown {
  kind: "unknown";
  /** The package that it was imported from. */
  package?: string;
  /** The last name in its path, and what that was a member of. */
  name?: string;
  owner?: Value;
  call?: Arguments & { callee: Value };
}

export interface List {
  kind: "list";
  items: ValueWithExpr[];
}

/** A record, an instance, a module or a scope. */
export interface Thing {
  kind: "thing";
  fields: Map<string, Slot>;
  /** Where members that it lacks are looked for. */
  bases: Value[];
  missing?(name: string): Value | undefined;
  /** Of a scope: the one around it. */
  outer?: Thing;
  /** Of an instance. */
  class?: Class;
  /** What it may be instead. Text on which they disagree is unknown. */
  rivals?: Value[];
}

export interface Slot {
  item?: ValueWithExpr;
  compute?(): ValueWithExpr;
  /** It holds what a caller or a loop supplied, so the supplier's expression is the better name. */
  supplied?: boolean;
  /** The branch in which it was declared. */
  branch?: Expr;
}

export interface Closure {
  kind: "closure";
  expr: FunctionExpr;
  file: string;
  scope: Thing;
  self?: Value;
  /** The class that declares it. */
  owner?: Class;
}

export interface Class {
  kind: "class";
  expr: ClassExpr;
  file: string;
  /** The scope of its bases, its annotations and its fields' types. */
  scope: Thing;
  members: Thing;
  bases?: Value[];
  /** Its latest instance, which stands for one whose origin is not known. */
  sample?: Thing;
  /** As for a `Thing`. */
  rivals?: Value[];
}

export interface Native {
  kind: "native";
  run(call: Call): Value;
}

/** The result of `by(inner)`: a middleware round a handler, or a decorated function. */
export interface Wrapped {
  kind: "wrapped";
  by: ValueWithExpr;
  inner: ValueWithExpr;
  call: Arguments;
  result: Value;
}

/** An application, router, blueprint or group. Full paths are worked out only at the end. */
export interface Router {
  kind: "router";
  framework: Framework;
  /** An application serves its paths as they are. Any other router's paths are unknown until it is mounted. */
  app: boolean;
  prefix: string;
  routes: (Declaration & Stamp)[];
  mounts: (Mount & Stamp)[];
  uses: (Use & Stamp)[];
  properties: Thing;
  /** Changes each path below it, after prefixes are joined. */
  rewrite?(path: string): string;
  /** Of an application: the guards that its configuration gives a route, by the path below its prefix. */
  guardsAt?(method: string, path: string): string[];
}

export interface Declaration {
  methods: string[];
  path: string;
  handler: string;
  handledAt?: { file: string; line: number };
  guards: string[];
  /** Picks the guards of the routers above it that do not apply. */
  skips?(guard: string): boolean;
  file: string;
  line: number;
}

export interface Mount {
  child: Router;
  prefix: string;
  guards: string[];
  /** The prefix stands in place of the child's own. */
  replaces?: boolean;
  /** As for a `Declaration`. */
  skips?(guard: string): boolean;
}

export interface Use {
  guard: string;
  /** Only below this path. */
  path?: string;
  /** Not below it, unless it ends in `*`. */
  exact?: boolean;
  /** Also in front of what was declared before it. */
  always?: boolean;
}

export interface Stamp {
  order: number;
  trial?: Trial;
}

/** A run of a function that nothing was seen to call. What it declared is dropped if a caller turns up. */
export interface Trial {
  dropped: boolean;
  within?: Trial;
}

/** A place in the source, and the framework whose rule is being applied there. */
export interface Site {
  program: Program;
  framework: Framework;
  file: string;
  line: number;
}

export interface Call extends Arguments, Omit<Site, "framework"> {}

/** `package` is where the function that was called came from. */
export type FrameworkCall = Call & Site & { package?: string };

/** The rules of one web framework. `docs/routes.md` shows how to write one. */
export interface Framework {
  name: string;
  language: Language;
  /** Its rules are in force if any file imports one of these, or something below one. */
  packages: string[];
  /** For a framework that a project can use without importing it. */
  detect?(paths: readonly string[], text: (path: string) => string | undefined): boolean;
  /** What calling an imported name gives. Calling the package itself is `default`. */
  functions?: Record<string, (call: FrameworkCall) => Value>;
  /** What a `…Router` from another package gives, if that package is named after this framework. */
  extension?: { packages: RegExp; create(call: FrameworkCall): Value };
  /** Imported names that are values. */
  values?: Record<string, (site: Site) => Value | undefined>;
  /** A router's methods. One that returns nothing returns its router. */
  methods?: Record<string, Method>;
  /** A router's properties that are the router again. */
  aliases?: string[];
  /** Type names, and names of untyped parameters, that show an otherwise unknown value to be a router. */
  types?: Record<string, "app" | "router">;
  parameters?: string[];
  /** Between a prefix and a path: one slash and none at the end (the default), the slash at the end kept, or nothing. */
  joins?: "tidy" | "trailing" | "plain";
  /** What a router's other methods do. */
  otherMethod?(router: Router, name: string, call: FrameworkCall): Value;
  /** Of the guards that were declared for a route, those that the framework applies, in their order. */
  guardsInForce?(guards: string[]): string[];
  /** Its `finish` runs all the code that it needs, so no other file is followed for it. */
  selfStarting?: boolean;
  /** Runs after all code has, for routes that are declared by annotations or by the places of files. */
  finish?(site: Site): void;
}

// biome-ignore lint/suspicious/noConfusingVoidType: most methods return nothing
export type Method = (router: Router, call: FrameworkCall) => Value | void;

/** The repository, as a framework's rules see it. */
export interface Program {
  readonly paths: readonly string[];
  readonly routers: Router[];
  /** Every class that the code which ran has declared. */
  readonly classes: readonly Class[];
  stamp(): Stamp;
  /** The text of a small configuration file. */
  text(path: string): string | undefined;
  /** A file as it was lowered, for rules that read what is written without running it. */
  code(path: string): Expr;
  /** What a file exports. */
  module(path: string): Value;
  /** The names at a file's top level, exported or not. */
  scopeOf(path: string): Thing;
  import(specifier: string, from: string): Value;
  /** The parsed files, tests apart, whose code holds this name or string. */
  mentioning(word: string): string[];
  /** Undefined if it is known to have no such member. */
  member(of: Value, name: string): ValueWithExpr | undefined;
  call(callee: Value, args: Value[], at: Pick<Site, "file" | "line">): Value;
  /** As `call`, with named arguments too. */
  invoke(callee: Value, call: Call): Value;
  evaluate(expr: Expr, within: Surroundings): Value;
  basesOf(subject: Class): Value[];
  /** Gives some work a limit of steps of its own. If it fails, the result is undefined and a notice names `place`. */
  bounded<T>(place: string, work: () => T): T | undefined;
}

/** The file and the scope in which an expression is read. A function or a class will do. */
export type Surroundings = Pick<Closure, "file" | "scope">;

/** Where code is running. */
export interface CallFrame {
  scope: Thing;
  file: string;
  /** The innermost block that may or may not run. */
  branch?: Expr;
  returned: Value[];
}

/** What the evaluator's parts need of each other. */
export interface Evaluator extends Program {
  readonly frameworks: readonly Framework[];
  value(expr: Expr, frame: CallFrame): Value;
  item(expr: Expr, frame: CallFrame): ValueWithExpr;
  /** Runs a function's body, unless that has proved to be of no use. */
  run(closure: Closure, call: Arguments, body: () => Value): Value;
  /** Defers work to when its result is first needed. */
  lazy(compute: () => ValueWithExpr): Slot;
}
