import type { SettledFlaw } from "../../contracts/flaws.js";
import { type CallFacts, callFacts, holdsAll, holdsAny, isOneOf, selected } from "./arguments.js";
import { type Fact, literalOf } from "./facts.js";
import type { FilePass } from "./file-pass.js";
import type { FoundLead } from "./lead-list.js";
import { spoken } from "./members.js";
import { lastPart, matches, type Names } from "./patterns.js";
import { isPasswordName, isRandomKey, isSecretLiteral, isSecretName, isTokenName } from "./secret-names.js";
import { ANY_KEY, type CallNode, inputsOf, MAX_INDEXES, type Operand, type ValueNode } from "./summary.js";
import type { SettingRule } from "./table.js";

/** How many values back a hash or a random number is looked for, from the name that says what it is for. */
const MAX_VALUES_BACK = 40;
/** The same flaw under the same name, within this many lines, is reported once. */
const REPEAT_LINES = 8;
/** Text such as `change me`, which elsewhere would be taken for a placeholder. */
const WORDS = /^[a-z][\w -]{2,}$/;

/** A value that the code gives a name: a variable, a member, a field, a named argument, a parameter or a result. */
interface Naming {
  name: string;
  value: Operand;
  line: number;
  /** The value of the file that gives the name. */
  at: number;
  /** What holds the member. */
  of?: Operand;
  compared?: boolean;
  /** The name is that of the function which returns the value. */
  returned?: boolean;
}

/** The flaws that need no input: secrets, settings, weak hashes and weak randomness. */
export function settledLeads(pass: FilePass): FoundLead[] {
  const leads: FoundLead[] = [];
  const report = (flaw: SettledFlaw, line: number, label: string, at: number, secret?: string): void => {
    leads.push({ flaw, file: pass.file, line, label, steps: [], secret, function: pass.ownerOf(at) });
  };
  const { fastHashes, weakRandom } = pass.table.data;
  const reportCall = (flaw: SettledFlaw, call: number | undefined): void => {
    const node = pass.node(call);
    if (node?.kind === "call") report(flaw, node.line, spoken(pass.fact(node.callee).name ?? ""), call as number);
  };

  for (const naming of namingsIn(pass)) {
    const { name, value, line, at, compared, returned } = naming;
    const rules = returned || compared ? [] : settingsOf(pass, naming);
    const secret = returned ? undefined : secretIn(pass, naming, rules);
    if (secret !== undefined) report("secret", line, name, at, secret);
    if (compared) continue;
    if (isPasswordName(name)) reportCall("hash", findCall(pass, value, fastHashes));
    if (isTokenName(name)) reportCall("random", findCall(pass, value, weakRandom));
    for (const rule of rules)
      if (hasValue(pass.fact(value), rule) && isAlongWith(pass, rule, at)) report(rule.flaw, line, name, at);
  }

  for (const [index, node] of pass.summary.values.entries()) {
    if (node.kind !== "call") continue;
    const { name } = pass.fact(node.callee);
    if (matches(fastHashes, name) && hashesPassword(pass, node)) reportCall("hash", index);
    for (const rule of pass.table.settingsByCall.all(name)) {
      const call = callFacts(pass, node, index);
      if (!isSet(pass, call, rule) || !isAlongWith(pass, rule, index)) continue;
      const secret = rule.flaw === "secret" ? literalOf(selected(pass, call, rule.key ?? 0) ?? {}) : undefined;
      if (rule.flaw !== "secret" || isSecretLiteral(secret, ""))
        report(rule.flaw, node.line, spoken(name ?? ""), index, secret);
    }
  }

  for (const { annotations = [], line, from, to } of pass.summary.functions)
    for (const annotation of annotations) {
      // A decorator with arguments was seen above, among the calls.
      if (pass.node(annotation)?.kind === "call") continue;
      const { name } = pass.fact(annotation);
      for (const rule of pass.table.settingsByCall.all(name))
        if (!rule.key && usesAll(pass, rule.alongWith, annotations, from, to))
          report(rule.flaw, line, spoken(name ?? ""), from);
    }
  return withoutRepeats(leads);
}

function* namingsIn(pass: FilePass): Generator<Naming> {
  for (const [at, node] of pass.summary.values.entries()) {
    if (node.kind === "bound")
      yield { name: node.name, value: node.value, line: node.line, at, of: node.of, compared: node.compared };
    else if (node.kind === "record") for (const [name, value, line] of node.fields) yield { name, value, line, at };
    else if (node.kind === "parameter" && node.fallback !== undefined)
      yield { name: node.name, value: node.fallback, line: pass.summary.functions[node.function]?.line ?? 0, at };
    else if (node.kind === "call") {
      const { line } = node;
      for (const [name, value] of node.named ?? []) yield { name, value, line, at };
      const { target } = pass.fact(node.callee);
      const parameters =
        target?.kind === "function" ? pass.linked(target.file)?.effectsOf(target.index)?.parameters : [];
      for (const [index, value] of node.args.entries())
        if (parameters?.[index]) yield { name: parameters[index].name, value, line, at };
    }
  }
  for (const { name, results, from } of pass.summary.functions)
    for (const [value, line] of name ? results : [])
      yield { name: lastPart(name), value, line, at: from, returned: true };
}

