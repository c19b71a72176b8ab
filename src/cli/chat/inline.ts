import { CURSOR_MARKER, type Terminal, TUI, visibleWidth } from "@earendil-works/pi-tui";

const FRAME_MS = 16;
/** Ends any style or link that a line left open. */
const LINE_END = "\x1b[0m\x1b]8;;\x07\r\n";
const ERASE_LINE = "\x1b[2K";
const ERASE_BELOW = "\x1b[J";

export interface ScreenUpdate {
  /** Printed once, above the live lines, and then the terminal's own. */
  finished: string[];
  /** They replace the last frame's. No more than `room`, and none wider than the screen. */
  live: string[];
}

/**
 * pi-tui's keys and focus, with painting that touches only the live lines. Its own painting answers a resize, or a
 * change to a line that has left the screen, by erasing the terminal's whole scrollback.
 */
export class InlineTui extends TUI {
  #shown: string[] = [];
  #width = 0;
  /** Among the shown lines. It rests where the user types, since an input method draws there. */
  #cursor = { row: 0, column: 0 };
  #running = false;
  #timer: NodeJS.Timeout | undefined;

  constructor(
    terminal: Terminal,
    private readonly frame: (width: number, room: number) => ScreenUpdate,
  ) {
    super(terminal);
  }

  override start(): void {
    this.#running = true;
    super.start();
  }

  /** Paints a last frame, and leaves the cursor below it. */
  override stop(): void {
    if (!this.#running) return;
    this.#running = false;
    this.#paint();
    super.stop();
  }

  override requestRender(): void {
    if (this.#running) this.#timer ??= setTimeout(() => this.#paint(), FRAME_MS);
  }

  #paint(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const { columns: width, rows } = this.terminal;
    // The cursor cannot go back to a line that has scrolled away, and it needs a row below the last.
    const { finished, live } = this.frame(width, Math.max(1, rows - 1));
    const typing = live.findIndex((line) => line.includes(CURSOR_MARKER));
    const row = typing < 0 ? live.length : typing;
    const column = visibleWidth(live[row]?.split(CURSOR_MARKER)[0] ?? "");
    const shown = live.map((line) => line.replace(CURSOR_MARKER, "").trimEnd());
    const lines = [...finished, ...shown];

    // The first lines need no painting if they are on the screen already.
    let kept = 0;
    while (width === this.#width && kept < this.#cursor.row && lines[kept] === this.#shown[kept]) kept++;
    // A terminal that has become narrower has wrapped the old lines.
    const rowsOf = (line: string): number => Math.max(1, Math.ceil(visibleWidth(line) / width));
    const above = this.#shown.slice(kept, this.#cursor.row).reduce((sum, line) => sum + rowsOf(line), 0);
    const back = up(above + Math.floor(this.#cursor.column / width));
    const text = lines.slice(kept).map((line) => ERASE_LINE + line + LINE_END);
    const forth = `${up(live.length - row)}\x1b[${column + 1}G`;
    this.terminal.write(atOnce(`${back}\r${text.join("")}${ERASE_BELOW}${forth}`));
    this.#shown = shown;
    this.#width = width;
    this.#cursor = { row, column: Math.min(column, width - 1) };
  }
}

function up(rows: number): string {
  return rows > 0 ? `\x1b[${rows}A` : "";
}

/** Synchronised output: the terminal shows none of it until it has all of it. */
function atOnce(output: string): string {
  return `\x1b[?2026h${output}\x1b[?2026l`;
}
