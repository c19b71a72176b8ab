import { type CallFacts, holdsAll, holdsAny, selected } from "./arguments.js";
import { advanced, type Fact, keyOf, MARKS, safeFor, type Taint } from "./facts.js";
import type { FilePass } from "./file-pass.js";
import type { Sink } from "./linked-file.js";
import { spoken } from "./members.js";
import { matches, type Names } from "./patterns.js";
import type { BoundNode } from "./summary.js";

/** The sinks that are remembered for one function's parameters. */
const MAX_REACHES = 64;

export function checkSinks(pass: FilePass, call: CallFacts, name: string): void {
  for (const rule of pass.table.sinks.all(name)) {
    // A rule for a package's methods, such as MongoDB's `find`, does not mean the repository's own of that name.
    if (rule.packages && call.callee.target?.kind === "function") continue;
    if (!holdsAll(pass, call, rule.when) || holdsAny(pass, call, rule.unless)) continue;
    if (rule.after && !isAfter(pass, call, rule.after)) continue;
    if (rule.unlessAfter && isAfter(pass, call, rule.unlessAfter)) continue;
    const sink = { flaw: rule.flaw, needs: rule.needs, label: spoken(name), file: pass.file, line: call.line };
    for (const selector of rule.arguments ?? [0]) sendTo(pass, selected(pass, call, selector), sink, call.index);
  }
}

function isAfter(pass: FilePass, { index }: CallFacts, names: Names): boolean {
  for (let value = pass.summary.functions[pass.ownerOf(index)]?.from ?? 0; value < index; value++)
    if (matches(names, pass.fact(value).name)) return true;
  return false;
}

export function checkAssignment(pass: FilePass, { name, of, value, line }: BoundNode, index: number): void {
  const fact = pass.fact(value);
  if (of === undefined || !fact.taints) return;
  const member = `${pass.fact(of).name ?? "?"}.${name}`;
  for (const { flaw, needs } of pass.table.assignedSinks.all(member))
    sendTo(pass, fact, { flaw, needs, label: spoken(member), file: pass.file, line }, index);
}

/** `at` is the value, of this file, by which the sink is reached. */
export function sendTo(pass: FilePass, fact: Fact | undefined, sink: Sink, at: number): void {
  const step = { file: sink.file, line: sink.line, note: `reaches ${sink.label}` };
  for (const taint of fact?.taints ?? []) reach(pass, advanced(taint, 0, [step]), sink, at);
}

/** Input at a sink is a lead. A parameter at a sink is an effect of its function, which each call then applies. */
export function reach(pass: FilePass, taint: Taint, sink: Sink, at: number): void {
  const { parameter, marks, steps } = taint;
  if (marks & safeFor([sink.flaw])) return;
  if (!parameter) {
    const stored = Boolean(marks & MARKS.stored);
    if ((stored && sink.flaw !== "xss") || !hasShape(marks, sink.needs)) return;
    const { flaw, file, line, label } = sink;
    pass.leads.add({ flaw, file, line, label, steps, stored, function: pass.ownerOf(at) });
  } else if (parameter.file === pass.file) {
    const reaches = pass.reaches.get(parameter.function) ?? new Map();
    pass.reaches.set(parameter.function, reaches);
    const key = `${keyOf(taint)} ${sink.flaw} ${sink.needs} ${sink.line} ${sink.file}`;
    if (reaches.has(key)) return;
    if (reaches.size < MAX_REACHES) reaches.set(key, { taint, sink });
  }
}

function hasShape(marks: number, needs: Sink["needs"]): boolean {
  if (needs === undefined) return true;
  if (needs === "object") return Boolean(marks & (MARKS.nested | MARKS.document)) && !(marks & MARKS.whole);
  if (needs !== "string") return Boolean(marks & MARKS[needs]);
  // Stored data that is sent as it is, like a parsed document, is most likely sent as JSON.
  if (marks & MARKS.stored) return Boolean(marks & MARKS.markup);
  return Boolean(marks & MARKS.text) || !(marks & MARKS.document);
}
