// The first engine thread boots while the supervisor and the service load, so this file imports neither until then.
import type { Settings } from "../config/settings.js";
import type { Service } from "../contracts/provider.js";
import type { Supervisor } from "../supervisor/supervisor.js";
import { ThreadPool } from "../supervisor/thread-pool.js";
import type { StrictExtensions } from "./strict/endpoint.js";

/** In strict mode, only a service on this machine. */
export async function serviceFor(settings: Settings, extensions?: StrictExtensions): Promise<Service> {
  if (settings.strict) return (await import("./strict/endpoint.js")).openLocalService(settings, extensions);
  return (await import("../providers/service.js")).openService(settings, extensions);
}

async function openNamed(settings: Settings): Promise<Service> {
  const { assertOwnCredential } = await import("../providers/discovery.js");
  assertOwnCredential(settings);
  return serviceFor(settings);
}

/** Resolves the provider and starts what all jobs share. */
export function startSupervisor(settings: Settings, extensions?: StrictExtensions): Promise<Supervisor> {
  return supervise(settings, () => serviceFor(settings, extensions));
}

/** The same, with a service that the caller opens. */
export async function supervise(settings: Settings, open: () => Promise<Service>): Promise<Supervisor> {
  const threads = new ThreadPool(settings);
  const first = threads.shared();
  try {
    const [{ Supervisor }, service] = await Promise.all([import("../supervisor/supervisor.js"), open()]);
    const supervisor = new Supervisor(settings, service, threads, { openNamed });
    first.release();
    return supervisor;
  } catch (error) {
    await threads.close();
    throw error;
  }
}
