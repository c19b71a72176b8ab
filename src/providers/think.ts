import type { ReplyPart } from "../contracts/message.js";
import type { ReplySink } from "../contracts/provider.js";

const OPEN = "<think>";
const CLOSE = "</think>";
/** A closing tag that ends or begins a line. One in the middle of a sentence is only being talked about. */
const LONE_CLOSE = /^<\/think>|<\/think>[ \t]*$/m;

/** Where an unfinished closing tag begins at the end of the text, or else the text's length. */
function startOfPartialClose(text: string): number {
  const start = text.lastIndexOf("<");
  return start >= 0 && CLOSE.startsWith(text.slice(start)) ? start : text.length;
}

/** Collects a reply's text and thinking, and streams them. Text in leading `<think>` tags is thinking. */
export class Prose {
  #text = "";
  #thinking = "";
  /** Text that may be the start of a tag, and waits for the next delta. */
  #held = "";
  /** `after` is the whitespace between the closing tag and the answer. */
  #state: "start" | "thinking" | "after" | "text" = "start";

  constructor(private readonly sink: Pick<ReplySink, "text" | "thinking">) {}

  text(delta: string): void {
    if (this.#state === "text") {
      this.#text += delta;
      this.sink.text(delta);
    } else this.#sort(this.#held + delta);
  }

  thinking(delta: string): void {
    this.#thinking += delta;
    if (delta) this.sink.thinking(delta);
  }

  /** The thinking and the text, where there was any. */
  end(): ReplyPart[] {
    const held = this.#held;
    this.#held = "";
    if (this.#state === "thinking") this.thinking(held);
    else if (held) this.#begin(held);
    let thinking = this.#thinking;
    let text = this.#text;
    // Some chat templates write the opening tag themselves, so that only the end shows what was thinking.
    const close = thinking || text.includes(OPEN) ? -1 : text.search(LONE_CLOSE);
    if (close >= 0) {
      thinking = text.slice(0, close);
      text = text.slice(close + CLOSE.length).trimStart();
    }
    const parts: ReplyPart[] = thinking ? [{ type: "thinking", text: thinking }] : [];
    return text ? [...parts, { type: "text", text }] : parts;
  }

  #begin(text: string): void {
    this.#state = "text";
    this.text(text);
  }

  /** Passes on as thinking or text all that cannot be part of a tag, and holds the rest. */
  #sort(pending: string): void {
    this.#held = "";
    const trimmed = pending.trimStart();
    if (this.#state === "after") {
      if (trimmed) this.#begin(trimmed);
    } else if (this.#state === "thinking") {
      const close = pending.indexOf(CLOSE);
      const until = close >= 0 ? close : startOfPartialClose(pending);
      this.thinking(pending.slice(0, until));
      if (close < 0) this.#held = pending.slice(until);
      else {
        this.#state = "after";
        this.#sort(pending.slice(close + CLOSE.length));
      }
    } else if (trimmed.startsWith(OPEN)) {
      this.#state = "thinking";
      this.#sort(trimmed.slice(OPEN.length));
    } else if (OPEN.startsWith(trimmed)) this.#held = pending;
    else this.#begin(pending);
  }
}
