import type { ScreenUpdate } from "./inline.js";
import { clip, type Drawing, NARROWEST } from "./layout.js";

interface Block {
  drawing: Drawing;
  /** Compact blocks, such as cards, follow each other with no empty line. */
  compact: boolean;
  /** Part of a reply that is streaming, which may yet be taken back. */
  draft: boolean;
  drawn?: { width: number; lines: string[] };
}

/** What has been said and not yet handed to the terminal for good. */
export class Transcript {
  #blocks: Block[] = [];
  /** The last block that was handed over and showed anything. */
  #printed: Block | undefined;

  constructor(private readonly changed: () => void) {}

  add(drawing: Drawing, { compact = false }: { compact?: boolean } = {}): void {
    this.#blocks.push({ drawing, compact, draft: false });
    this.changed();
  }

  /** Gives a way to change the draft, which works until the next one begins. */
  beginDraft(): (drawing: Drawing) => void {
    const block: Block = { drawing: () => [], compact: false, draft: true };
    this.#blocks.push(block);
    return (drawing) => {
      Object.assign(block, { drawing, drawn: undefined });
      this.changed();
    };
  }

  keepDrafts(): void {
    for (const block of this.#blocks) block.draft = false;
    this.changed();
  }

  /** Those that had to leave the screen stay in the scrollback. */
  dropDrafts(): void {
    this.#blocks = this.#blocks.filter(({ draft }) => !draft);
    this.changed();
  }

  /** Hands over what is final, and the older drafts if there is no room for them. Of a tall draft, its end is shown. */
  take(width: number, room: number): ScreenUpdate {
    const finished: string[][] = [];
    const changing = this.#blocks.findLast(({ draft }) => draft);
    for (const first of [...this.#blocks]) {
      if (first === changing) break;
      if (first.draft && this.#linesOf(this.#blocks, width).length <= room) break;
      const lines = this.#linesOf(this.#blocks.splice(0, 1), width);
      if (lines.length > 0) this.#printed = first;
      finished.push(lines);
    }
    const live = this.#linesOf(this.#blocks, width);
    return { finished: finished.flat(), live: live.slice(Math.max(0, live.length - room)) };
  }

  #linesOf(blocks: readonly Block[], width: number): string[] {
    let previous = this.#printed;
    return blocks.flatMap((block) => {
      if (block.drawn?.width !== width)
        block.drawn = { width, lines: block.drawing(Math.max(width, NARROWEST)).map((line) => clip(line, width)) };
      const { lines } = block.drawn;
      if (lines.length === 0) return [];
      const apart = previous && !(previous.compact && block.compact);
      previous = block;
      return apart ? ["", ...lines] : lines;
    });
  }
}
