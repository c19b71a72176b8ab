import type { FunctionExpr } from "../syntax/ir.js";
import { routerOf, UNKNOWN } from "./read.js";
import type { Arguments, Closure, Stamp, Trial, Value } from "./values.js";

const MAX_CALL_DEPTH = 40;
/** A function that has used this many steps, in this many runs, without touching a router is not run again. */
const IDLE_STEPS = 2000;
const IDLE_STEPS_FOR_TEXT = 50_000;
const IDLE_RUNS = 3;

interface History {
  running: number;
  idleRuns: number;
  idleSteps: number;
  last: Value;
  called: boolean;
  trial?: Trial;
}

export function isDropped(trial: Trial | undefined): boolean {
  return trial !== undefined && (trial.dropped || isDropped(trial.within));
}

/** The likelier a function is to start the program, the sooner it is tried. */
function trialRank({ expr: { name, self, parameters } }: Closure): number {
  if (name === "init") return 0;
  if (name === "main") return 1;
  if (self) return 4;
  return parameters.every(({ fallback }) => fallback) ? 2 : 3;
}

/** Decides which functions run. Each runs at least once: when it is called, or else on trial with unknown arguments. */
export class Trials {
  steps = 0;
  current?: Trial;
  #order = 0;
  #depth = 0;
  readonly #histories = new Map<FunctionExpr, History>();
  readonly #waiting: { closure: Closure; trial: Trial }[] = [];

  stamp(): Stamp {
    return { order: ++this.#order, trial: this.current };
  }

  /** Notes a function that has just been declared. */
  declared(closure: Closure): void {
    const history = this.#history(closure);
    if (history.called || (history.trial && !isDropped(history.trial))) return;
    history.trial = { dropped: false, within: this.current };
    this.#waiting.push({ closure, trial: history.trial });
  }

  /** The functions that nothing has called so far, each with its trial in force. Programs' entry points go first. */
  *uncalled(): Generator<Closure> {
    this.#waiting.sort((a, b) => trialRank(a.closure) - trialRank(b.closure));
    // A trial may declare more functions, which wait for the next round.
    while (this.#waiting.length > 0) {
      const round = this.#waiting.splice(0).reverse();
      // Each is taken off the list as it is tried, so that the scope which it holds can be freed.
      for (let next = round.pop(); next; next = round.pop()) {
        if (this.#history(next.closure).called || isDropped(next.trial)) continue;
        this.current = next.trial;
        yield next.closure;
      }
    }
    this.current = undefined;
  }

  within<T>(trial: Trial | undefined, work: () => T): T {
    const outer = this.current;
    this.current = trial;
    try {
      return work();
    } finally {
      this.current = outer;
    }
  }

  run(closure: Closure, { args, named }: Arguments, body: () => Value): Value {
    const history = this.#history(closure);
    const routed = [...args, ...named.values()].some(({ value }) => routerOf(value));
    // Only a function that is handed a router may call itself, as one does that walks a tree of routes.
    const maxRecursion = routed ? 2 : 0;
    if (this.#depth >= MAX_CALL_DEPTH || history.running > maxRecursion) return UNKNOWN;
    const takesInput = closure.expr.parameters.length > 0 || closure.self !== undefined;
    const allowance = typeof history.last === "string" ? IDLE_STEPS_FOR_TEXT : IDLE_STEPS;
    if (!routed && history.idleRuns >= IDLE_RUNS && history.idleSteps > allowance)
      return takesInput ? UNKNOWN : history.last;

    const [order, steps] = [this.#order, this.steps];
    const onTrial = history.trial !== undefined && this.#isWithin(history.trial);
    history.called ||= !onTrial;
    history.running++;
    this.#depth++;
    let result: Value;
    try {
      result = body();
    } finally {
      history.running--;
      this.#depth--;
    }
    // A result holds on to all that it was made from, so it is kept only where it can be used again.
    history.last = takesInput && typeof result !== "string" ? UNKNOWN : result;
    if (order === this.#order && !routerOf(result)) {
      history.idleRuns++;
      history.idleSteps += this.steps - steps;
    } else if (history.trial && !onTrial) history.trial.dropped = true;
    return result;
  }

  #isWithin(trial: Trial): boolean {
    for (let inner = this.current; inner; inner = inner.within) if (inner === trial) return true;
    return false;
  }

  #history({ expr }: Closure): History {
    const history = this.#histories.get(expr) ?? {
      running: 0,
      idleRuns: 0,
      idleSteps: 0,
      last: UNKNOWN,
      called: false,
    };
    this.#histories.set(expr, history);
    return history;
  }
}
