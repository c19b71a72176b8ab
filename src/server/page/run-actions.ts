import type { RunView } from "../schemas.js";
import { budgetIn, offer } from "./budget-fields.js";
import { ApiError, call, post, runPath } from "./client.js";
import { askToDismiss } from "./dismiss-dialog.js";
import { byId } from "./dom.js";
import type { Watch } from "./watch.js";

interface Listeners {
  redraw(): void;
  /** The run has been changed. */
  acted(): void;
  /** Ends the listening. */
  signal: AbortSignal;
}

/** What a run's buttons do, one thing at a time. */
export class RunActions {
  #busy = false;
  #refused: { message: string; stage: string } | undefined;

  constructor(
    private readonly watch: Watch,
    private readonly listeners: Listeners,
  ) {
    const { signal } = listeners;
    byId("run").addEventListener("click", (event) => this.#click(event), { signal });
    const submitted = (event: Event): void => {
      event.preventDefault();
      void this.#attempt(() => this.#resume(event.target as HTMLFormElement));
    };
    byId("resume").addEventListener("submit", submitted, { signal });
  }

  /** Why the server refused the last action. It says nothing of a run that has moved on since. */
  get refusal(): string | undefined {
    return this.#refused?.stage === this.#stage ? this.#refused.message : undefined;
  }

  forgetRefusal(): void {
    this.#refused = undefined;
  }

  get #stage(): string {
    return `${this.watch.run?.state} ${this.watch.run?.endedAt}`;
  }

  #click({ target, detail: clicks }: MouseEvent): void {
    const button = (target as Element).closest<HTMLButtonElement>("button[data-action]");
    // The second click of two may land on a button that has only just appeared.
    if (!button || clicks > 1) return;
    const { action, finding = "" } = button.dataset;
    if (action === "offer") offer(button.form as HTMLFormElement, this.watch.run?.needs ?? {});
    else if (action === "dismiss") askToDismiss(this.watch, finding, this.listeners.acted);
    else if (action === "restore") void this.#attempt(() => this.#change("findings", finding, "restore"));
    else if (action === "cancel") void this.#attempt(() => this.#change("cancel"));
    else if (action === "save") void this.#attempt(() => this.#download());
  }

  async #attempt(act: () => Promise<void>): Promise<void> {
    if (this.#busy) return;
    this.#busy = true;
    this.forgetRefusal();
    const stage = this.#stage;
    try {
      await act();
    } catch (error) {
      // A server that does not answer is reported by the poll.
      if (error instanceof ApiError) this.#refused = { message: error.message, stage };
    }
    this.#busy = false;
    this.listeners.acted();
    this.listeners.redraw();
  }

  async #change(...path: string[]): Promise<void> {
    this.watch.update(await post<RunView>(runPath(this.watch.id, ...path)));
  }

  async #resume(form: HTMLFormElement): Promise<void> {
    await post(runPath(this.watch.id, "resume"), { budget: budgetIn(form) });
    await this.watch.refresh();
    void this.watch.follow();
  }

  async #download(): Promise<void> {
    const response = await call(`${runPath(this.watch.id, "report")}?format=html`);
    const href = URL.createObjectURL(await response.blob());
    Object.assign(document.createElement("a"), { href, download: `${this.watch.id}.html` }).click();
    URL.revokeObjectURL(href);
  }
}
