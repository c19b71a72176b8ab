// Which phases of a plan are served at half the price, in batches or on a flex tier.
import { TroupeError } from "../../contracts/errors.js";
import type { Lane } from "../../supervisor/lane.js";
import type { SharedResources } from "../../supervisor/scope.js";
import type { Phase, Plan } from "../../swarm/plan.js";

/** `asked` is the run's `--batch` or `--no-batch`. Throws if a phase is to go in batches on a service that has none. */
export async function withTiers(plan: Plan, asked: boolean | undefined, shared: SharedResources): Promise<Plan> {
  const place = async (phase: Phase): Promise<Phase> => {
    const lane = await shared.lane(phase.service);
    const ownSetting = lane.name === undefined ? undefined : shared.settings.services[lane.name]?.batch;
    const fansOut = phase.each !== undefined && !phase.briefs;
    // `--no-batch` overrules all. Then the phase's own `batch` decides, and for a fan-out its service's, then `--batch`.
    const isChosen = (byRun: boolean | undefined): boolean => {
      if (byRun === false) return false;
      if (phase.written.batch !== undefined) return phase.written.batch;
      return fansOut && (ownSetting ?? byRun ?? false);
    };
    if (isChosen(asked)) assertHasHalfPrice(lane, `The phase ${phase.id}`);
    if (lane.settings.serviceTier === "flex") return { ...phase, tier: "flex" };
    const mayBatch = lane.service.batches !== undefined && isChosen(true);
    return { ...phase, mayBatch, tier: isChosen(asked) ? "batch" : undefined };
  };
  return { ...plan, phases: await Promise.all(plan.phases.map(place)) };
}

export function assertHasHalfPrice({ name, service, settings }: Lane, what: string): void {
  if (service.batches || settings.serviceTier === "flex") return;
  const where = name === undefined ? service.name : `${name} (${service.name})`;
  const who = service.cluster ? "a cluster" : where;
  const live = name === undefined ? "--no-batch" : `--no-batch, or with "batch: false" on that service`;
  const cure = `Use anthropic-api-key or openai-api-key, set "service_tier: flex" where there is one, or run with ${live}`;
  throw new TroupeError("config", `${what} cannot go in batches: ${who} takes none. ${cure}.`);
}
