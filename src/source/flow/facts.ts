import { FLOW_FLAWS, type FlowFlaw } from "../../contracts/flaws.js";
import type { TraceStep } from "../types.js";
import { entersFields, MAX_FIELD_DEPTH } from "./field-depth.js";
import { assigned, type Fields } from "./growing-fields.js";
import { ANY_KEY } from "./summary.js";

const MAX_TAINTS = 16;
const MAX_TRACE_STEPS = 24;
/** A name that rules may know, such as `<request>` or `os.path`, unlike `null` or a member of something unknown. */
const TELLING_NAME = /^<|^[^$?].*\./;

/** What is known of a value. Facts are never changed once they are made. */
export interface Fact {
  /** Its dotted name, by which a table's rules know it. */
  name?: string;
  target?: Target;
  /** The start of its text, with `GAP` for each part that is not known. */
  text?: string;
  /** The input that it may be. */
  taints?: Taint[];
  fields?: Fields<Fact>;
  /** Its declared type cannot carry text. */
  plain?: boolean;
}

/** Something that the repository declares. */
export type Target =
  | { kind: "function"; file: string; index: number }
  /** `index` is that of the class among the file's values. With `inherited`, only its bases are searched. */
  | { kind: "class" | "instance"; file: string; index: number; inherited?: boolean }
  | { kind: "module"; file?: string; specifier: string; from: string };

export type FunctionTarget = Target & { kind: "function" };

/** Input on its way. */
export interface Taint {
  /** Present if it is whatever a caller passes, and absent if it is known to be input. */
  parameter?: { file: string; function: number; index: number; path: string[] };
  /** What has happened to it: a sum of `MARKS` and of `safeFor`. */
  marks: number;
  steps: TraceStep[];
}

export const NOTHING: Fact = {};
export const GAP = "\0";

/** What has happened to input on its way, as bits. Above them is one bit for each flaw that it is safe for. */
export const MARKS = {
  /** It was used with all its fields, as when a record is turned into text. */
  whole: 1,
  /** It was built into a string; into one that reads as SQL; into one that reads as HTML. */
  text: 2,
  sql: 4,
  markup: 8,
  /** The shape of its source: see `SourceRule`. */
  nested: 16,
  document: 32,
  stored: 64,
};
const FIRST_FLAW_BIT = Object.keys(MARKS).length;

export function safeFor(flaws: readonly FlowFlaw[] = FLOW_FLAWS): number {
  return flaws.reduce((marks, flaw) => marks | (1 << (FIRST_FLAW_BIT + FLOW_FLAWS.indexOf(flaw))), 0);
}

const SAFE_FOR_ALL = safeFor();

/** Equal for two taints that differ only in the way that they took. */
export function keyOf({ parameter, marks, steps }: Taint): string {
  if (!parameter) return `${marks} ${steps[0]?.line} ${steps[0]?.file}`;
  return `${marks} ${parameter.function} ${parameter.index} ${parameter.path.join(".")}`;
}

/** Without repeats and what is safe everywhere. Past the limit, known input is kept before parameters. */
export function distinct(taints: Taint[]): Taint[] | undefined {
  const live = firstOfEach(taints.filter(({ marks }) => (marks & SAFE_FOR_ALL) !== SAFE_FOR_ALL));
  if (live.length <= MAX_TAINTS) return live.length ? live : undefined;
  const rank = ({ parameter, marks }: Taint): number => Number(Boolean(parameter || marks & MARKS.stored));
  return live.sort((a, b) => rank(a) - rank(b)).slice(0, MAX_TAINTS);
}

function firstOfEach(taints: Taint[]): Taint[] {
  if (taints.length < 2) return taints;
  const byKey = new Map<string, Taint>();
  for (const taint of taints) {
    const key = keyOf(taint);
    if (!byKey.has(key)) byKey.set(key, taint);
  }
  return [...byKey.values()];
}

