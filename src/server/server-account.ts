import { TroupeError } from "../contracts/errors.js";
import { BUDGET_FLAGS, type Budget } from "../contracts/usage.js";
import { Account, type Amount, formatMeasure } from "../supervisor/account.js";

/** The cap on all of a server's runs together. Its refusal says so, since raising a run's own cap would not help. */
export class ServerAccount extends Account {
  constructor(budget: Budget) {
    super("server", budget);
  }

  override exhausted(amount: Amount): TroupeError {
    const measure = this.shortOf(amount);
    const cause = `The server's budget of ${formatMeasure(measure, this.budget[measure] ?? 0)}, for all its runs together, has run out.`;
    const cure = `Restart the server, which counts anew and takes a larger ${BUDGET_FLAGS[measure]}, or resume the run in a terminal.`;
    return new TroupeError("budget", `${cause} ${cure}`);
  }
}
