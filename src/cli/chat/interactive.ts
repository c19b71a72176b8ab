import { matchesKey, type Terminal } from "@earendil-works/pi-tui";
import type { Settings } from "../../config/settings.js";
import { deferred, ignore } from "../../contracts/async.js";
import { messageOf, TroupeError } from "../../contracts/errors.js";
import { formatDuration, spinnerAt } from "../../contracts/format.js";
import { oneLine, printable } from "../../contracts/text.js";
import { Chat, type ChatOptions } from "../../runtime/chat/chat.js";
import { typedTextOf } from "../../runtime/chat/user-calls.js";
import { Account } from "../../supervisor/account.js";
import { Activity } from "./activity.js";
import { askOnScreen } from "./asking.js";
import type { SlashContext } from "./context.js";
import { runShell } from "./folder.js";
import { Narrator } from "./narrator.js";
import { Screen } from "./screen.js";
import { runSlash, SLASH_COMMANDS } from "./slash.js";
import { banner, footer } from "./status.js";
import { accent, bad, dim, loadHighlighter, warning } from "./theme.js";

const FRAME_MS = 100;

interface ScreenOptions {
  terminal: Terminal;
  /** Sent at once, unless it is empty. */
  firstPrompt: string;
  /** Ends the chat. */
  signal: AbortSignal;
}

/** Runs the chat until the user leaves. */
export async function converse(settings: Settings, options: ChatOptions, onScreen: ScreenOptions): Promise<void> {
  const screen = new Screen(onScreen.terminal);
  // Each session counts its own spend. This account spans them all, so that `/resume` does not renew the budget.
  const shared = { ...options, parentAccount: new Account("terminal", options.budget), onAsk: askOnScreen(screen) };
  const open = (session: string | undefined): Promise<Chat> => Chat.open(settings, { ...shared, session });
  const conversation = new Conversation(await open(options.session), screen, open);
  try {
    await conversation.run(onScreen);
  } finally {
    await screen.close().finally(() => conversation.chat.close());
  }
}

/** Takes what the user enters, one thing at a time, and keeps the live lines up to date. */
class Conversation {
  readonly #activity = new Activity();
  readonly #narrator: Narrator;
  readonly #left = deferred();
  /** What was entered while something else was under way. */
  readonly #waiting: string[] = [];
  #work: { controller: AbortController; startedAt: number } | undefined;
  #draining: Promise<void> | undefined;
  #quitOffered = false;

  constructor(
    public chat: Chat,
    private readonly screen: Screen,
    private readonly open: (session: string) => Promise<Chat>,
  ) {
    this.#narrator = new Narrator(screen.transcript, this.#activity);
  }

