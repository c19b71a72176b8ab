import type { Pack } from "../packs/pack.js";
import type { TraceStep } from "../types.js";
import { callResult, changedBy, checkedBy, checksMadeBy } from "./calls.js";
import { type Fact, merged, NOTHING, withField, withoutParameters } from "./facts.js";
import type { FilePass, FoundCall, RepositoryIndex } from "./file-pass.js";
import { type FoundLead, LeadList } from "./lead-list.js";
import type { Effects, LinkedClass, LinkedFile, Reach } from "./linked-file.js";
import { freeName, imported, memberOf } from "./members.js";
import { followResults, parameterFact, typed } from "./parameters.js";
import { checkAssignment } from "./sinks.js";
import { joined } from "./strings.js";
import {
  ANY_KEY,
  type Field,
  type FileSummary,
  type FunctionSummary,
  type Operand,
  SPREAD_KEY,
  type ValueNode,
} from "./summary.js";
import type { IndexedTable } from "./table.js";
import { checkViewClass } from "./templates.js";

/** Works out the facts of one file's values, each once, from what the other files have published so far. */
export class FileFollower implements FilePass {
  readonly leads = new LeadList();
  readonly calls: FoundCall[] = [];
  readonly reaches = new Map<number, Map<string, Reach>>();
  readonly assignedBy = new Map<number, Fact["fields"]>();
  readonly namesElsewhere = new Map<string, Fact | undefined>();
  /** The functions that were called while they were being followed. */
  readonly recursive = new Set<number>();
  readonly #facts: (Fact | undefined)[];
  readonly #effects = new Map<number, Effects | undefined>();
  readonly #names: Map<string, Operand>;
  /** For each value, the innermost function that computes it. */
  readonly #owners: Int32Array;

  constructor(
    readonly repository: RepositoryIndex,
    readonly file: string,
    readonly pack: Pack,
    readonly table: IndexedTable,
    readonly summary: FileSummary,
    readonly reached: boolean,
  ) {
    this.#facts = new Array(summary.values.length);
    this.#names = new Map(summary.names);
    this.#owners = new Int32Array(summary.values.length);
    for (const [index, { from, to }] of summary.functions.entries()) this.#owners.fill(index, from, to);
  }

  /** Follows the whole file. */
  run(): FoundLead[] {
    for (const index of this.summary.functions.keys()) this.effectsOf(index);
    for (const [index, { kind }] of this.summary.values.entries()) if (kind === "class") checkViewClass(this, index);
    return this.leads.all();
  }

  /** Whether a value that has been worked out is input, or an object such as `<request>`. */
  holdsInput(): boolean {
    return this.#facts.some((fact) => fact?.name?.startsWith("<") || fact?.taints?.some((taint) => !taint.parameter));
  }

  node(operand: Operand | undefined): ValueNode | undefined {
    return typeof operand === "number" ? this.summary.values[operand] : undefined;
  }

  ownerOf(value: number): number {
    return this.#owners[value] ?? 0;
  }

  step(line: number, note: string): TraceStep {
    return { file: this.file, line, note };
  }

  linked(file: string): LinkedFile | undefined {
    return file === this.file ? this : this.repository.published(file, this.file);
  }

  fact(operand: Operand | undefined): Fact {
    if (typeof operand === "string") return { text: operand };
    const node = this.node(operand);
    if (!node || typeof operand !== "number") return NOTHING;
    const known = this.#facts[operand];
    if (known) return known;
    // This stands in for a value that is defined in terms of itself.
    this.#facts[operand] = node.kind === "free" ? { name: node.name } : NOTHING;
    const fact = this.#compute(node, operand);
    this.#facts[operand] = fact;
    return fact;
  }

