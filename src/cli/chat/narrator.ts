import { formatTokens } from "../../contracts/format.js";
import { type Message, textOf } from "../../contracts/message.js";
import { oneLine } from "../../contracts/text.js";
import type { ChatEvent } from "../../runtime/chat/events.js";
import { typedTextOf } from "../../runtime/chat/user-calls.js";
import type { Activity } from "./activity.js";
import { callTitle, changesFile, finishedCard } from "./cards.js";
import { type Drawing, markdown, marked, paragraph } from "./layout.js";
import { StreamText, settledLength } from "./stream-text.js";
import { accent, bold, dim, italic, type Style, warning } from "./theme.js";
import type { Transcript } from "./transcript.js";

const CARD = { compact: true };

/** A stretch of one turn's text or thinking. */
interface Passage {
  type: "text-delta" | "thinking-delta";
  text: string;
  cleaner: StreamText;
  redraw(drawing: Drawing): void;
}

/** Writes what happens into the transcript. */
export class Narrator {
  /** The end of the turn that is streaming. */
  #passage: Passage | undefined;

  constructor(
    private readonly transcript: Transcript,
    private readonly activity: Activity,
  ) {}

  prompt(text: string): void {
    this.transcript.add(marked(accent("❯ "), paragraph(text, bold)));
  }

  remark(text: string, style: Style = dim): void {
    this.transcript.add(paragraph(text, style), CARD);
  }

  /** Shows the prompts and answers of a stored conversation. */
  replay(messages: readonly Message[]): void {
    for (const message of messages) {
      if (message.role === "user") this.prompt(typedTextOf(message));
      if (message.role === "assistant") this.transcript.add(markdown(textOf(message)));
    }
  }

  follow(event: ChatEvent): void {
    if (event.type === "notice" || event.type === "permission_reload_failed") this.remark(event.message, warning);
    else if (event.speaks) this.#followSpeaker(event);
    else this.#followOther(event);
    this.activity.follow(event);
    const tree = this.activity.takeFinishedTree();
    if (tree) this.transcript.add(() => tree, CARD);
  }

  #followSpeaker(event: ChatEvent): void {
    switch (event.type) {
      case "text-delta":
      case "thinking-delta":
        this.#stream(event.type, event.delta);
        break;
      case "turn-retry":
        this.transcript.dropDrafts();
        this.#endTurn();
        this.remark(`Trying again from the start of the reply: ${event.reason}`, warning);
        break;
      case "turn-done":
      case "run-done":
        this.#endTurn();
        break;
      case "error":
        this.#endTurn();
        for (const call of this.activity.calls) this.transcript.add(() => [`${dim("■")} ${callTitle(call)}`], CARD);
        break;
      case "tool-exec-end":
        if (event.isError || event.toolName !== "spawn_agent") this.transcript.add(finishedCard(event), CARD);
        break;
      case "compaction":
        this.remark(`Compacted from ${formatTokens(event.beforeTokens)} to ${formatTokens(event.afterTokens)} tokens.`);
        break;
    }
  }

  /** A child's reading stays in its line of the tree, but whatever may have changed something is kept. */
  #followOther(event: ChatEvent): void {
    const who = this.activity.labelOf(event.agentId);
    if (event.type === "tool-exec-end" && (changesFile(event) || event.toolName === "bash"))
      this.transcript.add(finishedCard(event, who), CARD);
    if (event.type === "agent-message") this.remark(`${who} wrote: ${oneLine(event.text, 300)}`);
  }

  #stream(type: Passage["type"], delta: string): void {
    const last = this.#passage;
    const passage = last?.type === type ? last : this.#begin(type, new StreamText());
    const text = passage.text + passage.cleaner.push(delta);
    // What has settled is never drawn again, so a long answer costs no more a frame than a short one.
    const settled = settledLength(text);
    write(passage, settled > 0 ? text.slice(0, settled) : text);
    if (settled > 0) write(this.#begin(type, passage.cleaner), text.slice(settled));
  }

  #begin(type: Passage["type"], cleaner: StreamText): Passage {
    this.#passage = { type, text: "", cleaner, redraw: this.transcript.beginDraft() };
    return this.#passage;
  }

  #endTurn(): void {
    this.#passage = undefined;
    this.transcript.keepDrafts();
  }
}

function write(passage: Passage, text: string): void {
  const thinking = (line: string): string => dim(italic(line));
  passage.text = text;
  passage.redraw(passage.type === "text-delta" ? markdown(text.trimEnd()) : paragraph(text.trim(), thinking));
}
