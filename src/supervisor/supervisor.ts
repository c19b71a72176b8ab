import { Bus } from "../bus/bus.js";
import { type ModelChoice, serviceName, settingsOfService } from "../config/services.js";
import type { Settings } from "../config/settings.js";
import { ignore } from "../contracts/async.js";
import { type Clock, systemClock } from "../contracts/clock.js";
import { asTroupeError, TroupeError } from "../contracts/errors.js";
import type { ModelInfo, Service } from "../contracts/provider.js";
import type { Gate } from "./gate.js";
import { Lane } from "./lane.js";
import { Locks } from "./locks.js";
import type { SharedResources } from "./scope.js";
import type { ThreadPool } from "./thread-pool.js";

export interface SupervisorOptions {
  /** Opens one of the named services, given the settings as it sees them. */
  openNamed?(settings: Settings): Promise<Service>;
  clock?: Clock;
}

/** What all the agents of one runtime share: a lane for each service, the engine threads and the bus. */
export class Supervisor implements SharedResources {
  readonly bus: Bus = new Bus();
  readonly locks: Locks = new Locks();
  readonly clock: Clock;
  readonly defaultLane: Lane;
  readonly #opening = new Map<string, Promise<Lane>>();
  /** The gate of each named service: this supervisor's own once its lane is open, and until then a predecessor's. */
  readonly #gates = new Map<string, Gate>();

  constructor(
    readonly settings: Settings,
    service: Service,
    readonly threads: ThreadPool,
    private readonly options: SupervisorOptions = {},
  ) {
    this.clock = options.clock ?? systemClock;
    this.defaultLane = new Lane(undefined, settings, service, this.bus, this.clock);
  }

  /** A named lane opens when it is first asked for, so that a service which is down holds up only its own work. */
  async lane(given?: string): Promise<Lane> {
    const name = serviceName(given);
    if (name === undefined) return this.defaultLane;
    let lane = this.#opening.get(name);
    if (!lane) {
      lane = this.#open(name, settingsOfService(this.settings, name));
      lane.catch(() => this.#opening.delete(name));
      this.#opening.set(name, lane);
    }
    return lane;
  }

  /** The gates of the named services that have been used, by name. */
  get namedGates(): ReadonlyMap<string, Gate> {
    return this.#gates;
  }

  async describe({ service, model }: ModelChoice = {}): Promise<ModelInfo> {
    return (await this.lane(service)).describe(model);
  }

  /** Before any request, makes each lane share the slots and rates of an older supervisor's lane of the same name. */
  takeOverFrom(older: Supervisor): void {
    this.defaultLane.gate.takeOverFrom(older.defaultLane.gate);
    for (const [name, gate] of older.#gates) this.#gates.set(name, gate);
  }

  async close(): Promise<void> {
    const named = await Promise.all([...this.#opening.values()].map((lane) => lane.catch(ignore)));
    const services = [this.defaultLane, ...named].map((lane) => lane?.service.close?.());
    await Promise.all([this.threads.close(), ...services]);
    this.bus.close();
  }

  async #open(name: string, settings: Settings): Promise<Lane> {
    const { openNamed } = this.options;
    if (!openNamed) throw new TroupeError("config", `The service "${name}" cannot be used here.`);
    const service = await openNamed(settings).catch((cause: unknown) => {
      const { kind, message } = asTroupeError(cause, "config");
      throw new TroupeError(kind, `The service "${name}" cannot be opened. ${message}`, { cause });
    });
    const lane = new Lane(name, settings, service, this.bus, this.clock);
    const older = this.#gates.get(name);
    if (older) lane.gate.takeOverFrom(older);
    this.#gates.set(name, lane.gate);
    return lane;
  }
}
