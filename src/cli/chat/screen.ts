import {
  CombinedAutocompleteProvider,
  type Component,
  Editor,
  Input,
  isKeyRelease,
  type KeyId,
  matchesKey,
  type SelectItem,
  SelectList,
  type SlashCommand,
  type Terminal,
} from "@earendil-works/pi-tui";
import { abortable, deferred } from "../../contracts/async.js";
import { printable } from "../../contracts/text.js";
import { InlineTui, type ScreenUpdate } from "./inline.js";
import { clip, type Drawing, NARROWEST } from "./layout.js";
import { accent, dim, listTheme } from "./theme.js";
import { Transcript } from "./transcript.js";

const SHOWN_CHOICES = 10;
const MENTION_AT_END = /(?<!\S)@("[^"]*|\S*)$/;

export interface Choice extends SelectItem {
  /** A key that picks it at once. */
  key?: KeyId;
}

/** The terminal: the transcript, and below it the live lines, the editor or a dialog in its place, and the footer. */
export class Screen {
  readonly transcript: Transcript = new Transcript(() => this.refresh());
  readonly editor: Editor;
  live: Drawing = () => [];
  footer: Drawing = () => [];
  /** When the last key was pressed, on `performance.now()`'s clock. */
  lastKeyAt = 0;
  readonly #tui: InlineTui;
  #dialog: { title: string; component: Component; keys: ReadonlyMap<KeyId, () => void> } | undefined;
  #closing = false;
  readonly #stop = (): void => {
    this.#closing = true;
    this.transcript.keepDrafts();
    this.#tui.stop();
  };

  constructor(terminal: Terminal) {
    this.#tui = new InlineTui(terminal, (width, room) => this.#frame(width, room));
    this.editor = new Editor(this.#tui, { borderColor: dim, selectList: listTheme }, { paddingX: 1 });
    this.editor.setAutocompleteMaxVisible(SHOWN_CHOICES);
    this.#tui.setFocus(this.editor);
  }

  get rows(): number {
    return this.#tui.terminal.rows;
  }

  get asking(): boolean {
    return this.#dialog !== undefined;
  }

  /** Offers these commands after `/`, and the folder's paths after `@` and on Tab. */
  complete(commands: SlashCommand[], workdir: string): void {
    const provider = new CombinedAutocompleteProvider(commands, workdir);
    this.editor.setAutocompleteProvider({
      applyCompletion: (...completion) => provider.applyCompletion(...completion),
      shouldTriggerFileCompletion: (...cursor) => provider.shouldTriggerFileCompletion(...cursor),
      async getSuggestions(lines, row, column, options) {
        // pi-tui completes `@path` only where the program `fd` is installed, so it is asked for the bare path.
        const line = lines[row] ?? "";
        const mark = MENTION_AT_END.exec(line.slice(0, column))?.index;
        const found = await (mark === undefined
          ? provider.getSuggestions(lines, row, column, options)
          : provider.getSuggestions([`_ ${line.slice(mark + 1)}`], 0, column - mark + 1, { ...options, force: true }));
        // A file's name is anyone's text.
        const items = found?.items.filter(({ value }) => printable(value) === value) ?? [];
        return found && items.length > 0 ? { ...found, items } : null;
      },
    });
  }

  /** `onKey` sees each key before the editor or dialog does, and says whether it has used it. */
  start(onKey: (data: string) => boolean): void {
    this.#tui.addInputListener((data) => {
      if (isKeyRelease(data)) return undefined;
      this.lastKeyAt = performance.now();
      const pick = [...(this.#dialog?.keys ?? [])].find(([key]) => matchesKey(data, key))?.[1];
      pick?.();
      const consume = pick !== undefined || onKey(data);
      this.refresh();
      return { consume };
    });
    this.#tui.start();
    process.once("exit", this.#stop);
  }

  refresh(): void {
    this.#tui.requestRender();
  }

  /** Leaves the transcript on the screen, and the terminal as it was found. */
  async close(): Promise<void> {
    await this.#tui.terminal.drainInput();
    process.off("exit", this.#stop);
    this.#stop();
  }

  /** Gives the chosen value. Rejects when the signal aborts. */
  choose(title: string, choices: readonly Choice[], signal: AbortSignal): Promise<string> {
    const answer = deferred<string>();
    const list = new SelectList([...choices], SHOWN_CHOICES, listTheme, {
      minPrimaryColumnWidth: 1,
      maxPrimaryColumnWidth: Number.POSITIVE_INFINITY,
    });
    list.onSelect = ({ value }) => answer.resolve(value);
    const keys = new Map(
      choices.flatMap(({ key, value }) => (key ? [[key, () => answer.resolve(value)] as const] : [])),
    );
    return this.#show(title, list, keys, abortable(answer.promise, signal));
  }

  /** Gives a line that is not empty. Rejects when the signal aborts. */
  readLine(title: string, signal: AbortSignal): Promise<string> {
    const answer = deferred<string>();
    const input = new Input();
    input.onSubmit = (text) => text.trim() && answer.resolve(text.trim());
    return this.#show(title, input, new Map(), abortable(answer.promise, signal));
  }

  #show(title: string, component: Component, keys: Map<KeyId, () => void>, answer: Promise<string>): Promise<string> {
    this.#dialog = { title, component, keys };
    this.#tui.setFocus(component);
    this.refresh();
    return answer.finally(() => {
      this.#dialog = undefined;
      this.#tui.setFocus(this.editor);
      this.refresh();
    });
  }

  #frame(width: number, room: number): ScreenUpdate {
    const bottom = this.#closing ? [] : this.#bottom(width).slice(-room);
    const { finished, live } = this.transcript.take(width, room - bottom.length);
    return { finished, live: [...live, ...bottom] };
  }

  #bottom(width: number): string[] {
    const rule = accent("─".repeat(width));
    const dialog = this.#dialog;
    const lines = (dialog?.component ?? this.editor).render(Math.max(width, NARROWEST));
    const input = dialog ? [rule, dialog.title, ...lines, rule] : lines;
    return ["", ...this.live(width), ...input, ...this.footer(width)].map((line) => clip(line, width));
  }
}
