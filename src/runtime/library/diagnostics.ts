import type { PermissionStatus } from "../../guard/layers.js";
import type { Supervisor } from "../../supervisor/supervisor.js";
import type { Job } from "../job.js";

export interface Diagnostics {
  provider: { endpoint?: string; runtime: string; nativeTools: boolean; contextWindow?: number };
  codec: "native" | "json" | "react" | "custom";
  tokenizer: "exact" | "approximate";
  /** `hardResourceLimits`: every limit is set, and the kernel itself enforces each. */
  sandbox: { id: string; required: boolean; hardResourceLimits: boolean };
  permissions: PermissionStatus;
}

/** How a job is set up, and the state of its rules as they were last read. */
export function diagnosticsOf({ defaultLane: { service }, settings }: Supervisor, { guard }: Job): Diagnostics {
  const { endpoint, nativeTools, codec, tokenizer } = service.facts;
  // So that a program which polls sees a changed file without making a call.
  void guard.permissions.layers.refresh();
  return {
    provider: { endpoint, runtime: service.name, nativeTools, contextWindow: settings.contextWindow },
    codec,
    tokenizer,
    sandbox: {
      id: guard.sandbox?.id ?? "none",
      required: settings.strict || settings.sandbox,
      hardResourceLimits: guard.sandbox?.hardResourceLimits === true,
    },
    permissions: structuredClone(guard.permissions.layers.status),
  };
}
