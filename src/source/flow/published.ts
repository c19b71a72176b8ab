import { digest } from "../../contracts/hash.js";
import { type Fact, keyOf, MAX_FIELD_DEPTH, NOTHING } from "./facts.js";
import type { Effects, LinkedClass, LinkedFile } from "./linked-file.js";
import type { FileSummary } from "./summary.js";

interface PublishedClass {
  name: string;
  bases: Fact[];
  members: Map<string, Fact>;
}

/** The little that stays in memory of a file once it has been followed. */
export class PublishedFile implements LinkedFile {
  readonly #names = new Map<string, Fact>();
  readonly #classes = new Map<number, PublishedClass>();
  readonly #effects: (Effects | undefined)[];
  readonly #inherits: Fact[];

  constructor(file: LinkedFile, { names, values, functions }: FileSummary) {
    for (const [name] of names) this.#names.set(name, slim(file.named(name) ?? NOTHING));
    for (const [index, node] of values.entries()) {
      const linked = node.kind === "class" && file.classAt(index);
      if (!linked) continue;
      const members = new Map(node.members.map(([name]) => [name, slim(linked.member(name) ?? NOTHING)]));
      this.#classes.set(index, { name: node.name, bases: linked.bases(), members });
    }
    this.#effects = functions.map((_, index) => {
      const effects = file.effectsOf(index);
      return effects && { ...effects, result: slim(effects.result) };
    });
    this.#inherits = file.inherits();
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
    return this.#effects[index];
  }

  /** Equal for two passes that give other files the same results, whatever their traces. */
  signature(): string {
    const classes = [...this.#classes.values()].map(({ bases, members }) => [bases.map(outline), outlines(members)]);
    const effects = this.#effects.map((own) => [
      outline(own?.result ?? NOTHING),
      outlines(own?.fields),
      own?.checks,
      own?.reaches.map(({ taint, sink }) => `${keyOf(taint)} ${sink.flaw} ${sink.file} ${sink.line}`).sort(),
    ]);
    return digest(JSON.stringify([outlines(this.#names), classes, effects]));
  }
}

/** Without the fields that hold only literals, which make up most large records. */
function slim(fact: Fact, depth: number = 0): Fact {
  if (!fact.fields) return fact;
  const fields = new Map<string, Fact>();
  for (const [key, field] of depth < MAX_FIELD_DEPTH ? fact.fields : []) {
    const kept = slim(field, depth + 1);
    if (kept.target || kept.taints || kept.fields || kept.name?.includes(".")) fields.set(key, kept);
  }
  return { ...fact, fields: fields.size ? fields : undefined };
}

function outline({ name, target, taints, fields }: Fact, depth: number = 0): unknown {
  return [name, target, taints?.map(keyOf).sort(), depth < MAX_FIELD_DEPTH && outlines(fields, depth + 1)];
}

function outlines(facts: Fact["fields"], depth: number = 0): unknown {
  return [...(facts ?? [])].map(([key, fact]) => [key, outline(fact, depth)]);
}
