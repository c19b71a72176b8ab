// Servers differ in what they take, whatever the model is called. So a request that is turned away for one of its
// optional parts is sent again without it, which costs nothing, and later requests leave that part out from the start.
import { TroupeError } from "../contracts/errors.js";

/** The changes to a request that each model's service has asked for. */
export class Concessions<Change extends string> {
  readonly #byModel = new Map<string, ReadonlySet<Change>>();
  readonly #none: ReadonlySet<Change> = new Set();

  /** `askedIn` lists the changes that a refusal's message may be asking for, the likeliest first. */
  async send<Result>(
    model: string,
    attempt: (made: ReadonlySet<Change>) => Promise<Result>,
    askedIn: (message: string, made: ReadonlySet<Change>) => readonly (Change | false | undefined)[],
  ): Promise<Result> {
    const known = this.#byModel.get(model) ?? this.#none;
    for (let made = known; ; ) {
      try {
        const result = await attempt(made);
        // Only a change that helped is kept: the refusal may have had another cause.
        if (made !== known) this.#byModel.set(model, new Set([...(this.#byModel.get(model) ?? []), ...made]));
        return result;
      } catch (error) {
        const change = isBadRequest(error) && askedIn(error.message, made).find((each) => each && !made.has(each));
        if (!change) throw error;
        made = new Set([...made, change]);
      }
    }
  }
}

function isBadRequest(error: unknown): error is TroupeError {
  return error instanceof TroupeError && error.kind === "service" && error.fault?.free === true && !error.fault.retry;
}
