import { settingsOfService } from "../../config/services.js";
import { fanOutWidth } from "../../supervisor/map.js";
import type { Executor } from "../../swarm/inputs.js";
import type { Job } from "../job.js";
import { executeAsAgents, TaskAgents } from "./executor.js";
import { withFallback, withRefusalsKept } from "./fallback.js";
import { observer, withObservations } from "./observations.js";
import { TaskProfiles, withProfiles } from "./profiles.js";

/** A task that waits for a batch takes no slot, but it keeps its prompt in memory. */
const OPEN_IN_BATCHES = 10_000;

/** The plain executor with its wrappers, as a swarm takes it. */
export function planExecutor(
  job: Job,
  system: string,
  signal: AbortSignal,
  notice: (message: string) => void,
): Executor {
  const agents = new TaskAgents(job, system);
  const profiles = new TaskProfiles(agents);
  const plain = executeAsAgents(agents);
  const onOneService = withProfiles(withObservations(plain, agents), profiles);
  return {
    width: ({ service, batch }) =>
      batch ? OPEN_IN_BATCHES : fanOutWidth(settingsOfService(job.scope.shared.settings, service).maxConcurrent),
    execute: withFallback(withRefusalsKept(onOneService, job.scope), job.scope, notice),
    profile: (setup) => profiles.of(setup),
    observe: observer(agents, signal),
  };
}
