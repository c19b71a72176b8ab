import { join } from "node:path";
import { troupeHome } from "../config/home.js";
import { ignore } from "../contracts/async.js";
import type { Survey } from "../source/types.js";

/** The static pass as a job's tools see it. */
export class JobProgram {
  #pinned: Survey | undefined;
  #last: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly workdir: string,
    private readonly workers: number | undefined,
  ) {}

  /** For a run that judges the files as it has surveyed them. */
  pin(survey: Survey): void {
    this.#pinned = survey;
  }

  /** Without a pinned survey, the folder as it is now. One pass runs at a time, so the next finds its parses cached. */
  async survey(signal: AbortSignal): Promise<Survey> {
    if (this.#pinned) return this.#pinned;
    const { survey } = await import("../source/survey.js");
    const options = { workers: this.workers, signal, cacheDir: join(troupeHome(), "cache") };
    const pass = this.#last.then(() => survey(this.workdir, options));
    this.#last = pass.then(ignore, ignore);
    return pass;
  }
}
