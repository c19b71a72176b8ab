import type { Expr } from "../syntax/ir.js";
import { builtinMethod } from "./builtins.js";
import { core, force, is, item, merge, NULL, native, own, routerOf, thing, UNKNOWN } from "./read.js";
import { schemaDefault } from "./settings.js";
import type {
  CallFrame,
  Class,
  Evaluator,
  Framework,
  Router,
  Slot,
  Thing,
  Unknown,
  Value,
  ValueWithExpr,
} from "./values.js";

const MAX_SEARCHED_BASES = 50;

export function frameIn(scope: Thing, file: string): CallFrame {
  return { scope, file, returned: [] };
}

export function isWithin(specifier: string, root: string): boolean {
  return specifier.startsWith(root) && /^([/.]|$)/.test(specifier.slice(root.length));
}

/** The first rule that a framework has for an imported name. */
export function ruleFor<Rule>(
  evaluator: Evaluator,
  { package: from, name }: Unknown,
  table: (framework: Framework) => Record<string, Rule> | undefined,
): [Framework, Rule] | undefined {
  if (!from) return undefined;
  for (const framework of evaluator.frameworks) {
    const rule = own(table(framework), name);
    if (rule && framework.packages.some((root) => isWithin(from, root))) return [framework, rule];
  }
  return undefined;
}

export function createRouter(
  evaluator: Pick<Evaluator, "routers">,
  framework: Framework,
  app: boolean,
  prefix: string = "",
): Router {
  const router: Router = {
    kind: "router",
    framework,
    app,
    prefix,
    routes: [],
    mounts: [],
    uses: [],
    properties: thing(),
  };
  evaluator.routers.push(router);
  return router;
}

/** The slot that a name refers to in a scope. */
export function slotOf(evaluator: Evaluator, scope: Thing, name: string): Slot | undefined {
  for (let inner: Thing | undefined = scope; inner; inner = inner.outer) {
    const slot = inner.fields.get(name);
    if (force(slot)) return slot;
    for (const base of inner.bases) {
      const found = memberOf(evaluator, base, name);
      // Of a package from outside, `import *` is known to bring only the names that have rules.
      const outside = is(found?.value, "unknown") && found.value.owner === base;
      if (found && (!outside || ruleFor(evaluator, found.value as Unknown, (rules) => rules.functions)))
        return { item: found };
    }
  }
  return undefined;
}

/** Undefined where the value is known and has no such member. */
export function memberOf(
  evaluator: Evaluator,
  subject: Value,
  name: string,
  seen: Set<Value> = new Set(),
): ValueWithExpr | undefined {
  const of = core(subject);
  if (typeof of === "string" || is(of, "list")) return builtinMethod(of, name);
  if (seen.has(of)) return undefined;
  seen.add(of);
  switch (of.kind) {
    case "unknown":
      return item(outsideMember(evaluator, of, name));
    case "router":
      return routerMember(of, name);
    case "class":
      return agreed(evaluator, of, name, bound(classMember(evaluator, of, name, seen), of));
    case "thing":
      return (
        agreed(evaluator, of, name, throughGetter(evaluator, thingMember(evaluator, of, name, seen))) ??
        builtinMethod(of, name)
      );
    case "closure":
      return name === "bind" ? item(native(({ args }) => ({ ...of, self: args[0]?.value }))) : undefined;
    default:
      return undefined;
  }
}

/** A member of something that has rivals is known as far as they agree on it. */
function agreed(
  evaluator: Evaluator,
  { rivals }: Thing | Class,
  name: string,
  found: ValueWithExpr | undefined,
): ValueWithExpr | undefined {
  if (!rivals || (found && typeof found.value !== "string" && !is(found.value, "thing"))) return found;
  const theirs = rivals.flatMap(
    (rival) => memberOf(evaluator, { ...(rival as Thing | Class), rivals: undefined }, name) ?? [],
  );
  const all = [...theirs, ...(found ? [found] : [])];
  return all.length ? item(merge(all.map(({ value }) => value)), all.at(-1)?.expr) : undefined;
}

/** A getter is run when it is read. */
function throughGetter(evaluator: Evaluator, found: ValueWithExpr | undefined): ValueWithExpr | undefined {
  const getter = found?.value;
  if (!is(getter, "closure") || !getter.expr.getter) return found;
  return item(evaluator.call(getter, [], { file: getter.file, line: getter.expr.line }));
}

/** What `super` is in a method of `owner`: its bases' members, with `self` as their receiver. */
export function basesView(evaluator: Evaluator, owner: Class, self: Value): Thing {
  const missing = (name: string): Value | undefined => {
    for (const base of evaluator.basesOf(owner)) {
      const found = is(base, "class") ? classMember(evaluator, base, name, new Set([base])) : undefined;
      if (found) return bound(found, self)?.value;
    }
    const router = routerOf(self);
    return router && routerMember(router, name)?.value;
  };
  return { ...thing(), missing };
}

