import { BASES, type CallExpr, type Expr, isKind, name as nameExpr } from "../syntax/ir.js";
import { assign } from "./assign.js";
import { builtinCall } from "./builtins.js";
import { basesView, byType, createRouter, frameIn, instanceOf, ruleFor } from "./members.js";
import { core, entriesOf, is, item, listOf, merge, NULL, native, routerOf, thing, UNKNOWN } from "./read.js";
import { settingCall } from "./settings.js";
import type { Call, CallFrame, Class, Closure, Evaluator, Thing, Unknown, Value, ValueWithExpr } from "./values.js";

export function evaluateItems(evaluator: Evaluator, exprs: readonly Expr[], frame: CallFrame): ValueWithExpr[] {
  return exprs.flatMap((expr) => {
    const found = evaluator.item(isKind(expr, "spread") ? expr.of : expr, frame);
    return isKind(expr, "spread") && is(found.value, "list") ? found.value.items : [found];
  });
}

export function evaluateCall(evaluator: Evaluator, expr: CallExpr, frame: CallFrame): Value {
  const by = evaluator.item(expr.callee, frame);
  const args = evaluateItems(evaluator, expr.args, frame);
  const named = new Map<string, ValueWithExpr>();
  for (const [key, value] of expr.named ?? []) {
    const found = evaluator.item(value, frame);
    for (const [name, entry] of key === "**" ? entriesOf(found.value) : [[key, found] as const]) named.set(name, entry);
  }
  // A helper that is handed both path and handler declares the route for its caller.
  const handed =
    typeof expr.args[0] === "string"
      ? undefined
      : [...args, ...named.values()].find(({ at, value }) => at && isHandler(evaluator, value));
  const at = handed?.at ?? { file: frame.file, line: expr.line };
  const result = evaluator.invoke(by.value, { program: evaluator, args, named, ...at });

  const inner = expr.decorates
    ? args[0]
    : (args.find(({ value }) => routerOf(value)) ?? args.find(({ value }) => isHandler(evaluator, value)));
  if (!inner || is(by.value, "native")) return expr.decorates && inner ? inner.value : result;
  if (expr.decorates) return { kind: "wrapped", by, inner, call: { args, named }, result: inner.value };
  const wraps = is(result, "unknown") || is(core(result), "closure") || result === inner.value;
  return wraps && !is(result, "router") ? { kind: "wrapped", by, inner, call: { args, named }, result } : result;
}

function isHandler(evaluator: Evaluator, value: Value): boolean {
  if (is(value, "thing")) return value.class !== undefined && evaluator.member(value, "ServeHTTP") !== undefined;
  const view = is(value, "unknown") && is(value.call?.callee, "unknown") && value.call.callee.name === "as_view";
  return view || is(value, "closure") || is(value, "wrapped");
}

export function invoke(evaluator: Evaluator, callee: Value, call: Call): Value {
  const target = core(callee);
  if (is(target, "native")) return target.run(call);
  if (is(target, "closure")) return callClosure(evaluator, target, call);
  if (is(target, "class")) {
    const instance = instanceOf(target);
    construct(evaluator, target, instance, call, new Set());
    instance.rivals = target.rivals?.map((rival) =>
      invoke(evaluator, { ...(rival as Class), rivals: undefined }, call),
    );
    target.sample = instance;
    return instance;
  }
  // `module.exports = exports = f`, and a module that is called in place of its default export.
  const exported = is(target, "thing") && !target.class ? evaluator.member(target, "default")?.value : undefined;
  if (is(exported, "closure")) return callClosure(evaluator, exported, call);
  return is(target, "unknown") ? callOutside(evaluator, target, call) : UNKNOWN;
}

function callOutside(evaluator: Evaluator, callee: Unknown, call: Call): Value {
  const [framework, rule] = ruleFor(evaluator, callee, (rules) => rules.functions) ?? [];
  if (framework && rule) return rule({ ...call, framework, package: callee.package });
  const extended = callee.name?.endsWith("Router")
    ? evaluator.frameworks.find(({ extension }) => extension?.packages.test(callee.package ?? ""))
    : undefined;
  return (
    extended?.extension?.create({ ...call, framework: extended }) ??
    builtinCall(callee, call) ??
    settingCall(callee, call) ?? { kind: "unknown", call: { callee, args: call.args, named: call.named } }
  );
}

