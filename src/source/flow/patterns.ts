import { escapeRegex } from "../../contracts/text.js";

/**
 * Dotted names, separated by spaces. `{a,b}` is either, and `*` is any text, dots included: `os.{system,popen}`,
 * `*.execute`. `\*` is a star itself. A call's result goes by the name of what was called, so `connect().cursor()` is `connect.cursor`.
 */
export type Names = string;

const WILDCARD = /(?<!\\)\*/;
const NO_RULES: readonly never[] = [];

/** Finds the rules whose names match, by the last part of the name, so that a large table costs no more than a small one. */
export class NameIndex<Rule> {
  readonly #byLastPart = new Map<string, [RegExp, Rule][]>();
  readonly #openEnded: [RegExp, Rule][] = [];
  /** All of `#openEnded` as one pattern, since most names fit none. */
  readonly #anyOpenEnded?: RegExp;

  constructor(rules: Iterable<[names: Names | undefined, rule: Rule]>) {
    for (const [names = "", rule] of rules)
      for (const name of spelledOut(names)) {
        const pattern = patternOf(name);
        const last = lastPart(name);
        if (last.includes("*")) this.#openEnded.push([pattern, rule]);
        else this.#byLastPart.set(last, [...(this.#byLastPart.get(last) ?? []), [pattern, rule]]);
      }
    const sources = this.#openEnded.map(([pattern]) => pattern.source);
    if (sources.length) this.#anyOpenEnded = new RegExp(sources.join("|"));
  }

  all(name: string | undefined): readonly Rule[] {
    if (name === undefined) return NO_RULES;
    const sameEnd = this.#byLastPart.get(lastPart(name));
    if (!sameEnd && !this.#anyOpenEnded?.test(name)) return NO_RULES;
    const fitting = [...(sameEnd ?? []), ...this.#openEnded].filter(([pattern]) => pattern.test(name));
    return [...new Set(fitting.map(([, rule]) => rule))];
  }

  first(name: string | undefined): Rule | undefined {
    return this.all(name)[0];
  }

  has(name: string | undefined): boolean {
    return this.all(name).length > 0;
  }
}

const sets = new Map<Names, NameIndex<true>>();

export function matches(names: Names | undefined, name: string | undefined): boolean {
  if (names === undefined || name === undefined) return false;
  let index = sets.get(names);
  if (!index) {
    index = new NameIndex<true>([[names, true]]);
    sets.set(names, index);
  }
  return index.has(name);
}

export function lastPart(name: string): string {
  return name.slice(name.lastIndexOf(".") + 1);
}

/** Each name on its own, with no braces. */
export function spelledOut(names: Names): string[] {
  return names.split(/\s+/).filter(Boolean).flatMap(expand);
}

function expand(name: string): string[] {
  const group = /\{([^{}]*)\}/.exec(name);
  if (!group) return [name];
  const [before, after] = [name.slice(0, group.index), name.slice(group.index + group[0].length)];
  return (group[1] ?? "").split(",").flatMap((option) => expand(before + option + after));
}

/** A wildcard at either end is left out with its anchor, which means the same and is much faster to test. */
function patternOf(name: string): RegExp {
  const source = `^${name.split(WILDCARD).map(unquoted).map(escapeRegex).join(".*")}$`;
  return new RegExp(source.replace(/^\^\.\*/, "").replace(/(?<!\\)\.\*\$$/, ""));
}

function unquoted(text: string): string {
  return text.replaceAll("\\*", "*");
}
