import { withoutCiCommands } from "../../contracts/ci-commands.js";
import { StreamText } from "./stream-text.js";

interface Streams {
  write(text: string): void;
  warn(text: string): void;
}

/**
 * Streams an agent's text to an output that cannot take anything back. Each turn's text waits `holdMs` before it starts
 * to flow, so an early retry leaves no trace, and a later one prints only what goes beyond the text that is out.
 */
export class AnswerWriter {
  #cleaner = new StreamText();
  /** This attempt's text, and what has been written during the turn. */
  #text = "";
  #written = "";
  #hold: NodeJS.Timeout | undefined;
  #flowing = false;
  /** Text is out that the retry did not say again. */
  hadFalseStart = false;

  constructor(
    private readonly streams: Streams,
    private readonly holdMs: number,
  ) {}

  push(delta: string): void {
    this.#text = withoutCiCommands(this.#text + this.#cleaner.push(delta));
    if (this.#flowing || this.holdMs === 0) this.#flush();
    else if (Number.isFinite(this.holdMs))
      this.#hold ??= setTimeout(() => {
        this.#flowing = true;
        this.#flush();
      }, this.holdMs);
  }

  /** The attempt failed, and its text is not part of the answer. */
  discard(): void {
    clearTimeout(this.#hold);
    this.#hold = undefined;
    this.#flowing = false;
    this.#cleaner = new StreamText();
    this.#text = "";
  }

  /** Writes the rest of the turn, and ends its line. */
  endTurn(): void {
    this.#text = withoutCiCommands(this.#text + this.#cleaner.end());
    if (this.#text && !this.#text.startsWith(this.#written)) this.#startOver();
    this.#flush();
    this.#endLine();
    this.discard();
  }

  #flush(): void {
    if (this.#written.startsWith(this.#text)) return;
    if (!this.#text.startsWith(this.#written)) this.#startOver();
    this.streams.write(this.#text.slice(this.#written.length));
    this.#written = this.#text;
  }

  #startOver(): void {
    this.hadFalseStart = true;
    this.#endLine();
    this.streams.warn("[the text so far was cut off and is not the answer, which follows]");
  }

  #endLine(): void {
    if (this.#written && !this.#written.endsWith("\n")) this.streams.write("\n");
    this.#written = "";
  }
}