/** A class without a constructor takes its fields as arguments, as structs and data classes do. */
function construct(evaluator: Evaluator, subject: Class, instance: Thing, call: Call, seen: Set<Class>): void {
  if (seen.has(subject)) return;
  seen.add(subject);
  const constructBases = (inner: Call): Value => {
    for (const base of evaluator.basesOf(subject)) {
      if (is(base, "class")) construct(evaluator, base, instance, inner, seen);
      const router = is(base, "unknown") && routerOf(callOutside(evaluator, base, inner));
      if (router) instance.bases.push(router);
    }
    return UNKNOWN;
  };
  const own = subject.members.fields.has("constructor") ? evaluator.member(subject, "constructor") : undefined;
  const closure = own && core(own.value);
  if (is(closure, "closure")) {
    const scope = thing({ super: native(constructBases) }, closure.scope);
    callClosure(evaluator, { ...closure, scope, self: instance }, call);
    return;
  }
  constructBases(call);
  const fields = subject.expr.members.filter((member) => member.type !== undefined);
  for (const [index, found] of call.args.entries()) instance.fields.set(fields[index]?.name ?? "", { item: found });
  for (const [name, found] of call.named) instance.fields.set(name, { item: found });
  // What is not known is left to the field's default or its type.
  for (const [name, slot] of instance.fields) if (slot.item?.value === UNKNOWN) instance.fields.delete(name);
}

function callClosure(evaluator: Evaluator, closure: Closure, call: Call): Value {
  const { expr } = closure;
  const frame = frameIn(thing({}, closure.scope), closure.file);
  const result = evaluator.run(closure, call, () => {
    if (expr.self) {
      const [self, { owner }] = [selfOf(evaluator, closure, frame), closure];
      frame.scope.fields.set(expr.self, { item: item(self) });
      if (owner) frame.scope.fields.set(BASES, { compute: () => item(basesView(evaluator, owner, self)) });
    }
    bindParameters(evaluator, closure, call, frame);
    for (const statement of expr.body) evaluator.value(statement, frame);
    return merge(frame.returned);
  });
  // A router's type says too little here: the router would look like a new application.
  const declared = expr.returns && is(result, "unknown") ? core(evaluator.value(expr.returns, frame)) : undefined;
  return is(declared, "class") ? (declared.sample ?? instanceOf(declared)) : result;
}

function selfOf(evaluator: Evaluator, { self, owner, expr }: Closure, frame: CallFrame): Value {
  if (self !== undefined) return self;
  if (!owner) return byType(evaluator, UNKNOWN, expr.selfType, frame);
  return owner.sample ?? instanceOf(owner);
}

function bindParameters(
  evaluator: Evaluator,
  { expr }: Closure,
  { args, named, file, line }: Call,
  frame: CallFrame,
): void {
  const unused = new Map(named);
  for (const [index, { target, type, fallback, rest }] of expr.parameters.entries()) {
    const name = isKind(target, "name") ? target.name : "";
    let supplied: ValueWithExpr | undefined;
    if (rest === "list") supplied = item(listOf(args.slice(index)), target);
    else if (rest === "record")
      supplied = item({ ...thing(), fields: new Map([...unused].map(([key, found]) => [key, { item: found }])) });
    else supplied = unused.get(name) ?? args[index];
    unused.delete(name);
    if (fallback && (!supplied || supplied.value === UNKNOWN)) supplied = evaluator.item(fallback, frame);
    const value = byName(evaluator, byType(evaluator, supplied?.value ?? NULL, type, frame), name);
    assign(
      evaluator,
      target,
      { value, expr: supplied?.expr ?? (name ? nameExpr(name) : null), at: { file, line } },
      frame,
      "supplied",
    );
  }
}

function byName(evaluator: Evaluator, value: Value, name: string): Value {
  if (value !== UNKNOWN) return value;
  const framework = evaluator.frameworks.find(({ parameters }) => parameters?.includes(name));
  return framework ? createRouter(evaluator, framework, false) : value;
}