function settingsOf(pass: FilePass, { name, of }: Naming): SettingRule[] {
  const { settingsByKey } = pass.table;
  const holder = pass.fact(of).name;
  return [...settingsByKey.all(name), ...settingsByKey.all(holder && `${holder}.${name}`)];
}

function hasValue(fact: Fact, { value, without }: SettingRule): boolean {
  if (!isOneOf(fact, value)) return false;
  if (without === undefined) return true;
  const isWholeList = fact.fields && fact.fields.size < MAX_INDEXES && !fact.fields.has(ANY_KEY);
  return Boolean(isWholeList) && !isOneOf(fact, without);
}

function secretIn(pass: FilePass, { name, value }: Naming, rules: SettingRule[]): string | undefined {
  // A framework signs with whatever its setting holds, be that `your-key-here`.
  if (rules.some(({ flaw }) => flaw === "secret"))
    return literalsIn(pass, value).find((text) => WORDS.test(text) || isSecretLiteral(text, name));
  if (isSecretName(name)) return literalsIn(pass, value).find((text) => isSecretLiteral(text, name));
  return typeof value === "string" && isRandomKey(name, value) ? value : undefined;
}

/** The literal itself, or the one that stands in when a setting is missing: `getenv("SECRET_KEY", "…")`, `a || "…"`. */
function literalsIn(pass: FilePass, value: Operand): string[] {
  const node = pass.node(value);
  const isDefault = node?.kind === "call" && typeof node.args[0] === "string" && isSecretName(node.args[0]);
  const defaults = isDefault ? [node.args[1], node.named?.find(([key]) => key === "default")?.[1]] : [];
  const options = node?.kind === "either" ? node.options : [value, ...defaults];
  return options.filter((option) => typeof option === "string");
}

/** The values of the same function that a value is made from, nearest first. */
function* madeFrom(pass: FilePass, starts: Operand[]): Generator<[number, ValueNode]> {
  const seen = new Set(starts);
  for (const value of seen) {
    const node = pass.node(value);
    if (!node || seen.size > MAX_VALUES_BACK) continue;
    yield [value as number, node];
    // What a call such as `users.find(password)` gives is not made from its argument.
    const isLookUp = node.kind === "call" && !keepsArguments(pass, node);
    for (const input of isLookUp ? [node.callee] : inputsOf(node)) seen.add(input);
  }
}

function keepsArguments(pass: FilePass, { callee }: CallNode): boolean {
  const { carriers, formatters, wrappers, fastHashes, mutators, mergers } = pass.table.data;
  const { name } = pass.fact(callee);
  return [carriers, formatters, wrappers, fastHashes, mutators, mergers].some((names) => matches(names, name));
}

function findCall(pass: FilePass, value: Operand, names: Names | undefined): number | undefined {
  for (const [index, node] of madeFrom(pass, [value]))
    if (node.kind === "call" && matches(names, pass.fact(node.callee).name)) return index;
  return undefined;
}

function hashesPassword(pass: FilePass, { args }: CallNode): boolean {
  for (const [, node] of madeFrom(pass, args)) {
    const name = wordFor(node);
    if (typeof name === "string" && isPasswordName(name) && !/hash/i.test(name)) return true;
  }
  return false;
}

/** What the code calls a value: a variable's name, a member's key, or the key in `form.get("key")`. */
function wordFor(node: ValueNode): Operand | undefined {
  if (node.kind === "bound" || node.kind === "parameter") return node.name;
  if (node.kind === "member") return node.key;
  return node.kind === "call" ? node.args[0] : undefined;
}

function isSet(pass: FilePass, call: CallFacts, { key, value = "*", when, unless }: SettingRule): boolean {
  if (!holdsAll(pass, call, when) || holdsAny(pass, call, unless)) return false;
  return key === undefined || isOneOf(selected(pass, call, key), value);
}

function isAlongWith(pass: FilePass, { alongWith }: SettingRule, at: number): boolean {
  const { annotations = [], from = 0, to = 0 } = pass.summary.functions[pass.ownerOf(at)] ?? {};
  return usesAll(pass, alongWith, annotations, from, to);
}

function usesAll(
  pass: FilePass,
  wanted: Names[] | undefined,
  annotations: Operand[],
  from: number,
  to: number,
): boolean {
  if (!wanted) return true;
  const values = [...annotations, ...Array.from({ length: to - from }, (_, offset) => from + offset)];
  const used = values.flatMap((value) => {
    const node = pass.node(value);
    return [pass.fact(value).name, ...(node?.kind === "bound" ? [node.name] : [])];
  });
  return wanted.every((names) => used.some((name) => matches(names, name)));
}

/**
 * A list of accounts, one a line, is one flaw, and so is a key in all its uses. The later ones are marked as repeats:
 * they are not reported, but their secrets are still masked.
 */
function withoutRepeats(leads: FoundLead[]): FoundLead[] {
  const lastLines = new Map<string, number>();
  const secrets = new Set<string>();
  return leads
    .sort((a, b) => a.line - b.line)
    .map((lead) => {
      const key = `${lead.flaw} ${lead.label} ${lead.function}`;
      const isRepeat = lead.line - (lastLines.get(key) ?? Number.NEGATIVE_INFINITY) <= REPEAT_LINES;
      lastLines.set(key, lead.line);
      const isKnown = lead.secret !== undefined && secrets.has(lead.secret);
      if (lead.secret !== undefined) secrets.add(lead.secret);
      return isRepeat || isKnown ? { ...lead, repeat: true } : lead;
    });
}