function outsideMember(evaluator: Evaluator, of: Unknown, name: string): Value {
  if (name === "default" && of.package) return of;
  const fallback = schemaDefault(of, name);
  if (fallback !== undefined) return fallback;
  const value: Unknown = { kind: "unknown", package: of.package, name, owner: of };
  const [framework, rule] = ruleFor(evaluator, value, (rules) => rules.values) ?? [];
  return (framework && rule?.({ program: evaluator, framework, file: "", line: 0 })) ?? value;
}

function routerMember(router: Router, name: string): ValueWithExpr | undefined {
  const { framework } = router;
  const method = own(framework.methods, name);
  if (method) return item(native((call) => method(router, { ...call, framework }) ?? router));
  if (framework.aliases?.includes(name)) return item(router);
  const { otherMethod } = framework;
  const property = force(router.properties.fields.get(name));
  return property ?? (otherMethod && item(native((call) => otherMethod(router, name, { ...call, framework }))));
}

function thingMember(evaluator: Evaluator, of: Thing, name: string, seen: Set<Value>): ValueWithExpr | undefined {
  const field = force(of.fields.get(name));
  if (field) return field;
  const inherited = of.class && classMember(evaluator, of.class, name, seen);
  if (inherited) {
    // Each instance gets a router of its own from a field that is known only by its type.
    const declared = is(inherited.value, "unknown") && of.class?.expr.members.find((member) => member.name === name);
    if (!of.class || !declared) return bound(inherited, of);
    const value = byType(evaluator, inherited.value, declared.type, frameIn(of.class.scope, of.class.file));
    of.fields.set(name, { item: item(value) });
    return item(value);
  }
  const embedded = (of.class?.expr.bases ?? []).flatMap((base) =>
    typeof base === "string" ? (thingMember(evaluator, of, base, new Set())?.value ?? []) : [],
  );
  for (const base of [...of.bases, ...embedded]) {
    // A type that embeds itself would make a new instance at each step.
    const found =
      is(base, "unknown") || seen.size > MAX_SEARCHED_BASES ? undefined : memberOf(evaluator, base, name, seen);
    if (found) return found;
  }
  const missing = of.missing?.(name);
  return missing === undefined ? undefined : item(missing);
}

function classMember(evaluator: Evaluator, of: Class, name: string, seen: Set<Value>): ValueWithExpr | undefined {
  // Go declares methods beside the type.
  const declared = force(of.members.fields.get(name)) ?? force(of.scope.outer?.fields.get(`${of.expr.name}.${name}`));
  if (declared) return declared;
  for (const base of evaluator.basesOf(of)) {
    if (!is(base, "class") || seen.has(base)) continue;
    const found = classMember(evaluator, base, name, seen.add(base));
    if (found) return found;
  }
  return undefined;
}

function bound(found: ValueWithExpr | undefined, self: Value): ValueWithExpr | undefined {
  if (!found) return undefined;
  const { value, expr } = found;
  if (is(value, "wrapped") && value.result === value.inner.value) {
    const inner = bound(value.inner, self) ?? value.inner;
    return item({ ...value, inner, result: inner.value }, expr);
  }
  return is(value, "closure") && value.expr.self ? item({ ...value, self }, expr) : found;
}

export function instanceOf(subject: Class): Thing {
  return { ...thing(), class: subject };
}

/** An unknown value becomes what its declared type allows: an instance of a class, or a router that is not mounted. */
export function byType(evaluator: Evaluator, value: Value, type: Expr | undefined, frame: CallFrame): Value {
  if (!type || !is(value, "unknown")) return value;
  const declared = core(evaluator.value(type, frame));
  if (is(declared, "class")) return declared.sample ?? instanceOf(declared);
  const [framework, role] = (is(declared, "unknown") && ruleFor(evaluator, declared, (rules) => rules.types)) || [];
  if (!framework) return value;
  const router = createRouter(evaluator, framework, role === "app");
  // An application of unknown origin has the settings of the one that was seen being made.
  const made = router.app ? evaluator.routers.find((other) => other.app && other.framework === framework) : undefined;
  router.properties = made?.properties ?? router.properties;
  return router;
}

export function lookUp(evaluator: Evaluator, scope: Thing, name: string): Value {
  if (name === "null") return NULL;
  const slot = slotOf(evaluator, scope, name);
  return slot ? (slot.item?.value ?? UNKNOWN) : { kind: "unknown", name };
}
