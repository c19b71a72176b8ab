import { TroupeError } from "../../contracts/errors.js";
import { counted } from "../../contracts/format.js";
import { digest } from "../../contracts/hash.js";
import { checkFailureWithOutput } from "../../edits/check.js";
import type { Trees } from "../../edits/trees.js";
import type { CheckCommand, CheckResult } from "../../edits/types.js";
import type { Store } from "../../store/store.js";
import { checkCommand, usesItem } from "../../swarm/checks.js";
import type { Corpus } from "../../swarm/inputs.js";
import { repoItemsOf } from "../../swarm/phase-items.js";
import type { Phase, Plan } from "../../swarm/plan.js";

const PASSED_KIND = "passed-check";

/** Runs checks on whole states. Each runs once, and one that has passed is not run again by a resume. */
export class PlanChecks {
  readonly #results = new Map<string, Promise<CheckResult>>();

  constructor(
    private readonly trees: Trees,
    private readonly signal: AbortSignal,
    private readonly session: Store | undefined,
  ) {}

  readonly run = (state: string, command: CheckCommand): Promise<CheckResult> => {
    const key = digest(JSON.stringify([state, command.script, command.args]));
    const result = this.#results.get(key) ?? this.#runAnew(key, state, command);
    this.#results.set(key, result);
    return result;
  };

  /** Throws, with the cause, if the sandbox cannot run or a check fails on the untouched files and is not meant to. */
  async assertSound(plan: Plan, corpus: Corpus): Promise<void> {
    if (hasChecks(plan)) await this.trees.trySandbox();
    const whole = plan.check && !plan.check.failsFirst ? [checkCommand(plan.check)] : [];
    const commands = [...whole, ...plan.phases.flatMap((phase) => foreseenChecks(phase, corpus))];
    const results = await Promise.all(commands.map((command) => this.run(this.trees.snapshot, command)));
    const [first, ...others] = new Set(results.filter(({ passed }) => !passed));
    if (!first) return;
    const more = others.length > 0 ? `${counted(others.length, "other check")} failed too. ` : "";
    const cure = "Mend that, or say that it is meant to fail with check_fails_first or --check-fails-first.";
    const failure = checkFailureWithOutput(first, "on the untouched files");
    throw new TroupeError("config", `${failure}\n${more}No model was called. ${cure}`);
  }

  async #runAnew(key: string, state: string, command: CheckCommand): Promise<CheckResult> {
    const passed = await this.session?.get<CheckResult>(PASSED_KIND, key);
    if (passed) return passed;
    const result = await this.trees.check(state, command, this.signal);
    if (result.passed) this.session?.put(PASSED_KIND, key, result);
    return result;
  }
}

export function hasChecks({ check, phases }: Plan): boolean {
  return check !== undefined || phases.some((phase) => phase.check);
}

/** A phase's checks that are known before the run. If its items come from a model's answer, each is tried later. */
function foreseenChecks(phase: Phase, corpus: Corpus): CheckCommand[] {
  const { check, each } = phase;
  if (!check || check.failsFirst) return [];
  if (!usesItem(check)) return [checkCommand(check)];
  if (each?.root !== "repo") return [];
  return repoItemsOf(phase, each.name, corpus).map((item) => checkCommand(check, item.load()));
}