  async run({ firstPrompt, signal }: ScreenOptions): Promise<void> {
    const { screen } = this;
    screen.live = () => this.#liveLines();
    screen.footer = () => [dim(this.#quitOffered ? "Press Ctrl+C again to quit." : footer(this.chat))];
    screen.editor.onSubmit = (text) => this.#enter(text);
    if (this.chat.messages.length > 0) await loadHighlighter();
    this.#show();
    screen.start((data) => this.#onKey(data));
    // It loads while the user types. The first message waits for it, and reports a failure.
    loadHighlighter().catch(ignore);
    signal.addEventListener("abort", () => this.#left.resolve());
    if (!signal.aborted) {
      this.#enter(firstPrompt.trim());
      await this.#left.promise;
    }
    this.#cancel();
    await this.#draining;
    this.#narrator.remark(footer(this.chat));
  }

  /** Shows the chat as it stands, and follows it from there. */
  #show(): void {
    const { chat, screen } = this;
    const skills = chat.skills.list.map(({ name, description }) => ({
      name: `skill:${name}`,
      description: oneLine(description),
    }));
    screen.complete([...SLASH_COMMANDS, ...skills], chat.scope.workspace.workdir);
    screen.transcript.add(banner(chat));
    for (const text of chat.warnings) this.#narrator.remark(text, warning);
    this.#narrator.replay(chat.messages);
    for (const message of chat.messages)
      if (message.role === "user") screen.editor.addToHistory(printable(typedTextOf(message)));
    chat.events$.subscribe((event) => {
      this.#narrator.follow(event);
      screen.refresh();
    });
  }

  /** A session that cannot be opened leaves the present chat as it was. */
  async #resume(session: string): Promise<void> {
    const left = this.chat;
    this.chat = await this.open(session);
    this.#show();
    await left.close();
  }

  #enter(text: string): void {
    if (!text) return;
    this.screen.editor.addToHistory(printable(text));
    this.#waiting.push(text);
    this.#draining ??= this.#drain();
  }

  async #drain(): Promise<void> {
    const frames = setInterval(() => this.screen.refresh(), FRAME_MS);
    for (let text = this.#waiting.shift(); text; text = this.#waiting.shift()) await this.#handle(text);
    clearInterval(frames);
    this.#draining = undefined;
    this.screen.refresh();
  }

  async #handle(text: string): Promise<void> {
    const { chat, screen } = this;
    const narrator = this.#narrator;
    const controller = new AbortController();
    const { signal } = controller;
    this.#work = { controller, startedAt: performance.now() };
    narrator.prompt(text);
    try {
      await loadHighlighter();
      const context: SlashContext = {
        chat,
        screen,
        narrator,
        signal,
        quit: () => this.#left.resolve(),
        resume: (session) => this.#resume(session),
      };
      if (text.startsWith("!")) await runShell(context, text.slice(1).trim());
      else if (!(await runSlash(text, context))) await chat.sendTyped(text, signal);
    } catch (error) {
      if (signal.aborted) narrator.remark("Cancelled.");
      else narrator.remark(messageOf(error), bad);
    } finally {
      this.#work = undefined;
    }
  }

  /** What was waiting behind the cancelled run goes back to the editor. */
  #cancel(): void {
    const { editor } = this.screen;
    const waiting = this.#waiting.splice(0);
    if (waiting.length > 0) editor.setText(printable([...waiting, editor.getExpandedText()].join("\n").trim()));
    this.#work?.controller.abort(new TroupeError("cancelled", "Cancelled."));
  }

  #onKey(data: string): boolean {
    const { editor, asking } = this.screen;
    const interrupt = matchesKey(data, "ctrl+c");
    const offered = this.#quitOffered;
    const empty = editor.getText() === "";
    this.#quitOffered = false;
    // While the editor shows completions, Esc only closes those.
    const isEscape = matchesKey(data, "escape") && (asking || !editor.isShowingAutocomplete());
    if (this.#work && (interrupt || isEscape)) this.#cancel();
    else if (interrupt && !empty) editor.setText("");
    else if (interrupt && !offered) this.#quitOffered = true;
    else if (interrupt || (matchesKey(data, "ctrl+d") && empty && !asking)) this.#left.resolve();
    else return false;
    return true;
  }

  /** Kept well short of the screen's height, which the reply and the editor share. */
  #liveLines(): string[] {
    if (!this.#work) return [];
    const elapsedMs = performance.now() - this.#work.startedAt;
    const spinner = accent(spinnerAt(elapsedMs, FRAME_MS));
    const lines = [
      ...this.#activity.lines(spinner),
      ...this.#waiting.map((text) => dim(`next: ${oneLine(text, 200)}`)),
    ];
    const room = Math.max(1, Math.floor(this.screen.rows / 3));
    const shown = lines.length > room + 1 ? [...lines.slice(0, room), dim(`… ${lines.length - room} more`)] : lines;
    const status = `${spinner} ${dim(`Working for ${formatDuration(elapsedMs)} · Esc cancels`)}`;
    return this.screen.asking ? shown : [...shown, status];
  }
}
