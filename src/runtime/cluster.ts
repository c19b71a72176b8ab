// The two ends of a cluster: a supervisor whose service is the workers, and a worker with a service of its own.
import { ReplaySubject } from "rxjs";
import { parseAddress } from "../cluster/address.js";
import { openCluster } from "../cluster/service.js";
import { joinCluster, type WorkerNode } from "../cluster/worker-node.js";
import type { Settings } from "../config/settings.js";
import { closeAll } from "../contracts/async.js";
import { TroupeError } from "../contracts/errors.js";
import type { Service } from "../contracts/provider.js";
import { openService } from "../providers/service.js";
import type { Supervisor } from "../supervisor/supervisor.js";
import { supervise } from "./start.js";

/** One running and one queued. A longer queue would hold reservations, and use up the requests' time-outs. */
const REQUESTS_PER_SLOT = 2;

export async function startCoordinator(
  settings: Settings,
  url: string,
  options: { notice(message: string): void; signal?: AbortSignal },
): Promise<Supervisor> {
  refuseStrict(settings);
  const address = parseAddress(url);
  const slots$ = new ReplaySubject<number>(1);
  const slots = (count: number): void => slots$.next(count);
  const supervisor = await supervise(settings, () => openCluster(settings, { ...options, address, slots }));
  slots$.subscribe((count) => supervisor.defaultLane.gate.setCapacity(count * REQUESTS_PER_SLOT));
  return supervisor;
}

export async function startWorker(
  settings: Settings,
  url: string,
  log: (message: string) => void,
): Promise<WorkerNode & { service: Service; redis: string }> {
  refuseStrict(settings);
  const address = parseAddress(url);
  const service = await openService(settings);
  const node = await joinCluster(settings, service, { address, log }).catch(async (error: unknown) => {
    await service.close?.();
    throw error;
  });
  return { ...node, service, redis: address.shown, close: () => closeAll([node.close, () => service.close?.()]) };
}

function refuseStrict({ strict }: Settings): void {
  if (strict)
    throw new TroupeError("config", "Strict mode keeps data on this machine, so it cannot be part of a cluster.");
}
