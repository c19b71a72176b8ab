import { Bus } from "../bus/bus.js";
import type { Settings } from "../config/settings.js";
import { type Clock, systemClock } from "../contracts/clock.js";
import type { ModelInfo, Service } from "../contracts/provider.js";
import type { Gate } from "./gate.js";
import { Lane } from "./lane.js";
import { Locks } from "./locks.js";
import type { SharedResources } from "./scope.js";
import type { ThreadPool } from "./thread-pool.js";

/** What all the agents of one runtime share: the lane to their service, the engine threads and the bus. */
export class Supervisor implements SharedResources {
  readonly bus: Bus = new Bus();
  readonly locks: Locks = new Locks();
  readonly defaultLane: Lane;

  constructor(
    readonly settings: Settings,
    readonly service: Service,
    readonly threads: ThreadPool,
    readonly clock: Clock = systemClock,
  ) {
    this.defaultLane = new Lane(settings, service, this.bus, clock);
  }

  get gate(): Gate {
    return this.defaultLane.gate;
  }

  describe(model?: string): Promise<ModelInfo> {
    return this.defaultLane.describe(model);
  }

  async close(): Promise<void> {
    await Promise.all([this.threads.close(), this.service.close?.()]);
    this.bus.close();
  }
}
