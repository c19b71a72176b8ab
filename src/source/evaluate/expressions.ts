import { type Expr, hasEffect, isKind } from "../syntax/ir.js";
import { assign, evaluateSet } from "./assign.js";
import { evaluateCall, evaluateItems } from "./calls.js";
import { lookUp, slotOf } from "./members.js";
import {
  anyEntry,
  core,
  entriesOf,
  force,
  is,
  item,
  itemsOf,
  listOf,
  MAX_RIVALS,
  merge,
  NULL,
  textOf,
  thing,
  UNKNOWN,
  UNKNOWN_METHOD,
} from "./read.js";
import type { CallFrame, Evaluator, Thing, Value, ValueWithExpr } from "./values.js";

type Node<Kind> = Extract<Expr, { kind: Kind }>;

/** Everything but declaring functions and classes. Conditions are not evaluated, and a `return` stops nothing. */
export function evaluateExpression(
  evaluator: Evaluator,
  expr: Exclude<Expr, string | null | Node<"function" | "class">>,
  frame: CallFrame,
): Value {
  switch (expr.kind) {
    case "name":
      return lookUp(evaluator, frame.scope, expr.name);
    case "member":
      return evaluateMember(evaluator, expr, frame);
    case "call":
      return evaluateCall(evaluator, expr, frame);
    case "join":
      return join(expr.parts.map((part) => evaluator.item(part, frame)));
    case "fallback": {
      const [left = UNKNOWN, right = UNKNOWN] = expr.options.map((option) => evaluator.value(option, frame));
      return left === "" || left === NULL || (is(left, "unknown") && !is(right, "unknown")) ? right : left;
    }
    case "choice":
      return merge(expr.options.map((option) => evaluator.value(option, frame)));
    case "list":
      return listOf(evaluateItems(evaluator, expr.items, frame));
    case "spread":
      return evaluator.value(expr.of, frame);
    case "record":
      return evaluateRecord(evaluator, expr, frame);
    case "import":
      return evaluator.import(expr.from, frame.file);
    case "inherit": {
      const into = expr.into ? evaluator.value(expr.into, frame) : frame.scope;
      if (is(into, "thing")) into.bases.push(evaluator.value(expr.from, frame));
      return UNKNOWN;
    }
    case "set":
      return evaluateSet(evaluator, expr, frame);
    case "return":
      frame.returned.push(evaluator.value(expr.value, frame));
      return UNKNOWN;
    case "exit":
      evaluator.value(expr.value, frame);
      return UNKNOWN;
    case "if":
      evaluateMaybe(evaluator, [expr.test, expr.yes], { ...frame, branch: expr });
      return evaluateMaybe(evaluator, [expr.no], { ...frame, branch: expr.no });
    case "operation":
      return evaluateMaybe(evaluator, expr.operands, { ...frame, branch: expr });
    case "each":
      return evaluateEach(evaluator, expr, frame);
    case "block": {
      const scope = expr.scoped ? thing({}, frame.scope) : frame.scope;
      const inner = { ...frame, scope, branch: expr.maybe ? expr : frame.branch };
      return evaluateInOrder(evaluator, expr.body, inner);
    }
  }
}

/** Runs the parts that do something, and gives the value of the last. */
function evaluateMaybe(evaluator: Evaluator, parts: Expr[], frame: CallFrame): Value {
  return evaluateInOrder(evaluator, parts.filter(hasEffect), frame);
}

function evaluateInOrder(evaluator: Evaluator, parts: readonly Expr[], frame: CallFrame): Value {
  let last: Value = UNKNOWN;
  for (const part of parts) last = evaluator.value(part, frame);
  return last;
}

/** A parameter, or a field of one, goes by the expression that its supplier wrote. */
export function evaluateItem(evaluator: Evaluator, expr: Expr, frame: CallFrame): ValueWithExpr {
  const value = evaluator.value(expr, frame);
  const root = isKind(expr, "member") ? expr.of : expr;
  const slot = isKind(root, "name") ? slotOf(evaluator, frame.scope, root.name) : undefined;
  if (!slot?.supplied) return item(value, expr);
  if (!isKind(expr, "member")) return { ...slot.item, value, expr: slot.item?.expr ?? expr };
  const record = slot.item?.value;
  const field = is(record, "thing") && typeof expr.key === "string" ? force(record.fields.get(expr.key)) : undefined;
  return item(value, field?.expr && !isKind(field.expr, "function") ? field.expr : expr);
}

function evaluateMember(evaluator: Evaluator, expr: Node<"member">, frame: CallFrame): Value {
  const of = evaluator.value(expr.of, frame);
  const key = evaluator.value(expr.key, frame);
  if (is(of, "router") && typeof key !== "string") return evaluator.member(of, UNKNOWN_METHOD)?.value ?? UNKNOWN;
  if (typeof key !== "string") {
    // `Base[T]` is still the class.
    if (isClass(core(of))) return of;
    return isPlain(of) ? anyEntry(valuesOf(of)) : UNKNOWN;
  }
  const found = evaluator.member(of, key)?.value;
  // A CommonJS module is its own default export.
  return found ?? (key === "default" ? of : { kind: "unknown", name: key, owner: of });
}

/** A small record, as a table of settings is. */
function isPlain(value: Value): value is Thing {
  return is(value, "thing") && !value.class && !value.outer && value.fields.size <= MAX_RIVALS;
}

const valuesOf = (record: Thing): Value[] => [...record.fields.values()].map((slot) => slot.item?.value ?? UNKNOWN);

/** One from outside is known by its name. */
function isClass(value: Value): boolean {
  return is(value, "class") || (is(value, "unknown") && !!value.package && /^[A-Z]\w*[a-z]/.test(value.name ?? ""));
}

function join(parts: ValueWithExpr[]): Value {
  if (parts.some(({ value }) => is(value, "list") || is(value, "router"))) return listOf(itemsOf(...parts));
  return parts.some(({ value }) => typeof value === "string") ? parts.map(textOf).join("") : UNKNOWN;
}

function evaluateRecord(evaluator: Evaluator, expr: Node<"record">, frame: CallFrame): Thing {
  const record = thing();
  for (const [key, value] of expr.fields) {
    const found = evaluator.item(value, frame);
    const entries = key === null ? entriesOf(found.value) : [[textOf(evaluator.item(key, frame)), found] as const];
    for (const [name, entry] of entries) record.fields.set(name, { item: entry });
  }
  return record;
}

/** A loop over something unknown runs once, with an unknown item. Its value is that of a comprehension. */
function evaluateEach(evaluator: Evaluator, { target, over, body }: Node<"each">, frame: CallFrame): Value {
  const source = evaluator.value(over, frame);
  const items = is(source, "list") ? [...source.items] : [item(UNKNOWN, target)];
  const results = items.map((entry) => {
    assign(evaluator, target, entry, frame, "supplied");
    return evaluator.item(body, is(source, "list") ? frame : { ...frame, branch: body });
  });
  return listOf(results);
}