/** The taint further on its way. A trace past the limit keeps its start and its end. */
export function advanced(taint: Taint, marks: number, more: readonly TraceStep[] = []): Taint {
  const steps = more.length ? [...taint.steps, ...more] : taint.steps;
  if (steps.length > MAX_TRACE_STEPS) steps.splice(MAX_TRACE_STEPS / 2, steps.length - MAX_TRACE_STEPS);
  return { parameter: taint.parameter, marks: taint.marks | marks, steps };
}

/** The same value, with `change` made to its taints and to those of its fields. */
export function mapTaints(fact: Fact, change: (taints: Taint[]) => Taint[], depth: number = 0): Fact {
  if (!fact.taints && !fact.fields) return fact;
  const taints = fact.taints && distinct(change(fact.taints));
  if (!entersFields(depth) || !fact.fields) return { ...fact, taints, fields: undefined };
  const fields = new Map([...fact.fields].map(([key, field]) => [key, mapTaints(field, change, depth + 1)]));
  return { ...fact, taints, fields };
}

export function marked(fact: Fact, marks: number, steps: readonly TraceStep[] = []): Fact {
  return mapTaints(fact, (taints) => taints.map((taint) => advanced(taint, marks, steps)));
}

/** All the input in a value, in whichever of its fields. */
export function contentsOf(fact: Fact, depth: number = 0): Taint[] {
  const own = (fact.taints ?? []).map((taint) => advanced(taint, MARKS.whole));
  if (!entersFields(depth) || !fact.fields) return own;
  return [...own, ...[...fact.fields.values()].flatMap((field) => contentsOf(field, depth + 1))];
}

/** A value that may be any of several. */
export function merged(options: readonly Fact[], depth: number = 0): Fact {
  const hasFields = entersFields(depth, options.length);
  const facts = [...new Set(options)].filter((fact) => fact !== NOTHING);
  if (facts.length < 2) return facts[0] ?? NOTHING;
  const texts = facts.flatMap((fact) => fact.text ?? []);
  const names = facts.flatMap((fact) => fact.name ?? []);
  return {
    name: names.find((name) => TELLING_NAME.test(name)) ?? names[0],
    target: facts.find((fact) => fact.target)?.target,
    text: texts.length ? (texts.find(Boolean) ?? "") + GAP : undefined,
    taints: distinct(facts.flatMap((fact) => fact.taints ?? [])),
    fields: hasFields ? mergedFields(facts, depth) : undefined,
  };
}

function mergedFields(facts: Fact[], depth: number): Fact["fields"] {
  const all = [...new Set(facts.flatMap((fact) => (fact.fields ? [fact.fields] : [])))];
  if (all.length < 2 && facts.every((fact) => fact.fields || !fact.taints)) return all[0];
  const fields = new Map<string, Fact>();
  for (const key of new Set(all.flatMap((own) => [...own.keys()]))) {
    const options = facts.map((fact) => fact.fields?.get(key) ?? { taints: taintsAt(fact, key) });
    fields.set(key, merged(options, depth + 1));
  }
  return fields;
}

/** A member of input is input. Of a parameter, it is remembered which member. */
export function taintsAt({ taints }: Fact, key: string): Taint[] | undefined {
  return taints?.map((taint) => {
    const { parameter, marks } = taint;
    if (!parameter || marks & MARKS.whole || parameter.path.length >= MAX_FIELD_DEPTH) return taint;
    return { ...taint, parameter: { ...parameter, path: [...parameter.path, key] } };
  });
}

export function withField(fact: Fact, key: string, value: Fact): Fact {
  const held = key === ANY_KEY ? merged([fact.fields?.get(key) ?? NOTHING, value]) : value;
  return { ...fact, fields: assigned(fact.fields, key, held) };
}

/** The same value with more fields, which replace those of the same names. */
export function withFields(fact: Fact, more: Fact["fields"]): Fact {
  return more?.size ? { ...fact, fields: new Map([...(fact.fields ?? []), ...more]) } : fact;
}

/** Its text, if all of it is known. */
export function literalOf({ text }: Fact): string | undefined {
  return text?.includes(GAP) ? undefined : text;
}

/** What outlives the call that made a value: all but the parameters that it was made from. */
export function withoutParameters(fact: Fact): Fact {
  return mapTaints(fact, (taints) => taints.filter((taint) => !taint.parameter));
}
