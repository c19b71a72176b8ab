import { posix } from "node:path";
import { messageOf } from "../../contracts/errors.js";
import type { Resolve } from "../imports/edges.js";
import type { Tree } from "../imports/tree.js";
import { packOf } from "../packs/index.js";
import { type ClassExpr, type Expr, type FunctionExpr, isKind } from "../syntax/ir.js";
import { invoke } from "./calls.js";
import { evaluateExpression, evaluateItem } from "./expressions.js";
import { LeafBodies, mayDeclare } from "./leaf-bodies.js";
import { frameIn, isWithin, memberOf } from "./members.js";
import { core, force, is, item, thing, UNKNOWN } from "./read.js";
import { Trials } from "./trials.js";
import type {
  Arguments,
  Call,
  CallFrame,
  Class,
  Closure,
  Evaluator,
  Framework,
  Router,
  Site,
  Slot,
  Stamp,
  Surroundings,
  Thing,
  Value,
  ValueWithExpr,
} from "./values.js";

/** The steps that one file's top level, one function on trial or one controller may take with all that it calls. */
const MAX_STEPS = 1_000_000;
/** Once a language's code has taken this many in all, what is left gets a hundredth of that. */
const MAX_TOTAL_STEPS = 30_000_000;

/** Follows one language's code without running it: every branch is taken, and what comes from outside is unknown. */
export class Machine implements Evaluator {
  readonly routers: Router[] = [];
  readonly classes: Class[] = [];
  /** The files in which it gave up, and why. */
  readonly abandoned = new Map<string, string>();
  readonly #trials = new Trials();
  /** By file, and for Go's packages by folder. */
  readonly #modules = new Map<string, () => Value>();
  readonly #scopes = new Map<string, Thing>();
  /** The scope round every JavaScript file. */
  readonly #globals = thing();
  readonly #bodies: LeafBodies;
  #stepLimit = MAX_STEPS;

  constructor(
    private readonly tree: Tree,
    private readonly resolve: Resolve,
    readonly frameworks: readonly Framework[],
  ) {
    this.#bodies = new LeafBodies(tree);
    const global = { item: item(thing()) };
    this.#globals.fields.set("global", global).set("globalThis", global);
  }

  get paths(): readonly string[] {
    return this.tree.paths;
  }

  /** Runs the files' top levels, then each function that nothing called, then the frameworks' last rules. */
  explore(files: readonly string[]): void {
    for (const file of files) this.bounded(file, () => this.#declareAll(this.module(file), file));
    for (const closure of this.#trials.uncalled()) {
      const args = closure.expr.parameters.map(() => UNKNOWN);
      this.bounded(closure.file, () => this.call(closure, args, { file: closure.file, line: closure.expr.line }));
    }
    for (const framework of this.frameworks)
      this.bounded(framework.name, () => framework.finish?.({ program: this, framework, file: "", line: 0 }));
  }

  bounded<T>(place: string, work: () => T): T | undefined {
    const outer = this.#stepLimit - this.#trials.steps;
    this.#stepLimit = this.#trials.steps + (this.#trials.steps > MAX_TOTAL_STEPS ? MAX_STEPS / 100 : MAX_STEPS);
    try {
      return work();
    } catch (error) {
      // Whatever strange code does to the evaluator, the other files keep their routes.
      this.abandoned.set(place, messageOf(error));
      return undefined;
    } finally {
      // What this work took is not counted against the work round it, such as the file that imports this one.
      this.#stepLimit = this.#trials.steps + outer;
    }
  }

  #declareAll(module: Value, file: string): void {
    if (packOf(file)?.modules === "folder" && is(module, "thing"))
      for (const slot of module.fields.values()) force(slot);
  }

  value(expr: Expr, frame: CallFrame): Value {
    if (++this.#trials.steps > this.#stepLimit) throw new RangeError("it takes too many steps");
    if (expr === null || typeof expr === "string") return expr ?? UNKNOWN;
    if (expr.kind === "function") return this.#declareFunction(expr, frame);
    return expr.kind === "class" ? this.#declareClass(expr, frame) : evaluateExpression(this, expr, frame);
  }

  #declareFunction(expr: FunctionExpr, { scope, file }: CallFrame): Closure {
    const closure: Closure = { kind: "closure", expr, file, scope };
    if (mayDeclare(expr)) this.#trials.declared(closure);
    return closure;
  }

