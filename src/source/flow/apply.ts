import type { CallFacts } from "./arguments.js";
import {
  advanced,
  contentsOf,
  distinct,
  type Fact,
  type FunctionTarget,
  MARKS,
  marked,
  merged,
  NOTHING,
  type Taint,
} from "./facts.js";
import { entersFields } from "./field-depth.js";
import type { FilePass } from "./file-pass.js";
import type { Effects } from "./linked-file.js";
import { memberOf } from "./members.js";
import { reach } from "./sinks.js";
import { ANY_KEY, RECEIVER } from "./summary.js";

/** Calls one of the repository's functions: puts the call's arguments in place of the parameters in its effects. */
export function applyFunction(pass: FilePass, call: CallFacts, target: FunctionTarget): Fact {
  const effects = pass.linked(target.file)?.effectsOf(target.index);
  if (!effects) return NOTHING;
  const { result, fields, reaches } = effects;
  if (!result.taints && !result.fields && !fields && reaches.length === 0) return result;
  const label = pass.repository.labelOf(target);
  const entering = pass.step(call.line, `is passed to ${label}`);
  const leaving = pass.step(call.line, `comes back from ${label}`);

  const isOwn = ({ parameter }: Taint): boolean =>
    parameter?.function === target.index && parameter.file === target.file;

  /** What the caller passes for a taint of the function, as it is on entering. */
  const passedFor = ({ parameter, marks }: Taint): Fact => {
    let fact = argumentFor(effects, call, parameter?.index ?? 0);
    for (const key of parameter?.path ?? []) fact = memberOf(pass, fact, key, call.line);
    return marks & MARKS.whole ? { taints: distinct(contentsOf(fact)) } : fact;
  };

  /** A value of the function, as it is for this call. */
  const substituted = (fact: Fact, depth: number): Fact => {
    if (!fact.taints && !fact.fields) return fact;
    const passed = (fact.taints ?? []).filter(isOwn).map((taint) => {
      const steps = taint.steps.length ? [entering, ...taint.steps] : [];
      const value = marked(passedFor(taint), taint.marks, steps);
      // Only an argument that comes back whole is still known by its name and class.
      return taint.parameter?.path.length ? { ...value, name: undefined, target: undefined } : value;
    });
    // The parameters of a function in another file mean nothing here.
    const others = (fact.taints ?? []).filter(
      (taint) => !isOwn(taint) && (taint.parameter?.file ?? pass.file) === pass.file,
    );
    const taints = distinct(others.map((taint) => advanced(taint, 0, taint.parameter ? [] : [leaving])));
    const entries = entersFields(depth) ? [...(fact.fields ?? [])] : [];
    const inner = new Map(entries.map(([key, field]) => [key, substituted(field, depth + 1)]));
    const own: Fact = { ...fact, taints, fields: inner.size ? inner : undefined };
    return { ...merged([own, ...passed]), text: fact.text };
  };

  for (const { taint: inner, sink } of reaches)
    for (const outer of passedFor(inner).taints ?? []) {
      // A function that only hands on finished text is not where the flaw is: the caller that built the text is.
      const builtHere = outer.marks & MARKS.text && !(inner.marks & MARKS.text) && sink.flaw !== "xss";
      const place = builtHere ? { ...sink, file: pass.file, line: call.line } : sink;
      reach(pass, advanced(outer, inner.marks, [entering, ...inner.steps]), place, call.index);
    }

  const assigned = fields && substituted({ fields }, 0).fields;
  if (assigned) pass.assignedBy.set(call.index, assigned);
  // A function that is called with `new` gives what it assigned to its receiver.
  return result === NOTHING && assigned ? { fields: assigned } : substituted(result, 0);
}

function argumentFor({ parameters }: Effects, { receiver, args, named }: CallFacts, index: number): Fact {
  if (index === RECEIVER) return receiver;
  const { name = "", rest } = parameters[index] ?? {};
  if (rest === "list") return { fields: new Map(args.slice(index).map((arg, at) => [String(at), arg])) };
  if (rest === "record") return { fields: named };
  return named.get(name) ?? args[index] ?? named.get(ANY_KEY) ?? NOTHING;
}
