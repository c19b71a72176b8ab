// Puts tasks' patches together, in a fixed order, so that the whole passes the plan's check.
import { checkFailure } from "./check.js";
import type { Trees } from "./trees.js";
import type { CheckCommand, CheckedPatch, CheckResult, Patch } from "./types.js";

/** One task's patch, on its way into the whole. */
export interface Contribution {
  patch: CheckedPatch;
  /** Has the task make its change again, on a state with which its patch conflicts. Gives the reason if it cannot. */
  redo(state: string): Promise<CheckedPatch | string>;
}

/** `step` is what a merged patch adds to those before it. `leftOut` is the reason why one was not merged. */
export type MergeVerdict = { step: Patch; check?: CheckResult } | { leftOut: string; check?: CheckResult };

export interface MergeResult {
  patch: Patch;
  check?: CheckResult;
  verdicts: Map<Contribution, MergeVerdict>;
}

export interface WholeCheck {
  command: CheckCommand;
  /** It fails on the untouched files too, so a failure cannot be traced to one patch. */
  failsFirst: boolean;
}

interface MergeStep {
  contribution: Contribution;
  before: string;
  after: string;
  check?: CheckResult;
}

export class Merger {
  readonly #steps: MergeStep[] = [];
  readonly #verdicts = new Map<Contribution, MergeVerdict>();

  constructor(
    private readonly trees: Trees,
    private readonly check: (state: string, command: CheckCommand) => Promise<CheckResult>,
  ) {}

  async merge(contributions: readonly Contribution[], whole: WholeCheck | undefined): Promise<MergeResult> {
    const { shadow, snapshot } = this.trees;
    for (const contribution of contributions) await this.#add(contribution);
    const check = whole && (await this.#makePass(whole));
    for (const { contribution, before, after, check: own } of this.#steps)
      this.#verdicts.set(contribution, { step: await shadow.patchBetween(before, after), check: own });
    return { patch: await shadow.patchBetween(snapshot, this.#state), check, verdicts: this.#verdicts };
  }

  get #state(): string {
    return this.#steps.at(-1)?.after ?? this.trees.snapshot;
  }

  async #add(contribution: Contribution): Promise<void> {
    const { shadow } = this.trees;
    const before = this.#state;
    const merged = await shadow.merge(before, contribution.patch.diff);
    const patch = merged ? contribution.patch : await contribution.redo(before);
    if (typeof patch === "string") {
      this.#verdicts.set(contribution, { leftOut: patch });
      return;
    }
    const after = merged ?? (await shadow.merge(before, patch.diff));
    if (after) this.#steps.push({ contribution, before, after, check: patch.check });
    else this.#verdicts.set(contribution, { leftOut: "Its patch conflicts with those before it." });
  }

  /** Leaves patches out until the rest pass. Gives the last result of the check. */
  async #makePass({ command, failsFirst }: WholeCheck): Promise<CheckResult> {
    // How many steps, from the first, are known to pass together.
    let sound = 0;
    for (;;) {
      const result = await this.check(this.#state, command);
      if (result.passed) return result;
      if (failsFirst || sound >= this.#steps.length) {
        const leftOut = `${checkFailure(result)} on the merged patches.`;
        for (const { contribution } of this.#steps.splice(0)) this.#verdicts.set(contribution, { leftOut });
        return result;
      }
      const { index, check } = await this.#firstToFail(command, sound, result);
      const [culprit, ...later] = this.#steps.splice(index) as [MergeStep, ...MergeStep[]];
      const leftOut = `${checkFailure(check)} once its patch was merged, so it was left out.`;
      this.#verdicts.set(culprit.contribution, { leftOut, check });
      sound = index;
      for (const { contribution } of later) await this.#add(contribution);
    }
  }

  /** Bisects the steps from `first` on, the last of which is known to give `failure`. */
  async #firstToFail(
    command: CheckCommand,
    first: number,
    failure: CheckResult,
  ): Promise<{ index: number; check: CheckResult }> {
    let low = first;
    let failing = { index: this.#steps.length - 1, check: failure };
    while (low < failing.index) {
      const index = Math.floor((low + failing.index) / 2);
      const check = await this.check((this.#steps[index] as MergeStep).after, command);
      if (check.passed) low = index + 1;
      else failing = { index, check };
    }
    return failing;
  }
}