  #declareClass(expr: ClassExpr, { scope: outer, file }: CallFrame): Class {
    const members = thing({}, outer);
    const subject: Class = { kind: "class", expr, file, scope: expr.open ? members : outer, members };
    this.classes.push(subject);
    const isMethod = (value: Expr): boolean =>
      isKind(value, "function") || (isKind(value, "call") && value.decorates === true);
    for (const { name, value } of expr.members) {
      const frame = frameIn(isMethod(value) ? subject.scope : members, file);
      const compute = (): ValueWithExpr => {
        const declared = this.value(value, frame);
        const method = core(declared);
        if (isMethod(value) && is(method, "closure")) method.owner = subject;
        return item(declared, value);
      };
      // Python's decorators declare routes, and may use the fields above them.
      if (isKind(value, "call")) frame.scope = members;
      members.fields.set(name, isMethod(value) || isKind(value, "class") ? { item: compute() } : this.lazy(compute));
    }
    return subject;
  }

  basesOf(subject: Class): Value[] {
    if (!subject.bases) {
      // A class that is among its own bases finds this empty list, and does not recurse.
      subject.bases = [];
      subject.bases = subject.expr.bases.map((base) => core(this.evaluate(base, subject)));
    }
    return subject.bases;
  }

  import(specifier: string, from: string): Value {
    const pack = packOf(from);
    // A package that is merely named like a framework does not hide it.
    const isFramework = this.frameworks.some(({ packages }) => packages.some((root) => isWithin(specifier, root)));
    if (pack?.packageFile && isFramework) return { kind: "unknown", package: specifier, name: "default" };
    const [file] = this.resolve(specifier, from);
    if (pack?.modules === "declaration") {
      const dotted = pack.packageName?.(specifier) ?? specifier;
      const holder: Value = file ? this.module(file) : { kind: "unknown", package: dotted };
      return this.member(holder, dotted.slice(dotted.lastIndexOf(".") + 1))?.value ?? UNKNOWN;
    }
    if (file) {
      const module = this.module(file);
      return pack?.modules === "class" ? (this.member(module, posix.parse(file).name)?.value ?? UNKNOWN) : module;
    }
    const isFolder = pack?.packageFile && this.resolve(`${specifier}.*`, from).length > 0;
    if (pack?.modules === "class" || isFolder) return this.#namespace(thing(), specifier, from);
    return { kind: "unknown", package: pack?.packageName?.(specifier) ?? specifier, name: "default" };
  }

  /** A package's missing members are its modules. */
  #namespace(space: Thing, specifier: string, from: string): Thing {
    space.missing = (name) => {
      const inner = /(^|\.)$/.test(specifier) ? specifier + name : `${specifier}.${name}`;
      const found =
        this.resolve(inner, from).length || (packOf(from)?.packageFile && this.resolve(`${inner}.*`, from).length);
      return found ? this.import(inner, from) : undefined;
    };
    return space;
  }

  module(path: string): Value {
    const pack = packOf(path);
    const key = pack?.modules === "folder" ? posix.dirname(path) : path;
    const known = this.#modules.get(key);
    if (known) return known();
    const scope = thing();
    this.#modules.set(key, () => scope);
    if (pack?.modules === "folder")
      for (const file of this.tree.filesIn(key))
        if (packOf(file) === pack) this.#runFile(file, this.#fileScopeInFolder(file, scope));
    if (pack?.modules === "file" || pack?.modules === "class" || pack?.modules === "declaration")
      this.#runFile(path, posix.basename(path) === pack.packageFile ? this.#namespace(scope, ".", path) : scope);
    if (pack?.modules === "exports") {
      const [exports, file, folder] = [thing(), `/${path}`, posix.dirname(`/${path}`)];
      const module = thing({ exports });
      const meta = thing({ url: file, filename: file, dirname: folder });
      this.#modules.set(key, () => this.member(module, "exports")?.value ?? UNKNOWN);
      this.#runFile(
        path,
        thing({ module, exports, __filename: file, __dirname: folder, "import.meta": meta }, this.#globals),
      );
    }
    if (!pack) this.#modules.set(key, () => this.#data(path));
    return this.module(path);
  }

  scopeOf(path: string): Thing {
    this.module(path);
    return this.#scopes.get(path) ?? thing();
  }

  /** A package goes by the name that it declares, which need not be its folder's. */
  #fileScopeInFolder(file: string, shared: Thing): Thing {
    const scope = thing({}, shared);
    for (const specifier of this.tree.links.get(file)?.imports ?? []) {
      const name = this.tree.links.get(this.resolve(specifier, file)[0] ?? "")?.package;
      if (name && !specifier.endsWith(`/${name}`))
        scope.fields.set(
          name,
          this.lazy(() => item(this.import(specifier, file))),
        );
    }
    return scope;
  }

  #runFile(path: string, scope: Thing): void {
    this.#scopes.set(path, scope);
    this.bounded(path, () =>
      this.#trials.within(undefined, () => this.value(this.#bodies.code(path), frameIn(scope, path))),
    );
  }

  #data(path: string): Value {
    const lift = (data: unknown): Value => {
      if (typeof data === "string") return data;
      if (typeof data !== "object" || !data) return UNKNOWN;
      return thing(Object.fromEntries(Object.entries(data).map(([key, inner]) => [key, lift(inner)])));
    };
    const value = lift(this.tree.json(path));
    this.#modules.set(path, () => value);
    return value;
  }

  lazy(compute: () => ValueWithExpr): Slot {
    const trial = this.#trials.current;
    return { compute: () => this.#trials.within(trial, compute) };
  }

  item(expr: Expr, frame: CallFrame): ValueWithExpr {
    return evaluateItem(this, expr, frame);
  }

  member(of: Value, name: string): ValueWithExpr | undefined {
    return memberOf(this, of, name);
  }

  invoke(callee: Value, call: Call): Value {
    return invoke(this, callee, call);
  }

  call(callee: Value, args: Value[], { file, line }: Pick<Site, "file" | "line">): Value {
    return invoke(this, callee, {
      program: this,
      args: args.map((value) => item(value)),
      named: new Map(),
      file,
      line,
    });
  }

  run(closure: Closure, call: Arguments, body: () => Value): Value {
    return this.#trials.run(closure, call, body);
  }

  evaluate(expr: Expr, within: Surroundings): Value {
    return this.value(expr, frameIn(within.scope, within.file));
  }

  stamp(): Stamp {
    return this.#trials.stamp();
  }

  text(path: string): string | undefined {
    return this.tree.text(path);
  }

  code(path: string): Expr {
    return this.tree.code(path);
  }

  mentioning(word: string): string[] {
    return this.tree.mentioning(word);
  }
}
