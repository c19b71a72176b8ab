import type { Settings } from "../config/settings.js";
import type { Service } from "../contracts/provider.js";
import { assertOwnCredential } from "../providers/discovery.js";
import { openService } from "../providers/service.js";
import { Supervisor } from "../supervisor/supervisor.js";
import { ThreadPool } from "../supervisor/thread-pool.js";
import type { StrictExtensions } from "./strict/endpoint.js";

/** In strict mode, only a service on this machine. */
export async function serviceFor(settings: Settings, extensions?: StrictExtensions): Promise<Service> {
  const open = settings.strict ? (await import("./strict/endpoint.js")).openLocalService : openService;
  return open(settings, extensions);
}

async function openNamed(settings: Settings): Promise<Service> {
  assertOwnCredential(settings);
  return serviceFor(settings);
}

/** Resolves the provider and starts what all jobs share. */
export function startSupervisor(settings: Settings, extensions?: StrictExtensions): Promise<Supervisor> {
  return supervise(settings, () => serviceFor(settings, extensions));
}

/** The first engine thread boots while the service opens. */
export async function supervise(settings: Settings, open: () => Promise<Service>): Promise<Supervisor> {
  const threads = new ThreadPool(settings);
  const first = threads.shared();
  try {
    const supervisor = new Supervisor(settings, await open(), threads, { openNamed });
    first.release();
    return supervisor;
  } catch (error) {
    await threads.close();
    throw error;
  }
}
