import { settingsOfService } from "../../config/services.js";
import { fanOutWidth } from "../../supervisor/map.js";
import type { Executor } from "../../swarm/inputs.js";
import type { Job } from "../job.js";
import { executeAsAgents, TaskAgents } from "./executor.js";
import { observer, withObservations } from "./observations.js";
import { TaskProfiles, withProfiles } from "./profiles.js";

/** The plain executor with its wrappers, as a swarm takes it. */
export function planExecutor(job: Job, system: string, signal: AbortSignal): Executor {
  const agents = new TaskAgents(job, system);
  const profiles = new TaskProfiles(agents);
  const plain = executeAsAgents(agents);
  return {
    width: ({ service }) => fanOutWidth(settingsOfService(job.scope.shared.settings, service).maxConcurrent),
    execute: withProfiles(withObservations(plain, agents), profiles),
    profile: (setup) => profiles.of(setup),
    observe: observer(agents, signal),
  };
}
