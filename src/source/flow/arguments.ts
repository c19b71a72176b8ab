import { type Fact, literalOf, merged, NOTHING } from "./facts.js";
import type { FilePass } from "./file-pass.js";
import { memberOf } from "./members.js";
import { matches, type Names } from "./patterns.js";
import { ANY_KEY, type CallNode } from "./summary.js";
import type { Selector } from "./table.js";

/** A call, with the facts of its parts. */
export interface CallFacts {
  /** Its index among the file's values. */
  index: number;
  line: number;
  callee: Fact;
  receiver: Fact;
  args: Fact[];
  named: Map<string, Fact>;
}

export function callFacts(pass: FilePass, node: CallNode, index: number): CallFacts {
  const named = new Map<string, Fact>();
  for (const [key, operand] of node.named ?? []) {
    const value = pass.fact(operand);
    if (key !== "**") named.set(key, value);
    else {
      for (const [inner, field] of value.fields ?? []) named.set(inner, field);
      if (value.taints) named.set(ANY_KEY, { taints: value.taints });
    }
  }
  const args = node.args.map((arg) => pass.fact(arg));
  return {
    index,
    line: node.line,
    callee: pass.fact(node.callee),
    receiver: receiverOf(pass, node.callee),
    args,
    named,
  };
}

export function receiverOf(pass: FilePass, callee: CallNode["callee"]): Fact {
  const node = pass.node(callee);
  if (node?.kind === "member") return pass.fact(node.of);
  return node?.kind === "free" ? pass.fact(node.self) : NOTHING;
}

/** The part of a call that a rule names, if the call has it. */
export function selected(pass: FilePass, call: CallFacts, selector: Selector): Fact | undefined {
  if (typeof selector === "number") return call.args[selector];
  const [first = "", ...path] = selector.split(".");
  let fact = argumentNamed(pass, call, first);
  for (const key of path) {
    if (!fact || !(fact.taints || fact.fields?.has(key) || key === ANY_KEY)) return undefined;
    fact = memberOf(pass, fact, key, call.line);
  }
  return fact;
}

function argumentNamed(pass: FilePass, call: CallFacts, name: string): Fact | undefined {
  if (name === "receiver") return call.receiver;
  if (name === "named") return { fields: call.named };
  if (name === "**") return call.named.get(ANY_KEY);
  if (name === "self") return pass.fact(pass.summary.functions[pass.ownerOf(call.index)]?.self?.[1]);
  if (name === ANY_KEY) return merged([...call.args, ...call.named.values()]);
  return /^\d+$/.test(name) ? call.args[Number(name)] : call.named.get(name);
}

/** Whether a value, or an item of it if it is a list, is a literal or has a name that matches. */
export function isOneOf(fact: Fact | undefined, names: Names | undefined): boolean {
  if (fact === undefined) return false;
  const items = fact.fields?.has("0") ? [...fact.fields.values()] : [];
  return [fact, ...items].some((each) =>
    matches(names, literalOf(each) ?? (each.text === undefined ? each.name : "") ?? ""),
  );
}

export function holdsAll(pass: FilePass, call: CallFacts, conditions: Record<Selector, Names> = {}): boolean {
  return Object.entries(conditions).every(([selector, names]) => isOneOf(selected(pass, call, selector), names));
}

export function holdsAny(pass: FilePass, call: CallFacts, conditions: Record<Selector, Names> = {}): boolean {
  return Object.entries(conditions).some(([selector, names]) => isOneOf(selected(pass, call, selector), names));
}
