import { type Expr, isKind, type SetExpr } from "../syntax/ir.js";
import { byType } from "./members.js";
import { core, force, is, isMarked, item, listOf, routerOf, UNKNOWN, withRivals } from "./read.js";
import type { CallFrame, Evaluator, Thing, Value, ValueWithExpr } from "./values.js";

export function evaluateSet(evaluator: Evaluator, { target, value, mode, type }: SetExpr, frame: CallFrame): Value {
  const compute = (): ValueWithExpr => item(byType(evaluator, evaluator.value(value, frame), type, frame), value);
  if (mode === "lazy" || mode === "shared") {
    const [holder, name] = placeOf(evaluator, target, frame, true) ?? [];
    if (name) (mode === "shared" ? holder?.outer : holder)?.fields.set(name, evaluator.lazy(compute));
    return UNKNOWN;
  }
  const result = compute();
  assign(evaluator, target, result, frame, mode);
  return result.value;
}

/** Assigns to a name, a member or a pattern. `supplied` declares a parameter or a loop's variable. */
export function assign(
  evaluator: Evaluator,
  target: Expr,
  source: ValueWithExpr,
  frame: CallFrame,
  mode?: "local" | "supplied",
): void {
  const part = (pattern: Expr, found: ValueWithExpr | undefined): void =>
    assign(evaluator, pattern, found ?? item(UNKNOWN, pattern), frame, mode);
  if (isKind(target, "fallback")) {
    const [inner = null, fallback = null] = target.options;
    part(inner, is(source.value, "unknown") ? evaluator.item(fallback, frame) : source);
  } else if (isKind(target, "list")) {
    const items = is(source.value, "list") ? source.value.items : [];
    for (const [index, pattern] of target.items.entries())
      if (isKind(pattern, "spread")) part(pattern.of, item(listOf(items.slice(index))));
      else part(pattern, items[index]);
  } else if (isKind(target, "record")) {
    for (const [key, pattern] of target.fields) {
      const found = typeof key === "string" ? evaluator.member(source.value, key) : source;
      part(pattern, found && item(found.value, found.expr ?? pattern));
    }
  } else {
    const [holder, name] = placeOf(evaluator, target, frame, mode !== undefined) ?? [];
    if (!holder || name === undefined) return;
    const slot = mode === "supplied" ? undefined : holder.fields.get(name);
    const old = force(slot);
    const maybe = frame.branch !== undefined && frame.branch !== slot?.branch;
    holder.fields.set(name, {
      item: old ? replaced(old, source, maybe) : source,
      supplied: mode === "supplied",
      branch: slot ? slot.branch : frame.branch,
    });
  }
}

/** What may or may not be assigned does not displace a router or a literal default, but rival literals are unknown. */
function replaced(old: ValueWithExpr, next: ValueWithExpr, maybe: boolean): ValueWithExpr {
  const [before, after] = [old.value, next.value];
  if (routerOf(before) && !routerOf(after)) return maybe || is(after, "unknown") ? old : next;
  if (!maybe || is(before, "unknown")) return next;
  if (is(after, "unknown")) return old;
  if (typeof before !== "string" || typeof after !== "string")
    return routerOf(after) ? next : { ...next, value: withRivals([before, after]) };
  if (isMarked(after) || (before !== "" && after.includes(before))) return old;
  return before === "" || isMarked(before) ? next : item(UNKNOWN, next.expr);
}

function placeOf(evaluator: Evaluator, target: Expr, frame: CallFrame, declares: boolean): [Thing, string] | undefined {
  if (isKind(target, "name")) {
    let scope: Thing | undefined = frame.scope;
    while (!declares && scope && !scope.fields.has(target.name)) scope = scope.outer;
    return [scope ?? frame.scope, target.name];
  }
  if (!isKind(target, "member")) return undefined;
  const [of, key] = [core(evaluator.value(target.of, frame)), evaluator.value(target.key, frame)];
  if (typeof key !== "string") return undefined;
  if (is(of, "router")) return [of.properties, key];
  if (is(of, "class")) return [of.members, key];
  return is(of, "thing") ? [of, key] : undefined;
}
