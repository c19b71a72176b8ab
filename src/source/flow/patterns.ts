/**
 * Dotted names, separated by spaces. `{a,b}` is either, and `*` is any text, dots included: `os.{system,popen}`,
 * `*.execute`. `\*` is a star itself. A call's result goes by the name of what was called, so `connect().cursor()` is `connect.cursor`.
 */
export type Names = string;

const WILDCARD = /(?<!\\)\*/;

/** Finds the rules whose names match, by the last part of the name, so that a large table costs no more than a small one. */
export class NameIndex<Rule> {
  readonly #byLastPart = new Map<string, [RegExp, Rule][]>();
  readonly #openEnded: [RegExp, Rule][] = [];

  constructor(rules: Iterable<[names: Names | undefined, rule: Rule]>) {
    for (const [names = "", rule] of rules)
      for (const name of spelledOut(names)) {
        const pattern = new RegExp(`^${name.split(WILDCARD).map(unquoted).map(escaped).join(".*")}$`);
        const last = lastPart(name);
        if (last.includes("*")) this.#openEnded.push([pattern, rule]);
        else this.#byLastPart.set(last, [...(this.#byLastPart.get(last) ?? []), [pattern, rule]]);
      }
  }

  all(name: string | undefined): Rule[] {
    const found: Rule[] = [];
    if (name === undefined) return found;
    for (const candidates of [this.#byLastPart.get(lastPart(name)) ?? [], this.#openEnded])
      for (const [pattern, rule] of candidates) if (pattern.test(name) && !found.includes(rule)) found.push(rule);
    return found;
  }

  first(name: string | undefined): Rule | undefined {
    return this.all(name)[0];
  }

  has(name: string | undefined): boolean {
    if (name === undefined) return false;
    const fits = ([pattern]: [RegExp, Rule]): boolean => pattern.test(name);
    return this.#byLastPart.get(lastPart(name))?.some(fits) || this.#openEnded.some(fits);
  }
}

const sets = new Map<Names, NameIndex<true>>();

export function matches(names: Names | undefined, name: string | undefined): boolean {
  if (names === undefined || name === undefined) return false;
  if (!sets.has(names)) sets.set(names, new NameIndex<true>([[names, true]]));
  return sets.get(names)?.has(name) === true;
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

function unquoted(text: string): string {
  return text.replaceAll("\\*", "*");
}

function escaped(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}
