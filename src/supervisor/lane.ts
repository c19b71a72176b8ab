import type { Bus } from "../bus/bus.js";
import type { EventBody } from "../bus/events.js";
import type { Settings } from "../config/settings.js";
import { ignore } from "../contracts/async.js";
import type { Clock } from "../contracts/clock.js";
import type { ModelInfo, Service } from "../contracts/provider.js";
import { PrefixCache } from "../conversation/prefix-cache.js";
import { Gate } from "./gate.js";

/** One model service, with what all its agents share: the gate that admits their requests, and their encoded prefixes. */
export class Lane {
  readonly gate: Gate;
  readonly prefixes: PrefixCache;
  readonly #models = new Map<string, Promise<ModelInfo>>();
  readonly #windows = new Map<ModelInfo, Promise<void>>();

  /** `name` is absent for the service of the top-level settings. */
  constructor(
    readonly name: string | undefined,
    readonly settings: Settings,
    readonly service: Service,
    bus: Bus,
    clock: Clock,
  ) {
    const named = (event: EventBody): EventBody => (event.type === "gate-limit" ? { ...event, service: name } : event);
    this.gate = new Gate(settings, { emit: (event) => bus.emit(named(event)) }, clock);
    this.prefixes = new PrefixCache(service.driver, settings.cacheSize);
  }

  /** What is known of a model, by default the configured one. */
  describe(model: string = this.settings.model ?? this.service.defaultModel): Promise<ModelInfo> {
    let info = this.#models.get(model);
    if (!info) {
      info = this.service.describe(model);
      info.catch(() => this.#models.delete(model));
      this.#models.set(model, info);
    }
    return info;
  }

  /** After an overflow, asks the service for the model's window, once, and corrects it for all the model's agents. */
  learnWindow(model: ModelInfo): Promise<void> {
    const ask = async (): Promise<void> => {
      if (this.settings.contextWindow) return;
      model.contextWindow = (await this.service.describe(model.name, true)).contextWindow ?? model.contextWindow;
    };
    const asked = this.#windows.get(model) ?? ask().catch(ignore);
    this.#windows.set(model, asked);
    return asked;
  }
}
