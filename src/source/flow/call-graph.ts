import type { SourceFunction } from "../types.js";
import type { FollowedFile } from "./program.js";

/** The repository's functions and who calls whom. A function without a name counts as part of the one around it. */
export class CallGraph {
  readonly functions: SourceFunction[] = [];
  /** By file, for each of its summary's functions, the index in `functions` of what it is or is part of. */
  readonly #indexes = new Map<string, number[]>();

  constructor(files: readonly FollowedFile[], isHandler: (file: string, index: number) => boolean) {
    for (const file of files) this.#list(file, isHandler);
    for (const { path, calls } of files) {
      const seen = new Set<string>();
      for (const call of calls) {
        const [from, to] = [this.indexOf(path, call.from), this.indexOf(call.file, call.to)];
        const key = `${from} ${to} ${call.line}`;
        if (from === to || to < 0 || seen.has(key)) continue;
        seen.add(key);
        this.functions[from]?.calls.push({ to, line: call.line });
      }
    }
  }

  #list({ path, functions, calls }: FollowedFile, isHandler: (file: string, index: number) => boolean): void {
    const indexes: number[] = [];
    const byPlace = [...functions.entries()].sort(([a, first], [b, second]) => first.line - second.line || a - b);
    const around: { endLine: number; listed: number }[] = [];
    for (const [index, { name, line, endLine }] of byPlace) {
      while (around.length > 1 && (around.at(-1)?.endLine ?? 0) < endLine) around.pop();
      const isListed = index === 0 ? calls.length > 0 : Boolean(name) || around.length < 2 || isHandler(path, index);
      const label = name || (index === 0 ? "(top level)" : "(inline)");
      if (isListed) this.functions.push({ name: label, file: path, line, endLine, calls: [] });
      const listed = isListed ? this.functions.length - 1 : (around.at(-1)?.listed ?? -1);
      indexes[index] = listed;
      around.push({ endLine, listed });
    }
    this.#indexes.set(path, indexes);
  }

  /** -1 for a top level that calls nothing. */
  indexOf(file: string, index: number): number {
    return this.#indexes.get(file)?.[index] ?? -1;
  }

  /** For each function that the starts lead to, the nearest of them. */
  reachedFrom(starts: Iterable<number>): Map<number, number> {
    const reached = new Map([...starts].map((start) => [start, start]));
    // A Map's iterator visits what is added on the way, which makes this a breadth-first search.
    for (const [index, start] of reached)
      for (const { to } of this.functions[index]?.calls ?? []) if (!reached.has(to)) reached.set(to, start);
    return reached;
  }
}
