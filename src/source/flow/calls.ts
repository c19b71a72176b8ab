import { ENTRIES } from "../syntax/ir.js";
import { applyFunction } from "./apply.js";
import { type CallFacts, callFacts, holdsAll } from "./arguments.js";
import {
  contentsOf,
  distinct,
  type Fact,
  type FunctionTarget,
  literalOf,
  marked,
  merged,
  NOTHING,
  safeFor,
  type Target,
  withField,
  withFields,
} from "./facts.js";
import type { FilePass } from "./file-pass.js";
import { declaredIn, memberOf, outsideBases } from "./members.js";
import { lastPart, matches } from "./patterns.js";
import { checkSinks } from "./sinks.js";
import { formatted, joined } from "./strings.js";
import { ANY_KEY, type CallNode } from "./summary.js";
import { checkRender } from "./templates.js";

/** A test such as `if (isLocal(next))`, by one of the repository's own functions, is trusted to stop these flaws. */
const PLACE_CHECKS = safeFor(["path", "redirect", "ssrf"]);
/** The name of a method of a parameter or value whose type is not known: `$store.find` or `?.find`. */
const ON_UNKNOWN_RECEIVER = /^[$?].*\./;

export function callResult(pass: FilePass, node: CallNode, index: number): Fact {
  const call = invoked(pass, callFacts(pass, node, index));
  const { target } = call.callee;
  for (const { target: passed } of [...call.args, ...call.named.values()]) noteCall(pass, call, passed);
  const name = nameForRules(pass, call.callee);
  checkSinks(pass, call, name);
  const sanitiser = pass.table.sanitisers.all(name).find((rule) => holdsAll(pass, call, rule.when));
  if (sanitiser) {
    // A sanitiser that the repository declares may still reach sinks of its own.
    if (target?.kind === "function") callDeclared(pass, call, target);
    return marked(carried(call), safeFor(sanitiser.flaws));
  }
  if (target?.kind === "function") return callDeclared(pass, call, target);
  // A class method calls its receiver to make an instance.
  if (target?.kind === "class" || (target?.kind === "instance" && pass.node(node.callee)?.kind === "parameter"))
    return construct(pass, call, target);
  checkRender(pass, call);
  const result = callOutside(pass, call, name);
  const guess = ON_UNKNOWN_RECEIVER.test(name) ? pass.repository.onlyMethodNamed(lastPart(name), pass.pack) : undefined;
  return guess ? merged([result, callDeclared(pass, call, guess)]) : result;
}

/** `to_thread(run, command)` as the call that it makes, `run(command)`. */
function invoked(pass: FilePass, call: CallFacts): CallFacts {
  if (call.callee.target || !matches(pass.table.data.invokers, call.callee.name)) return call;
  if (call.receiver.target?.kind === "function") return { ...call, callee: call.receiver, receiver: NOTHING };
  const [callee, ...args] = call.args;
  return callee ? { ...call, callee, args, receiver: NOTHING } : call;
}

/** One of the repository's functions goes by its file and name, and one of its classes by its base from outside. */
function nameForRules(pass: FilePass, { name, target }: Fact): string {
  if (target?.kind === "function") return pass.repository.nameOf(target);
  const [base] = target?.kind === "class" ? outsideBases(pass, target) : [];
  return base ? `${base}.<new>` : (name ?? "?");
}

function noteCall(pass: FilePass, { index, line }: CallFacts, target: Target | undefined): void {
  if (target?.kind === "function")
    pass.calls.push({ from: pass.ownerOf(index), file: target.file, to: target.index, line });
}

function callDeclared(pass: FilePass, call: CallFacts, target: FunctionTarget): Fact {
  const methods = pass.repository.overloadsOf(target, call.args.length + call.named.size);
  const targets = methods.flatMap((method) => [method, ...pass.repository.implementationsOf(method)]);
  for (const each of targets) noteCall(pass, call, each);
  // Without input, a method's declared type says all that is needed of its result.
  return merged((pass.reached ? targets : methods).map((each) => applyFunction(pass, call, each)));
}

/** A class without a constructor takes its arguments as fields. */
function construct(pass: FilePass, call: CallFacts, { file, index }: Target & { kind: "class" | "instance" }): Fact {
  const target: Target = { kind: "instance", file, index };
  const maker = declaredIn(pass, target, "constructor")?.target;
  if (maker?.kind !== "function") {
    const instance: Fact = { target, fields: call.named };
    if (call.args.length === 0) return instance;
    const { taints } = carried({ ...call, named: new Map() });
    return withField(instance, ANY_KEY, { taints });
  }
  callDeclared(pass, { ...call, receiver: { target } }, maker);
  return { target, fields: pass.assignedBy.get(call.index) };
}

/** All the input that goes into a call, as one value. */
function carried({ callee, args, named }: CallFacts): Fact {
  return {
    name: callee.name,
    taints: distinct([callee, ...args, ...named.values()].flatMap((part) => contentsOf(part))),
  };
}

