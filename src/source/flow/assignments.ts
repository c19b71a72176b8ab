// What an assignment does to the variables of the function that is being summarised.
import { type Expr, isKind, type SetExpr } from "../syntax/ir.js";
import type { CodeReader } from "./code-reader.js";
import { ANY_KEY, type Operand } from "./summary.js";

export function assign(reader: CodeReader, target: Expr, value: Operand, mode?: SetExpr["mode"], type?: Operand): void {
  const line = reader.line;
  const part = (key: Operand): Operand => reader.add({ kind: "member", of: value, key, line });
  if (isKind(target, "fallback")) {
    const [inner = null, fallback] = target.options;
    assign(reader, inner, reader.either([value, reader.value(fallback)]), mode);
  } else if (isKind(target, "list")) {
    for (const [index, inner] of target.items.entries())
      assign(reader, inner, isKind(inner, "spread") ? value : part(String(index)), mode);
  } else if (isKind(target, "record")) {
    for (const [key, inner] of target.fields)
      assign(reader, inner, key === null ? value : part(reader.value(key)), mode);
  } else if (isKind(target, "spread")) assign(reader, target.of, value, mode);
  else if (isKind(target, "name")) {
    const { name } = target;
    const bound = mode === "lazy" ? value : reader.add({ kind: "bound", name, value, line, type });
    const { receiver } = reader;
    const isField = !mode && receiver?.implicit && reader.variables.get(name) === undefined;
    if (isField) store(reader, { kind: "member", of: { kind: "name", name: receiver.name }, key: name }, bound);
    reader.variables.assigned.set(name, bound);
  } else if (isKind(target, "member")) {
    const name = typeof target.key === "string" ? target.key : ANY_KEY;
    store(reader, target, reader.add({ kind: "bound", name, value, line, type, of: reader.value(target.of) }));
  }
}

/** Assigns to a member, which gives the variable that holds it a new value. */
function store(reader: CodeReader, target: Extract<Expr, { kind: "member" }>, value: Operand): void {
  const key = typeof target.key === "string" ? target.key : ANY_KEY;
  const { receiver } = reader;
  if (isKind(target.of, "name") && target.of.name === receiver?.name) receiver.class?.members.push([key, value]);
  replace(reader, target.of, (of) => reader.add({ kind: "with", of, key, value }));
}

/** Gives a variable, or a member of one, a value that is made from its present one. */
export function replace(reader: CodeReader, place: Expr, next: (present: Operand) => Operand): void {
  if (isKind(place, "name")) reader.variables.assigned.set(place.name, next(reader.read(place.name)));
  if (!isKind(place, "member")) return;
  const key = typeof place.key === "string" ? place.key : null;
  replace(reader, place.of, (of) => {
    const value = next(reader.add({ kind: "member", of, key, line: reader.line }));
    return reader.add({ kind: "with", of, key: key ?? ANY_KEY, value });
  });
}

/** The word by which code refers to a value: a name, a member's key, or the key in `form.get("key")`. */
export function labelOf(expr: Expr): string | undefined {
  if (isKind(expr, "name")) return expr.name;
  if (isKind(expr, "member")) return typeof expr.key === "string" ? expr.key : undefined;
  return isKind(expr, "call") && typeof expr.args[0] === "string" ? expr.args[0] : undefined;
}
