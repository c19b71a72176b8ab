import { valueAt } from "../contracts/data.js";
import { counted } from "../contracts/format.js";
import type { ModelInfo } from "../contracts/provider.js";
import type { Board } from "./board.js";
import type { Corpus } from "./inputs.js";
import type { Phase } from "./plan.js";
import type { Reference } from "./references.js";
import { show } from "./template.js";

/** The most that one `{{ repo.… }}` or `{{ PHASE.… }}` inserts, in characters. A smaller window lowers it. */
const MAX_INSERTED_LENGTH = 200_000;

const EMPTY = "(empty)";

export function insertionLimit({ contextWindow = MAX_INSERTED_LENGTH }: ModelInfo): number {
  return Math.min(MAX_INSERTED_LENGTH, contextWindow);
}

/** Gives a reference's text in place of its value's, or nothing to leave it be. */
export type StandIn = (reference: Reference) => string | undefined;

/** Fills templates in. What it inserts is data, and is never expanded again. */
export class Prompts {
  /** All tasks of a phase insert the same text for anything that does not depend on their item. */
  readonly #shared = new Map<Reference, string>();

  constructor(
    private readonly board: Board,
    private readonly corpus: Corpus,
    private readonly notice: (message: string) => void,
  ) {}

  render(phase: Phase, model: ModelInfo, item: unknown, standIn?: StandIn): string {
    const texts = phase.prompt.map((part) => {
      if (typeof part === "string") return part;
      const given = standIn?.(part);
      if (given !== undefined) return given;
      if (part.root === "item") return show(valueAt(item, part.path));
      if (part.root === "repo" && part.perItem) return show(this.corpus.value(part.name, item));
      return this.#text(phase, part, model);
    });
    const prompt = texts.join("").toWellFormed();
    // Services refuse a message with no text, which an empty file would make.
    return /\S/.test(prompt) ? prompt : EMPTY;
  }

  /** The start of what `render` gives, as far as it comes from the phase's `opening`. Empty if that holds no text. */
  opening(phase: Phase, model: ModelInfo, item: unknown, standIn?: StandIn): string {
    const text = this.render({ ...phase, prompt: phase.prompt.slice(0, phase.openingParts) }, model, item, standIn);
    return text === EMPTY ? "" : text;
  }

  #text(phase: Phase, reference: Exclude<Reference, { root: "item" }>, model: ModelInfo): string {
    let text = this.#shared.get(reference);
    if (text !== undefined) return text;
    text = show(reference.root === "repo" ? this.corpus.value(reference.name) : this.board.value(reference));
    const limit = insertionLimit(model);
    if (text.length > limit) {
      const kept = text.slice(0, text.lastIndexOf("\n", limit) + 1 || limit);
      const name = reference.root === "repo" ? `repo.${reference.name}` : `the output of ${reference.phase}`;
      const left = counted(text.length - kept.length, "character");
      this.notice(`The prompt of ${phase.id} could not hold all of ${name}: the last ${left} were left out.`);
      text = `${kept}[The last ${left} did not fit and are left out.]`;
    }
    this.#shared.set(reference, text);
    return text;
  }
}
