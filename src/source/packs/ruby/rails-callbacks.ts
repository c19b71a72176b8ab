import { core, is, isMarked, item, itemsOf, marked, NULL, textOf, thing } from "../../evaluate/read.js";
import type { Call, Class, Site, Value, ValueWithExpr } from "../../evaluate/values.js";
import { builder, type Commands, runBlock } from "../../routes/scripts.js";
import { calleeName, callsIn } from "../../routes/written.js";
import { describe, isKind } from "../../syntax/ir.js";
import { CLASS_BODY } from "./declarations.js";

/** Class methods of Rails and of gems that add a check as a callback. */
const CHECKING_MACROS = ["http_basic_authenticate_with", "load_and_authorize_resource", "authorize_resource"];

/** The actions to which a callback or a skip applies, and whether a condition has a say too. */
interface Reach {
  only?: string[];
  except: string[];
  conditional: boolean;
}

interface Callback extends Reach {
  name: string;
  skips: Reach[];
}

function reachOf({ named }: Call): Reach {
  const given = (key: string): boolean => named.has(key) && named.get(key)?.value !== NULL;
  const [only = [], except = []] = ["only", "except"].map((key) => itemsOf(named.get(key)).map(textOf));
  const isComputed = [...only, ...except].some(isMarked);
  if (isComputed) return { except: [], conditional: true };
  return { only: given("only") ? only : undefined, except, conditional: given("if") || given("unless") };
}

const covers = ({ only, except }: Reach, action: string): boolean =>
  (only?.includes(action) ?? true) && !except.includes(action);

/** A block goes by the first method of its own that it calls. */
export function callbackName({ value, expr }: ValueWithExpr): string {
  if (typeof value === "string") return value;
  if (!is(value, "closure")) return describe(expr);
  const [first] = callsIn(value.expr.body).filter(({ callee }) => isKind(callee, "name"));
  return first ? calleeName(first) : "(inline)";
}

/** Runs the bodies of a controller's ancestors and then its own, and keeps the callbacks that they leave. */
class CallbackChain {
  callbacks: Callback[] = [];
  readonly #seen = new Set<Class>();
  /** The methods of its ancestors, any of which a class's body may call. */
  readonly #macros = new Map<string, ValueWithExpr>();
  readonly #names = builder(this.#commands(), (name) => this.#macro(name));

  constructor(private readonly site: Site) {}

  #commands(): Commands {
    const add = (call: Call, names: string[], first: boolean): void => {
      const added = names.map((name) => ({ name, ...reachOf(call), skips: [] }));
      const others = this.callbacks.filter(({ name }) => !names.includes(name));
      this.callbacks = first ? [...added, ...others] : [...others, ...added];
    };
    const namesIn = ({ args }: Call): string[] => itemsOf(...args).map(callbackName);
    const commands: Commands = {
      included: (call) => void runBlock(call, call.args.at(-1), [], this.#names),
      class_methods: (call) => this.#noteMacros(call.args.at(-1)?.value),
      include: ({ args }) => {
        for (const { value } of args) this.read(core(value));
      },
    };
    for (const kind of ["before_action", "before_filter", "around_action"]) {
      commands[kind] = (call) => add(call, namesIn(call), false);
      commands[`append_${kind}`] = commands[kind];
      commands[`prepend_${kind}`] = (call) => add(call, namesIn(call), true);
      commands[`skip_${kind}`] = (call) => {
        for (const callback of this.callbacks)
          if (namesIn(call).includes(callback.name)) callback.skips.push(reachOf(call));
      };
    }
    for (const name of CHECKING_MACROS) {
      commands[name] = (call) => add(call, [name], false);
      commands[`skip_${name}`] = (call) => {
        for (const callback of this.callbacks)
          if (callback.name.endsWith(name.replace("load_and_", ""))) callback.skips.push(reachOf(call));
      };
    }
    return commands;
  }

  #noteMacros(block: Value | undefined): void {
    if (!is(block, "closure")) return;
    for (const statement of block.expr.body) {
      const assignment = isKind(statement, "return") ? statement.value : statement;
      const expr = isKind(assignment, "set") ? assignment.value : null;
      if (isKind(expr, "function") && expr.name) this.#macros.set(expr.name, item({ ...block, expr }));
    }
  }

  #macro(name: string): Commands[string] | undefined {
    const macro = this.#macros.get(name)?.value;
    if (!is(macro, "closure") || !callsIn(macro.expr.body).some((call) => /_(action|filter)$/.test(calleeName(call))))
      return undefined;
    const scope = { ...thing({}, macro.scope), bases: [this.#names] };
    return (call) => this.site.program.invoke({ ...macro, scope, expr: { ...macro.expr } }, call);
  }

  read(subject: Value): void {
    if (!is(subject, "class") || this.#seen.has(subject)) return;
    this.#seen.add(subject);
    const [parent] = this.site.program.basesOf(subject);
    if (is(parent, "class") && !parent.expr.abstract) this.read(parent);
    for (const { name, value: expr } of subject.expr.members)
      if (isKind(expr, "function"))
        this.#macros.set(name, item({ kind: "closure", expr, file: subject.file, scope: subject.scope }));
    if (subject.members.fields.has(CLASS_BODY)) runBlock(this.site, this.#macros.get(CLASS_BODY), [], this.#names);
  }
}

/** The `before_action`s in front of each action of a controller. One that depends on a condition is marked. */
export function callbacksOf(site: Site, controller: Class): (action: string) => string[] {
  const chain = new CallbackChain(site);
  chain.read(controller);
  return (action) =>
    chain.callbacks.flatMap((callback) => {
      const skips = callback.skips.filter((skip) => covers(skip, action));
      if (!covers(callback, action) || skips.some(({ conditional }) => !conditional)) return [];
      return callback.conditional || skips.length > 0 ? marked(callback.name) : callback.name;
    });
}