function callOutside(pass: FilePass, call: CallFacts, name: string): Fact {
  const { wrappers, getters, formatters, carriers, mappers, appenders, finders } = pass.table.data;
  const { callee, receiver, args, named, line } = call;
  const [first = NOTHING, ...others] = args;
  if (matches(wrappers, name)) return withFields(first, named);
  if (name === ENTRIES) return entriesOf(pass, first, line);
  if (matches(appenders, name))
    return { ...joined([receiver, ...args], { file: pass.file, line }), name: receiver.name };
  if (receiver.target && "index" in receiver.target && matches(finders, name))
    return { target: { ...receiver.target, kind: "instance" }, taints: callee.taints };
  if (matches(formatters, name)) {
    const onText = receiver.text !== undefined || name.endsWith(".%");
    const [pattern, values] = onText ? [receiver, args] : [first, others];
    const result = formatted(pattern, [...values, ...named.values()], { file: pass.file, line });
    return merged([result, onText ? NOTHING : { taints: callee.taints }]);
  }
  if (matches(carriers, name)) {
    const { taints } = carried({ ...call, args: [receiver, ...args] });
    return { name, taints, text: receiver.text ?? first.text };
  }
  if (matches(mappers, name) && args.length) return mapped(pass, call, first);
  if (matches(getters, name) && (receiver.fields || receiver.taints)) {
    const member = memberOf(pass, receiver, literalOf(first) ?? ANY_KEY, line);
    return merged([member, { taints: others[0]?.taints }]);
  }
  // A method of a string or a list mostly gives something of the same kind.
  const keepsItems = receiver.fields && !receiver.target && !receiver.name;
  return { name, taints: callee.taints, text: receiver.text, fields: keepsItems ? receiver.fields : undefined };
}

/** A pair of key and value for each item. */
function entriesOf(pass: FilePass, items: Fact, line: number): Fact {
  const pair = new Map([
    ["0", { taints: items.taints }],
    ["1", memberOf(pass, items, ANY_KEY, line)],
  ]);
  return withField(NOTHING, ANY_KEY, { fields: pair });
}

/** `items.map(change)`: each item as `change` leaves it. */
function mapped(pass: FilePass, call: CallFacts, change: Fact): Fact {
  const item = merged([call.receiver, memberOf(pass, call.receiver, ANY_KEY, call.line)]);
  if (change.target?.kind === "function") return applyFunction(pass, { ...call, args: [item] }, change.target);
  const sanitiser = pass.table.sanitisers.first(change.name);
  return sanitiser ? marked(item, safeFor(sanitiser.flaws)) : item;
}

/** A receiver after the call `by` of one of its methods. */
export function changedBy(pass: FilePass, before: Fact, by: number): Fact {
  const node = pass.node(by);
  if (node?.kind !== "call") return before;
  pass.fact(by);
  const assigned = pass.assignedBy.get(by);
  if (assigned) return withFields(before, assigned);
  const call = callFacts(pass, node, by);
  const { mutators, mergers, appenders } = pass.table.data;
  const { callee, args, named } = call;
  const [first = NOTHING, second] = args;
  if (callee.target) return before;
  if (matches(appenders, callee.name)) return pass.fact(by);
  if (matches(mergers, callee.name)) {
    const copied = withFields(withFields(before, first.fields), named);
    return first.taints ? withField(copied, ANY_KEY, { taints: first.taints }) : copied;
  }
  if (!matches(mutators, callee.name)) return before;
  // As in `headers.put("name", value)`.
  const key = literalOf(first);
  if (key && second) return withField(before, key, second);
  const items = [...args, ...named.values()].map(({ taints, fields }) => ({ taints, fields }));
  return withField(before, ANY_KEY, merged(items));
}

/** A value that has passed the test `by`, or without one is known to be a fixed value. */
export function checkedBy(pass: FilePass, value: Fact, by: number | undefined): Fact {
  if (by === undefined) return marked(value, safeFor());
  const node = pass.node(by);
  const isDeclared = node?.kind === "call" && pass.fact(node.callee).target?.kind === "function";
  const marks = checksMadeBy(pass, by, true) | (isDeclared ? PLACE_CHECKS : 0);
  return marks ? marked(value, marks) : value;
}

/**
 * The marks that a value gets by passing a test, if the test is one of the table's `checks`. With `deep`, a call of one
 * of the repository's functions counts as all the checks that the function makes.
 */
export function checksMadeBy(pass: FilePass, value: number, deep: boolean = false): number {
  const node = pass.node(value);
  if (node?.kind !== "call") return 0;
  const { target, name } = pass.fact(node.callee);
  if (target?.kind === "function") return deep ? (pass.linked(target.file)?.effectsOf(target.index)?.checks ?? 0) : 0;
  const check = pass.table.checks.first(name);
  return check ? safeFor(check.flaws) : 0;
}
