import { describe, type Expr } from "../syntax/ir.js";
import type { Arguments, Call, List, Native, Router, Slot, Thing, Unknown, Value, ValueWithExpr } from "./values.js";

export const UNKNOWN: Unknown = Object.freeze({ kind: "unknown" });
/** `null`, `None`, `nil`, or an argument that was left out. */
export const NULL: Unknown = Object.freeze({ kind: "unknown", name: "null" });
/** The method of a router that `router[name]` calls when the name is not known. */
export const UNKNOWN_METHOD = "<?method>";
export const MAX_TEXT_LENGTH = 2000;
export const MAX_LIST_ITEMS = 10_000;

export function is<K extends Exclude<Value, string>["kind"]>(
  value: Value | undefined,
  kind: K,
): value is Extract<Value, { kind: K }> {
  return typeof value === "object" && value.kind === kind;
}

export const item = (value: Value, expr: Expr = null): ValueWithExpr => ({ value, expr });
export const listOf = (items: ValueWithExpr[]): List => ({ kind: "list", items: items.slice(0, MAX_LIST_ITEMS) });
export const native = (run: (call: Call) => Value): Native => ({ kind: "native", run });

export function thing(fields: Record<string, Value> = {}, outer?: Thing): Thing {
  const slots = Object.entries(fields).map(([name, value]): [string, Slot] => [name, { item: item(value) }]);
  return { kind: "thing", fields: new Map(slots), bases: [], outer };
}

/** A slot's content. It is undefined while it is being computed, which ends import cycles. */
export function force(slot: Slot | undefined): ValueWithExpr | undefined {
  const compute = slot?.compute;
  if (slot && compute) {
    slot.compute = undefined;
    slot.item = compute();
  }
  return slot?.item;
}

export function own<T>(table: Record<string, T> | undefined, key: string | undefined): T | undefined {
  return table && key !== undefined && Object.hasOwn(table, key) ? table[key] : undefined;
}

/** What a wrapped or decorated value behaves as. */
export function core(value: Value): Value {
  let inner = value;
  while (is(inner, "wrapped")) inner = is(inner.result, "unknown") ? inner.inner.value : inner.result;
  return inner;
}

/** The router that a value is, wraps, extends or embeds. */
export function routerOf(value: Value | undefined): Router | undefined {
  let inner = value;
  while (is(inner, "wrapped")) inner = inner.inner.value;
  if (is(inner, "router")) return inner;
  if (!is(inner, "thing") || !inner.class) return undefined;
  const { fields, bases } = inner;
  const embedded = inner.class.expr.bases.map((base) =>
    typeof base === "string" ? fields.get(base)?.item?.value : undefined,
  );
  return [...bases, ...embedded].find((base) => is(base, "router"));
}

export function marked(label: string): string {
  return `<?${label.replace(/[<>]/g, "")}>`;
}

export function isMarked(text: string): boolean {
  return text.includes("<?");
}

/** An item as a part of a path: empty if it is absent, and marked if it is not known. */
export function textOf(part: ValueWithExpr | undefined): string {
  if (!part || part.value === NULL) return "";
  return typeof part.value === "string" && part.value.length <= MAX_TEXT_LENGTH
    ? part.value
    : marked(describe(part.expr));
}

/** The items of a list at any depth, or the item itself, or none if it is absent. */
export function itemsOf(...parts: (ValueWithExpr | undefined)[]): ValueWithExpr[] {
  const seen = new Set<List>();
  const flat = (part: ValueWithExpr | undefined): ValueWithExpr[] => {
    if (!part || part.value === NULL) return [];
    if (!is(part.value, "list")) return [part];
    if (seen.has(part.value)) return [];
    seen.add(part.value);
    return part.value.items.flatMap(flat);
  };
  return parts.flatMap(flat);
}

/** The texts of some items, any of which may be a list. */
export function textsOf(...parts: (ValueWithExpr | undefined)[]): string[] {
  return itemsOf(...parts).map(textOf);
}

/** An argument by any of its names or its position. */
export function argument({ args, named }: Arguments, ...keys: (string | number)[]): ValueWithExpr | undefined {
  return keys
    .map((key) => (typeof key === "number" ? args[key] : named.get(key)))
    .find((found) => found && found.value !== NULL);
}

/** A field of an options record. */
export function option(record: ValueWithExpr | undefined, name: string): ValueWithExpr | undefined {
  const found = is(record?.value, "thing") ? force(record.value.fields.get(name)) : undefined;
  return found?.value === NULL ? undefined : found;
}

export function entriesOf(value: Value | undefined): [string, ValueWithExpr][] {
  if (is(value, "list")) return value.items.map((entry, index) => [String(index), entry]);
  if (!is(value, "thing")) return [];
  return [...value.fields].map(([name, slot]) => [name, force(slot) ?? item(UNKNOWN)]);
}

/** The last name of an imported or unknown value, or that of a class or function. */
export function nameOf(value: Value | undefined): string | undefined {
  if (is(value, "unknown")) return value.name;
  return is(value, "class") || is(value, "closure") ? value.expr.name : undefined;
}

/** A value as a call of something from outside, such as `Depends(f)`. */
export function callOf(value: Value | undefined): (Arguments & { name?: string; callee: Value }) | undefined {
  if (is(value, "wrapped")) return { ...value.call, callee: value.by.value, name: nameOf(value.by.value) };
  return is(value, "unknown") && value.call ? { ...value.call, name: nameOf(value.call.callee) } : undefined;
}

export function isTrue(flag: ValueWithExpr | undefined): boolean {
  return nameOf(flag?.value)?.toLowerCase() === "true";
}

/** One value for several possible ones. A literal default wins over the unknown, but rival literals are unknown. */
export function merge(values: readonly Value[]): Value {
  const known = values.filter((value) => !is(value, "unknown"));
  const texts = new Set(known.filter((value) => typeof value === "string"));
  if (texts.size > 1) return UNKNOWN;
  if (known.length === 0) return values.findLast((value) => value !== NULL) ?? values[0] ?? UNKNOWN;
  return known.find(routerOf) ?? withRivals(known);
}

/** More possible values than this are not compared. */
export const MAX_RIVALS = 16;

/** The last of several records, instances or classes, with the others as its rivals. */
export function withRivals(values: readonly Value[]): Value {
  const last = values.at(-1) ?? UNKNOWN;
  if (!is(last, "thing") && !is(last, "class")) return last;
  const others = values.filter((value) => value !== last && is(value, last.kind));
  if (others.length === 0) return last;
  const theirs = values.flatMap((value) => (is(value, last.kind) ? (value.rivals ?? []) : []));
  return { ...last, rivals: [...new Set([...others, ...theirs])].slice(0, MAX_RIVALS) };
}

/** What an unknown key picks from a table of settings. It is unknown unless all entries are settings of one kind. */
export function anyEntry(entries: readonly Value[]): Value {
  const [first] = entries;
  if (entries.length > MAX_RIVALS || entries.some(routerOf)) return UNKNOWN;
  const kind = is(first, "class") ? "class" : "thing";
  return entries.every((entry) => is(entry, kind)) ? withRivals(entries) : UNKNOWN;
}
