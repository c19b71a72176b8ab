import { printable } from "../../contracts/text.js";

/** The start of an escape sequence, or half of a character, whose rest has not come yet. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what it looks for
const UNFINISHED = /\x1b(?:\[[0-?]{0,64}|\]\P{Cc}{0,2048}\x1b?)?$|\p{Cs}$/u;

/** Makes streamed text printable. An escape sequence that is split across deltas is dropped whole, like any other. */
export class StreamText {
  #held = "";

  /** Gives the printable text that this delta completes. */
  push(delta: string): string {
    const text = this.#held + delta;
    const cut = UNFINISHED.exec(text)?.index ?? text.length;
    this.#held = text.slice(cut);
    return printable(text.slice(0, cut));
  }

  /** Gives what was held back. */
  end(): string {
    const rest = printable(this.#held);
    this.#held = "";
    return rest;
  }
}

/** How much of this Markdown no further text can change: all before the last paragraph or heading outside a fence. */
export function settledLength(markdown: string): number {
  let settled = 0;
  let fence: string | undefined;
  for (const { 1: marks, 2: rest = "", index } of markdown.matchAll(/^ *(`{3,}|~{3,})(.*)|(?<=\n\n)[\p{L}#]/gmu)) {
    // A match is either a code fence or the first character of a paragraph or heading.
    if (!marks) {
      if (!fence) settled = index;
    } else if (!fence) fence = marks;
    else if (marks.startsWith(fence) && rest.trim() === "") fence = undefined;
  }
  return settled;
}
