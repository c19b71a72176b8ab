import { posix } from "node:path";
import { core, is, item, native, own, thing, UNKNOWN } from "../evaluate/read.js";
import type { Arguments, Call, Program, Site, Surroundings, Thing, Value, ValueWithExpr } from "../evaluate/values.js";
import { nearest } from "../imports/tree.js";
import type { CallExpr, Expr } from "../syntax/ir.js";

/** What each method of a framework's object does. */
// biome-ignore lint/suspicious/noConfusingVoidType: most methods return nothing
export type Commands = Record<string, (call: Call) => Value | void>;

const ignore = (): void => undefined;

/**
 * An object whose calls can be chained: a method that returns nothing returns the object. `other` supplies the methods
 * that are not listed. Without it they do nothing, and where it gives undefined the object has no such method.
 */
export function builder(
  commands: Commands,
  other: (name: string) => Commands[string] | undefined = () => ignore,
): Thing {
  const made = thing();
  made.missing = (name) => {
    const command = own(commands, name) ?? other(name);
    return command && native((call) => command(call) ?? made);
  };
  return made;
}

/** Calls a function that was passed as an argument. With `names`, it also sees that object's members as bare names. */
export function runBlock(
  call: Pick<Call, "program" | "file" | "line">,
  block: ValueWithExpr | undefined,
  args: Value[] = [],
  names?: Thing,
): Value {
  const closure = core(block?.value ?? UNKNOWN);
  if (!is(closure, "closure")) return UNKNOWN;
  const scope = thing({}, names ? { ...thing({}, closure.scope), bases: [names] } : closure.scope);
  // The evaluator stops running a function that seems idle, so each run is of a fresh copy.
  return call.program.call({ ...closure, scope, expr: { ...closure.expr } }, args, call);
}

/** A call's arguments, read where it is written and without making the call. */
export function argumentsAt({ program }: Site, call: CallExpr, within: Surroundings): Arguments {
  const itemOf = (expr: Expr): ValueWithExpr => item(program.evaluate(expr, within), expr);
  return {
    args: call.args.map(itemOf),
    named: new Map((call.named ?? []).map(([key, value]) => [key, itemOf(value)])),
  };
}

/** The top level of a file, once it has run. */
export function topOf({ program }: Pick<Site, "program">, file: string): Surroundings {
  return { file, scope: program.scopeOf(file) };
}

/** The file nearest to `from` whose path ends as this one does. Its start is often computed, and then marked. */
export function fileEndingAs(program: Program, path: string, from: string): string | undefined {
  const known = path.replace(/.*>/s, "");
  const beside = posix.join(posix.dirname(from), known);
  const ending = `/${posix.normalize(known).replace(/^(\.*\/)+/, "")}`;
  const fitting = program.paths.filter((candidate) => `/${candidate}`.endsWith(ending));
  return fitting.includes(beside) ? beside : nearest(fitting, from, String);
}
