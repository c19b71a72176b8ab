import type { RunRecord } from "../analysis/result.js";
import type { Settings } from "../config/settings.js";
import { changedSetting } from "../config/task-settings.js";
import { TroupeError } from "../contracts/errors.js";
import type { Provider } from "../contracts/provider.js";
import type { Budget } from "../contracts/usage.js";
import { findProvider, NO_PROVIDER_ADVICE } from "../providers/service.js";
import { startSupervisor } from "../runtime/start.js";
import { Account } from "../supervisor/account.js";
import { assertEnforceable } from "../supervisor/funding.js";
import type { Supervisor } from "../supervisor/supervisor.js";

export const NO_MODEL = `The server has no model service, so only analyze with "static" runs. ${NO_PROVIDER_ADVICE}`;

/** Stands in where no service is set up, so that static passes are runs like any other. */
const NO_PROVIDER: Provider = {
  capabilities: {},
  stream() {
    throw new TroupeError("config", NO_MODEL);
  },
};

/** One reading of the settings, with its provider, gate and threads. It lasts until its last holder lets go. */
export class SharedSupervisor {
  #holders = 1;

  private constructor(
    readonly supervisor: Supervisor,
    readonly hasModel: boolean,
  ) {}

  /** Refuses a model under which the server's budget could not be kept. The caller is the first holder. */
  static async open(settings: Settings, budget: Budget): Promise<SharedSupervisor> {
    const hasModel = (await findProvider(settings)) !== undefined;
    const supervisor = await startSupervisor(settings, hasModel ? {} : { provider: NO_PROVIDER });
    const account = new Account("server", budget);
    try {
      if (hasModel && account.capped) assertEnforceable(account, await supervisor.describe());
    } catch (error) {
      await supervisor.close();
      throw error;
    }
    return new SharedSupervisor(supervisor, hasModel);
  }

  /** A setting that would keep a resume from using the answers which the run has paid for. */
  changedSince(record: RunRecord): string | undefined {
    const { provider, model, totals, request } = record;
    if (!this.hasModel || request.static || totals?.usage.outputTokens === 0) return undefined;
    const { settings, service } = this.supervisor.defaultLane;
    if (provider !== service.name) return "provider";
    return changedSetting({ ...record, settings: { ...record.settings, model } }, settings);
  }

  hold(): this {
    this.#holders += 1;
    return this;
  }

  async release(): Promise<void> {
    this.#holders -= 1;
    if (this.#holders === 0) await this.supervisor.close();
  }
}
