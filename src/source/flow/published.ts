import { digest } from "../../contracts/hash.js";
import { type Fact, keyOf, mapTaints, NOTHING } from "./facts.js";
import { entersFields, MAX_FIELD_DEPTH } from "./field-depth.js";
import type { FilePass } from "./file-pass.js";
import type { Effects, LinkedClass, LinkedFile } from "./linked-file.js";

/** In a language whose files say what they export, the names that hold it. */
const EXPORTS = ["module", "exports"];

interface PublishedClass {
  name: string;
  bases: Fact[];
  members: Map<string, Fact>;
}

/** The little that stays in memory of a file once it has been followed. */
export class PublishedFile implements LinkedFile {
  readonly #names = new Map<string, Fact>();
  readonly #classes = new Map<number, PublishedClass>();
  readonly #effects = new Map<number, Effects>();
  readonly #inherits: Fact[];
  readonly #signatures = new Map<boolean, string>();

  /** `callable` are the functions that may be called though no published value holds them. */
  constructor(pass: FilePass, callable: Iterable<number>) {
    const { names, values } = pass.summary;
    const isVisible = (name: string): boolean => pass.pack.modules !== "exports" || EXPORTS.includes(name);
    for (const [name] of names) if (isVisible(name)) this.#names.set(name, slim(pass.named(name) ?? NOTHING));
    const held = [...this.#names.values()];
    for (const [index, node] of values.entries()) {
      const linked = node.kind === "class" && pass.classAt(index);
      if (!linked) continue;
      const members = new Map(node.members.map(([name]) => [name, slim(linked.member(name) ?? NOTHING)]));
      this.#classes.set(index, { name: node.name, bases: linked.bases(), members });
      for (const member of members.values()) held.push(member);
    }
    this.#inherits = pass.inherits();
    this.#keepEffects(pass, new Set([...callable, ...held.flatMap((fact) => functionsIn(fact, pass.file))]));
  }

  /** Keeps the effects of these functions, and of those that they return or assign, which join the set on the way. */
  #keepEffects(pass: FilePass, indexes: Set<number>): void {
    for (const index of indexes) {
      const effects = pass.effectsOf(index);
      if (!effects) continue;
      const result = slim(effects.result);
      const { fields } = copied({ fields: effects.fields });
      this.#effects.set(index, { ...effects, result, fields });
      for (const fact of [result, { fields }]) for (const inner of functionsIn(fact, pass.file)) indexes.add(inner);
    }
  }

  named(name: string): Fact | undefined {
    return this.#names.get(name);
  }

  inherits(): Fact[] {
    return this.#inherits;
  }

  classAt(index: number): LinkedClass | undefined {
    const found = this.#classes.get(index);
    return found && { name: found.name, bases: () => found.bases, member: (name) => found.members.get(name) };
  }

  effectsOf(index: number): Effects | undefined {
    return this.#effects.get(index);
  }

  /** Whether two passes give a reader the same results, whatever their traces. Not every reader follows parameters. */
  isSameAs(other: PublishedFile, withParameters: boolean): boolean {
    return this.#signature(withParameters) === other.#signature(withParameters);
  }

  #signature(withParameters: boolean): string {
    const known = this.#signatures.get(withParameters);
    if (known) return known;
    const outline = (fact: Fact): unknown => outlineOf(fact, withParameters);
    const classes = [...this.#classes.values()].map(({ bases, members }) => [
      bases.map(outline),
      outline({ fields: members }),
    ]);
    const effects = [...this.#effects].map(([index, { result, fields, checks, reaches }]) => [
      index,
      outline(result),
      outline({ fields }),
      checks,
      withParameters &&
        reaches.map(({ taint, sink }) => `${keyOf(taint)} ${sink.flaw} ${sink.file} ${sink.line}`).sort(),
    ]);
    const signature = digest(JSON.stringify([outline({ fields: this.#names }), classes, effects]));
    this.#signatures.set(withParameters, signature);
    return signature;
  }
}

/** The indexes of a file's functions that a value is or holds. */
function functionsIn({ target, fields }: Fact, file: string, depth: number = 0): number[] {
  const own = target?.kind === "function" && target.file === file ? [target.index] : [];
  const inner = entersFields(depth) ? [...(fields?.values() ?? [])] : [];
  return [...own, ...inner.flatMap((field) => functionsIn(field, file, depth + 1))];
}

/** Without the fields that hold only literals, which make up most large records. */
function slim(fact: Fact, depth: number = 0): Fact {
  if (!fact.fields) return fact;
  const fields = new Map<string, Fact>();
  for (const [key, field] of entersFields(depth) ? fact.fields : []) {
    const kept = slim(field, depth + 1);
    if (kept.target || kept.taints || kept.fields || kept.name?.includes(".")) fields.set(key, kept);
  }
  return { ...fact, fields: fields.size ? fields : undefined };
}

/** A copy that ends where the file's allowance does (see `entersFields`), so that later walks over it are bounded too. */
function copied(fact: Fact): Fact {
  return mapTaints(fact, (taints) => taints);
}

/** A fact as plain data, without its traces. */
function outlineOf({ name, target, taints = [], fields }: Fact, withParameters: boolean, depth: number = 0): unknown {
  const inputs = taints.filter(({ parameter }) => withParameters || !parameter).map(keyOf);
  const entries = fields && depth <= MAX_FIELD_DEPTH ? [...fields] : [];
  const inner = entries.map(([key, field]) => [key, outlineOf(field, withParameters, depth + 1)]);
  return [name, target, inputs.sort(), inner];
}