  #compute(node: ValueNode, index: number): Fact {
    switch (node.kind) {
      case "free":
        return freeName(this, node.name, node.self);
      case "import":
        return imported(this, node.from);
      case "parameter":
        return parameterFact(this, node);
      case "member":
        return memberOf(this, this.fact(node.of), typeof node.key === "string" ? node.key : ANY_KEY, node.line);
      case "call":
        return callResult(this, node, index);
      case "join":
        return this.#join(node.parts, node.line);
      case "either":
        return merged(node.options.map((option) => this.fact(option)));
      case "record":
        return this.#record(node.fields);
      case "with":
        return withField(this.fact(node.of), node.key, this.fact(node.value));
      case "changed":
        return changedBy(this, this.fact(node.before), node.by);
      case "checked":
        return checkedBy(this, this.fact(node.value), node.by);
      case "bound":
        checkAssignment(this, node, index);
        return typed(this, this.fact(node.value), node.type);
      case "function":
        return { target: { kind: "function", file: this.file, index: node.index } };
      case "class":
        return { target: { kind: "class", file: this.file, index } };
    }
  }

  #join(operands: Operand[], line: number): Fact {
    const parts = operands.map((part) => this.fact(part));
    // `+` also joins lists.
    const isLists = parts.some((part) => part.fields?.has("0")) && parts.every((part) => part.text === undefined);
    return isLists ? merged(parts) : joined(parts, { file: this.file, line });
  }

  #record(entries: Field[]): Fact {
    const fields = new Map<string, Fact>();
    const add = (key: string, value: Fact): void => {
      fields.set(key, key === ANY_KEY ? merged([fields.get(key) ?? NOTHING, value]) : value);
    };
    for (const [key, operand] of entries) {
      const value = this.fact(operand);
      if (key !== SPREAD_KEY) add(key, value);
      else for (const [inner, field] of value.fields ?? []) add(inner, field);
    }
    const spread = entries.flatMap(([key, value]) => (key === SPREAD_KEY ? (this.fact(value).taints ?? []) : []));
    return { fields, taints: spread.length ? spread : undefined };
  }

  named(name: string): Fact | undefined {
    return this.#names.has(name) ? this.fact(this.#names.get(name)) : undefined;
  }

  inherits(): Fact[] {
    return this.summary.inherits.map((from) => this.fact(from));
  }

  classAt(index: number): LinkedClass | undefined {
    const node = this.node(index);
    if (node?.kind !== "class") return undefined;
    return {
      name: node.name,
      bases: () => node.bases.map((base) => this.fact(base)),
      member: (name) => {
        const options = node.members.filter(([key]) => key === name).map(([, value]) => this.fact(value));
        return options.length ? withoutParameters(merged(options)) : undefined;
      },
    };
  }

  effectsOf(index: number): Effects | undefined {
    const summary = this.summary.functions[index];
    if (!summary) return undefined;
    const known = this.#effects.get(index);
    if (known) return known;
    // A call of a function that is still being followed gets its effects from the file's previous pass.
    if (this.#effects.has(index)) {
      this.recursive.add(index);
      return this.repository.published(this.file, this.file)?.effectsOf(index);
    }
    this.#effects.set(index, undefined);
    const effects = this.#follow(summary, index);
    this.#effects.set(index, effects);
    return effects;
  }

  #follow(summary: FunctionSummary, index: number): Effects {
    let checks = 0;
    for (let value = summary.from; value < summary.to; value++) {
      // The top level leaves its functions for later, so that each is followed after those that it calls.
      if (index === 0 && this.ownerOf(value) !== 0) continue;
      this.fact(value);
      checks |= checksMadeBy(this, value);
    }
    followResults(this, summary, index);
    const result = typed(this, merged(summary.results.map(([value]) => this.fact(value))), summary.returns);
    const parameters = summary.parameters.map((value) => {
      const node = this.node(value);
      return node?.kind === "parameter" ? { name: node.name, rest: node.rest } : { name: "" };
    });
    return {
      parameters,
      result,
      fields: summary.self && this.fact(summary.self[1]).fields,
      reaches: [...(this.reaches.get(index)?.values() ?? [])],
      checks,
      abstract: summary.abstract,
    };
  }
}
