// Which service and model each phase of a plan runs on.
import { type ModelChoice, serviceName } from "../config/services.js";
import { TroupeError } from "../contracts/errors.js";
import type { ModelInfo } from "../contracts/provider.js";
import { didYouMean } from "../contracts/spelling.js";
import type { Phase, Plan } from "./plan.js";

/** Moves phases, by id, to other services and those services' own models. Their forks stay where they were. */
export function movePhases(plan: Plan, moves: Readonly<Record<string, string>> = {}): Plan {
  const ids = plan.phases.map(({ id }) => id);
  const stranger = Object.keys(moves).find((id) => !ids.includes(id));
  if (stranger !== undefined) {
    const help = didYouMean(stranger, ids) || ` It has: ${ids.join(", ")}.`;
    throw new TroupeError("config", `The plan has no phase ${JSON.stringify(stranger)} to move.${help}`);
  }
  const move = (phase: Phase): Phase => {
    const service = Object.hasOwn(moves, phase.id) ? serviceName(moves[phase.id]) : phase.service;
    return service === phase.service ? phase : { ...phase, service, model: undefined };
  };
  return { ...plan, phases: plan.phases.map(move) };
}

/** Gives every phase its model by name, and marks the forks that cannot use their parent's cache. */
export async function placePhases(
  plan: Plan,
  describe: (choice: ModelChoice) => Promise<ModelInfo>,
  notice: (message: string) => void,
): Promise<Plan> {
  const placed = new Map<string | undefined, Phase>();
  for (const phase of plan.phases) {
    const { name: model } = await describe(phase);
    const parent = placed.get(phase.fork);
    const cold = parent !== undefined && (parent.service !== phase.service || parent.model !== model);
    if (cold) {
      const where = phase.service === undefined ? model : `${model} (${phase.service})`;
      const effect = `it starts from the written answers of ${parent.id}, without its tool results or its cache`;
      notice(`The phase ${phase.id} runs on ${where}, so its fork is cold: ${effect}.`);
    }
    placed.set(phase.id, { ...phase, model, cold });
  }
  return { ...plan, phases: [...placed.values()] };
}
