import type { Operand } from "./summary.js";

/** What each name holds at one point of the code. A branch has a layer of its own, with only what it assigns. */
export class Variables {
  readonly assigned = new Map<string, Operand>();
  /** The code has returned or thrown, so what was assigned here does not reach the next statement. */
  ended = false;

  constructor(private readonly outer?: Variables) {}

  get(name: string): Operand | undefined {
    for (let layer: Variables | undefined = this; layer; layer = layer.outer) {
      const value = layer.assigned.get(name);
      if (value !== undefined) return value;
    }
    return undefined;
  }

  /** The names that were assigned in this layer and those round it, up to and including `outermost`. */
  namesUpTo(outermost: Variables): string[] {
    const further = this === outermost ? [] : (this.outer?.namesUpTo(outermost) ?? []);
    return [...new Set([...further, ...this.assigned.keys()])];
  }

  /** Goes on after branches of which exactly one ran. `either` makes the value that is one of several. */
  rejoin(branches: Variables[], either: (options: Operand[]) => Operand): void {
    const open = branches.filter((branch) => !branch.ended);
    if (open.length === 0) this.ended = true;
    const names = new Set(open.flatMap((branch) => [...branch.assigned.keys()]));
    for (const name of names) this.assigned.set(name, either(open.map((branch) => branch.get(name) ?? null)));
  }
}
