import type { z } from "zod";
import { type ErrorKind, TroupeError } from "../contracts/errors.js";
import type { JsonSchema } from "../contracts/message.js";
import { cachedJsonSchema, type Reading, readAnswer } from "./structured.js";

/** Checks one run's answers against its schema. A schema may read files, so an answer that fits is read only once. */
export class AnswerChecker {
  #accepted: { text: string; output: unknown } | undefined;

  /** `lastResort` takes all that `schema` takes, and more. */
  constructor(
    private readonly schema: z.ZodType,
    private readonly lastResort?: z.ZodType,
  ) {}

  get jsonSchema(): JsonSchema {
    return cachedJsonSchema(this.schema);
  }

  /** What is wrong with this answer, if anything. At the `lastChance`, one that only fits `lastResort` will do. */
  async problemWith(text: string, lastChance: boolean): Promise<string | undefined> {
    const reading = await this.#read(text, this.schema);
    if (reading.ok) return undefined;
    if (lastChance && this.lastResort && (await this.#read(text, this.lastResort)).ok) return undefined;
    return reading.problem;
  }

  /** The validated value. An answer that does not fit fails as `kind`. */
  async outputOf(text: string, kind: ErrorKind): Promise<unknown> {
    const reading = await this.#read(text, this.lastResort ?? this.schema);
    if (!reading.ok) throw new TroupeError(kind, `The answer does not fit the schema:\n${reading.problem}`);
    return reading.output;
  }

  async #read(text: string, schema: z.ZodType): Promise<Reading> {
    if (this.#accepted?.text === text) return { ok: true, output: this.#accepted.output };
    const reading = await readAnswer(text, schema);
    if (reading.ok) this.#accepted = { text, output: reading.output };
    return reading;
  }
}
